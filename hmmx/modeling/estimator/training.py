"""Training one HMM: Baum-Welch, Viterbi training, or counting given states."""

import copy
from collections.abc import Callable, Iterable
from dataclasses import dataclass, field
from functools import partial
from itertools import islice
from typing import Self

import numpy as np
from numpy.random import Generator

from hmmx.arrays import Array
from hmmx.errors import DataError
from hmmx.modeling.emissions import Emission
from hmmx.modeling.estimation import iterate
from hmmx.modeling.estimator.inputs import Inputs
from hmmx.modeling.estimator.markov import Markov
from hmmx.modeling.estimator.recursions import Recursions
from hmmx.modeling.estimator.starts import assignments

Expect = Callable[[Recursions], tuple[float, Array, Markov]]
"""An E-step: the score, each state's share in each frame, and the counts of the moves."""

_TRIAL = 8  # iterations that each start gets before the best one goes on
_SPIKE = 15.0  # about what a state gains, per column, by collapsing on a single frame


def baum_welch(model: Recursions) -> tuple[float, Array, Markov]:
    totals, posteriors, counts = model.smooth(count=True)
    return float(totals.sum()), posteriors, counts


def viterbi(model: Recursions) -> tuple[float, Array, Markov]:
    totals, path = model.viterbi()
    shares = np.eye(model.chain.n_states)[path]
    return float(totals.sum()), shares, model.chain.count(path, model.bounds)


def _supervised(states: Array, model: Recursions) -> tuple[float, Array, Markov]:
    counts = model.chain.count(states, model.bounds)
    return model.rescore(states), np.eye(model.chain.n_states)[states], counts


@dataclass
class Climber:
    """A model that climbs."""

    chain: Markov
    emission: Emission
    inputs: Inputs
    expect: Expect
    pseudocount: float
    history: list[float] = field(default_factory=list)
    converged: bool = False

    def starting_from(self, states: Array, rng: Generator) -> Self:
        """A copy whose parameters follow a rough assignment of frames to states."""
        emission, chain = copy.deepcopy(self.emission), self.chain
        emission.init(self.inputs.x, np.eye(chain.n_states)[states], rng)
        moves = chain.updated(chain.count(states, self.inputs.bounds), 1.0).moves
        chain = Markov(chain.start, moves)
        return type(self)(chain, emission, self.inputs, self.expect, self.pseudocount)

    def run(self, max_iter: int, tol: float | None) -> Self:
        """Go on until there have been `max_iter` iterations in all, or the score settles."""
        if not self.converged:
            tolerance = None if tol is None else tol * len(self.inputs.x)
            self.history, self.converged = iterate(self._step, max_iter, tolerance, self.history)
        return self

    def _step(self) -> float:
        x, bounds = self.inputs.x, self.inputs.bounds
        score, shares, counts = self.expect(Recursions(self.chain, self.emission, x, bounds))
        self.chain = self.chain.updated(counts, self.pseudocount)
        self.emission.update(x, shares)
        return score

    def sort_states(self) -> None:
        """Number the states by their emissions' locations, so that the seed does not show."""
        if (locations := self.emission.locations()) is not None:
            differ = np.ptp(locations, axis=0) > 1e-14 * np.abs(locations[0])  # beyond rounding
            order = np.lexsort((locations * differ).T[::-1])
            self.emission.reorder(order)
            self.chain = self.chain.reordered(order)


def train(
    climber: Climber,
    states: Array | None,
    n_init: int,
    max_iter: int,
    tol: float | None,
    rng: Generator,
) -> Climber:
    """Start from the emission's parameters, else from `states`, else from the best guess."""
    chain, emission, inputs = climber.chain, climber.emission, climber.inputs
    given = emission.has_parameters
    emission.survey(inputs.x)
    if states is not None:
        _require_allowed(chain, states, inputs.bounds)
        climber.expect = partial(_supervised, states)
        return (climber if given else climber.starting_from(states, rng)).run(max_iter, tol)
    if given:
        return climber.run(max_iter, tol)
    guesses = islice(assignments(emission.coordinates(inputs.x), inputs.bounds, chain, rng), n_init)
    starts = (climber.starting_from(guess, rng) for guess in guesses)
    climber = _most_promising(starts, max_iter, tol).run(max_iter, tol)
    if chain.moves.all() and chain.start.all():
        climber.sort_states()
    return climber


def _most_promising(starts: Iterable[Climber], max_iter: int, tol: float | None) -> Climber:
    """The best after a few iterations. A later start must win by more than a spike could."""
    trials = (climber.run(min(max_iter, _TRIAL), tol) for climber in starts)
    best = next(trials)
    for other in trials if max_iter else ():
        if other.history[-1] > best.history[-1] + _SPIKE * best.inputs.x.shape[1]:
            best = other
    return best


def _require_allowed(chain: Markov, states: Array, bounds: Array) -> None:
    """Refuse given states that make a move which the topology forbids."""
    counts = chain.count(states, bounds)
    if (wrong := np.flatnonzero(counts.start * (chain.start == 0))).size:
        raise DataError(f"A sequence begins in state {wrong[0]}, which the start forbids.")
    if (moves := np.argwhere(counts.moves * (chain.moves == 0))).size:
        source, target = moves[0, -2:]
        raise DataError(f"The states go from {source} to {target}, which the topology forbids.")
