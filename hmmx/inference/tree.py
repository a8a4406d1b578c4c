"""Exact inference where each node's state depends on one parent, in O(N·S²)."""

from dataclasses import dataclass

import numpy as np

from hmmx.arrays import Array, floats, integers
from hmmx.errors import NoPathError
from hmmx.inference.jit import kernel
from hmmx.inference.problems import Decoding, Exact

_LINEAR_RANGE = 600.0  # nats that a float64 spans below 1, with room to spare


@dataclass(frozen=True, eq=False)
class Tree(Exact):
    """A hidden Markov tree, or a forest of them. The nodes may come in any order."""

    parent: Array  # [N], and -1 for a root
    edge_kind: Array  # [N] which transitions lead from the parent to the node
    log_transitions: Array  # [kinds, from, to]
    log_prior: Array  # [S] of a root's state
    scores: Array  # [N, S]

    def viterbi(self) -> Decoding:
        """The best labelling. Ties go to the lowest index, from the root down."""
        states, score = _viterbi(*self._arrays())
        return Decoding(states, _possible(score))

    def posterior(self) -> Decoding:
        posteriors, _, score = self._sum_product(count=False)
        return Decoding(posteriors.argmax(axis=1), score, posteriors=posteriors)

    def expectations(self) -> tuple[Array, Array, float]:
        """Baum-Welch's E-step: posteriors [N, S], edge counts [kinds, from, to], total score."""
        return self._sum_product(count=True)

    def edge_counts(self, states: Array) -> Array:
        """How often a labelling makes each move, as [kinds, from, to]."""
        child = np.flatnonzero(self.parent >= 0)
        shape = self.log_transitions.shape
        moves = self.edge_kind[child], states[self.parent[child]], states[child]
        counts = np.bincount(np.ravel_multi_index(moves, shape), minlength=np.prod(shape))
        return counts.reshape(shape)

    def _sum_product(self, count: bool) -> tuple[Array, Array, float]:
        arrays = self._arrays()
        # Each neighbour can shift the odds of two states by the span of the transitions. While
        # all of them together stay in range, what underflows could never have mattered.
        neighbours = np.bincount(self.parent + 1)[1:].max(initial=0) + 2
        logs = np.append(self.log_transitions, self.log_prior)
        linear = np.isfinite(logs).all() and 2 * neighbours * np.abs(logs).max() < _LINEAR_RANGE
        posteriors, counts, score = (_linear if linear else _logarithmic)(*arrays, count)
        return posteriors, counts, _possible(score)

    def _arrays(self) -> tuple[Array, Array, Array, Array, Array, Array]:
        """The kernels' arguments. They check no bounds, so that is done here."""
        parent, kind, scores = integers(self.parent), integers(self.edge_kind), floats(self.scores)
        transitions, prior = floats(self.log_transitions), floats(self.log_prior)
        n_nodes, n_states = scores.shape
        shapes = parent.shape, kind.shape, transitions.shape[1:], prior.shape
        if shapes != ((n_nodes,), (n_nodes,), (n_states, n_states), (n_states,)):
            raise ValueError(f"The tree's arrays do not fit scores of shape {scores.shape}.")
        order = _leaves_first(parent, kind, len(transitions))
        if len(order) < n_nodes:
            raise ValueError("The parents form a cycle, or a parent or edge kind is out of range.")
        return order, parent, kind, transitions, prior, scores


def _possible(score: float) -> float:
    if not score > -np.inf:
        raise NoPathError("No labelling of the tree is possible under the model.")
    return float(score)


@kernel
def _leaves_first(parent: Array, kind: Array, n_kinds: int) -> Array:
    """The nodes, each before its parent. Some are missing if the arrays describe no forest."""
    order, children = np.empty(len(parent), np.int64), np.zeros(len(parent), np.int32)
    for node in range(len(parent)):
        if not (-1 <= parent[node] < len(parent) and 0 <= kind[node] < n_kinds):
            return order[:0]
        if parent[node] >= 0:
            children[parent[node]] += 1
    count = 0
    for last in range(len(parent) - 1, -1, -1):
        node = last
        while node >= last and children[node] == 0:
            order[count] = node
            count += 1
            node = parent[node]
            if node >= 0:
                children[node] -= 1
    return order[:count]


