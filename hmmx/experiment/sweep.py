"""Sweeps, driven by Hydra's sweeper and launcher. Each job leaves a report in their folder."""

import itertools
import math
import multiprocessing
import os
import signal
import sys
import time
from collections.abc import Sequence
from concurrent.futures import BrokenExecutor
from dataclasses import dataclass
from functools import cache
from pathlib import Path
from typing import Any

import joblib
from hydra.core.hydra_config import HydraConfig
from hydra.core.override_parser.types import Override
from hydra.types import RunMode
from omegaconf import DictConfig

from hmmx.errors import ConfigError, HmmxError, MismatchError
from hmmx.experiment.api import config_errors, plan_of
from hmmx.experiment.catalogue import KINDS
from hmmx.experiment.compose import CONFIG, as_typed, create_hydra, parse
from hmmx.experiment.job import Job, Report, Worker
from hmmx.inference.threads import thread_count
from hmmx.io.files import safe_name

_RESTARTS = 3
_VALIDATION = 0.2  # the share that a search holds back unless told otherwise


@cache
def _worker() -> Worker:
    return Worker()


@dataclass(frozen=True)
class Launch:
    """What Hydra calls for each job, possibly on another machine."""

    sweep: str
    varying: frozenset[str]
    searching: bool
    cores: int
    jobs: int

    def __call__(self, config: DictConfig) -> float | None:
        if self.jobs > 1 and multiprocessing.parent_process():
            signal.signal(signal.SIGINT, signal.SIG_IGN)  # joblib stops its workers by itself
        hydra = HydraConfig.get()
        folder = Path(hydra.runtime.output_dir)
        try:
            plan = plan_of(config, hydra.runtime.choices)
            job = Job(
                plan.config(), dict(plan.choices), str(folder), self.sweep, self.cores, self.jobs
            )
            report = _worker().run(job)
        except HmmxError as error:
            report = Report("skipped" if isinstance(error, MismatchError) else "failed", str(error))
        report.overrides = [o for o in hydra.overrides.task if o.partition("=")[0] in self.varying]
        report.write(folder)
        name = report.ranked_by or ""
        figure = f", {name} {report.metrics[name]:.3f}" if name else ""
        line = f"#{hydra.job.num} {report.status}{figure}: {' '.join(report.overrides)}"
        print(line, file=sys.stderr, flush=True)
        if name.startswith("val_"):  # a sweeper never sees a figure from the test folds
            return report.metrics[name]
        if self.searching:
            raise HmmxError(report.reason or "The job gave no validation metric.")
        return None


