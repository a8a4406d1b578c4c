"""Samples that fit no class."""

import logging
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Annotated, Any, Literal

import numpy as np
from annotated_types import Ge, Interval
from numpy.random import Generator

from hmmx import DataError, Fold, Outcome, Prediction, Sample, Split
from hmmx.arrays import Array
from hmmx.contracts import TimedPipeline
from hmmx.vision.trails import draw_tracks
from hmmx_trajectories.cluster import MAX_SAMPLES
from hmmx_trajectories.comparer import thinned
from hmmx_trajectories.hierarchy import mean_distances
from hmmx_trajectories.unsupervised import Unsupervised

log = logging.getLogger(__name__)

UNEXPECTED, NORMAL = "unexpected", "normal"


@dataclass
class Detect(Unsupervised):
    """Flag the samples that lie outside every class, and rank all by how unusual they are."""

    # The classes. auto: known if there are labelled samples to learn from and others to test.
    against: Literal["auto", "known", "discovered"] = "auto"
    neighbours: Annotated[int, Ge(1)] = 3  # the score is the mean distance to so many
    max_references: Annotated[int, Interval(ge=1, le=MAX_SAMPLES)] = 2000

    ranks_by = ("roc_auc",)

    def folds(self, samples: Sequence[Sample], split: Split, rng: Generator) -> Sequence[Fold]:
        self.refuse_validation(samples, split, rng)
        train, test = self._divide(samples)
        train = [sample for sample in train if not sample.truth.anomalous]
        if not train:
            raise DataError("Every training sample is marked anomalous; none shows what is normal.")
        unlabelled = [sample.id for sample in train if sample.truth.label is None]
        if unlabelled and self.against == "known":
            raise DataError(f"task.against=known, but '{unlabelled[0]}' has no label.")
        if unlabelled or self.against == "discovered":
            train = [sample.without_truth() for sample in train]
            self.require_enough(min(len(train), self.max_references))
        return [Fold(thinned(train, self.max_references, rng), test)]

    def _divide(self, samples: Sequence[Sample]) -> tuple[list[Sample], list[Sample]]:
        """By the data's own split; else the labelled from the rest; else all serve as both."""
        train = [sample for sample in samples if sample.part == "train"]
        test = [sample for sample in samples if sample.part != "train"]
        if train and test:
            return train, test
        train = [sample for sample in samples if sample.segments()]
        test = [sample for sample in samples if not sample.segments()]
        if train and test and self.against != "discovered":
            log.warning(
                "The %d labelled samples show what is normal; the rest are tested.", len(train)
            )
            return train, test
        if self.against == "known":
            raise DataError(
                "task.against=known needs samples to learn from and others to test. Mark them "
                "train and test in a split column, or leave those to test without a label."
            )
        return [sample.without_truth() for sample in samples], list(samples)

    def run(self, pipeline: TimedPipeline, folds: Sequence[Fold]) -> Iterable[list[Prediction]]:
        (fold,) = folds
        fitted = pipeline.fit(fold.train)
        rows = {sample.id: row for row, sample in enumerate(fold.train)}
        with fitted.timing([sample for sample in fold.test if sample.id in rows]):
            distances = self.remember(fitted, fold.train)
            kept = self._learn(distances, [sample.truth.label for sample in fold.train])
            itself = np.arange(len(distances))[:, None] == kept
            own = list(self._judge(distances[:, kept], itself))
        others = iter(self._judge_new(fitted, [s for s in fold.test if s.id not in rows]))
        yield _ranked([own[rows[s.id]] if s.id in rows else next(others) for s in fold.test])

    def apply(self, pipeline: TimedPipeline, samples: Sequence[Sample]) -> list[Prediction]:
        return _ranked(self._judge_new(pipeline, samples))

    def _learn(self, distances: Array, labels: Sequence[str | None]) -> Array:
        """Find each class's members and its limit, R + σ. Returns the members' rows."""
        if labels[0] is None:
            kept, classes = self._discover(distances)
            self.names_ = [str(cluster + 1) for cluster in range(classes.max() + 1)]
        else:
            names, classes = np.unique(np.array(labels), return_inverse=True)
            kept, self.names_ = np.arange(len(labels)), names.tolist()
        self.references_, self.members_ = [self.references_[row] for row in kept], classes
        limits = np.zeros(len(self.names_))
        for code in range(len(limits)):
            radii = _radii(distances, kept[classes == code])
            limits[code] = radii.max() + radii.std()
        # A class of one sample shows no spread of its own, so it borrows that of the others.
        lone = np.bincount(classes) == 1
        self.limits_ = np.where(lone, np.median(limits if lone.all() else limits[~lone]), limits)
        return kept

    def _discover(self, distances: Array) -> tuple[Array, Array]:
        """The rows that pass for normal, and their clusters.

        R is a class's farthest member, so an oddity that stayed in its class could not be flagged.
        """
        clusters = self.agglomerate(distances)[0]
        sizes = np.bincount(clusters)
        normal = sizes[clusters] >= min(max(3, 0.005 * len(clusters)), sizes.max())
        isolation = self._isolation(distances, np.eye(len(distances), dtype=bool))
        for cluster in np.unique(clusters[normal]):
            rows = np.flatnonzero(clusters == cluster)
            normal[rows] = ~_far_out(isolation[rows]) & ~_far_out(_radii(distances, rows))
        return np.flatnonzero(normal), np.unique(clusters[normal], return_inverse=True)[1]

    def _isolation(self, distances: Array, itself: Array) -> Array:
        count = max(1, min(self.neighbours, distances.shape[1] - 1))
        others = np.where(itself, distances.max(axis=1, keepdims=True), distances)
        return np.partition(others, count - 1, axis=1)[:, :count].mean(axis=1)

    def _judge_new(self, pipeline: TimedPipeline, samples: Sequence[Sample]) -> list[Prediction]:
        batches = self.against_references(pipeline, samples)
        return [verdict for batch in batches for verdict in self._judge(batch, np.array(False))]

    def _judge(self, distances: Array, itself: Array) -> Iterator[Prediction]:
        links = mean_distances(distances, self.members_)
        nearest = (links / np.maximum(self.limits_, 1e-12)).argmin(axis=1)
        for row, code, score in zip(
            links, nearest, self._isolation(distances, itself), strict=True
        ):
            link, limit = float(row[code]), float(self.limits_[code])
            details = {"class": self.names_[code], "distance": link, "limit": limit}
            label = UNEXPECTED if link > max(limit, 1e-12) else NORMAL
            yield Prediction(label, float(score), details=details)

    def score(self, outcomes: Sequence[Outcome]) -> dict[str, float]:
        from sklearn.metrics import roc_auc_score

        flagged = np.array([outcome.prediction.label == UNEXPECTED for outcome in outcomes])
        metrics = {"flagged": float(flagged.sum())}
        known = [i for i, o in enumerate(outcomes) if o.sample.truth.anomalous is not None]
        truth = np.array([outcomes[i].sample.truth.anomalous for i in known])
        recalls = [np.mean(flagged[known][truth == kind] == kind) for kind in np.unique(truth)]
        if recalls:
            metrics["accuracy"] = float(np.mean(recalls))
        if len(recalls) == 2:
            scores = [outcomes[i].prediction.score for i in known]
            metrics["roc_auc"] = float(roc_auc_score(truth, scores))
        return metrics

    def rows(self, outcome: Outcome) -> Iterable[dict[str, Any]]:
        sample, prediction, _ = outcome
        row = {"predicted": prediction.label, "score": prediction.score, **prediction.details}
        if sample.truth.anomalous is not None:
            row["truth"] = UNEXPECTED if sample.truth.anomalous else NORMAL
        yield row

    def report(self, outcomes: Sequence[Outcome], folder: Path) -> None:
        super().report(outcomes, folder)
        samples = [outcome.sample for outcome in outcomes]
        names = [f"class {outcome.prediction.details['class']}" for outcome in outcomes]
        flagged = [outcome.prediction.label == UNEXPECTED for outcome in outcomes]
        draw_tracks(folder / "flagged.png", samples, names, flagged, UNEXPECTED)


def _radii(distances: Array, rows: Array) -> Array:
    """Each member's distance to the class's medoid."""
    within = distances[np.ix_(rows, rows)]
    return within[within.sum(axis=1).argmin()]


def _far_out(values: Array) -> Array:
    """Beyond Tukey's outer fence."""
    low, high = np.quantile(values, [0.25, 0.75])
    return values > high + 3 * (high - low)


def _ranked(predictions: Sequence[Prediction]) -> list[Prediction]:
    ranks = np.argsort(np.argsort([-p.score for p in predictions], kind="stable")) + 1
    return [
        replace(p, details={"rank": int(rank), **p.details})
        for p, rank in zip(predictions, ranks, strict=True)
    ]
