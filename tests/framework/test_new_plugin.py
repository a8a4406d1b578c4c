import os
import subprocess
import sys
from pathlib import Path

import pytest


def python(*words):
    done = subprocess.run([sys.executable, "-m", *words], capture_output=True, text=True)
    assert done.returncode == 0, done.stdout + done.stderr
    return done.stdout


def test_a_new_plugin_installs_passes_and_sweeps_beside_the_built_ins(
    runs, command, cli, logged, monkeypatch
):
    command("new-plugin", "my-idea")
    assert all(len(f.read_text().splitlines()) < 40 for f in Path("my-idea/src").rglob("*.py"))
    python("pip", "install", "--no-index", "--no-build-isolation", "--target=site", "./my-idea")
    monkeypatch.setenv("PYTHONPATH", str(Path("site").absolute()), prepend=os.pathsep)
    assert "3 passed" in python("pytest", "my-idea/tests")
    output = cli(
        "-m", "feature=silhouette,my-idea", "model=hmm,my-idea", "decoder=my-idea", "data.actors=3"
    )
    assert "4 finished" in output
    assert min(run.data.metrics["accuracy"] for run in logged()) > 0.4


@pytest.mark.parametrize("name", ["../up", "2fast", "numpy", "class", "hmm", "taken"])
def test_names_that_cannot_work_are_refused(command, name):
    Path("taken").mkdir()
    assert "exit: Error" in command("new-plugin", name)
    assert [path.name for path in Path().rglob("*")] == ["taken"]