def run_sweep(overrides: Sequence[str]) -> Path:
    """Run every job, whatever happens to some. Returns the sweep's folder."""
    hydra: Any = create_hydra(sweeping=True)
    lines = [as_typed(override) for override in overrides]
    with config_errors():
        master = hydra.config_loader.load_configuration(CONFIG, lines, RunMode.MULTIRUN)
        searching = "optuna" in master.hydra.sweeper._target_
        if searching:
            lines += _search_defaults(master, lines)
        swept = [f"{key}={value}" for key, value in (master.hydra.sweeper.params or {}).items()]
        parsed = parse([*swept, *lines], hydra.config_loader)
        check_jobs(hydra.config_loader, parsed)
        runs_dir = Path(master.runs_dir).expanduser().absolute()

    from hmmx.experiment.record import open_settled, settle
    from hmmx.experiment.store import is_served

    launcher = master.hydra.launcher
    if launcher._target_.endswith(("SlurmLauncher", "RayAWSLauncher")) and not is_served(runs_dir):
        raise ConfigError(
            "Jobs on other machines cannot share SQLite. Start `mlflow server` where they can "
            "reach it, and set MLFLOW_TRACKING_URI to its address."
        )
    store = open_settled(runs_dir)
    folder = _new_folder(runs_dir / "sweeps", master.sweep)
    lines.append(as_typed(f"hydra.sweep.dir={folder}"))
    varying = [override for override in parsed if override.is_sweep_override()]
    jobs, cores = 1, 0
    if "n_jobs" in launcher and "joblib" in launcher._target_:
        count = master.hydra.sweeper.n_jobs if searching else _count(varying)
        jobs = min(joblib.effective_n_jobs(launcher.n_jobs), count)
        cores = max(1, thread_count() // jobs)
    keys = frozenset(override.get_key_element() for override in varying)
    launch = Launch(folder.name, keys, searching, cores, jobs)
    try:
        _launch(hydra, launch, lines)
    except ValueError as error:
        if "No trials are completed" not in str(error):  # Optuna's; the reports say why
            raise
    finally:
        _worker().stop()
        try:
            settle(store, folder.name)
        except HmmxError as error:
            print(error, file=sys.stderr)
    return folder


def _launch(hydra: Any, launch: Launch, lines: list[str]) -> None:
    """When joblib loses a worker it drops all its jobs. Starting again reuses the finished ones."""
    for attempt in itertools.count():
        try:
            with config_errors():
                hydra.multirun(CONFIG, launch, lines)
            return
        except BrokenExecutor as error:
            if attempt == _RESTARTS:
                raise HmmxError("The sweep's workers keep being killed. Out of memory?") from error
            print("A worker was killed. The sweep goes on with the jobs left.", file=sys.stderr)


def _search_defaults(master: DictConfig, lines: list[str]) -> list[str]:
    """Optuna would minimise, and stop at the first failed trial."""
    wanted = {"hydra.sweeper.direction": "maximize", "hydra.sweeper.max_failure_rate": "1.0"}
    if not master.split.get("validation"):
        wanted["split.validation"] = str(_VALIDATION)
    if "max_folds" in master.split and master.split.max_folds is None:
        wanted["split.max_folds"] = "1"  # with more, one fold would validate on another's test
    given = {line.partition("=")[0] for line in lines}
    if "split.validation" in wanted.keys() & given:
        raise ConfigError("A search needs split.validation above 0, to keep off the test folds.")
    return [f"{key}={value}" for key, value in wanted.items() if key not in given]


def check_jobs(loader: Any, parsed: list[Override]) -> None:
    """Refuse a wrong name, and a key or a value that no job can use, before any job runs."""
    axes = [
        _values(override)[: None if override.key_or_group in KINDS else 1]
        for override in parsed
        if not override.is_hydra_override()
    ]
    unused: dict[str, str] | None = None
    errors: list[HmmxError | None] = []
    for lines in itertools.product(*axes):
        config = loader.load_configuration(CONFIG, list(lines), RunMode.RUN)
        unused = {k: v for k, v in loader.unused.items() if unused is None or k in unused}
        try:
            plan_of(config, config.hydra.runtime.choices)
            errors.append(None)
        except HmmxError as error:
            errors.append(error)
    for reason in (unused or {}).values():
        raise ConfigError(f"No job of the sweep has {reason}")
    only_groups = all(o.key_or_group in KINDS for o in parsed if o.is_sweep_override())
    if only_groups and all(errors) and errors[0]:
        raise errors[0]


def _values(override: Override) -> list[str]:
    key = override.get_key_element()
    if override.is_interval_sweep():
        return [f"{key}={override.value().start}"]  # type: ignore[union-attr]
    if override.is_sweep_override():
        return [f"{key}={value}" for value in override.sweep_string_iterator()]
    return [str(override.input_line)]


def _count(varying: list[Override]) -> int:
    return math.prod(len(_values(override)) for override in varying)


def _new_folder(parent: Path, name: str | None) -> Path:
    """A folder of the sweep's own. A name that is taken gets a number."""
    stem = safe_name(str(name)) if name else time.strftime("%Y%m%d-%H%M%S")
    for suffix in itertools.chain([""], (f"-{n}" for n in itertools.count(2))):
        try:
            os.makedirs(parent / f"{stem}{suffix}")
            return parent / f"{stem}{suffix}"
        except FileExistsError:
            continue
    raise AssertionError
