"""A plan, run and recorded in MLflow."""

import re
import shutil
import time
import traceback
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

import yaml

from hmmx.experiment import store
from hmmx.experiment.digest import digest
from hmmx.experiment.evaluate import Evaluation, evaluate, load_samples, threads
from hmmx.experiment.pipeline import Pipeline
from hmmx.experiment.plan import Plan
from hmmx.experiment.provenance import environment, flatten
from hmmx.inference.threads import thread_count

MODEL_FILE = "model.hmmx"


@dataclass(frozen=True)
class Result:
    run_id: str
    metrics: Mapping[str, float]
    model: Pipeline
    ranked_by: str | None
    artifacts: str  # a folder, or an address on a tracking server


def run_plan(plan: Plan, sweep: str | None = None, jobs: int = 1) -> Result:
    """Run an experiment. `jobs` is how many share the machine with it, itself included."""
    from mlflow.entities import Param

    samples = load_samples(plan)
    config = plan.config()
    count = plan.options.threads or max(1, thread_count() // jobs)
    client, experiment = store.connect(plan.options.runs_dir)
    tags = environment() | {"data.fingerprint": digest(samples), "mlflow.source.name": "hmmx"}
    tags |= {"sweep": sweep} if sweep else {}
    name = "-".join(plan.choices[group] for group in ("data", "model", "decoder"))
    run = client.create_run(experiment, tags=tags, run_name=name).info
    folder = plan.options.runs_dir / "unsent" / run.run_id
    folder.mkdir(parents=True)
    status = "FAILED"
    try:
        params = dict(flatten(config)) | dict(plan.choices) | {"threads": count, "jobs": jobs}
        client.log_batch(run.run_id, params=[Param(_key(k), str(v)) for k, v in params.items()])
        stored = config | {"choices": dict(plan.choices)}
        text = yaml.safe_dump(stored, sort_keys=False, allow_unicode=True)
        (folder / "config.yaml").write_text(text, "utf-8")
        with threads(count):
            evaluation = evaluate(plan, samples, folder)
        evaluation.model.save(folder / MODEL_FILE)
        _log_metrics(client, run.run_id, evaluation)
        status = "FINISHED"
    except BaseException as error:
        status = "FAILED" if isinstance(error, Exception) else "KILLED"
        (folder / "traceback.txt").write_text(traceback.format_exc(), "utf-8")
        client.set_tag(run.run_id, "error", f"{type(error).__name__}: {error}"[:5000])
        raise
    finally:
        client.log_artifacts(run.run_id, str(folder))
        client.set_terminated(run.run_id, status)
        shutil.rmtree(folder)
    where = store.local_path(run.artifact_uri)
    return Result(run.run_id, evaluation.metrics, evaluation.model, evaluation.ranked_by, where)


def _log_metrics(client: Any, run_id: str, evaluation: Evaluation) -> None:
    from mlflow.entities import Metric

    now = int(time.time() * 1000)
    metrics = [Metric(_key(name), value, now, 0) for name, value in evaluation.metrics.items()]
    if (name := evaluation.ranked_by) is not None:
        client.set_tag(run_id, "ranked_by", name)
        folds = enumerate(evaluation.fold_metrics)
        metrics += [Metric(f"fold_{name}", m[name], now, i) for i, m in folds if name in m]
    client.log_batch(run_id, metrics=metrics)


def _key(name: str) -> str:
    """A name without the characters that MLflow rejects."""
    return re.sub(r"[^\w.\- ]", "_", name)[:250]
