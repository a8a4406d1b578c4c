"""The hidden chain of an HMM, of first or second order."""

from bisect import bisect
from dataclasses import dataclass
from functools import cached_property
from typing import Any, Self

import numpy as np
from numpy.random import Generator

from hmmx.arrays import Array, log
from hmmx.errors import ConfigError, suggest
from hmmx.inference.solvers import Solver, matrix_solvers
from hmmx.inference.trellis import Graph
from hmmx.modeling import parameters
from hmmx.modeling.estimation import normalised
from hmmx.modeling.graphs import second_order

MAX_STATES = {1: 4096, 2: 128}  # by order


@dataclass(frozen=True, eq=False)
class Markov:
    """Start and transition probabilities, or counts in the same layout.

    In first order `moves` is [from, to]. In second order it is [1 + before, from, to], where
    `moves[0]` holds a sequence's first move.
    """

    start: Array
    moves: Array

    @classmethod
    def of(cls, topology: Any, start: Any, n_states: int, order: int) -> Self:
        """The chain that `HMM`'s settings describe. A named topology treats its moves alike."""
        if n_states > MAX_STATES[order]:
            limit = MAX_STATES[order]
            raise ConfigError(f"Order {order} takes up to {limit} states, not {n_states}.")
        moves = _moves(topology, n_states, order)
        if start is None:
            left_right = isinstance(topology, str) and topology == "left_right"
            start = np.eye(1, n_states)[0] if left_right else np.full(n_states, 1 / n_states)
        given = parameters.finite("start probabilities", start)
        if given.shape not in ((n_states,), (n_states,) * order):
            raise ConfigError(f"There are {n_states} states, but the start is {given.shape}.")
        pairs = parameters.distributions("start probabilities", given.ravel(), 1)
        pairs = pairs.reshape(n_states, -1)
        if given.ndim == 2:
            possible = pairs.sum(axis=1) > 0
            moves[0, possible] = pairs[possible] / pairs[possible].sum(axis=1, keepdims=True)
        return cls(pairs.sum(axis=1), moves)

    @classmethod
    def checked(cls, start: Any, moves: Any) -> Self:
        """A copy of tables that may come from anywhere, which the kernels can trust."""
        start = parameters.finite("start probabilities", start)
        moves, n = parameters.finite("transitions", moves), start.size
        if moves.shape not in ((n, n), (n + 1, n, n)):
            raise ConfigError(f"The start has {n} states, which does not fit the transitions.")
        parameters.distributions("start probabilities", start, 1)
        parameters.distributions("transitions", moves, moves.ndim)
        return cls(start, moves)

    @property
    def n_states(self) -> int:
        return len(self.start)

    @property
    def order(self) -> int:
        return self.moves.ndim - 1

    @property
    def allowed(self) -> Array:
        """[from, to]: whether the move can ever happen."""
        return self.moves.reshape(-1, self.n_states, self.n_states).max(axis=0) > 0

    @cached_property
    def unrolled(self) -> tuple[Graph, Array]:
        """The chain as a graph labelled by state, and each arc's place in `moves.ravel()`."""
        if self.order == 2:
            return second_order(self.start, self.moves[0], self.moves[1:])
        return Graph.from_matrix(log(self.start), log(self.moves)), np.flatnonzero(self.moves)

    @cached_property
    def solvers(self) -> list[Solver]:
        """Those that are faster than a pass over the graph."""
        return matrix_solvers(self.start, self.moves) if self.order == 1 else []

    def count(self, states: Array, bounds: Array) -> Self:
        """How often joined paths use each start and each move."""
        n, firsts = self.n_states, bounds[:-1]
        places = np.roll(states, 1) * n + states
        if self.order == 2:
            before = np.roll(states, 2) + 1
            before[(firsts + 1) % len(states)] = 0
            places += before * n * n
        moves = np.bincount(np.delete(places, firsts), minlength=self.moves.size)
        return type(self)(np.bincount(states[firsts], minlength=n), moves.reshape(self.moves.shape))

    def log_prob(self, counts: Self) -> float:
        """Of the paths that gave these counts."""
        tables = (self.start, counts.start), (self.moves, counts.moves)
        return float(sum(used[used > 0] @ log(table[used > 0]) for table, used in tables))

    def updated(self, counts: Self, pseudocount: float) -> Self:
        """The M-step. In second order, a history that never occurs takes the first-order row."""
        moves = self.moves
        if self.order == 2:
            moves = normalised(np.broadcast_to(counts.moves.sum(axis=0), moves.shape), moves)
        start = normalised(counts.start + pseudocount, self.start)
        return type(self)(start, normalised(counts.moves + pseudocount, moves))

    def reordered(self, order: Array) -> Self:
        moves = self.moves[..., order, :][..., order]
        return type(self)(
            self.start[order], moves[np.r_[0, order + 1]] if self.order == 2 else moves
        )

    def n_parameters(self) -> int:
        rows = self.moves.reshape(-1, self.n_states)
        if self.order == 2:  # only histories that can occur
            rows = rows[np.r_[self.start > 0, self.allowed.ravel()]]
        return int(np.count_nonzero(self.start) - 1 + np.count_nonzero(rows) - len(rows))

    def sample(self, n_frames: int, rng: Generator) -> Array:
        rows = np.vstack([self.moves.reshape(-1, self.n_states), self.start]).cumsum(axis=1)
        limits, row, states = (rows / rows[:, -1:]).tolist(), -1, [-1]
        for chance in rng.random(n_frames).tolist():
            states.append(bisect(limits[row], chance))
            row = (states[-2] + 1) * (self.order - 1) * self.n_states + states[-1]
        return np.array(states[1:])

    def stationary(self) -> Array:
        """The share of time spent in each state in the long run, from this start."""
        graph, _ = self.unrolled
        if graph.n_states > MAX_STATES[1]:
            raise ConfigError(f"{graph.n_states} pairs of states are too many for this.")
        step = np.eye(graph.n_states)  # staying half of the time keeps a cycle from oscillating
        step[graph.sources, graph.targets] += np.exp(graph.weights)
        for _ in range(50):
            step = step @ step
            step /= step.sum(axis=1, keepdims=True)
        return np.bincount(graph.labels, np.exp(graph.start) @ step, self.n_states)


def _moves(topology: Any, n: int, order: int) -> Array:
    if isinstance(topology, str):
        if topology not in (names := ("ergodic", "left_right")):
            raise ConfigError(f"There is no topology '{topology}'. {suggest(topology, names)}")
        topology = np.ones((n, n)) if topology == "ergodic" else np.eye(n) + np.eye(n, k=1)
    weights = parameters.finite("topology", topology)
    if weights.shape not in ((n, n), (n,) * (order + 1)):
        shape = (n,) * (order + 1)
        raise ConfigError(f"{n} states need transitions of the shape {shape}, not {weights.shape}.")
    if weights.min() < 0 or not weights.any(axis=-1).all():
        raise ConfigError("The topology needs no negative entry, and a move out of every state.")
    if order == 2:
        weights = np.broadcast_to(weights, (n, n, n))
        weights = np.concatenate([weights.mean(axis=0, keepdims=True), weights])
    return weights / weights.sum(axis=-1, keepdims=True)
