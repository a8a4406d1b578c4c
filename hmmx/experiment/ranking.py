"""Runs, grouped over seeds and ranked, with the noise in their figures."""

import json
import re
from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np

from hmmx.errors import ConfigError, suggest
from hmmx.experiment.job import REPORT, Report
from hmmx.experiment.store import Store
from hmmx.io.files import list_folder, natural_key
from hmmx.registry import GROUPS

ALL = "all"
_INCIDENTAL = {"seed", "data.seed", "runs_dir", "data_dir", "jobs", "force", "cache_gb", "videos"}


@dataclass
class Row:
    """The runs of one configuration, one per seed."""

    runs: list[Any]
    verdict: str = ""  # against the best row that was scored on the same data

    @property
    def params(self) -> dict[str, str]:
        return {k: v for k, v in self.runs[0].data.params.items() if k not in _INCIDENTAL}

    @property
    def metric(self) -> str:
        return str(self.runs[0].data.tags.get("ranked_by", ""))

    def mean(self, metric: str) -> float:
        return float(np.mean([run.data.metrics.get(metric, np.nan) for run in self.runs]))

    def parts(self) -> dict[tuple[str, str, str], list[float]]:
        """The metric on each part of the test data, by seed and by what the parts held."""
        found = {}
        for run in self.runs:
            parts = json.loads(run.data.tags.get("parts", "{}"))
            if parts.get("values"):
                found[run.data.params["seed"], self.metric, parts["samples"]] = parts["values"]
        return found

    def margin(self) -> float:
        return margin(list(self.parts().values()))


def margin(values: Sequence[Sequence[float]]) -> float:
    """Half the width of the 95% interval for the mean of values[seed][part].

    Seeds reuse the same data, so they shrink only the error that comes from the seed.
    """
    from scipy import stats

    if not values:
        return np.nan
    parts, seeds = min(map(len, values)), len(values)
    if parts < 2 and seeds < 2:
        return np.nan
    within = np.mean([np.var(row, ddof=1) for row in values]) / parts if parts > 1 else 0.0
    between = np.var([np.mean(row) for row in values], ddof=1) / seeds if seeds > 1 else 0.0
    freedom = (parts if parts > 1 else seeds) - 1
    return float(stats.t.ppf(0.975, freedom) * np.sqrt(within + between))


def rank(runs: Iterable[Any]) -> list[Row]:
    """Best first. Of runs that differ in nothing, the first given (the newest) stands."""
    alike: dict[Any, dict[str, Any]] = defaultdict(dict)
    for run in runs:
        key = (*sorted(Row([run]).params.items()), _data(run))
        alike[key].setdefault(run.data.params["seed"], run)
    rows = [Row(list(by_seed.values())) for by_seed in alike.values()]
    rows.sort(key=lambda row: (not row.metric, row.metric, -np.nan_to_num(row.mean(row.metric))))
    rivals = defaultdict(list)
    for row in filter(lambda row: row.metric, rows):
        rivals[row.metric, _data(row.runs[0])].append(row)
    for same in rivals.values():
        for row in same if len(same) > 1 else ():  # alone on its data, a row has beaten nothing
            row.verdict = _verdict(row, same[0])
    return rows


def _data(run: Any) -> str:
    # A generated set may follow the seed, so its fingerprint cannot tell sets apart.
    settings = sorted((k, v) for k, v in run.data.params.items() if k.startswith("data."))
    seeded = "data.seed" in run.data.params
    return str(
        [
            *(s for s in settings if s[0] != "data.seed"),
            seeded or run.data.tags.get("data.fingerprint"),
        ]
    )


def _verdict(row: Row, best: Row) -> str:
    """A paired t-test on the parts of the test data that both were scored on."""
    if row is best:
        return "best"
    own, others = row.parts(), best.parts()
    gaps = [np.subtract(others[key], own[key]).tolist() for key in own if key in others]
    if np.isnan(noise := margin(gaps)):
        return ""
    return "within noise" if abs(np.mean([np.mean(gap) for gap in gaps])) <= noise else "worse"


def differing(rows: Sequence[Row]) -> list[str]:
    """The settings that tell the rows apart. Those that merely follow a choice are left out."""
    params = [row.params for row in rows]
    keys = {key for each in params for key in each}
    choices = ["experiment", *GROUPS]
    ordered = [*choices, *sorted(keys - set(choices), key=lambda k: (not k.endswith(".name"), k))]
    shown: list[str] = []
    for key in ordered:
        values = defaultdict(set)
        for each in filter(lambda each: key in each, params):
            owners = [name for name in shown if _owns(name, key)]
            values[tuple(each.get(name) for name in owners)].add(each[key])
        if any(len(found) > 1 for found in values.values()):
            shown.append(key)
    return shown


def _owns(choice: str, key: str) -> bool:
    """Whether a choice, such as model or model.emission.name, can set this key by itself."""
    if choice == "experiment":
        return key != "model"  # which is worth a column even so
    named = choice in GROUPS or choice.endswith(".name")
    return named and key.startswith(choice.removesuffix(".name") + ".")


def find_sweep(runs_dir: Path, name: str | None) -> Path | None:
    """The named or the latest sweep's folder. None stands for all runs."""
    parent = runs_dir / "sweeps"
    sweeps = {p.name: p for p in list_folder(parent) if p.is_dir()} if parent.exists() else {}
    if name is None:
        return max(sweeps.values(), key=lambda path: path.stat().st_mtime_ns, default=None)
    if name not in sweeps and name != ALL:
        raise ConfigError(f"There is no sweep '{name}'. {suggest(name, [*sweeps, ALL])}")
    repeats = [
        path for key, path in sweeps.items() if re.fullmatch(re.escape(name) + r"(-\d+)?", key)
    ]
    return max(repeats, key=lambda path: natural_key(path.name), default=None)


def reports_of(sweep: Path) -> Mapping[str, Report]:
    return {job.name: Report.read(job) for job in list_folder(sweep) if (job / REPORT).exists()}


def filter_of(reports: Iterable[Report]) -> str:
    """An MLflow filter for the runs of these jobs."""
    ids = sorted({report.run_id for report in reports if report.run_id}) or ["0"]
    return f"attributes.run_id IN ({', '.join(map(repr, ids))})"


def finished_runs(store: Store, sweep: Path | None) -> list[Any]:
    runs = store.search("attributes.status = 'FINISHED' and tags.job != ''")
    if sweep is None:
        return runs
    ids = {report.run_id for report in reports_of(sweep).values()}
    return [r for r in runs if r.info.run_id in ids or r.data.tags.get("sweep") == sweep.name]
