"""Video object segmentation from the masks of a few frames."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Annotated, Any

import numpy as np
import pandas as pd
from annotated_types import Ge
from numpy.random import Generator

from hmmx import Prediction, Sample, Split, Task
from hmmx.contracts import TimedPipeline
from hmmx.io.files import safe_name
from hmmx.io.table import write_table
from hmmx.progress import progress
from hmmx.samples import Fold, Outcome
from hmmx_segmentation import outputs
from hmmx_segmentation.metrics import boundary_f, jaccard

_MEASURES = ["jaccard", "boundary_f"]


@dataclass
class SegmentObjects(Task):
    """Find each marked object's pixels in every frame of a clip."""

    cutouts: Annotated[int, Ge(0)] = 4  # clips that get a video of their objects alone

    needs = ("masks",)
    ranks_by = ("jaccard",)

    def __post_init__(self) -> None:
        self._scored: dict[Sample, tuple[Prediction, pd.DataFrame]] = {}

    def folds(self, samples: Sequence[Sample], split: Split, rng: Generator) -> Sequence[Fold]:
        """Each clip brings its own marks, so there is nothing to split."""
        return [Fold((), samples)]

    def apply(self, pipeline: TimedPipeline, samples: Sequence[Sample]) -> list[Prediction]:
        predictions = map(pipeline.predict, progress(samples, "Clips"))
        return [replace(p, overlays=outputs.MaskOverlays(p.masks or ())) for p in predictions]

    def score(self, outcomes: Sequence[Outcome]) -> dict[str, float]:
        """Means over each object's frames, then over the objects of all clips."""
        if not (tables := [table for table in map(self._table, outcomes) if len(table)]):
            return {}
        objects = pd.concat(table.groupby("object")[_MEASURES].mean() for table in tables)
        frames = pd.concat(table.drop_duplicates("frame") for table in tables)
        accuracy = np.average(frames["accuracy"], weights=frames["pixels"])
        return {"accuracy": float(accuracy)} | {m: float(objects[m].mean()) for m in _MEASURES}

    def rows(self, outcome: Outcome) -> Iterable[dict[str, Any]]:
        """A row per object. Its score is the share of the frames in which it shows."""
        table, masks = self._table(outcome), outcome.prediction.masks or ()
        shown = np.bincount([n for mask in masks for n in outputs.objects_in(mask)], minlength=256)
        for number in _objects(outcome.sample):
            own = table.loc[table["object"] == number, _MEASURES]
            means = own.mean().to_dict() if len(own) else {}
            yield {"predicted": number, "score": shown[number] / len(masks), **means}

    def report(self, outcomes: Sequence[Outcome], folder: Path) -> None:
        for index, outcome in enumerate(progress(outcomes, "Masks")):
            clip, video = outcome.sample.id, outcome.sample.streams["video"]
            masks = outcome.prediction.masks or ()
            outputs.write_masks(masks, video, folder / "masks" / safe_name(clip))
            outputs.write_tracks(masks, folder / "tracks", clip)
            if index < self.cutouts:
                outputs.write_cutout(masks, video, folder / "cutouts", clip)
            if len(table := self._table(outcome)):
                columns = ["frame", "object", *_MEASURES]
                write_table(table[columns], folder / "scores" / f"{safe_name(clip)}.csv")

    def _table(self, outcome: Outcome) -> pd.DataFrame:
        """Scoring reads every true mask, so it is done once for the metrics and all the files."""
        sample, prediction, _ = outcome
        if sample not in self._scored or self._scored[sample][0] is not prediction:
            self._scored[sample] = prediction, _compare(sample, prediction)
        return self._scored[sample][1]


def _objects(sample: Sample) -> list[int]:
    marks = sample.streams.get("marks") or sample.truth.masks or {}
    return sorted({number for mask in marks.values() for number in outputs.objects_in(mask)})


def _compare(sample: Sample, prediction: Prediction) -> pd.DataFrame:
    """A row per object and frame with truth. As in DAVIS, marked and last frames are left out."""
    truth, masks = sample.truth.masks or {}, prediction.masks or ()
    frames = sorted(set(truth).difference(sample.streams.get("marks", ())))
    objects, rows = _objects(sample), []
    for frame in [frame for frame in frames if frame != len(masks) - 1] or frames:
        true, mask = truth[frame], masks[frame]
        right = np.count_nonzero(true == mask) / true.size
        for number in objects:
            pair = mask == number, true == number
            rows.append((frame, number, jaccard(*pair), boundary_f(*pair), right, true.size))
    return pd.DataFrame(rows, columns=["frame", "object", *_MEASURES, "accuracy", "pixels"])
