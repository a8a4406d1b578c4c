"""The split for a model that learns from no sample."""

from collections.abc import Sequence
from dataclasses import dataclass

from numpy.random import Generator

from hmmx import Fold, Sample, Split


@dataclass
class TestOnly(Split):
    """Test on every sample and train on none, for a model that needs no training data."""

    def folds(self, samples: Sequence[Sample], rng: Generator) -> Sequence[Fold]:
        return [Fold([], samples)]
