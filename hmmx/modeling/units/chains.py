"""The learned dynamics of one chain of states."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import reduce
from itertools import combinations
from typing import Any, Literal, NamedTuple, Self

import numpy as np

from hmmx.arrays import Array, log, ranges
from hmmx.component import Component
from hmmx.inference.stays import Stays
from hmmx.inference.trellis import Graph
from hmmx.modeling import graphs
from hmmx.modeling.durations import Duration

Ending = Literal["exit", "early", "open"]
"""A chain ends by its exits; or also, rarely, from any state; or wherever the frames run out."""

_EARLY = 1e-3
_ARRANGED = 32  # joint states at most, for the search that places them


class Tally(NamedTuple):
    """How often each part of a chain was used. The last two are as in `Usage`."""

    start: Array
    arcs: Array
    final: Array
    lengths: Array
    excess: Array


def total(tallies: Sequence[Tally]) -> Tally:
    return Tally(*(np.sum(parts, axis=0) for parts in zip(*tallies, strict=True)))


@dataclass(eq=False)
class Chain(Component):
    """A Markov chain, or with a `duration` a semi-Markov one. Its columns are what states emit."""

    prior: Graph  # counts as one observation from each state, so that nothing allowed dies out
    graph: Graph
    stays: Stays
    duration: Duration | None = None
    open: bool = False

    @classmethod
    def create(
        cls,
        n_states: int,
        topology: graphs.Topology,
        length: float,
        ending: Ending = "exit",
        duration: Duration | None = None,
        **settings: Any,
    ) -> Self:
        """A chain whose states last about `length` frames. At 0 they neither loop nor last."""
        stay = 1 - 1 / max(length, 1.5) if length and not duration else 0.0
        graph = cls._arranged(graphs.chain(n_states, topology, stay))
        final = np.exp(graph.final) + _EARLY * (ending == "early")
        graph = _estimated(
            graph, np.exp(graph.start), np.exp(graph.weights), final, ending == "open"
        )
        stays = Stays.single(graph.n_states)
        if duration:
            stays = _lasting(
                duration.stays([length] * n_states, [length / 2] * n_states),
                graph,
                ending == "open",
            )
        return cls(graph, graph, stays, duration, ending == "open", **settings)

    @classmethod
    def _arranged(cls, graph: Graph) -> Graph:
        return graph

    def renumber(self, states: Array) -> Array:
        """A first guess at each frame's state, with the numbers that suit this chain."""
        return states

    def moves(self) -> Array:
        """[from, to] probabilities of the next state, given that there is one."""
        matrix = _matrix(self.graph, np.exp(self.graph.weights))
        return matrix / matrix.sum(axis=1, keepdims=True).clip(1e-300)

    def update(self, tally: Tally) -> None:
        self.graph = self._posterior(tally.start, tally.arcs, tally.final)
        self.update_stays(tally.lengths, tally.excess)

    def update_stays(self, lengths: Array, excess: Array) -> None:
        if self.duration:
            stays = self.duration.fit(_histogram(self.stays, lengths, excess, self.open))
            self.stays = _lasting(stays, self.graph, self.open)

    def _posterior(self, start: Array, arcs: Array, final: Array) -> Graph:
        prior = self.prior
        start, final = start + np.exp(prior.start), final + np.exp(prior.final)
        return _estimated(prior, start, arcs + np.exp(prior.weights), final, self.open)


class SecondOrderChain(Chain):
    """The next state depends on the last two."""

    @classmethod
    def _arranged(cls, graph: Graph) -> Graph:
        first = _matrix(graph, np.exp(graph.weights))
        pairs, _ = graphs.second_order(np.exp(graph.start), first, np.stack([first] * len(first)))
        return replace(pairs, final=graph.final[pairs.labels])


@dataclass(eq=False)
class FactorialChain(Chain):
    """Independent ergodic chains. A state is one state of each, the first counting highest."""

    n_chains: int = 2

    def renumber(self, states: Array) -> Array:
        """Swap clusters about the grid for as long as their moves come out more independent."""
        n = self.graph.n_states
        if n > _ARRANGED:
            return states
        counts = np.bincount(states[:-1] * n + states[1:], minlength=n * n).reshape(n, n) + 0.1
        order, best, before = np.arange(n), -np.inf, None
        while before != best:
            before = best
            for i, j in combinations(range(n), 2):
                trial = order.copy()
                trial[[i, j]] = order[[j, i]]
                placed = counts[trial][:, trial]
                if (fit := (placed * np.log(self._factorised(placed))).sum()) > best + 1e-9:
                    order, best = trial, fit
        return np.argsort(order)[states]

    def update(self, tally: Tally) -> None:
        free = self._posterior(tally.start, tally.arcs, tally.final)
        prior = self.prior
        moves = self._factorised(_matrix(prior, tally.arcs + np.exp(prior.weights)))
        start = self._factorised(np.tile(np.exp(free.start), (len(moves), 1)))[0]
        final = np.full(len(moves), (tally.final.sum() + 1) / (tally.arcs.sum() + 1))
        self.graph = _estimated(prior, start, moves[prior.sources, prior.targets], final, self.open)

    def _factorised(self, counts: Array) -> Array:
        """The likeliest Kronecker product of one transition matrix per chain."""
        c = self.n_chains
        grid = counts.reshape([round(len(counts) ** (1 / c))] * 2 * c)
        tables = (np.einsum(grid, list(range(2 * c)), [i, c + i]) for i in range(c))
        return reduce(np.kron, (table / table.sum(axis=1, keepdims=True) for table in tables))


