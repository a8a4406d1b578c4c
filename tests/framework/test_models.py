import hashlib
import json
import struct
import subprocess
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

import hmmx
from hmmx.experiment.predictor import Predictor
from hmmx.io import archive
from hmmx.io.video import write_video
from hmmx.testing import reloaded, toy_samples
from hmmx_datasets.demo import Demo

FORMATS = Path(__file__).with_name("formats")


@pytest.fixture
def model(experiment, table):
    Predictor(experiment("experiment=sequences", f"data.path={table}").model).save("curves.hmmx")
    return Path("curves.hmmx")


def forged(manifest, version=1):
    text = json.dumps(manifest).encode()
    body = struct.pack("<Q", len(text)) + text + bytes(64)
    return b"HMMX" + struct.pack("<I", version) + hashlib.sha256(body).digest() + body


def test_values_survive_the_format():
    from sklearn.ensemble import RandomForestClassifier

    x = np.arange(12.0).reshape(6, 2)
    forest = RandomForestClassifier(3).fit(x, [0, 0, 0, 1, 1, 1])
    plain = {"a": (1, [None, "é", -np.inf]), 2: Path("p"), ("tuple", "key"): {"array": True}}
    loaded, array, estimator = reloaded([plain, x.T, forest])
    assert loaded == plain
    assert np.array_equal(array, x.T)
    assert np.array_equal(estimator.predict_proba(x), forest.predict_proba(x))


@pytest.mark.parametrize("file", sorted(FORMATS.glob("*/*.hmmx")), ids=lambda file: file.stem)
def test_files_of_every_format_version_still_predict_the_same(file):
    """Each was fitted on the toy curves, and lies beside what it made of them then."""
    found = hmmx.load(file).predict(toy_samples(per_class=1, seed=1))
    pd.testing.assert_frame_equal(found, pd.read_csv(file.with_suffix(".csv")), rtol=1e-6)


def test_damaged_and_newer_files_are_refused(model):
    good = model.read_bytes()
    for content, message in [
        (good[:-1], "truncated or altered"),
        (good[:20], "truncated or altered"),
        (good[:-9] + bytes([good[-9] ^ 1]) + good[-8:], "truncated or altered"),
        (forged(None, version=2), "newer hmmx"),
        (b"\x80\x04K\x01.", "not an hmmx model file"),
        (forged({"component": ["subprocess.Popen", {"dict": []}]}), "needs subprocess.Popen"),
        (forged({"array": ["|O", [1], [0, 8]]}), "not hold a valid model"),
        (forged([1]), "not the model of a run"),
    ]:
        model.write_bytes(content)
        with pytest.raises(hmmx.DataError, match=message):
            hmmx.load(model)


def test_an_estimator_with_a_foreign_function_is_refused():
    from sklearn.preprocessing import FunctionTransformer

    with pytest.raises(hmmx.DataError, match="getoutput"):
        reloaded(FunctionTransformer(subprocess.getoutput))


def test_an_oversized_file_is_refused_unread(model, monkeypatch):
    monkeypatch.setattr(archive, "MAX_BYTES", 100)
    with pytest.raises(hmmx.DataError, match="over the limit"):
        hmmx.load(model)


def test_a_failed_save_keeps_the_old_file(model):
    before = model.read_bytes()
    with pytest.raises(TypeError, match="cannot be saved"):
        archive.save(object(), model)
    assert model.read_bytes() == before


def test_predict_takes_columns_by_name(model, table, command):
    rows = pd.read_csv(table)
    rows[["y", "id", "x"]].assign(extra=1).to_csv("new.csv", sep=";", decimal=",", index=False)
    command("predict", model, "new.csv", "--output", "out")
    found = pd.read_csv("out/predictions.csv")
    assert list(found)[:3] == ["id", "predicted", "score"]
    assert list(found.predicted) == [name[:-1] for name in found.id]
    rows[["id", "x"]].to_csv("new.csv", index=False)
    assert "needs the columns y" in command("predict", model, "new.csv")


def test_predict_says_what_it_does_not_use(model, table, command, caplog):
    rows = pd.read_csv(table)
    found = hmmx.load(model).predict(rows.assign(y=np.nan, extra=1).set_index("id"))
    assert set(found.id) == set(rows.id)
    assert "does not use the columns extra" in caplog.text
    assert "'y' is empty in 12 of 12 samples" in caplog.text
    assert "keeps the settings" in command("predict", model, table, "data.columns.id=trial")


def test_follow_takes_rows_by_name_or_by_place(model, table):
    rows, follow = pd.read_csv(table).tail(24), hmmx.load(model).follow
    turned = rows[["y", "frame", "x"]].rename(columns=str.upper)
    for frames in (
        rows[["x", "y"]].to_numpy(),
        turned,
        turned.to_dict("records"),
        ({"signal": row} for _, row in turned.iterrows()),
    ):
        assert [segment.label for segment in follow(frames)] == ["swing"] * 24
    with pytest.raises(hmmx.DataError, match="needs the columns y. Found: x"):
        list(follow(rows[["x"]]))


def test_predict_takes_arrays_and_tells_namesakes_apart(model, table):
    swing = toy_samples(seed=1)[-1].streams["signal"]
    assert list(hmmx.load(model).predict([swing, swing]).predicted) == ["swing"] * 2
    Path("copy.csv").write_bytes(table.read_bytes())
    assert hmmx.load(model).predict([table, "copy.csv"]).id.is_unique


def test_predict_on_new_video(experiment):
    model = Predictor(experiment("data.actors=3").model)
    for sample in Demo(actors=4).samples()[-3:]:
        write_video(sample.streams["video"], Path("new", f"{sample.truth.label}.webm"))
    found = model.predict("new")
    assert list(found.predicted) == list(found.id) == ["jack", "jump", "wave"]


def test_a_run_gives_its_model_by_id_and_as_pyfunc(runs, table):
    import mlflow

    result = hmmx.run("experiment=sequences", f"data.path={table}")
    expected = result.model.predict(table)
    pd.testing.assert_frame_equal(hmmx.load(result.run_id).predict(table), expected)
    pyfunc = mlflow.pyfunc.load_model(f"{result.artifacts}/model")
    pd.testing.assert_frame_equal(pyfunc.predict(pd.read_csv(table)), expected)


def test_follow_labels_a_growing_table_before_it_ends(experiment, spawn):
    rng = np.random.default_rng(0)
    labels = np.tile(np.repeat(["low", "high"], 30), 4)
    rows = pd.DataFrame({"level": 5.0 * (labels == "high") + rng.normal(size=len(labels))})
    pd.concat(rows.assign(id=i, label=labels) for i in "ab").to_csv("train.csv", index=False)
    Predictor(experiment("experiment=continuous", "data.path=train.csv").model).save("m.hmmx")
    rows[:120].to_csv("live.csv", index=False)
    process = spawn("hmmx", "predict", "m.hmmx", "live.csv", "--follow", stdout=subprocess.PIPE)
    found = []
    for line in map(json.loads, process.stdout):
        assert line["start"] == len(found)
        if not found:
            rows[120:].to_csv("live.csv", mode="a", header=False, index=False)
        found += [line["predicted"]] * (line["end"] - line["start"])
        if len(found) > 150:
            break
    assert np.mean(np.array(found) == labels[: len(found)]) > 0.9
