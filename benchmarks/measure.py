"""What the benchmark scripts share: running an experiment, and printing a Markdown table."""

import tempfile
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from pathlib import Path

from hmmx.experiment.api import plan
from hmmx.experiment.evaluate import evaluate, load_samples, threads
from hmmx.inference.threads import thread_count


@dataclass(frozen=True)
class Entry:
    """A row of the leaderboard."""

    benchmark: str
    method: str
    overrides: str  # as typed after `hmmx`
    protocol: str
    metric: str = "accuracy"
    target: float | None = None
    baseline: str = ""
    published: str = ""


def measure(*overrides: str, artifacts: Path | None = None) -> dict[str, float]:
    """The metrics that `hmmx` would log for these overrides, without the MLflow run."""
    chosen = plan("videos=0", *overrides)
    with tempfile.TemporaryDirectory() as folder, threads(chosen.options.threads or thread_count()):
        return evaluate(chosen, load_samples(chosen), artifacts or Path(folder)).metrics


def markdown(header: Sequence[str], rows: Iterable[Sequence[object]]) -> str:
    lines = [header, ["---"] * len(header), *rows]
    return "\n".join("| " + " | ".join(map(str, line)) + " |" for line in lines)
