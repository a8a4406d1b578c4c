from dataclasses import dataclass, replace

import numpy as np
import pandas as pd
import pytest
from numpy.random import default_rng

from hmmx import ConfigError, DataError, Feature, Model, Truth, testing
from hmmx.experiment.api import plan
from hmmx.experiment.pipeline import Pipeline
from hmmx.experiment.timing import Bench
from hmmx.io.tracks import read_tracks
from hmmx_datasets.splits import Auto, LeaveOneOut
from hmmx_tasks.classify import Classify
from hmmx_trajectories.cluster import MAX_SAMPLES, Cluster
from hmmx_trajectories.curves import Curves
from hmmx_trajectories.detect import Detect
from hmmx_trajectories.elastic import Dtw
from hmmx_trajectories.hierarchy import Agglomeration

OWN = ("experiment=trajectories", "data.path=tracks.csv")


@pytest.fixture
def undrawn(monkeypatch):
    monkeypatch.setattr("matplotlib.figure.Figure.savefig", lambda *args, **kwargs: None)


def lanes(per_lane=8, seed=0, strays=0, **columns):
    rng, tables = default_rng(seed), []
    for i in range(3 * per_lane + strays):
        x, stray = np.linspace(0, 100, rng.integers(20, 40)), i >= 3 * per_lane
        y = 0.6 * x if stray else rng.normal(30 * (i % 3), 1) + rng.normal(0, 0.1, len(x))
        table = {"id": f"{seed}-{i}", "x": x, "y": y, "label": f"lane{i % 3}", "anomalous": stray}
        tables.append(pd.DataFrame(table | columns))
    return pd.concat(tables)


def predictions():
    return pd.read_csv("artifacts/predictions.csv", index_col="id")


def test_classify_draws_the_tracks(experiment, tmp_path):
    lanes().to_csv("tracks.csv", index=False)
    assert experiment(*OWN).metrics["accuracy"] == 1
    assert (tmp_path / "artifacts/tracks.png").exists()


@pytest.mark.parametrize("stop", [(), ("task.n_clusters=3",), ("task.threshold=0.3",)])
def test_cluster_finds_the_lanes(experiment, undrawn, stop):
    lanes().to_csv("tracks.csv", index=False)
    metrics = experiment(*OWN, "task=cluster", *stop).metrics
    assert (metrics["clusters"], metrics["accuracy"], metrics["nmi"]) == (3, 1, 1)


def test_a_saved_clustering_assigns_new_tracks(experiment, tmp_path):
    lanes().drop(columns="label").to_csv("tracks.csv", index=False)
    result = experiment(*OWN, "task=cluster")
    assert "accuracy" not in result.metrics
    assert {"tracks.png", "dendrogram.png"} <= {p.name for p in (tmp_path / "artifacts").iterdir()}
    lanes(1, seed=1).to_csv("new.csv", index=False)
    saved = testing.reloaded(result.model)
    assigned = saved.task.apply(Bench(saved), saved.data.read(tmp_path / "new.csv"))
    assert [int(p.label) for p in assigned] == predictions()["predicted"][:3].tolist()


def test_a_count_is_met_exactly_even_among_equal_samples():
    clusters, _ = Agglomeration(n_clusters=3).agglomerate(np.zeros((6, 6)))
    assert set(clusters) == {0, 1, 2}
    assert set(Agglomeration().agglomerate(np.zeros((6, 6)))[0]) == {0}


def test_cluster_refuses_at_once():
    sample = testing.toy_samples()[0]
    with pytest.raises(DataError, match="limit is 5,000"):
        Cluster().folds([sample] * (MAX_SAMPLES + 1), Auto(), default_rng(0))
    with pytest.raises(DataError, match="there are 1 samples"):
        Cluster(n_clusters=2).folds([sample], Auto(), default_rng(0))
    with pytest.raises(ConfigError, match="n_clusters or"):
        Cluster(n_clusters=2, threshold=1)


@pytest.mark.parametrize("most", [2000, 40])
def test_detect_without_labels(experiment, undrawn, most):
    lanes(20, strays=1).drop(columns="label").to_csv("tracks.csv", index=False)
    metrics = experiment(*OWN, "task=detect", f"task.max_references={most}").metrics
    assert metrics["roc_auc"] == 1 and metrics["accuracy"] > 0.95
    assert predictions().loc["0-60", ["predicted", "rank"]].tolist() == ["unexpected", 1]