@dataclass(eq=False)
class VariableChain(Chain):
    """Whether a state is left, and for which other, depends on the time spent in it.

    Its graph has a state for each state and age of `plain`, and is itself Markov.
    """

    plain: Chain | None = None

    def __post_init__(self) -> None:
        if self.plain is None:
            self.plain = Chain(self.prior, self.graph, self.stays, self.duration, self.open)
            self._unroll(self.plain, np.zeros((self.graph.n_states, 1, self.graph.n_states)))

    def update(self, tally: Tally) -> None:
        assert self.plain
        plain, graph = self.plain, self.graph
        states, ages = ranges(plain.stays.sizes)
        n, width = plain.stays.stay.shape
        source, target = states[graph.sources], states[graph.targets]
        moves, lengths = np.zeros((n, width, n)), np.zeros((2, n, width))
        np.add.at(moves, (source, ages[graph.sources], target), tally.arcs * (source != target))
        lengths[0], lengths[1, states, ages] = moves.sum(axis=2), tally.final
        excess = np.bincount(source, tally.arcs * (graph.sources == graph.targets), n)
        arcs = moves.sum(axis=1)[plain.graph.sources, plain.graph.targets]
        start, final = np.bincount(states, tally.start), np.bincount(states, tally.final)
        plain.update(Tally(start, arcs, final, lengths, excess))
        self._unroll(plain, moves)

    def _unroll(self, plain: Chain, moves: Array) -> None:
        """Each age takes `moves[state, age, next]` from those near it, and falls back on all."""
        graph = graphs.with_durations(plain.graph, plain.stays, self.open)
        states, ages = ranges(plain.stays.sizes)
        gaps = (ages[:, None] - np.arange(moves.shape[1])) / (0.5 + 0.1 * ages[:, None])
        usual = plain.moves()[states]
        near = np.einsum("sa,san->sn", np.exp(-0.5 * gaps**2), moves[states]) + 2 * usual
        moving = states[graph.sources] != states[graph.targets]
        at = graph.sources[moving], states[graph.targets[moving]]
        weights = graph.weights.copy()
        weights[moving] += np.log(near[at] / near.sum(axis=1)[at[0]] / usual[at])
        self.graph, self.stays = replace(graph, weights=weights), Stays.single(graph.n_states)


def _matrix(graph: Graph, values: Array) -> Array:
    matrix = np.zeros((graph.n_states, graph.n_states))
    matrix[graph.sources, graph.targets] = values
    return matrix


def _estimated(graph: Graph, start: Array, arcs: Array, final: Array, open: bool) -> Graph:
    """The graph with probabilities in proportion to these counts."""
    totals = np.bincount(graph.sources, arcs, graph.n_states) + (0 if open else final)
    return replace(
        graph,
        start=log(start / start.sum()),
        weights=log(arcs / totals[graph.sources]),
        final=np.zeros(graph.n_states) if open else log(final / totals),
    )


def _lasting(stays: Stays, graph: Graph, open: bool) -> Stays:
    """An open chain has no exit, so a state with no successor lasts for as long as it must."""
    ends = (np.bincount(graph.sources, minlength=graph.n_states) == 0) & open
    stay, leave = (np.where(ends[:, None], 0.0, table) for table in (stays.stay, stays.leave))
    return Stays(stay, leave, np.where(ends, 1, stays.sizes))


def _histogram(stays: Stays, lengths: Array, excess: Array, censored: bool) -> Array:
    """Counts of whole stays. One that was cut short is completed as `stays` expects."""
    rows, last = np.arange(len(stays.sizes)), stays.sizes - 1
    pmf = np.exp(stays.log_pmf) * (np.arange(stays.stay.shape[1]) < last[:, None])
    pmf[rows, last] = np.exp(stays.survival[rows, last])
    # A state that was never visited keeps its durations.
    supposed = 1e-3 * pmf
    if censored:
        supposed += pmf * np.cumsum(lengths[1] / np.exp(stays.survival).clip(1e-200), axis=1)
    counts = lengths[0] + supposed + (0 if censored else lengths[1])
    excess = excess + supposed[rows, last] * np.exp(stays.stay[:, -1] - stays.leave[:, -1])
    long = counts[rows, last]
    beyond = np.rint(excess / long.clip(1e-200)).astype(int)
    counts = np.pad(counts, ((0, 0), (0, beyond.max())))
    counts[rows, last], counts[rows, last + beyond] = 0.0, long
    return counts
