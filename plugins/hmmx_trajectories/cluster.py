"""Groups of similar samples, found without labels."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from pathlib import Path

from numpy.random import Generator

from hmmx import DataError, Fold, Outcome, Prediction, Sample, Split
from hmmx.contracts import TimedPipeline
from hmmx.vision.trails import draw_tracks
from hmmx_trajectories.comparer import class_distances
from hmmx_trajectories.hierarchy import draw_dendrogram, mean_distances
from hmmx_trajectories.unsupervised import Unsupervised

MAX_SAMPLES = 5000


@dataclass
class Cluster(Unsupervised):
    """Group up to 5,000 samples, to a count, to a threshold, or as the data suggests."""

    ranks_by = ("nmi",)

    def folds(self, samples: Sequence[Sample], split: Split, rng: Generator) -> Sequence[Fold]:
        if len(samples) > MAX_SAMPLES:
            raise DataError(
                f"Clustering compares all pairs, so its limit is {MAX_SAMPLES:,} samples, and "
                f"there are {len(samples):,}. Cluster a part; hmmx predict assigns the rest."
            )
        self.require_enough(len(samples))
        self.refuse_validation(samples, split, rng)
        return [Fold([sample.without_truth() for sample in samples], samples)]

    def run(self, pipeline: TimedPipeline, folds: Sequence[Fold]) -> Iterable[list[Prediction]]:
        (fold,) = folds
        fitted = pipeline.fit(fold.train)
        with fitted.timing(fold.test):
            distances = self.remember(fitted, fold.test)
            self.clusters_, self.tree_ = self.agglomerate(distances)
            links = mean_distances(distances, self.clusters_)
        yield [_assigned(cluster, row) for cluster, row in zip(self.clusters_, links, strict=True)]

    def apply(self, pipeline: TimedPipeline, samples: Sequence[Sample]) -> list[Prediction]:
        predictions: list[Prediction] = []
        for distances in self.against_references(pipeline, samples):
            nearest = class_distances(distances, self.clusters_, "neighbours")[1].argmin(axis=1)
            predictions += map(_assigned, nearest, mean_distances(distances, self.clusters_))
        return predictions

    def score(self, outcomes: Sequence[Outcome]) -> dict[str, float]:
        from scipy.optimize import linear_sum_assignment
        from sklearn.metrics.cluster import contingency_matrix, normalized_mutual_info_score

        metrics = {"clusters": float(len({outcome.prediction.label for outcome in outcomes}))}
        known = [(s.truth.label, p.label) for s, p, _ in outcomes if s.truth.label is not None]
        if known:
            truth, found = zip(*known, strict=True)
            counts = contingency_matrix(truth, found)
            matched = counts[linear_sum_assignment(counts, maximize=True)].sum()
            metrics["accuracy"] = float(matched / len(known))
            metrics["nmi"] = float(normalized_mutual_info_score(truth, found))
        return metrics

    def report(self, outcomes: Sequence[Outcome], folder: Path) -> None:
        super().report(outcomes, folder)
        samples = [outcome.sample for outcome in outcomes]
        names = [f"cluster {outcome.prediction.label}" for outcome in outcomes]
        draw_tracks(folder / "tracks.png", samples, names)
        if outcomes[0].fold is not None:  # the tree is that of the run, not of new samples
            ids = [sample.id for sample in samples]
            draw_dendrogram(self.tree_, len(set(names)), ids, folder / "dendrogram.png")


def _assigned(cluster: int, links: Sequence[float]) -> Prediction:
    return Prediction(str(cluster + 1), -float(links[cluster]))
