"""Runs of the real command, so that a page prints the very line that gave its figures."""

import os
import shlex
import subprocess
import sys
from collections.abc import Iterable, Sequence
from pathlib import Path

import pandas as pd

from benchmarks.tables import markdown
from hmmx.experiment.ranking import find_sweep, reports_of
from hmmx.experiment.store import Store

_FORMATS = {"latency_frames": ".1f", "latency_frames_max": ".0f", "joint_error": ".1%"}


class Sweep:
    """What `hmmx -m ARGUMENTS` gives. Jobs that have run before are reused.

    `jobs` has a row for each, with its metrics and the values of the swept `keys` as text.
    """

    def __init__(self, arguments: str, parallel: bool = True) -> None:
        self.command, self.folder = f"    hmmx -m {arguments}", Path(os.environ["HMMX_RUNS"])
        print(self.command, file=sys.stderr)
        more = ["videos=0", *(["hydra/launcher=joblib"] if parallel else [])]
        words = [sys.executable, "-m", "hmmx", "-m", *shlex.split(arguments), *more]
        subprocess.run(words, check=True, stdout=sys.stderr)
        reports = reports_of(find_sweep(self.folder, None)).values()
        swept = [dict(line.split("=", 1) for line in report.overrides) for report in reports]
        self.keys, self.run_ids = list(swept[0]), [report.run_id for report in reports]
        assert all(self.run_ids), "A job was skipped."
        self.jobs = pd.DataFrame(swept).join(pd.DataFrame([each.metrics for each in reports]))

    def predictions(self, job: int) -> pd.DataFrame:
        with Store.open(self.folder).fetch(self.run_ids[job], "predictions.csv") as path:
            return pd.read_csv(path)

    def table(self, *metrics: str, **notes: Sequence[object]) -> str:
        """A row for each job. `notes` are further columns."""
        columns = [
            *(map(_code, self.jobs[key]) for key in self.keys),
            *([format(v, _FORMATS.get(name, ".3f")) for v in self.jobs[name]] for name in metrics),
            *notes.values(),
        ]
        return self.above([*self.keys, *metrics, *notes], zip(*columns, strict=True))

    def grid(self, across: str, **notes: Sequence[object]) -> str:
        """The accuracy, with a column for each value of one key."""
        down = [key for key in self.keys if key != across]
        rows = [
            [*map(_code, values), *(f"{accuracy:.3f}" for accuracy in jobs.accuracy), *more]
            for (values, jobs), *more in zip(
                self.jobs.groupby(down, sort=False), *notes.values(), strict=True
            )
        ]
        values = (f"{across}={value}" for value in self.jobs[across].unique())
        return self.above([*down, *values, *notes], rows)

    def above(self, header: Sequence[str], rows: Iterable[Sequence[object]]) -> str:
        """The command, over a table."""
        return f"{self.command}\n\n{markdown(header, rows)}"


def measure(arguments: str) -> pd.Series:
    """The metrics of one run, which has a new process and the machine to itself."""
    return Sweep(arguments, parallel=False).jobs.iloc[0]


def _code(text: str) -> str:
    """Hydra writes the booleans back in Python's spelling."""
    return text if text.replace(".", "").isdigit() else f"`{text.lower()}`"
