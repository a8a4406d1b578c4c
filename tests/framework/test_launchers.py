"""The extras, each really run against a tracking server on loopback."""

import os
import shutil
import subprocess
import sys
from importlib.util import find_spec
from pathlib import Path

import pytest
import yaml


def needs(module, extra):
    return pytest.mark.skipif(not find_spec(module), reason=f"needs the extra [{extra}]")


@needs("optuna", "optuna")
def test_optuna_maximises_a_validation_metric_past_failed_trials(server, table, cli, logged):
    search = ["hydra/sweeper=optuna", "hydra.sweeper.n_trials=4", "hydra.sweeper.sampler.seed=1"]
    space = ["model.n_states=choice(0,3)", "model.emission.floor=interval(0.01,1)"]
    output = cli("-m", "experiment=sequences", f"data.path={table}", *search, *space, status=1)
    assert "model.n_states=0 is not valid" in output
    assert {run.data.tags["ranked_by"] for run in logged()} == {"val_accuracy"}
    (results,) = Path("runs/sweeps").glob("*/optimization_results.yaml")
    best = max(run.data.metrics["val_accuracy"] for run in logged())
    assert yaml.safe_load(results.read_text())["best_value"] == best


@needs("submitit", "slurm")
def test_submitit(server, moody, cli, logged):
    output = cli("-m", *moody, "model.mood=fine,calm", "hydra/launcher=submitit_local")
    assert "2 finished" in output
    assert [run.info.status for run in logged()] == ["FINISHED"] * 2
    assert not Path("runs/mlflow.db").exists()


@needs("submitit", "slurm")
def test_slurm_without_a_server_is_refused(command):
    assert "cannot share SQLite" in command("-m", "seed=0,1", "hydra/launcher=submitit_slurm")


@needs("ray", "ray")
def test_ray():
    """Ray may probe cloud addresses, so it runs where there is no network but loopback."""
    isolated = ["unshare", "--net", "--map-root-user", "sh", "-c", 'ip link set lo up && "$@"', "-"]
    if not shutil.which("unshare") or subprocess.run([*isolated, "true"]).returncode:
        pytest.skip("needs unshare and ip, to make a network namespace")
    inner = [sys.executable, "-m", "pytest", f"{__file__}::test_ray_with_only_loopback"]
    environment = os.environ | {"ONLY_LOOPBACK": "1", "RAY_USAGE_STATS_ENABLED": "0"}
    done = subprocess.run([*isolated, *inner], env=environment, capture_output=True, text=True)
    assert "1 passed" in done.stdout, done.stdout


if os.environ.get("ONLY_LOOPBACK"):

    def test_ray_with_only_loopback(server, moody, cli, logged):
        ray = ["hydra/launcher=ray", "+hydra.launcher.ray.init.include_dashboard=false"]
        assert "2 finished" in cli("-m", *moody, "model.mood=fine,calm", *ray)
        assert [run.info.status for run in logged()] == ["FINISHED"] * 2
