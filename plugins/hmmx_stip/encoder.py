"""From a frame's described points to one vector of fixed length."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple, Self

import numpy as np
from numpy.random import Generator

from hmmx import Component, DataError, Sample, Streams
from hmmx.arrays import Array
from hmmx.samples import labels_of
from hmmx_stip.actor import Placed
from hmmx_stip.descriptors import mirrored
from hmmx_stip.vocabulary import MAX_ROWS, Vocabulary

_BLOCK = 256  # frames encoded at a time
_COUNT = 0.5  # the weight of a word's count beside its residual
_ABSOLUTE = 0.25  # the weight of the place in the frame beside the place on the actor


class Points(NamedTuple):
    descriptors: Array  # [N, parts, 128]
    places: Array  # [N, 4] x and y on the actor, and x and y in the frame
    weights: Array  # [N]

    @classmethod
    def of(cls, descriptors: Array, placed: Placed, rows: Array | slice) -> Self:
        places = np.hstack([placed.relative[rows], _ABSOLUTE * placed.absolute[rows]])
        return cls(descriptors, places, placed.weights[rows])

    def mirrored(self) -> "Points":
        return Points(mirrored(self.descriptors), self.places * (-1, 1, -1, 1), self.weights)

    def flat(self) -> Array:
        _, parts, length = self.descriptors.shape
        return self.descriptors.reshape(-1, parts * length).astype(np.float32)


def sample_points(train: Sequence[Sample], rng: Generator) -> tuple[Points, Array]:
    """As many points from each sample, and the label of each point's frame."""
    drawn, labels = [], []
    for sample in train:
        placed, described = Placed.of(sample.streams), sample.streams["descriptors"]
        rows = rng.permutation(len(placed.frames))[: MAX_ROWS // len(train) + 1]
        frames = placed.frames[rows]
        if len(rows):
            at = zip(frames.tolist(), (rows - placed.offsets[frames]).tolist(), strict=True)
            drawn.append(Points.of(np.array([described[t][n] for t, n in at]), placed, rows))
            labels.append(labels_of(sample.segments() or (), len(described))[frames])
    if not drawn:
        raise DataError("Nothing moves in any training clip, so there is no action to learn.")
    return Points(*map(np.concatenate, zip(*drawn, strict=True))), np.concatenate(labels)


@dataclass(eq=False)
class Encoder(Component):
    """Reduces descriptors by PCA, appends their places, and pools them by codeword."""

    axes: Array  # [parts × 128, D]
    origin: Array  # [D]
    place: float
    vocabulary: Vocabulary

    @classmethod
    def learn(
        cls, points: Points, n_words: int, n_components: int, place: float, rng: Generator
    ) -> Self:
        """Half the points are mirrored, so that the words serve either side."""
        odd = Points(*(column[1::2] for column in points)).mirrored()
        even = (column[::2] for column in points)
        points = Points(*map(np.concatenate, zip(even, odd, strict=True)))
        centred = points.flat()
        centred -= (mean := centred.mean(axis=0))
        variances, vectors = np.linalg.eigh(centred.T @ centred / len(centred))
        deviations = np.sqrt(np.maximum(variances[-n_components:], 1.0))  # 1 is a byte's step
        # Half-way to white: minor axes get a say, and noise is not blown up.
        axes = vectors[:, -n_components:] / np.sqrt(deviations * deviations.sum())
        self = cls(axes, mean @ axes, place, Vocabulary(np.empty((0, 0))))
        self.vocabulary = Vocabulary.learn(self._rows(points), n_words, rng)
        return self

    def pool(self, points: Points, groups: Array, n_groups: int) -> Array:
        return self.vocabulary.pool(self._rows(points), points.weights, groups, n_groups)

    def encode(self, streams: Streams, residuals: bool, mirror: bool = False) -> dict[str, Array]:
        """The last column of "codewords" and of "residuals" stands for a frame without points."""
        placed, n_frames = Placed.of(streams), len(streams["points"])
        counts, vectors = [], []
        for start in range(0, n_frames, _BLOCK):
            stop = min(start + _BLOCK, n_frames)
            rows = slice(placed.offsets[start], placed.offsets[stop])
            points = Points.of(np.concatenate(streams["descriptors"][start:stop]), placed, rows)
            pooled = self.pool(
                points.mirrored() if mirror else points, placed.frames[rows] - start, stop - start
            )
            stillness = np.maximum(1 - pooled[..., 0].sum(axis=1), 0)
            counts.append(np.column_stack([pooled[..., 0], stillness]))
            if residuals:
                vectors.append(unit_vectors(pooled))
        output = {"codewords": np.vstack(counts), "actor": placed.boxes}
        return output | ({"residuals": np.vstack(vectors)} if residuals else {})

    def _rows(self, points: Points) -> Array:
        reduced = points.flat() @ self.axes - self.origin
        return np.hstack([reduced, self.place * points.places], dtype=np.float32)


def unit_vectors(pooled: Array) -> Array:
    """Pooled words as rows of length 1. A constant last column takes over as points get few."""
    vectors = np.ones((len(pooled), pooled[0].size + 1), np.float32)
    vectors[:, :-1] = pooled.reshape(len(pooled), -1)
    vectors[:, : -1 : pooled.shape[2]] *= _COUNT
    vectors /= np.sqrt(np.einsum("ij,ij->i", vectors, vectors))[:, None]
    return vectors
