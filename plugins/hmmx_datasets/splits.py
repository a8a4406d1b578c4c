"""Dividing samples into what is learned from and what is tested on."""

from abc import abstractmethod
from collections import defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from itertools import islice
from typing import Annotated, TypeVar

from annotated_types import Ge, Interval
from numpy.random import Generator

from hmmx import DataError, Fold, Sample, Split
from hmmx.io.files import natural_key

Item = TypeVar("Item")


@dataclass
class Base(Split):
    """What all splits share: validation, and less training data for learning curves."""

    validation: Annotated[float, Interval(ge=0, lt=1)] = 0.0  # share of each training fold
    per_class: Annotated[int, Ge(1)] | None = None  # training samples kept of each class
    train_groups: Annotated[int, Ge(1)] | None = None  # groups kept in each training fold
    repeats: Annotated[int, Interval(ge=1, le=1000)] = 1  # each with new random draws
    max_folds: Annotated[int, Ge(1)] | None = None  # run only the first so many

    @abstractmethod
    def divide(self, samples: Sequence[Sample], rng: Generator) -> Iterable[Fold]: ...

    def folds(self, samples: Sequence[Sample], rng: Generator) -> Sequence[Fold]:
        return [
            Fold(self._thin(fold.train, rng), fold.test)
            for _ in range(self.repeats)
            for fold in islice(self.divide(samples, rng), self.max_folds)
        ]

    def hold_out(self, train: Sequence[Sample], rng: Generator) -> Fold | None:
        """Whole groups where there are several; else a share of each class."""
        if not self.validation:
            return None
        groups = _groups(train)
        if len(groups) > 1:
            chosen = _draw(groups, self._share(len(groups)), rng)
            return _apart(train, [sample for sample in train if sample.group in chosen])
        held = [s for same in _classes(train) for s in _draw(same, self._share(len(same)), rng)]
        if not held:
            raise DataError("split.validation needs two training samples of some class.")
        return _apart(train, held)

    def _share(self, count: int) -> int:
        return min(count - 1, max(1, round(self.validation * count)))

    def _thin(self, train: Sequence[Sample], rng: Generator) -> Sequence[Sample]:
        if self.train_groups:
            groups = _groups(train)
            if len(groups) < self.train_groups:
                wanted = f"split.train_groups={self.train_groups}"
                raise DataError(f"{wanted}, but a training fold has {len(groups)} groups.")
            chosen = _draw(groups, self.train_groups, rng)
            train = [sample for sample in train if sample.group in chosen]
        if self.per_class:
            train = [s for same in _classes(train) for s in _draw(same, self.per_class, rng)]
        return train


@dataclass
class Given(Base):
    """The data's own train and test parts."""

    def divide(self, samples: Sequence[Sample], rng: Generator) -> Iterable[Fold]:
        train, test = ([s for s in samples if s.part == part] for part in ("train", "test"))
        if not train or not test:
            raise DataError(
                f"The data marks {len(train)} samples as train and {len(test)} as test. Mark "
                "both in a split column, or use split=groups or split=stratified."
            )
        if unmarked := [sample.id for sample in samples if sample.part is None]:
            raise DataError(f"'{unmarked[0]}' is marked neither train nor test.")
        yield Fold(train, test)


@dataclass
class Stratified(Base):
    """Cross-validation with each class spread evenly over the folds."""

    n_folds: Annotated[int, Ge(2)] = 5

    def divide(self, samples: Sequence[Sample], rng: Generator) -> Iterable[Fold]:
        _require_two(samples)
        dealt = [s for same in _classes(samples) for s in _draw(same, len(same), rng)]
        for i in range(min(self.n_folds, len(samples))):
            yield _apart(samples, dealt[i :: self.n_folds])


@dataclass
class Groups(Base):
    """Cross-validation that tests on groups, such as people, never seen in training."""

    n_folds: Annotated[int, Ge(2)] | None = None  # by default, leave one group out

    def divide(self, samples: Sequence[Sample], rng: Generator) -> Iterable[Fold]:
        groups = _groups(samples)
        lacking = [sample.id for sample in samples if sample.group is None]
        if lacking or len(groups) < 2:
            cause = f"'{lacking[0]}' has no group" if lacking else "There is only one group"
            raise DataError(
                f"{cause}. Name groups with a group column or data.group_pattern, "
                "or use split=stratified."
            )
        count = min(self.n_folds or len(groups), len(groups))
        for i in range(count):
            tested = set(groups[i::count])
            yield _apart(samples, [sample for sample in samples if sample.group in tested])


@dataclass
class LeaveOneOut(Base):
    """Test on each sample in turn, and train on all the others."""

    def divide(self, samples: Sequence[Sample], rng: Generator) -> Iterable[Fold]:
        _require_two(samples)
        return (_apart(samples, [sample]) for sample in samples)


@dataclass
class Auto(Base):
    """The data's own split; else by group, in up to ten folds; else stratified."""

    def divide(self, samples: Sequence[Sample], rng: Generator) -> Iterable[Fold]:
        if any(sample.part for sample in samples):
            return Given().divide(samples, rng)
        return (Groups(n_folds=10) if _groups(samples) else Stratified()).divide(samples, rng)


@dataclass
class NoTraining(Split):
    """Test on every sample and train on none, for a model that needs no training data."""

    def folds(self, samples: Sequence[Sample], rng: Generator) -> Sequence[Fold]:
        return [Fold([], samples)]


def _apart(samples: Sequence[Sample], test: Sequence[Sample]) -> Fold:
    tested = set(test)
    return Fold([s for s in samples if s not in tested], [s for s in samples if s in tested])


def _groups(samples: Sequence[Sample]) -> list[str]:
    groups = {sample.group for sample in samples if sample.group is not None}
    return sorted(groups, key=lambda group: (natural_key(group), group))


def _classes(samples: Sequence[Sample]) -> Iterable[list[Sample]]:
    classes = defaultdict(list)
    for sample in samples:
        classes[sample.truth.label].append(sample)
    return classes.values()


def _draw(items: Sequence[Item], count: int, rng: Generator) -> list[Item]:
    return [items[i] for i in rng.permutation(len(items))[:count]]


def _require_two(samples: Sequence[Sample]) -> None:
    if len(samples) < 2:
        raise DataError(
            "Cross-validation needs at least two samples, and there is one. In a table, "
            "data.columns.id= names the column that tells sequences apart."
        )