def test_detect_against_known_classes_and_again_after_saving(experiment, tmp_path):
    test = lanes(2, seed=1, strays=1, split="test")
    pd.concat([lanes(20, split="train"), test]).to_csv("tracks.csv", index=False)
    saved = testing.reloaded(experiment(*OWN, "task=detect").model)
    table = predictions()
    assert table["predicted"].tolist() == ["normal"] * 6 + ["unexpected"]
    assert table["class"][:3].tolist() == ["lane0", "lane1", "lane2"]
    assert (tmp_path / "artifacts/flagged.png").exists()
    again = saved.task.apply(Bench(saved), read_tracks(tmp_path / "tracks.csv")[60:])
    assert [p.score for p in again] == pytest.approx(table["score"].tolist())


@dataclass
class Heights(Model):
    gives = ("distances",)

    def fit(self, train, rng): ...

    def predict(self, streams, decode): ...

    def distances(self, a, b, decode):
        return np.abs(np.array([[x["features"][0] - y["features"][0] for y in b] for x in a]))


def test_the_limit_is_r_plus_sigma_with_any_model():
    limit = 2 + np.std([1, 0, 2])  # of 0, 1 and 3, whose medoid is 1 and whose mean is 4/3
    heights = [0, 1, 3, 4 / 3 + limit - 0.01, 4 / 3 + limit + 0.01]
    samples = [
        replace(sample, streams={"features": [h]}, truth=Truth("a" if h in (0, 1, 3) else None))
        for sample, h in zip(testing.toy_samples(), heights, strict=False)
    ]
    task = Detect(against="known")
    bench = Bench(Pipeline(Curves(), [], Heights(), None, task))
    (found,) = task.run(bench, task.folds(samples, Auto(), default_rng(0)))
    assert [p.label for p in found] == ["normal", "unexpected"]


def test_a_large_leave_one_out_shares_fits_that_never_saw_the_test_sample():
    fits = []

    @dataclass
    class Spy(Feature):
        def fit(self, train, rng):
            self.seen_ = {sample.id for sample in train}
            fits.append(self.seen_)

        def __call__(self, streams):
            return {}

    # Twins fall into one block, and only they share a label. The last five have no twin.
    samples = [
        replace(sample, streams={"features": np.full((2, 1), i % 55)}, truth=Truth(str(i % 55)))
        for i, sample in enumerate(testing.toy_samples(35))
    ]
    folds = [
        replace(fold, test=[fold.test[0].without_truth()])
        for fold in LeaveOneOut().folds(samples, default_rng(0))
    ]
    task = Classify()
    found = task.run(Bench(Pipeline(Curves(), [Spy()], Dtw(link="nearest"), None, task)), folds)
    right = [p.label == sample.truth.label for (p,), sample in zip(found, samples, strict=True)]
    assert right == [i % 55 < 50 for i in range(105)]
    assert len(fits) == 5
    assert not any(sample.id in fits[i % 5] for i, sample in enumerate(samples))


AWKWARD = """id,frame,x,y,label
one,0,5,5,a\ntwo,0,0,0,a\ntwo,1,1,1,a\nthree,0,0,0,b\nthree,1,1,0,b\nthree,9,1,4,b
still,0,2,2,b\nstill,1,2,2,b\nstill,2,2,2,b\nblank,0,,,a\nblank,1,,,a
gap,0,0,0,a\ngap,1,,,a\ngap,2,1,2,a\ngap,3,1,2,a\ngap,4,0,0,a\ngap,1000000000,7,7,a
"""


@pytest.mark.parametrize(
    "settings",
    [
        "model=dtw feature.invariance=[position,scale,rotation,speed]",
        "model=hmm_svm",
        "model=hmm",
        "model=lcss feature=raw task=cluster",
        "model=curvature_hmm task=cluster",
        "model=bhattacharyya task=detect",
        "task=detect",
    ],
)
@pytest.mark.filterwarnings("error::RuntimeWarning")
def test_awkward_tracks_each_get_a_finite_row(experiment, undrawn, tmp_path, settings):
    (tmp_path / "tracks.csv").write_text(AWKWARD)
    experiment(*OWN, *settings.split())
    table = predictions()
    assert sorted(table.index) == ["blank", "gap", "one", "still", "three", "two"]
    assert np.isfinite(table["score"]).all()


def test_curves(experiment, undrawn):
    assert experiment("experiment=curves", "split=stratified").metrics["accuracy"] > 0.95


def test_vmt_is_clustered_with_its_count_given():
    assert plan("experiment=vmt", "task=cluster").pipeline.task.n_clusters == 15


@pytest.mark.data("vmt")
def test_vmt_anomalies(experiment, undrawn):
    assert experiment("experiment=vmt", "task=detect").metrics["roc_auc"] > 0.88


@pytest.mark.data("unistrokes")
def test_unistrokes(experiment, undrawn):
    assert experiment("experiment=unistrokes", "split.per_class=5").metrics["accuracy"] > 0.9
