"""What a plugin implements. Each component is a dataclass that extends one of these classes.

`needs` and `gives` name streams, so that a mismatch is refused before any work. A need written
"mask|video" is met by either. They may be properties where they depend on the settings.
"""

from abc import ABC, abstractmethod
from collections.abc import Callable, Iterable, Sequence
from contextlib import AbstractContextManager
from pathlib import Path
from typing import Any, Protocol, Self

from numpy.random import Generator

from hmmx.arrays import Array
from hmmx.component import Component
from hmmx.errors import ConfigError, MismatchError
from hmmx.inference.problems import Commit, Decoding, Problem
from hmmx.samples import Fold, Outcome, Prediction, Sample, Segment, Streams
from hmmx.streaming import Stream, Windowed

Decode = Callable[[Sequence[Any]], list[Decoding]]
"""Solves a batch of problems."""

OpenStream = Callable[[Any], Stream[Any, Commit]]
"""Starts the online decoding of a problem whose frames are still to come."""


class Dataset(Component, ABC):
    """A source of samples."""

    gives: tuple[str, ...] = ()

    @abstractmethod
    def samples(self) -> Sequence[Sample]: ...

    def read(self, path: Path) -> Sequence[Sample]:
        """The samples in a new file or folder of this kind, for `hmmx predict`."""
        from hmmx.io.inputs import read_samples

        return read_samples(path, self.gives)


class Split(Component, ABC):
    @abstractmethod
    def folds(self, samples: Sequence[Sample], rng: Generator) -> Sequence[Fold]: ...

    def hold_out(self, train: Sequence[Sample], rng: Generator) -> Fold | None:
        """A training fold cut into what is fitted and what validates, if there is validation."""
        return None


class Feature(Component, ABC):
    """Computes new streams from those of a sample."""

    needs: tuple[str, ...] = ()
    gives: tuple[str, ...] = ("features",)
    lookahead: int | None = None  # later frames that a frame's output uses; None: the whole clip
    lookback: int = 0  # earlier frames that it uses
    cached: bool = False  # keep the output on disk; for slow features that learn nothing

    @abstractmethod
    def __call__(self, streams: Streams) -> Streams:
        """The new streams alone. They are laid over the old ones."""

    def fit(self, train: Sequence[Sample], rng: Generator) -> None:
        """Learn from the training fold. A feature that leaves this alone runs once per sample."""

    def augment(self, streams: Streams) -> Iterable[Streams]:
        """Further training copies, such as a mirror image, of streams that hold the output."""
        return ()

    def stream(self) -> Stream[Streams, Streams]:
        """The same computation frame by frame. A frame maps each stream to its one item."""
        if self.lookahead is None:
            raise MismatchError(f"{type(self).__name__} needs the whole clip; it cannot stream.")
        return Windowed(self, self.lookback, self.lookahead)


class Transform(Feature):
    """A feature that reworks another feature's output."""

    needs: tuple[str, ...] = ("features",)


class Model(Component, ABC):
    """Learns from samples, and builds the problems that a decoder solves."""

    needs: tuple[str, ...] = ("features",)
    gives: tuple[str, ...] = ("label",)  # of "label", "segments", "masks", "distances"
    problem_type: type[Problem] | None = None  # None: it decodes nothing
    goal_: str = "label"  # which of `gives` the task wants; set before `fit`

    @abstractmethod
    def fit(self, train: Sequence[Sample], rng: Generator) -> None: ...

    @abstractmethod
    def predict(self, streams: Streams, decode: Decode) -> Prediction: ...

    def distances(self, a: Sequence[Streams], b: Sequence[Streams], decode: Decode) -> Array:
        """[len(a), len(b)] distances, for a model that gives "distances"."""
        raise MismatchError(f"{type(self).__name__} does not compare samples.")

    def stream(self, open_stream: OpenStream) -> Stream[Streams, Segment]:
        """Label frames as they come. Each segment that is put out is final."""
        raise MismatchError(f"{type(self).__name__} needs the whole clip; it cannot stream.")


class Decoder(Component, ABC):
    accepts: tuple[type[Problem], ...] = ()

    @abstractmethod
    def __call__(self, problems: Sequence[Any]) -> list[Decoding]: ...

    def stream(self, problem: Any) -> Stream[Any, Commit]:
        """Decode frames as they are pushed: rows of scores, or the frames of a `Search`."""
        raise ConfigError(f"{type(self).__name__} decodes whole sequences. Use decoder=online.")


class TimedPipeline(Protocol):
    """The pipeline under test, as a task drives it. Every call is measured."""

    @property
    def model(self) -> Model: ...

    @property
    def decode(self) -> Decode: ...

    def fit(self, train: Sequence[Sample]) -> Self:
        """A fitted copy."""

    def features(self, sample: Sample) -> Streams:
        """The streams that the model sees."""

    def predict(self, sample: Sample) -> Prediction: ...

    def timing(self, samples: Sequence[Sample]) -> AbstractContextManager[None]:
        """Count work on these samples as a whole, such as clustering, towards their latency."""


class Task(Component, ABC):
    """Drives a run and scores it."""

    needs: tuple[str, ...] = ()  # goals that it can work with, the preferred one first
    streams: tuple[str, ...] = ()  # that the data and the features must give, if it reads any
    ranks_by: tuple[str, ...] = ("accuracy",)  # the first of these that a run has ranks it

    def folds(self, samples: Sequence[Sample], split: Split, rng: Generator) -> Sequence[Fold]:
        """Check that the samples suit the task, and divide them."""
        return split.folds(samples, rng)

    def run(self, pipeline: TimedPipeline, folds: Sequence[Fold]) -> Iterable[list[Prediction]]:
        """For each fold, a prediction per test sample. Test samples come without truth."""
        return (self.apply(pipeline.fit(fold.train), fold.test) for fold in folds)

    def apply(self, pipeline: TimedPipeline, samples: Sequence[Sample]) -> list[Prediction]:
        """A fitted pipeline's predictions, for a test fold or for new samples."""
        return [pipeline.predict(sample) for sample in samples]

    @abstractmethod
    def score(self, outcomes: Sequence[Outcome]) -> dict[str, float]:
        """The metrics. Those that lack their truth are left out."""

    def rows(self, outcome: Outcome) -> Iterable[dict[str, Any]]:
        """An outcome's rows in predictions.csv; `id` and `fold` are added."""
        sample, prediction, _ = outcome
        row = {"predicted": prediction.label, "score": prediction.score, **prediction.details}
        if sample.truth.label is not None:
            row["truth"] = sample.truth.label
        yield row | {f"score_{label}": score for label, score in prediction.scores.items()}

    def report(self, outcomes: Sequence[Outcome], folder: Path) -> None:
        """Write pictures and further files into `folder`. They become the run's artifacts."""
