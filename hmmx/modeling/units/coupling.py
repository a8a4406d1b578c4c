"""Chains whose next state also depends on the states of the others.

Chain c moves from i to j in proportion to its own `moves[i, j]` times `factors[c, o, s, j]` for
the state s of each other chain o. That is eq. 3.3 of the thesis, normalised for each source.
"""

from collections.abc import Sequence
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from hmmx.arrays import Array
from hmmx.inference.segments import Usage
from hmmx.modeling.units.chains import Chain

_DOUBT = 3.0  # moves' worth of belief that a factor is 1
_SCALINGS = 3


class Steps(NamedTuple):
    """For each frame that has a next one, [T, N] probabilities of one chain's states."""

    occupied: Array
    left: Array  # after this frame
    entered: Array  # on the next

    @classmethod
    def of(cls, usage: Usage, bounds: Array) -> "Steps":
        inner = np.ones((len(usage.left), 1))
        inner[bounds[1:] - 1] = 0
        return cls(usage.occupied, usage.left * inner, np.roll(usage.entered, -1, axis=0) * inner)


def messages(
    chains: Sequence[Chain], factors: Array, steps: Sequence[Steps], c: int
) -> tuple[Array, Array]:
    """The other chains' mean field on chain c: bonuses for its moves, and scores for its states."""
    pull = _pull(factors, steps, c)
    bonuses = np.stack([np.roll(np.log(pull), 1, axis=0), -_log(pull @ chains[c].moves().T)])
    scores = np.zeros_like(pull)
    for o, other in enumerate(steps):
        if o != c:
            factor = _factor(factors, steps, o, c)
            rest = _pull(factors, steps, o, without=c)
            norms = _log(np.tensordot(rest, factor[:, None] * chains[o].moves(), (1, 2)))
            scores += other.entered @ np.log(factor).T - np.einsum("ti,tsi->ts", other.left, norms)
    return bonuses, scores


def refit(
    chains: Sequence[Chain], factors: Array, steps: Sequence[Steps], arcs: list[Array]
) -> None:
    """Fit the factors, and each chain's own moves beside them, by iterative scaling."""
    for c, (chain, own) in enumerate(zip(chains, steps, strict=True)):
        graph, moves = chain.graph, chain.moves()
        at, seen = (graph.sources, graph.targets), arcs[c] + np.exp(chain.prior.weights)
        onward = np.bincount(graph.sources, np.exp(graph.weights), graph.n_states)
        for _ in range(_SCALINGS):
            for o in (o for o in range(len(chains)) if o != c):
                pull, factor = _pull(factors, steps, c), _factor(factors, steps, c, o)
                expected = (own.left / (pull @ moves.T).clip(1e-300)) @ moves * pull
                due = steps[o].occupied.T @ expected / factor
                factor[:] = (steps[o].occupied.T @ own.entered + _DOUBT) / (due + _DOUBT)
            pull = _pull(factors, steps, c)
            moves[at] = seen / ((own.left / (pull @ moves.T).clip(1e-300)).T @ pull + 1)[at]
            moves /= moves.sum(axis=1, keepdims=True).clip(1e-300)
        chain.graph = replace(graph, weights=np.log(moves[at] * onward[graph.sources]))


def _factor(factors: Array, steps: Sequence[Steps], c: int, o: int) -> Array:
    """A view without the padding that chains of unequal size need."""
    return factors[c, o, : steps[o].left.shape[1], : steps[c].left.shape[1]]


def _pull(factors: Array, steps: Sequence[Steps], c: int, without: int = -1) -> Array:
    """[T, N] the geometric mean of what the others multiply chain c's next state by."""
    logs = np.zeros_like(steps[c].left)
    for o, other in enumerate(steps):
        if o not in (c, without):
            logs += other.occupied @ np.log(_factor(factors, steps, c, o))
    return np.exp(logs)


def _log(norms: Array) -> Array:
    return np.log(np.where(norms > 0, norms, 1.0))  # a state without moves needs no norm
