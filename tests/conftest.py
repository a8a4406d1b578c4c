import os
import shutil
import signal
import subprocess
import sys
from pathlib import Path

import pytest
from hypothesis import settings

settings.register_profile("seeded", derandomize=True, deadline=None, max_examples=40, database=None)
settings.load_profile("seeded")

DATA = Path(os.environ.get("HMMX_DATA", "data")).absolute()


def pytest_runtest_setup(item):
    for marker in item.iter_markers("data"):
        if not (DATA / marker.args[0]).exists():
            pytest.skip(f"needs the benchmark {marker.args[0]} under HMMX_DATA")


@pytest.fixture(autouse=True)
def _isolated(tmp_path, monkeypatch):
    """No test sees the developer's runs, conf folder or tracking server."""
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("HMMX_DATA", str(DATA))
    monkeypatch.setenv("HMMX_RUNS", str(tmp_path / "runs"))
    monkeypatch.delenv("MLFLOW_TRACKING_URI", raising=False)
    monkeypatch.delenv("PYTEST_ADDOPTS", raising=False)  # some tests start pytest themselves


@pytest.fixture(scope="session")
def data_dir():
    return DATA


@pytest.fixture(scope="session")
def _empty_store(tmp_path_factory):
    from hmmx.experiment import store

    folder = tmp_path_factory.mktemp("store")
    store.create_database(folder)
    return folder / "mlflow.db"


@pytest.fixture
def runs(tmp_path, _empty_store):
    """The runs folder, with a copied store: creating one takes seconds."""
    (tmp_path / "runs").mkdir()
    shutil.copy(_empty_store, tmp_path / "runs")
    return tmp_path / "runs"


@pytest.fixture
def experiment(tmp_path):
    """Run overrides without MLflow. Artifacts go to tmp_path / "artifacts"."""
    from hmmx.experiment.api import plan
    from hmmx.experiment.evaluate import evaluate, load_samples

    def run(*overrides):
        chosen = plan(*overrides)
        return evaluate(chosen, load_samples(chosen), tmp_path / "artifacts")

    return run


@pytest.fixture
def cli():
    """Run `hmmx` in a process of its own, as a user would."""

    def run(*words, status=0, **options):
        command = [sys.executable, "-m", "hmmx", *map(str, words)]
        done = subprocess.run(command, capture_output=True, text=True, timeout=400, **options)
        assert done.returncode == status, done.stdout + done.stderr
        assert "Traceback" not in done.stderr, done.stderr
        return done.stdout + done.stderr

    return run


@pytest.fixture
def command(capsys):
    """Run `hmmx` in this process, which is far quicker. Gives its output and its error."""
    from hmmx.cli.main import main

    def run(*words):
        handler = signal.getsignal(signal.SIGTERM)
        try:
            main(list(map(str, words)))
        except SystemExit as stop:
            return f"{capsys.readouterr().out}exit: {stop.code}"
        finally:
            signal.signal(signal.SIGTERM, handler)
        return capsys.readouterr().out

    return run


@pytest.fixture
def table(tmp_path):
    """A CSV file of twelve labelled curves in four groups."""
    from hmmx.testing import toy_samples

    lines = ["id,label,group,frame,x,y"] + [
        f"{sample.id},{sample.truth.label},g{sample.group},{t},{x:.4f},{y:.4f}"
        for sample in toy_samples()
        for t, (x, y) in enumerate(sample.streams["signal"])
    ]
    (tmp_path / "curves.csv").write_text("\n".join(lines) + "\n")
    return tmp_path / "curves.csv"
