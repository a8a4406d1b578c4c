"""One label for each sample."""

import logging
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Annotated, Protocol, runtime_checkable

import numpy as np
from annotated_types import Ge
from numpy.random import Generator

from hmmx import DataError, Decode, Fold, Outcome, Prediction, Sample, Split, Streams, Task
from hmmx.arrays import Array
from hmmx.contracts import TimedPipeline
from hmmx.io.spelling import folded, spelt_as
from hmmx.progress import progress
from hmmx.vision.trails import draw_tracks
from hmmx_tasks.confusion import draw_confusion, macro_f1

log = logging.getLogger(__name__)

_BATCH = 512
_EXACT_FOLDS = 100  # a leave-one-out up to this size refits everything for every sample
_VOTERS_FITS = 5


@runtime_checkable
class Voter(Protocol):
    """A model that labels a sample by its `distances` to labelled ones."""

    def vote(self, distances: Array, labels: Array) -> list[Prediction]: ...

    def predict_all(self, batch: Sequence[Streams], decode: Decode) -> list[Prediction]: ...


@dataclass
class Classify(Task):
    """Give each clip, track or sequence one label."""

    # Fits that the folds of a large leave-one-out share. By default, five for a model that votes
    # by distance, which still votes among all the other samples; any other model shares none.
    shared_fits: Annotated[int, Ge(2)] | None = None

    needs = ("label",)

    def folds(self, samples: Sequence[Sample], split: Split, rng: Generator) -> Sequence[Fold]:
        for sample in samples:
            if sample.truth.label is None and sample.truth.segments:
                raise DataError(
                    f"The label changes within '{sample.id}'. Give each sequence an id "
                    "(data.columns.id=), or find the segments with experiment=continuous."
                )
            if sample.truth.label is None and sample.part != "test":
                raise DataError(
                    f"'{sample.id}' has no label. Tables need a label column (data.columns.label= "
                    "names another), and files a folder per label. task=cluster and task=detect "
                    "need no labels."
                )
        return split.folds(samples, rng)

    def run(self, pipeline: TimedPipeline, folds: Sequence[Fold]) -> Iterable[list[Prediction]]:
        votes = isinstance(pipeline.model, Voter)
        fits = self.shared_fits or (_VOTERS_FITS if votes else len(folds))
        if len(folds) <= max(fits, _EXACT_FOLDS) or not _leaves_one_out(folds):
            return super().run(pipeline, folds)
        if not votes:
            log.warning("With task.shared_fits, this leave-one-out is %d-fold validation.", fits)
        blocks = [self._share(pipeline, folds[i::fits]) for i in progress(range(fits), "Fits")]
        return ([blocks[i % fits][i // fits]] for i in range(len(folds)))

    def _share(self, pipeline: TimedPipeline, folds: Sequence[Fold]) -> list[Prediction]:
        """Fit once, on what all these folds train on. No fold's test label reaches that fit."""
        tests = [fold.test[0] for fold in folds]
        tested = {sample.id for sample in tests}
        fitted = pipeline.fit([sample for sample in folds[0].train if sample.id not in tested])
        model = fitted.model
        if not isinstance(model, Voter):
            return self.apply(fitted, tests)
        pool = [*folds[0].train, tests[0]]
        columns = {sample.id: column for column, sample in enumerate(pool)}
        references = [fitted.features(sample) for sample in pool]
        predictions = []
        with fitted.timing(tests):
            features = [fitted.features(sample) for sample in tests]
            distances = model.distances(features, references, fitted.decode)
            for row, fold in zip(distances, folds, strict=True):
                seen = [columns[sample.id] for sample in fold.train]
                labels = np.array([sample.truth.label for sample in fold.train])
                predictions += model.vote(row[None, seen], labels)
        return predictions

    def apply(self, pipeline: TimedPipeline, samples: Sequence[Sample]) -> list[Prediction]:
        model = pipeline.model
        if not isinstance(model, Voter):
            return super().apply(pipeline, samples)
        predictions = []
        for first in progress(range(0, len(samples), _BATCH), "Distances"):
            batch = samples[first : first + _BATCH]
            with pipeline.timing(batch):
                features = [pipeline.features(sample) for sample in batch]
                predictions += model.predict_all(features, pipeline.decode)
        return predictions

    def score(self, outcomes: Sequence[Outcome]) -> dict[str, float]:
        truth, predicted = _labels(outcomes)
        if not truth:
            return {}
        accuracy = float(np.mean(np.array(truth) == np.array(predicted)))
        return {"accuracy": accuracy, "macro_f1": macro_f1(truth, predicted)}

    def report(self, outcomes: Sequence[Outcome], folder: Path) -> None:
        truth, predicted = _labels(outcomes)
        if truth:
            draw_confusion(truth, predicted, folder)
        if names := "', '".join(_unlearned(outcomes)[:10]):
            log.warning("Tested, but not learned: '%s'. Too rare, or misspelt?", names)
        samples = [outcome.sample for outcome in outcomes]
        classes = [str(outcome.prediction.label) for outcome in outcomes]
        wrong = [
            folded(s.truth.label or c) != folded(c) for s, c in zip(samples, classes, strict=True)
        ]
        meaning = "belongs to another class" if any(wrong) else ""
        draw_tracks(folder / "tracks.png", samples, classes, wrong, meaning)


def _leaves_one_out(folds: Sequence[Fold]) -> bool:
    """Whether each sample in turn is tested against all the others."""
    ids = {sample.id for fold in folds for sample in fold.test}
    return len(ids) == len(folds) and all(
        len(fold.test) == 1 and ids - {s.id for s in fold.train} == {fold.test[0].id}
        for fold in folds
    )


def _labels(outcomes: Sequence[Outcome]) -> tuple[list[str], list[str]]:
    known = [outcome for outcome in outcomes if outcome.sample.truth.label is not None]
    truth = [str(outcome.sample.truth.label) for outcome in known]
    spelt = spelt_as(truth)  # a model may have its labels from other files than the test's
    return truth, [spelt(str(outcome.prediction.label)) for outcome in known]


def _unlearned(outcomes: Sequence[Outcome]) -> list[str]:
    """True labels that were not among those which the model could give."""
    cases = {(s.truth.label, tuple(p.scores)) for s, p, _ in outcomes if p.scores}
    return sorted({a for a, known in cases if a and folded(a) not in map(folded, known)})
