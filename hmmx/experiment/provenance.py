"""What a run records about how it came to be."""

import platform
import subprocess
from collections.abc import Iterator, Mapping
from contextlib import suppress
from importlib.metadata import entry_points, version
from typing import Any

_PACKAGES = ("hmmx", "numpy", "numba", "scikit-learn", "mlflow", "hydra-core")


def flatten(config: Mapping[str, Any], prefix: str = "") -> Iterator[tuple[str, Any]]:
    for key, value in config.items():
        if isinstance(value, Mapping) and value:
            yield from flatten(value, f"{prefix}{key}.")
        else:
            yield f"{prefix}{key}", value


def environment() -> dict[str, str]:
    """Versions, hardware, and the git commit of the working folder."""
    import cv2

    plugins = {point.dist.name for point in entry_points(group="hmmx") if point.dist}
    tags = {f"version.{name}": version(name) for name in sorted({*_PACKAGES, *plugins})}
    tags |= {
        "version.opencv": cv2.__version__,
        "version.python": platform.python_version(),
        "platform": platform.platform(),
    }
    with suppress(OSError, subprocess.SubprocessError):
        tags["mlflow.source.git.commit"] = _git("rev-parse", "HEAD")
        tags["git.dirty"] = str(bool(_git("status", "--porcelain", "--untracked-files=no")))
    return tags


def _git(*arguments: str) -> str:
    done = subprocess.run(["git", *arguments], capture_output=True, text=True, check=True)
    return done.stdout.strip()