@kernel
def _viterbi(
    order: Array, parent: Array, kind: Array, transitions: Array, prior: Array, scores: Array
) -> tuple[Array, float]:
    """`below[n, s]` is the best score of the subtree of n, given its state s: the paper's β."""
    below, n_states = scores.copy(), len(prior)
    for node in order:
        above, k = parent[node], kind[node]
        for i in range(n_states if above >= 0 else 0):
            best = -np.inf
            for j in range(n_states):
                score = transitions[k, i, j] + below[node, j]
                best = score if score > best else best
            below[above, i] += best
    states, total = np.zeros(len(order), np.int64), 0.0
    for node in order[::-1]:
        above, k, best = parent[node], kind[node], -np.inf
        for j in range(n_states):
            score = below[node, j] + (prior[j] if above < 0 else transitions[k, states[above], j])
            if score > best:
                best, states[node] = score, j
        if above < 0:
            total += best
    return states, total


@kernel
def _linear(
    order: Array,
    parent: Array,
    kind: Array,
    transitions: Array,
    prior: Array,
    scores: Array,
    count: bool,
) -> tuple[Array, Array, float]:
    """The upward-downward recursion on scaled probabilities.

    On the way up `belief[n]` is the likelihood of n's subtree, and `message[n]` the same given the
    parent's state. On the way down `belief[n]` becomes the posterior.
    """
    n_states, moves, counts = len(prior), np.exp(transitions), np.zeros(transitions.shape)
    belief, message = np.empty(scores.shape), np.empty(scores.shape)
    total, scale = 0.0, 1.0
    for node in range(len(scores)):
        top = -np.inf
        for j in range(n_states):
            top = max(top, scores[node, j])
        total += top
        for j in range(n_states):
            gap = scores[node, j] - top
            belief[node, j] = np.exp(gap) if gap > -_LINEAR_RANGE else 0.0
    for node in order:
        above, k, mass = parent[node], kind[node], 0.0
        for j in range(n_states):
            if above < 0:
                belief[node, j] *= np.exp(prior[j])
            mass += belief[node, j]
        scale *= mass
        if not 1e-100 < scale < 1e100:  # one logarithm serves many nodes
            total, scale = total + np.log(scale), 1.0
        share = 1.0 / mass
        for j in range(n_states):
            belief[node, j] *= share
        for i in range(n_states if above >= 0 else 0):
            sent = 0.0
            for j in range(n_states):
                sent += moves[k, i, j] * belief[node, j]
            message[node, i] = sent
            belief[above, i] *= sent
    for node in order[::-1]:
        above, k = parent[node], kind[node]
        if above < 0:
            continue
        for i in range(n_states):
            message[node, i] = belief[above, i] / message[node, i]
        for i in range(n_states if count else 0):
            for j in range(n_states):
                counts[k, i, j] += message[node, i] * moves[k, i, j] * belief[node, j]
        for j in range(n_states):
            received = 0.0
            for i in range(n_states):
                received += message[node, i] * moves[k, i, j]
            belief[node, j] *= received
    return belief, counts, total + np.log(scale)


@kernel
def _logarithmic(
    order: Array,
    parent: Array,
    kind: Array,
    transitions: Array,
    prior: Array,
    scores: Array,
    count: bool,
) -> tuple[Array, Array, float]:
    """The same on logarithms, for transitions that are forbidden or nearly so."""
    n_states, counts = len(prior), np.zeros(transitions.shape)
    below, message = scores.copy(), np.full(scores.shape, -np.inf)
    for node in order:
        above = parent[node]
        for i in range(n_states):
            for j in range(n_states):
                move = prior[j] if above < 0 else transitions[kind[node], i, j]
                message[node, i] = np.logaddexp(message[node, i], move + below[node, j])
            if above >= 0:
                below[above, i] += message[node, i]
    posteriors, total = np.zeros(scores.shape), 0.0
    for node in order[::-1]:
        above, k = parent[node], kind[node]
        if above < 0:
            total += message[node, 0]
            for j in range(n_states):
                posteriors[node, j] = np.exp(prior[j] + below[node, j] - message[node, 0])
            continue
        for i in range(n_states):
            for j in range(n_states if posteriors[above, i] > 0 else 0):
                given = np.exp(transitions[k, i, j] + below[node, j] - message[node, i])
                posteriors[node, j] += posteriors[above, i] * given
                if count:
                    counts[k, i, j] += posteriors[above, i] * given
    return posteriors, counts, total
