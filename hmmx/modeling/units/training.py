"""EM and Viterbi training of units, from examples of each or from transcripts."""

from collections.abc import Sequence
from contextlib import suppress
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from hmmx.arrays import Array, log
from hmmx.errors import DataError, NoPathError
from hmmx.inference.factored import Factored
from hmmx.inference.threads import parallel_map
from hmmx.inference.trellis import Graph
from hmmx.modeling.estimation import iterate
from hmmx.modeling.graphs import Counts, unnest
from hmmx.modeling.units.chains import Tally
from hmmx.modeling.units.levels import (
    Batch,
    Evidence,
    Ledger,
    Unit,
    counts_of,
    emitted,
    endless,
    share_out,
)
from hmmx.modeling.units.network import Network

TOLERANCE = 1e-3  # of the log-likelihood per frame
MAX_CELLS = 30_000_000  # frames times states of one alignment; each takes some 60 bytes


class Lesson(NamedTuple):
    """Sequences, and the units that they pass through in order."""

    batch: Batch
    units: Sequence[Unit]
    filler: Unit | None = None  # may come before, between and after them

    def network(self) -> Network:
        """Its labels are places in `units`, and then the filler's."""
        n, placed = len(self.units), list(self.units)
        moves, labels = np.eye(n + 2, k=1), np.arange(n)
        if self.filler:
            places = np.arange(2 * n + 1)
            labels = np.where(places % 2, places // 2, n)
            placed = [[*placed, self.filler][label] for label in labels]
            moves = np.eye(2 * n + 3, k=1) + np.eye(2 * n + 3, k=2) * (
                np.arange(2 * n + 3) % 2 == 0
            )
        moves = log(moves / moves.sum(axis=1, keepdims=True).clip(1))
        graph = Graph.from_matrix(moves[0, 1:-1], moves[1:-1, 1:-1], moves[1:-1, -1])
        distinct = list(dict.fromkeys(placed))
        columns = np.c_[[distinct.index(unit) for unit in placed]]
        return Network(replace(graph, columns=columns, labels=labels), distinct, endless(placed[0]))


def train(lessons: Sequence[Lesson], max_iter: int, best_only: bool = False) -> list[float]:
    """Re-estimate the lessons' units together, and return the score before each iteration."""

    def step() -> float:
        score, ledger = expect(lessons, best_only)
        for unit, found in ledger.items():
            unit.update(found)
        return score

    frames = sum(lesson.batch.bounds[-1] for lesson in lessons)
    return iterate(step, max_iter, TOLERANCE * frames)[0]


def expect(lessons: Sequence[Lesson], best_only: bool = False) -> tuple[float, Ledger]:
    """The E-step. A sequence that its units cannot explain is passed over."""
    score, pooled = 0.0, Ledger()
    for part, ledger in parallel_map(lambda lesson: _expect(lesson, best_only), lessons):
        score += part
        for unit, found in ledger.items():
            pooled.setdefault(unit, []).extend(found)
    return score, pooled


def align(lesson: Lesson) -> Array:
    """For each frame of a lesson's one sequence, its place in `units` on the best path."""
    network = lesson.network()
    labels = network.problem(network.scores(lesson.batch.rows)).viterbi().labels
    assert labels is not None
    return labels


def _expect(lesson: Lesson, best_only: bool) -> tuple[float, Ledger]:
    ledger, blocks = Ledger(), [block for unit in lesson.units for block in unit.blocks]
    if len(blocks) == 1 and not lesson.filler:
        score, evidence = blocks[0].expect(lesson.batch, best_only)
        return score, {blocks[0]: [evidence]}
    network = lesson.network()
    frames, states = lesson.batch.lengths.max(), len(network.stays.sizes)
    if frames * states > MAX_CELLS:
        raise DataError(
            f"Aligning {frames:,} frames with {states:,} states passes the limit of "
            f"{MAX_CELLS:,} for their product. Cut the recording and its transcript into parts."
        )
    solve = _through_states if network.flat else _through_blocks
    score, counts = solve(network, lesson.batch, best_only, ledger)
    share_out(network.upper, network.units, counts, ledger)
    return score, ledger


def _through_states(
    network: Network, batch: Batch, best_only: bool, ledger: Ledger
) -> tuple[float, Counts]:
    """One exact pass over all the levels of a single channel."""
    usage = network.segments(network.scores(batch.rows)).usage(batch.bounds, best_only)
    used = counts_of(usage, batch.bounds)
    if network.censored:  # the last frame ends no stay and no chain
        used.final[:], usage.lengths[1] = 0, 0
    above, below = unnest(network.top, network.chains, used)
    edges = np.cumsum([0, *(graph.n_states for graph in network.chains)])
    for node, counts, first, end in zip(network.nodes, below, edges, edges[1:], strict=False):
        (chain,), occupied = node.chains, usage.occupied[:, first:end]
        lengths = usage.lengths[:, first:end, : chain.stays.stay.shape[1]]
        tally = Tally(*counts, lengths, usage.excess[first:end])
        frames = np.flatnonzero(occupied.sum(axis=1) > 1e-6)
        rows = Batch([batch.rows[0][frames]], np.array([0, len(frames)]))
        evidence = Evidence(rows, [emitted(chain, occupied[frames])], [tally], [])
        if len(frames):
            ledger.setdefault(node, []).append(evidence)
    totals = (np.maximum if best_only else np.logaddexp).reduce(usage.ends, axis=1)
    return np.sum(totals, where=totals > -np.inf), above


def _through_blocks(
    network: Network, batch: Batch, best_only: bool, ledger: Ledger
) -> tuple[float, Counts]:
    """The best path cuts the frames into blocks, and each block then weighs its own paths."""
    top, scores = network.top, network.scores(batch.rows)
    start, arcs, final = np.zeros(top.n_states), np.zeros(len(top.weights)), np.zeros(top.n_states)
    spans: dict[int, list[Array]] = {}
    for first, end in zip(batch.bounds, batch.bounds[1:], strict=False):
        with suppress(NoPathError):
            found = Factored(network.factors, scores[first:end]).passage(best_only=True)
            start, arcs, final = start + found.entered[0], arcs + found.arcs, final + found.left[-1]
            begins, nodes = np.nonzero(found.entered)
            for span, node in zip(np.c_[begins, [*begins[1:], end - first]], nodes, strict=True):
                spans.setdefault(top.columns[node, 0], []).append(first + span)
    score = sum(
        n @ np.nan_to_num(w, neginf=0) for n, w in [(start, top.start), (arcs, top.weights)]
    )
    for index, own in spans.items():
        part, evidence = network.blocks[index].expect(batch.cut(own), best_only)
        ledger.setdefault(network.blocks[index], []).append(evidence)
        score += part
    return score, Counts(start, arcs, final)
