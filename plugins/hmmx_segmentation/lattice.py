"""The blocks of some frames as a graph, and the dependency trees that are drawn from it."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Self

import numpy as np
from numpy.random import Generator

from hmmx.arrays import Array
from hmmx.inference.jit import kernel

HORIZONTAL, VERTICAL, TEMPORAL = range(3)
LEVELS = 16  # of contrast, two to an octave
_SHUFFLE = 3.0  # levels of noise, which make one spanning tree differ from the next

Edges = tuple[Array, Array]
"""A tree: each node's parent, and the direction × N + node of the link that joins the two."""


@dataclass(frozen=True)
class Lattice:
    """Each node links to the block on its left, the one above it and one in the frame before."""

    neighbours: Array  # [3, N] node numbers, -1 where there is none
    contrast: Array  # [3, N] uint8 below LEVELS

    @classmethod
    def of_frame(cls, look: Array, sources: Array, change: Array) -> Self:
        """`look` is [D, rows, columns]. A block continues node `sources[row, column]` of the frame
        before, from which it differs by the squared distance `change[row, column]`."""
        nodes = np.arange(sources.size).reshape(sources.shape)
        neighbours = np.stack([nodes - 1, nodes - sources.shape[1], sources])
        neighbours[HORIZONTAL, :, 0] = neighbours[VERTICAL, 0] = -1
        squares = np.zeros(neighbours.shape, np.float32)
        squares[HORIZONTAL, :, 1:] = np.square(np.diff(look, axis=2)).sum(axis=0)
        squares[VERTICAL, 1:] = np.square(np.diff(look, axis=1)).sum(axis=0)
        squares[TEMPORAL] = change
        levels = np.minimum(2 * np.log2(1 + np.sqrt(squares)) + 0.5, LEVELS - 1)
        return cls(neighbours.reshape(3, -1), levels.astype(np.uint8).reshape(3, -1))

    @classmethod
    def stack(cls, frames: Sequence[Self]) -> Self:
        """Successive frames as one volume."""
        parts, start, before = [], 0, 0
        for frame in frames:
            shifted = frame.neighbours + np.array([[start], [start], [before]])
            parts.append(np.where(frame.neighbours < 0, -1, shifted))
            start, before = start + len(frame), start
        parts[0][TEMPORAL] = -1
        return cls(np.hstack(parts), np.hstack([frame.contrast for frame in frames]))

    def keep(self, nodes: Array) -> Self:
        """These nodes of one frame alone, numbered in their order."""
        numbers = np.full(len(self) + 1, -1)  # the last is where a missing neighbour looks
        numbers[nodes] = np.arange(len(nodes))
        neighbours = self.neighbours.take(nodes, axis=1)
        neighbours[:TEMPORAL] = numbers[neighbours[:TEMPORAL]]
        return type(self)(neighbours, self.contrast.take(nodes, axis=1))

    def __len__(self) -> int:
        return self.neighbours.shape[1]

    def random_trees(self, rng: Generator, dual: bool = False) -> Iterator[Edges]:
        """Each node depends on one of its neighbours at random. With `dual`, every tree is followed
        by its two complementary duals, so that the three use every link."""
        while True:
            draws = rng.integers(0, 6, len(self), np.uint8)
            for turn in range(3 if dual else 1):
                yield _choose(self.neighbours, draws, turn)

    def spanning_trees(self, rng: Generator) -> Iterator[Edges]:
        """Trees of nearly the least total contrast, which seldom cross an object's outline."""
        links = np.flatnonzero(self.neighbours >= 0)
        costs = self.contrast.ravel()[links] * np.uint8(8)
        while True:
            noisy = costs + rng.integers(0, int(8 * _SHUFFLE), len(links), np.uint8)
            yield _span(self.neighbours, links[np.argsort(noisy, kind="stable")])


@kernel
def _choose(neighbours: Array, draws: Array, turn: int) -> Edges:
    """A draw is one of six, so that it picks fairly among two neighbours as among three."""
    size = len(draws)
    parent, link, open_ways = (
        np.empty(size, np.int64),
        np.empty(size, np.int64),
        np.zeros(3, np.int64),
    )
    for node in range(size):
        count = 0
        for direction in range(3):
            open_ways[count] = direction
            count += neighbours[direction, node] >= 0
        pick = draws[node] + turn
        direction = open_ways[pick % 3 if count == 3 else pick % 2 if count == 2 else 0]
        parent[node], link[node] = neighbours[direction, node], direction * size + node
    return parent, link


@kernel
def _span(neighbours: Array, links: Array) -> Edges:
    """Kruskal's algorithm on links in rising order of cost.

    A node keeps the exclusive-or of its neighbours in the tree, and of its links. Once it is a
    leaf, those name its parent, so peeling leaves off directs the tree without adjacency lists.
    """
    size, ends = neighbours.shape[1], neighbours.ravel()
    group, degree = np.arange(size), np.zeros(size, np.int32)
    parent, joined_by = np.zeros(size, np.int64), np.zeros(size, np.int64)
    for link in links:
        a, b = link - size * ((link >= size) + (link >= 2 * size)), ends[link]
        i, j = a, b
        while group[i] != i:
            group[i] = group[group[i]]
            i = group[i]
        while group[j] != j:
            group[j] = group[group[j]]
            j = group[j]
        if i != j:
            group[max(i, j)] = min(i, j)
            for node, other in ((a, b), (b, a)):
                degree[node] += 1
                parent[node] ^= other
                joined_by[node] ^= link
    for node in range(size):
        while degree[node] == 1:
            above = parent[node]
            degree[node] = -1
            degree[above] -= 1
            parent[above] ^= node
            joined_by[above] ^= joined_by[node]
            node = above
    for node in range(size):
        if degree[node] == 0:
            parent[node] = -1
    return parent, joined_by
