import importlib
import os
import socket
import subprocess
import sys
import textwrap
import time

import psutil
import pytest

from hmmx.experiment.store import Store
from hmmx.registry import registry

MOODY = '''
import os, signal, time
from dataclasses import dataclass
from pathlib import Path

import hmmx


@dataclass
class Moody(hmmx.Model):
    """Does what it is told to."""

    mood: str = "fine"

    def fit(self, train, rng):
        self.label_ = train[0].truth.label
        if self.mood == "raise":
            raise RuntimeError("out of sorts")
        if self.mood == "die":
            os.kill(os.getpid(), signal.SIGKILL)
        if self.mood == "interrupt":
            raise KeyboardInterrupt
        if self.mood == "wait" and not Path("go").exists():
            Path("waiting").write_text(str(os.getppid()))
            while not Path("go").exists():
                time.sleep(0.05)

    def predict(self, streams, decode):
        return hmmx.Prediction(self.label_)


@hmmx.hookimpl
def hmmx_models():
    return {"moody": Moody}
'''


@pytest.fixture
def plugin(tmp_path, monkeypatch):
    """Make a module visible as an installed plugin, here and in child processes."""
    site, names = tmp_path / "site", []

    def add(name, source):
        info = site / f"{name}-1.0.dist-info"
        info.mkdir(parents=True)
        (info / "METADATA").write_text(f"Metadata-Version: 2.1\nName: {name}\nVersion: 1.0\n")
        (info / "entry_points.txt").write_text(f"[hmmx]\n{name} = {name}\n")
        (site / name).mkdir()
        (site / name / "__init__.py").write_text(textwrap.dedent(source))
        names.append(name)
        monkeypatch.syspath_prepend(site)
        monkeypatch.setenv("PYTHONPATH", str(site), prepend=os.pathsep)
        importlib.invalidate_caches()
        registry.cache_clear()
        return site / name

    yield add
    registry.cache_clear()
    for name in names:
        sys.modules.pop(name, None)


@pytest.fixture
def moody(plugin, table):
    """Overrides for a quick experiment whose model misbehaves on request."""
    plugin("moody", MOODY)
    return ["experiment=sequences", f"data.path={table}", "model=moody"]


@pytest.fixture
def logged(tmp_path):
    """The runs in the store, without first settling what killed processes left."""
    return lambda: Store.open(tmp_path / "runs").search()


@pytest.fixture
def wait_for():
    def wait(condition, seconds=200):
        deadline = time.monotonic() + seconds
        while not condition():
            assert time.monotonic() < deadline, "waited in vain"
            time.sleep(0.1)

    return wait


@pytest.fixture
def free_port():
    with socket.socket() as probe:
        probe.bind(("127.0.0.1", 0))
        return probe.getsockname()[1]


@pytest.fixture
def spawn():
    """Start commands in the background. They and their children end with the test."""
    started = []

    def start(*words, **options):
        command = [sys.executable, "-m", *map(str, words)]
        started.append(subprocess.Popen(command, text=True, start_new_session=True, **options))
        return started[-1]

    yield start
    for process in started:
        stop(process)


def stop(process):
    if process.poll() is None:
        family = [*psutil.Process(process.pid).children(recursive=True), process]
        for member in family:
            member.kill()
    process.communicate()


@pytest.fixture
def server(spawn, free_port, wait_for, tmp_path, _empty_store, monkeypatch):
    """A real tracking server on loopback, which can be stopped and started again."""
    folder = tmp_path / "server"
    folder.mkdir()
    (folder / "mlflow.db").write_bytes(_empty_store.read_bytes())

    class Server:
        def start(self):
            self.process = spawn(
                *("mlflow", "server", "--workers=1", f"--port={free_port}"),
                "--backend-store-uri=sqlite:///mlflow.db",
                cwd=folder,
                env=os.environ | {"MLFLOW_SERVER_ENABLE_JOB_EXECUTION": "false"},
                stdout=subprocess.DEVNULL,
                stderr=subprocess.DEVNULL,
            )
            wait_for(self.answers)

        def answers(self):
            with socket.socket() as probe:
                return probe.connect_ex(("127.0.0.1", free_port)) == 0

        def stop(self):
            stop(self.process)

    running = Server()
    running.start()
    monkeypatch.setenv("MLFLOW_TRACKING_URI", f"http://127.0.0.1:{free_port}")
    monkeypatch.setenv("MLFLOW_HTTP_REQUEST_MAX_RETRIES", "0")
    return running
