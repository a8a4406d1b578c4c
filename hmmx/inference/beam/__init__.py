"""Beam search on a `Trellis` or a `Search`. Online decoding is the same with a commit rule."""

from collections.abc import Sequence
from contextlib import suppress
from dataclasses import replace
from typing import Any

import numpy as np

from hmmx.arrays import Array, log
from hmmx.errors import NoPathError
from hmmx.inference.beam.search import SearchSweep
from hmmx.inference.beam.step import NEVER, Rules
from hmmx.inference.beam.sweep import Sweep
from hmmx.inference.beam.trellis import TrellisSweep
from hmmx.inference.problems import Decoding, Pruning, Search
from hmmx.inference.trellis import Trellis


def beam_search(problem: Trellis | Search, pruning: Pruning) -> Decoding:
    """The best path among those that survive the pruning."""
    with suppress(NoPathError):
        if (decoding := sweep(problem, pruning).decode(_frames(problem))).score > -np.inf:
            return decoding
    # Pruning may have left no way to finish.
    if isinstance(problem, Trellis):
        return problem.viterbi()
    wider = Pruning(8 * pruning.width, per_label=pruning.per_label)
    return sweep(problem, wider).decode(problem.frames)


def online_search(
    problem: Trellis | Search, pruning: Pruning, lag: int, urgency: float = 0.0
) -> Decoding:
    """The path whose labels a `sweep` commits when it gets these frames one by one."""
    decoding = sweep(problem, pruning, lag, urgency).decode(_frames(problem))
    if decoding.score == -np.inf and isinstance(problem, Trellis):
        return _mended(problem, decoding)
    return decoding


def sweep(
    problem: Trellis | Search,
    pruning: Pruning,
    lag: int = NEVER,
    urgency: float = 0.0,
    forget: bool = False,
) -> Sweep:
    """A search that has seen no frame yet. One that forgets can only be pushed to."""
    n_labels = problem.graph.n_labels if isinstance(problem, Trellis) else problem.n_labels
    # Each mix of types would be compiled anew.
    limits = int(pruning.width), float(pruning.margin), bool(pruning.per_label)
    rules = Rules(int(n_labels), *limits, int(lag), float(urgency), forget)
    if isinstance(problem, Trellis):
        return TrellisSweep(problem, rules, switches(problem))
    return SearchSweep(problem, rules, problem.switches)


def switches(problem: Trellis | Search) -> bool:
    """Whether a path can change its label."""
    if isinstance(problem, Search):
        return problem.switches
    graph = problem.graph
    return bool((graph.labels[graph.sources] != graph.labels[graph.targets]).any())


def _frames(problem: Trellis | Search) -> Sequence[Any] | Array:
    return problem.scores if isinstance(problem, Trellis) else problem.frames


def _mended(trellis: Trellis, broken: Decoding) -> Decoding:
    """The best legal path that keeps the committed labels, if there is one."""
    graph, scores = trellis.graph, trellis.scores
    allowed = log(np.equal.outer(np.asarray(broken.labels), np.arange(graph.n_labels)))
    columns = np.column_stack([graph.columns, scores.shape[1] + graph.labels])
    with suppress(NoPathError):
        mended = Trellis(replace(graph, columns=columns), np.hstack([scores, allowed])).viterbi()
        return replace(mended, decided_at=broken.decided_at)
    trellis.viterbi()  # raises if no labels would have done
    return broken
