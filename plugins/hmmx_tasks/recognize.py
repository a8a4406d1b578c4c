"""Finding and naming the segments of unsegmented streams."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any, Literal

import numpy as np
import pandas as pd
from numpy.random import Generator

from hmmx import DataError, Fold, Outcome, Overlay, Prediction, Sample, Segment, Split, Task, Truth
from hmmx.arrays import Array
from hmmx.contracts import TimedPipeline
from hmmx.io.spelling import spelt_as
from hmmx.io.table import write_table
from hmmx.samples import BACKGROUND, labels_of, with_background
from hmmx_tasks.confusion import confusion, draw_confusion, macro_f1
from hmmx_tasks.pieces import Piece, cut
from hmmx_tasks.segment_scores import WordErrors, count_hits, word_errors
from hmmx_tasks.timeline import draw_timeline


@dataclass
class Recognize(Task):
    """Find and name the segments of continuous recordings."""

    # The most that training may see. Scoring uses all the truth that there is.
    supervision: Literal["segments", "transcripts", "none"] = "segments"

    needs = ("segments",)
    ranks_by = ("f1_at_50", "word_accuracy")

    def folds(self, samples: Sequence[Sample], split: Split, rng: Generator) -> Sequence[Fold]:
        known = [sample for sample in samples if _words(sample) is not None]
        if not known or self.supervision == "none":
            return [Fold([sample.without_truth() for sample in samples], samples)]
        if any(sample.part for sample in samples):
            folds = list(split.folds(samples, rng))
        else:
            folds = list(split.folds(cut(known[0]) if len(known) == 1 else known, rng))
            if unknown := [sample for sample in samples if _words(sample) is None]:
                folds.append(Fold(known, unknown))
        return [Fold(self._training(fold.train), fold.test) for fold in folds]

    def _training(self, samples: Sequence[Sample]) -> list[Sample]:
        known = [sample for sample in samples if _words(sample) is not None]
        if not any(map(_words, known)):
            raise DataError(
                "A training fold has no labelled segment. Label more recordings, "
                "or discover segments with task.supervision=none."
            )
        _refuse_lone_rows(known)
        if self.supervision == "transcripts":
            return [replace(sample, truth=Truth(transcript=_words(sample))) for sample in known]
        return known

    def apply(self, pipeline: TimedPipeline, samples: Sequence[Sample]) -> list[Prediction]:
        return [_captioned(sample, pipeline.predict(sample)) for sample in samples]

    def score(self, outcomes: Sequence[Outcome]) -> dict[str, float]:
        outcomes = self._named(outcomes)
        return _frame_metrics(outcomes) | _word_metrics(outcomes)

    def rows(self, outcome: Outcome) -> Iterable[dict[str, Any]]:
        """The predicted segments and the background between them."""
        sample, prediction, _ = outcome
        segments = sample.segments()
        truth = None if segments is None else labels_of(segments, sample.n_frames)
        offset = sample.offset if isinstance(sample, Piece) else 0
        for start, end, label in with_background(_found(outcome), sample.n_frames):
            row: dict[str, Any] = {"id": sample.whole} if isinstance(sample, Piece) else {}
            row |= {"predicted": label, "score": prediction.score}
            row |= {"start": offset + start, "end": offset + end}
            if sample.fps:
                row |= {f"{e}_seconds": round(row[e] / sample.fps, 4) for e in ("start", "end")}
            if truth is not None:
                values, counts = np.unique(truth[start:end], return_counts=True)
                row["truth"] = values[counts.argmax()]
            yield row | dict(prediction.details)

    def report(self, outcomes: Sequence[Outcome], folder: Path) -> None:
        outcomes = self._named(outcomes)
        latest = list({o.sample.id: o for o in outcomes}.values())  # splits may repeat
        rows = [{"id": o.sample.id, **row} for o in latest for row in self.rows(o)]
        table = pd.DataFrame(rows, columns=["id", "start", "end", "predicted"])
        table = table[table.predicted != BACKGROUND].rename(columns={"predicted": "label"})
        write_table(table, folder / "segments.csv")
        draw_timeline(latest, folder / "timeline.png")
        truth, predicted = _frames(outcomes)
        if len(truth):
            draw_confusion(truth, predicted, folder)

    def _named(self, outcomes: Sequence[Outcome]) -> Sequence[Outcome]:
        """Labels take the truth's spelling. Discovered ones take the true names, one each, that
        make most frames right."""
        spelt = spelt_as(word for outcome in outcomes for word in _words(outcome.sample) or ())
        given = {segment.label for outcome in outcomes for segment in _found(outcome)}
        names = {label: spelt(label) for label in given}
        if self.supervision == "none" and len((frames := _frames(outcomes))[0]):
            from scipy.optimize import linear_sum_assignment

            labels, counts = confusion(*frames)
            pairs = zip(*linear_sum_assignment(counts, maximize=True), strict=True)
            names = {labels[j]: labels[i] if counts[i, j] else f"({labels[j]})" for i, j in pairs}

        def renamed(outcome: Outcome) -> Outcome:
            found = with_background(_found(outcome), outcome.sample.n_frames)
            segments = [s._replace(label=names.get(s.label, s.label)) for s in found]
            return outcome._replace(prediction=replace(outcome.prediction, segments=segments))

        return [renamed(outcome) for outcome in outcomes]


def _refuse_lone_rows(samples: Sequence[Sample]) -> None:
    """Spreadsheets often name a stretch on its first row alone, or in one merged cell."""
    lengths = [end - start for s in samples for start, end, _ in s.truth.segments or ()]
    if set(lengths) == {1} and 2 * len(lengths) <= sum(sample.n_frames for sample in samples):
        raise DataError(
            "Every label stands on a single frame, so the frames after it would be background. "
            "Fill each label down over its frames, or give starts and ends with data.segments=."
        )


def _foreground(segments: Iterable[Segment]) -> list[Segment]:
    return sorted(segment for segment in segments if segment.label != BACKGROUND)


def _found(outcome: Outcome) -> list[Segment]:
    return _foreground(outcome.prediction.segments or ())


def _words(sample: Sample) -> list[str] | None:
    """The true labels in order, where they are known."""
    if sample.truth.transcript is not None:
        return [word for word in sample.truth.transcript if word != BACKGROUND]
    segments = sample.segments()
    return None if segments is None else [segment.label for segment in _foreground(segments)]


def _captioned(sample: Sample, prediction: Prediction) -> Prediction:
    """A video for which the model draws nothing gets its labels written on it."""
    if prediction.overlays is not None or "video" not in sample.streams:
        return prediction
    labels = labels_of(prediction.segments or (), sample.n_frames)
    captions = {label: Overlay("" if label == BACKGROUND else label) for label in set(labels)}
    return replace(prediction, overlays=[captions[label] for label in labels])


def _frames(outcomes: Sequence[Outcome]) -> tuple[Array, Array]:
    """The true and the predicted label of each frame whose truth is known."""
    truth, predicted = [np.empty(0, object)], [np.empty(0, object)]
    for outcome in outcomes:
        if (segments := outcome.sample.segments()) is not None:
            truth.append(labels_of(segments, outcome.sample.n_frames))
            predicted.append(labels_of(_found(outcome), outcome.sample.n_frames))
    return np.concatenate(truth), np.concatenate(predicted)


def _frame_metrics(outcomes: Sequence[Outcome]) -> dict[str, float]:
    """The metrics that need boundaries."""
    truth, predicted = _frames(outcomes)
    if not len(truth):
        return {}
    pairs = [
        (_foreground(segments), _found(outcome))
        for outcome in outcomes
        if (segments := outcome.sample.segments()) is not None
    ]
    total = sum(len(true) + len(found) for true, found in pairs)
    return {
        "accuracy": float(np.mean(truth == predicted)),
        "macro_f1": macro_f1(truth, predicted),
        "f1_at_50": 2 * sum(count_hits(*pair) for pair in pairs) / total if total else 1.0,
    }


def _word_metrics(outcomes: Sequence[Outcome]) -> dict[str, float]:
    """The metrics that need only the order of the labels."""
    pairs = [
        (words, [segment.label for segment in _found(outcome)])
        for outcome in outcomes
        if (words := _words(outcome.sample)) is not None
    ]
    if not pairs:
        return {}
    errors = np.array([word_errors(*pair) for pair in pairs])
    longer = [max(len(words), len(found), 1) for words, found in pairs]
    metrics = dict(zip(WordErrors._fields, map(float, errors.sum(axis=0)), strict=True))
    metrics["edit_score"] = float(np.mean(1 - errors.sum(axis=1) / longer))
    if n_words := sum(len(words) for words, _ in pairs):
        metrics |= {"words": float(n_words), "word_accuracy": float(1 - errors.sum() / n_words)}
    return metrics
