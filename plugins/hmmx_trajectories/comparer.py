"""What the models that compare samples share: they keep their training samples, and vote."""

from abc import abstractmethod
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Annotated, Literal

import numpy as np
from annotated_types import Ge
from numpy.random import Generator

from hmmx import Decode, Model, Prediction, Sample, Streams
from hmmx.arrays import Array

Link = Literal["nearest", "neighbours", "average"]

_NEIGHBOURS = 8


def class_distances(distances: Array, labels: Array, link: Link) -> tuple[Array, Array]:
    """The classes, and [rows, classes] mean distances to the members that the link names."""
    classes, codes = np.unique(labels, return_inverse=True)
    table = np.empty((len(distances), len(classes)))
    for code in range(len(classes)):
        members = distances[:, codes == code]
        if link != "average":
            count = 1 if link == "nearest" else min(_NEIGHBOURS, int(members.shape[1] ** 0.5))
            members = np.partition(members, count - 1, axis=1)[:, :count]
        table[:, code] = members.mean(axis=1)
    return classes, table


@dataclass
class Comparer(Model):
    link: Link = "average"  # the members of a class that count: one, the nearest few, or all
    max_references: Annotated[int, Ge(1)] = 5000  # beyond it, the largest classes are thinned

    gives = ("label", "distances")

    @abstractmethod
    def survey(self, train: Sequence[Streams]) -> None:
        """Learn what all samples share, such as a range. It sees no labels."""

    @abstractmethod
    def summarise(self, streams: Streams) -> Array:
        """What is compared of a sample."""

    @abstractmethod
    def compare(self, a: Sequence[Array], b: Sequence[Array], decode: Decode) -> Array: ...

    def fit(self, train: Sequence[Sample], rng: Generator) -> None:
        kept = thinned(train, self.max_references, rng)
        self.survey([sample.streams for sample in kept])
        self.references_ = [self.summarise(sample.streams) for sample in kept]
        self.labels_ = np.array([str(sample.truth.label) for sample in kept])

    def distances(self, a: Sequence[Streams], b: Sequence[Streams], decode: Decode) -> Array:
        left = [self.summarise(streams) for streams in a]
        return self.compare(left, left if b is a else [self.summarise(s) for s in b], decode)

    def vote(self, distances: Array, labels: Array) -> list[Prediction]:
        """A prediction for each row of distances to samples with these labels."""
        classes, table = class_distances(distances, labels, self.link)
        return [Prediction.from_scores(classes.tolist(), -row) for row in table]

    def predict_all(self, batch: Sequence[Streams], decode: Decode) -> list[Prediction]:
        summaries = [self.summarise(streams) for streams in batch]
        return self.vote(self.compare(summaries, self.references_, decode), self.labels_)

    def predict(self, streams: Streams, decode: Decode) -> Prediction:
        return self.predict_all([streams], decode)[0]


def thinned(samples: Sequence[Sample], most: int, rng: Generator) -> Sequence[Sample]:
    """At most so many samples, drawn from the classes in turn so that none is lost."""
    if len(samples) <= most:
        return samples
    counts: dict[str | None, int] = {}
    turns = np.empty(len(samples))
    for i in rng.permutation(len(samples)):
        label = samples[i].truth.label
        turns[i] = counts[label] = counts.get(label, 0) + 1
    return [samples[i] for i in np.sort(np.argsort(turns, kind="stable")[: max(most, len(counts))])]
