"""The protocol for learning from very few people."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Annotated

from annotated_types import Ge
from numpy.random import Generator

from hmmx import DataError, Fold, Sample, Split


@dataclass
class Rotations(Split):
    """Train on a clip per action from each of a few people, in turn, and test on the others.

    People are taken in alphabetical order. Where a clip has no keypoints, the next person's
    stands in, and that person is not tested.
    """

    people: Annotated[int, Ge(1)] = 1  # who are trained on
    n_folds: Annotated[int, Ge(1)] | None = None  # by default, one that begins with each person

    def folds(self, samples: Sequence[Sample], rng: Generator) -> Sequence[Fold]:
        for sample in samples:
            if sample.group is None:
                raise DataError(f"'{sample.id}' has no group. Name it with data.group_pattern.")
        people = sorted({str(sample.group) for sample in samples}, key=str.casefold)
        starts = range(len(people))[: self.n_folds]
        return [self._fold(samples, people[i:] + people[:i]) for i in starts]

    def _fold(self, samples: Sequence[Sample], order: Sequence[str]) -> Fold:
        train = []
        for label in dict.fromkeys(sample.truth.label for sample in samples):
            clips = [sample for sample in samples if sample.truth.label == label]
            # An action that has no keypoints at all may have a definition instead.
            clips = [clip for clip in clips if clip.truth.joints is not None] or clips
            firsts = {clip.group: clip for clip in reversed(clips)}
            train += [firsts[person] for person in order if person in firsts][: self.people]
        used = {*order[: self.people], *(sample.group for sample in train)}
        if not (test := [sample for sample in samples if sample.group not in used]):
            raise DataError(f"split.people={self.people} leaves none of {len(order)} to test on.")
        return Fold(train, test)
