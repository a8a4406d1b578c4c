"""A plan, run and recorded in MLflow."""

import json
import traceback
from collections.abc import Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

import yaml

from hmmx.errors import MismatchError, TrackingError
from hmmx.experiment.evaluate import Evaluation, evaluate, load_samples, threads
from hmmx.experiment.plan import Plan
from hmmx.experiment.predictor import Predictor
from hmmx.experiment.provenance import environment, flatten, identity
from hmmx.experiment.pyfunc import write_model
from hmmx.experiment.record import Record, open_settled, running_here
from hmmx.experiment.store import Store, local_path, tracking_errors
from hmmx.inference.threads import thread_count
from hmmx.io.digest import digest
from hmmx.samples import Sample


@dataclass(frozen=True)
class Result:
    run_id: str
    metrics: Mapping[str, float]
    model: Predictor
    ranked_by: str | None
    protocol: str
    artifacts: str  # a folder, or an address on a tracking server


def run_plan(plan: Plan) -> Result:
    """Run one experiment. A store that cannot be reached is reported before any work."""
    open_settled(plan.options.runs_dir)
    samples = load_samples(plan)
    return run_recorded(plan, samples, new_record(plan, samples))


def new_record(plan: Plan, samples: Sequence[Sample]) -> Record:
    fingerprint = digest(samples)
    return Record(
        name="-".join(plan.choices[group] for group in ("data", "model", "decoder")),
        params={key: str(value) for key, value in (*flatten(plan.config()), *plan.choices.items())},
        tags=environment() | {"data.fingerprint": fingerprint, "job": identity(plan, fingerprint)},
    )


def run_recorded(
    plan: Plan, samples: Sequence[Sample], record: Record, cores: int = 0, jobs: int = 1
) -> Result:
    """Evaluate under a record. `jobs` are expected to run at once, with `cores` threads each."""
    runs_dir = plan.options.runs_dir
    count = plan.options.threads or cores or thread_count()
    record.params["threads"] = str(count)
    with record.held(runs_dir) as folder:
        try:
            config = plan.config() | {"choices": dict(plan.choices)}
            text = yaml.safe_dump(config, sort_keys=False, allow_unicode=True)
            (folder / "config.yaml").write_text(text, "utf-8")
            with suppress(TrackingError):  # the work is worth doing even if the server has gone
                record.send(Store.open(runs_dir))
            with threads(count):
                evaluation = evaluate(plan, samples, folder)
            record.params["jobs"] = str(max(jobs, running_here(runs_dir)))
            _note(record, evaluation)  # first, so that a model that cannot be saved costs no figure
            write_model(evaluation.model, folder)
        except BaseException as error:
            _fail(record, runs_dir, folder, error)
            raise
        record.end(runs_dir, "FINISHED")
        try:
            run = record.send(Store.open(runs_dir))
        except TrackingError as error:
            kept = f"The results are kept in {record.folder(runs_dir)}"
            raise TrackingError(f"{error} {kept}; the next hmmx command sends them.") from error
    model, where = Predictor(evaluation.model), local_path(run.artifact_uri)
    return Result(
        run.run_id, evaluation.metrics, model, evaluation.ranked_by, evaluation.protocol, where
    )


def _note(record: Record, evaluation: Evaluation) -> None:
    record.metrics, record.tags["protocol"] = evaluation.metrics, evaluation.protocol
    if evaluation.ranked_by:
        record.tags["ranked_by"] = evaluation.ranked_by
        record.tags["parts"] = json.dumps(evaluation.parts)


def _fail(record: Record, runs_dir: Path, folder: Path, error: BaseException) -> None:
    (folder / "traceback.txt").write_text("".join(traceback.format_exception(error)), "utf-8")
    record.tags["error"] = f"{type(error).__name__}: {error}"
    record.end(runs_dir, "KILLED" if isinstance(error, KeyboardInterrupt) else "FAILED")
    with suppress(TrackingError):
        run = record.send(store := Store.open(runs_dir))
        if isinstance(error, MismatchError):  # refused, like those that the plan can tell
            with tracking_errors(runs_dir):
                store.client.delete_run(run.run_id)
