"""The dependency-tree HMM of one clip: its parameters, and its training and decoding on frames."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import islice

import numpy as np
from numpy.random import Generator

from hmmx.arrays import Array
from hmmx.contracts import Decode
from hmmx.inference.threads import thread_count
from hmmx.inference.tree import Tree
from hmmx.modeling.estimation import iterate
from hmmx_segmentation.appearance import Appearance
from hmmx_segmentation.lattice import LEVELS, TEMPORAL, Lattice
from hmmx_segmentation.maps import log_share, softmax
from hmmx_segmentation.settings import Settings

_FEATURES = 0.22  # the weight of the emissions beside the cues of a tracker


@dataclass
class Slice:
    """One frame of a volume."""

    lattice: Lattice
    x: Array  # [blocks, features]
    evidence: Array  # [classes, blocks] log weights from masks and cues
    emitted: Array  # [blocks, states] from `Volume.emit`


class Volume:
    """Emissions and transitions, applied to a window of slices at a time."""

    def __init__(self, settings: Settings, appearance: Appearance, rng: Generator) -> None:
        self.settings, self.appearance, self.rng = settings, appearance, rng
        class_of = appearance.class_of
        self.log_prior = np.full(len(class_of), -np.log(len(class_of)))
        self.log_transitions = np.zeros((3, len(class_of), len(class_of)))
        if settings.contrast:
            self.log_transitions = _by_contrast(class_of)

    def emit(self, x: Array) -> Array:
        scores = self.appearance.log_prob(x)
        if not self.settings.track:
            return scores
        # Beside other cues the features count for less between classes, but fully within one.
        ratios = softmax(np.ascontiguousarray(scores.T, np.float32))
        class_of = self.appearance.class_of
        totals = self.appearance.by_class(ratios.T).astype(np.float32)
        sizes = np.bincount(class_of).astype(np.float32)[:, None]
        shift = _FEATURES * log_share(totals / sizes) - np.log(totals)
        return (np.log(ratios) + shift[class_of]).T

    def guess(self, frame: Slice) -> Array:
        """Each state's share of each block, before any neighbour is heard."""
        return softmax(self._scores([frame]).T).T

    def count_neighbours(self, frame: Slice) -> None:
        """The paper's first transitions: counted within a marked frame, and uniform in time."""
        states = self._scores([frame]).argmax(axis=1)
        counts = np.zeros(self.log_transitions.shape)
        for direction, neighbours in enumerate(frame.lattice.neighbours[:TEMPORAL]):
            linked = neighbours >= 0
            np.add.at(counts[direction], (states[neighbours[linked]], states[linked]), 1)
        self.log_transitions = _relative_frequencies(counts)

    def train(self, frames: Sequence[Slice]) -> list[float]:
        """Viterbi training or Baum-Welch on one tree. Returns the score before each step."""
        lattice = Lattice.stack([frame.lattice for frame in frames])
        parent, kind = next(self._edges(lattice))
        x = np.vstack([frame.x for frame in frames])

        def step() -> float:
            tree = Tree(parent, kind, self.log_transitions, self.log_prior, self._scores(frames))
            if self.settings.training == "baum_welch":
                weights, counts, score = tree.expectations()
            else:
                best = tree.viterbi()
                weights = np.eye(len(self.log_prior))[best.states]
                counts, score = tree.edge_counts(best.states), best.score
            self.log_transitions = _relative_frequencies(counts)
            self.appearance.update(x, weights)
            for frame in frames:
                frame.emitted = self.emit(frame.x)
            return score

        return iterate(step, self.settings.iterations, self.settings.tolerance * len(x))[0]

    def vote(self, frames: Sequence[Slice], decode: Decode) -> list[Array]:
        """For each frame, the [blocks, states] share of the trees' votes or posteriors."""
        scores = self._scores(frames)
        edges = self._edges(Lattice.stack([frame.lattice for frame in frames]))
        chosen = islice(edges, self.settings.trees * (3 if self.settings.dual else 1))
        trees = (Tree(*e, self.log_transitions, self.log_prior, scores) for e in chosen)
        votes, count = np.zeros(scores.shape), 0
        rows = np.arange(0, votes.size, scores.shape[1])
        while batch := list(islice(trees, min(thread_count(), 4))):  # a few, to bound the memory
            for decoding in decode(batch):
                count += 1
                if decoding.posteriors is None:
                    votes.ravel()[rows + decoding.states] += 1
                else:
                    votes += decoding.posteriors
        return np.split(
            votes / count, np.cumsum([len(frame.x) for frame in frames[:-1]], dtype=int)
        )

    def _scores(self, frames: Sequence[Slice]) -> Array:
        parts = [frame.emitted + frame.evidence[self.appearance.class_of].T for frame in frames]
        return np.ascontiguousarray(np.vstack(parts), float)

    def _edges(self, lattice: Lattice) -> Iterator[tuple[Array, Array]]:
        """The parents and edge kinds of ever more trees."""
        kinds = np.repeat(np.arange(3), len(lattice))
        if self.settings.contrast:
            kinds = LEVELS * kinds + lattice.contrast.ravel()
        if self.settings.contrast and not self.settings.dual:
            trees = lattice.spanning_trees(self.rng)
        else:
            trees = lattice.random_trees(self.rng, self.settings.dual)
        return ((parent, kinds[link]) for parent, link in trees)


def _by_contrast(class_of: Array) -> Array:
    """Log transitions for each direction and level of contrast. A change of class is dear between
    blocks that look alike and cheap at an edge; a change of state within a class costs less."""
    contrast = 2 ** (np.arange(LEVELS) / 2) - 1
    cost = np.tile(0.3 + 4 / (1 + (contrast / 15) ** 2), 3)
    change = (class_of[:, None] != class_of) + 0.3 * (1 - np.eye(len(class_of)))
    return -cost[:, None, None] * change


def _relative_frequencies(counts: Array) -> Array:
    """Log transitions, with Laplace smoothing."""
    return np.log((counts + 1) / (counts + 1).sum(axis=2, keepdims=True))
