"""What a run records about how it came to be."""

import platform
import subprocess
from collections.abc import Iterator, Mapping
from contextlib import suppress
from dataclasses import is_dataclass
from functools import cache
from importlib.metadata import entry_points, version
from pathlib import Path
from typing import Any

from hmmx.experiment.plan import Plan
from hmmx.io.digest import code_digest, digest, library_versions

_PLACES = ("runs_dir", "data_dir", "cache_gb", "force")  # keys that cannot change a result


def flatten(config: Mapping[str, Any], prefix: str = "") -> Iterator[tuple[str, Any]]:
    for key, value in config.items():
        if isinstance(value, Mapping) and value:
            yield from flatten(value, f"{prefix}{key}.")
        else:
            yield f"{prefix}{key}", value


def identity(plan: Plan, fingerprint: str) -> str:
    """A hash that two jobs share when they have the same config, data and code."""
    pipeline = plan.pipeline
    config = {key: value for key, value in plan.config().items() if key not in _PLACES}
    # The components are hashed too, for the contents of the files that their settings name.
    parts = [plan.split, *pipeline.steps, pipeline.model, pipeline.decoder, pipeline.task]
    parts = [part for part in parts if part is not None]
    inner = [value for value in pipeline.model.get_params().values() if is_dataclass(value)]
    owners: list[Any] = [pipeline.data, *parts, *inner]
    code = [code_digest(owner.__class__) for owner in owners]
    versions = library_versions()
    return digest([config, dict(plan.choices), fingerprint, parts, code, _core(), versions])


@cache
def _core() -> str:
    """Once, since a process goes on with the code that it started with."""
    return digest(sorted(Path(__file__).parents[1].rglob("*.py")))


def environment() -> dict[str, str]:
    """Versions, hardware, and the git commit of the working folder."""
    plugins = {point.dist.name for point in entry_points(group="hmmx") if point.dist}
    versions = {name: version(name) for name in {"hydra-core", "mlflow", *plugins}}
    tags = {f"version.{name}": text for name, text in (versions | library_versions()).items()}
    tags |= {
        "version.python": platform.python_version(),
        "platform": platform.platform(),
        "mlflow.source.name": "hmmx",
    }
    with suppress(OSError, subprocess.SubprocessError):
        tags["mlflow.source.git.commit"] = _git("rev-parse", "HEAD")
        tags["git.dirty"] = str(bool(_git("status", "--porcelain", "--untracked-files=no")))
    return tags


def _git(*arguments: str) -> str:
    done = subprocess.run(["git", *arguments], capture_output=True, text=True, check=True)
    return done.stdout.strip()
