"""The task `interest_points`: how well a detector keeps to the actor (thesis 6.1.4)."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from pathlib import Path

import cv2
import numpy as np
from numpy.random import Generator

from hmmx import DataError, Fold, Outcome, Overlay, Prediction, Sample, Split, Task
from hmmx.arrays import Array
from hmmx.contracts import TimedPipeline
from hmmx.figures import figure


@dataclass
class InterestPoints(Task):
    """Classify clips, and count the interest points inside the box of a given silhouette."""

    needs = ("label",)
    streams = ("points", "mask")

    def folds(self, samples: Sequence[Sample], split: Split, rng: Generator) -> Sequence[Fold]:
        usable = [s for s in samples if {"video", "mask"} <= set(s.streams) and s.truth.label]
        if not usable:
            raise DataError(
                "task=interest_points needs labelled videos with silhouettes. "
                "Give them with data.masks=, or use task=classify."
            )
        return split.folds(usable, rng)

    def apply(self, pipeline: TimedPipeline, samples: Sequence[Sample]) -> list[Prediction]:
        return [_with_points(pipeline, sample) for sample in samples]

    def score(self, outcomes: Sequence[Outcome]) -> dict[str, float]:
        inside, found = _counts(outcomes)
        right = [outcome.prediction.label == outcome.sample.truth.label for outcome in outcomes]
        return {
            "accuracy": float(np.mean(right)),
            "on_actor": inside.sum() / max(found.sum(), 1),
            "actor_points": inside.mean(),
            "good_frames": _good_frames(inside, found, count=5, share=0.7),
        }

    def report(self, outcomes: Sequence[Outcome], folder: Path) -> None:
        if not all("mask" in outcome.sample.streams for outcome in outcomes):
            return
        inside, found = _counts(outcomes)
        counts = range(1, max(inside.max(), 10) + 1)
        with figure(folder / "points.png") as canvas:
            axes = canvas.subplots()
            for share in (0.5, 0.7, 0.9):
                frames = [_good_frames(inside, found, count, share) for count in counts]
                axes.plot(counts, frames, label=f"and at least {share:.0%} of the frame's points")
            axes.set(xlabel="Points on the actor, at least", ylabel="Share of frames", ylim=(0, 1))
            axes.legend()


def _with_points(pipeline: TimedPipeline, sample: Sample) -> Prediction:
    """The prediction with the feature's points drawn on it, whatever the model draws."""
    found, points = pipeline.predict(sample), pipeline.features(sample)["points"]
    drawn = found.overlays or [Overlay(str(found.label))] * len(points)
    overlays = [replace(own, points=each) for own, each in zip(drawn, points, strict=False)]
    return replace(found, overlays=overlays)


def _good_frames(inside: Array, found: Array, count: int, share: float) -> float:
    return float(np.mean((inside >= count) & (inside >= share * found)))


def _counts(outcomes: Sequence[Outcome]) -> Array:
    """[2, frames]: the points on the actor, and all points."""
    counts = []
    for sample, prediction, _ in outcomes:
        for overlay, mask in zip(prediction.overlays or (), sample.streams["mask"], strict=False):
            if overlay.points is not None:
                left, top, width, height = cv2.boundingRect(mask.astype(np.uint8))
                offsets = np.rint(overlay.points) - (left, top)
                inside = ((offsets >= 0) & (offsets < (width, height))).all(axis=1)
                counts.append((inside.sum(), len(inside)))
    return np.array(counts).T
