import shutil
import subprocess
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

import hmmx
from hmmx.experiment.store import Store

METRICS = {"accuracy", "accuracy_std", "macro_f1", "fps", "decode_fps", "fit_seconds"} | {
    "latency_frames",
    "latency_frames_max",
    "latency_ms",
    "peak_memory_mb",
}


@pytest.fixture
def curves(table):
    return ["experiment=sequences", f"data.path={table}"]


def test_a_run_logs_its_figures_settings_and_files(runs, curves, logged):
    result = hmmx.run(*curves, "seed=3")
    (run,) = logged()
    assert (run.info.run_id, run.info.status) == (result.run_id, "FINISHED")
    assert run.data.metrics.keys() >= METRICS
    assert run.data.metrics["accuracy"] == result.metrics["accuracy"] == 1
    assert (result.metrics["latency_frames"], result.metrics["latency_frames_max"]) == (11.5, 23)
    params = {"experiment": "sequences", "model": "hmm", "seed": "3", "jobs": "1"}
    assert run.data.params.items() >= params.items()
    assert {"threads", "model.n_states"} <= run.data.params.keys()
    assert {"data.fingerprint", "version.numba"} <= run.data.tags.keys()
    assert run.data.tags["protocol"] == (
        "12 samples, 3 labels (fall, rise, swing), 4 groups, 4 folds; "
        "tested on groups that training never saw"
    )
    files = {path.name for path in Path(result.artifacts).iterdir()}
    assert files >= {"config.yaml", "confusion.png", "folds.csv", "model", "predictions.csv"}
    rows = pd.read_csv(Path(result.artifacts, "predictions.csv"))
    assert list(rows)[:6] == ["id", "predicted", "score", "truth", "fold", "score_fall"]
    assert {path.name for path in Path().iterdir()} == {"runs", "curves.csv"}
    assert not list(runs.glob("unsent/*"))


def test_the_demo_ends_with_its_figures(runs, command):
    output = command("data.actors=2", "data.frames=20")
    assert all(word in output for word in ("accuracy", "latency_ms", "fps", "hmmx ui"))


@pytest.mark.parametrize(
    ("mood", "error", "status"),
    [("raise", RuntimeError, "FAILED"), ("interrupt", KeyboardInterrupt, "KILLED")],
)
def test_a_run_that_stops_is_marked_with_its_traceback(runs, moody, logged, mood, error, status):
    with pytest.raises(error):
        hmmx.run(*moody, f"model.mood={mood}")
    (run,) = logged()
    assert run.info.status == status
    with Store.open(runs).fetch(run.info.run_id, "traceback.txt") as file:
        assert "in fit" in file.read_text()


def test_rerun_repeats_a_run_from_another_folder(runs, table, command, logged, monkeypatch):
    first = hmmx.run("experiment=sequences", "data.path=curves.csv", "model.n_states=2")
    monkeypatch.chdir(runs)
    command("rerun", first.run_id[:8])
    again, before = logged()
    assert again.data.params == before.data.params
    assert again.data.tags["job"] == before.data.tags["job"]
    assert "No run has the id" in command("rerun", "f" * 32)


def test_a_moved_folder_keeps_its_artifacts(runs, curves, tmp_path):
    first = hmmx.run(*curves)
    moved = shutil.move(runs, tmp_path / "new place? 100%20")
    with Store.open(moved).fetch(first.run_id, "predictions.csv") as file:
        assert "rise0" in file.read_text()
    assert Path(hmmx.run(*curves, f"runs_dir={moved}").artifacts).is_relative_to(moved)
    assert not runs.exists()


def test_a_deleted_experiment_comes_back(runs, curves, logged):
    store = Store.open(runs)
    store.client.delete_experiment(store.experiment)
    hmmx.run(*curves)
    assert len(logged()) == 1


def test_test_labels_reach_only_the_scoring(experiment, table):
    def scores(rows):
        rows.to_csv(table, index=False)
        experiment("experiment=sequences", f"data.path={table}", "transform=pca_deltas")
        return pd.read_csv("artifacts/predictions.csv").drop(columns="truth")

    rows = pd.read_csv(table)
    rows["split"] = np.where(rows.group == "g0", "test", "train")
    relabelled = rows.assign(label=rows.label.where(rows.split == "train", "rise"))
    pd.testing.assert_frame_equal(scores(rows), scores(relabelled))


def test_repeats_of_the_same_folds_are_no_new_evidence(experiment, curves):
    assert len(experiment(*curves, "split.repeats=3").parts["values"]) == 4


def test_validation_ranks_the_run(experiment, curves):
    result = experiment(*curves, "split.validation=0.3")
    assert result.ranked_by == "val_accuracy"
    assert {"accuracy", "val_accuracy"} <= result.metrics.keys()


@pytest.mark.data("tables")
def test_vowels_are_learned_and_shuffled_labels_are_not(experiment, data_dir):
    path = data_dir / "tables/vowels.csv"
    assert experiment("experiment=sequences", f"data.path={path}").metrics["accuracy"] >= 0.96
    rows = pd.read_csv(path)
    labels = rows.groupby("id").label.first()
    labels[:] = np.random.default_rng(0).permutation(labels)
    rows.assign(label=rows.id.map(labels)).to_csv("shuffled.csv", index=False)
    assert experiment("experiment=sequences", "data.path=shuffled.csv").metrics["accuracy"] < 0.2


def test_results_outlive_the_server(server, moody, spawn, wait_for, command, logged):
    process = spawn("hmmx", *moody, "model.mood=wait", stderr=subprocess.PIPE)
    wait_for(Path("waiting").exists)
    server.stop()
    Path("go").touch()
    assert "The results are kept in" in process.communicate(timeout=100)[1]
    assert list(Path("runs/unsent").glob("*/artifacts/predictions.csv"))

    assert "is unreachable" in command("-m", *moody)
    assert not Path("runs/sweeps").exists()

    server.start()
    command("compare")
    (run,) = logged()
    assert (run.info.status, "accuracy" in run.data.metrics) == ("FINISHED", True)
    assert not list(Path("runs/unsent").iterdir())


def test_a_rerun_says_that_the_data_has_changed(runs, curves, table, command):
    run_id = hmmx.run(*curves).run_id
    pd.read_csv(table)[:-1].to_csv(table, index=False)
    assert "The data has changed" in command("rerun", run_id)
