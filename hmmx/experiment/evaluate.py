"""One experiment, from samples to metrics and files. It knows nothing of tracking."""

from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import cv2
import numpy as np
from threadpoolctl import threadpool_limits

from hmmx.contracts import Task
from hmmx.errors import DataError
from hmmx.experiment.artifacts import write_artifacts
from hmmx.experiment.joints import joint_error
from hmmx.experiment.pipeline import Pipeline
from hmmx.experiment.plan import Plan
from hmmx.experiment.protocol import protocol_of
from hmmx.experiment.timing import Bench, peak_memory
from hmmx.inference.threads import thread_limit
from hmmx.io.cache import Cache
from hmmx.io.digest import digest
from hmmx.io.table import write_table
from hmmx.progress import progress
from hmmx.samples import Fold, Outcome, Sample


@dataclass(frozen=True)
class Evaluation:
    metrics: dict[str, float]
    model: Pipeline
    protocol: str  # what was tested, and how
    ranked_by: str | None = None
    parts: dict[str, Any] | None = None


@contextmanager
def threads(count: int) -> Iterator[None]:
    """One limit for kernels, BLAS and OpenCV, without which fps figures cannot be compared."""
    before = cv2.getNumThreads()
    cv2.setNumThreads(count)
    try:
        with thread_limit(count), threadpool_limits(count):
            yield
    finally:
        cv2.setNumThreads(before)


def load_samples(plan: Plan) -> Sequence[Sample]:
    samples = list(plan.pipeline.data.samples())
    if not samples:
        raise DataError(f"data={plan.choices['data']} has no samples.")
    name, count = Counter(sample.id for sample in samples).most_common(1)[0]
    if count > 1:
        raise DataError(f"{count} samples are called '{name}'. Give each a name of its own.")
    return samples


def evaluate(plan: Plan, samples: Sequence[Sample], folder: Path) -> Evaluation:
    """Run the task over the folds, and write the artifacts into `folder`."""
    with Cache(plan.options.runs_dir / "cache", plan.options.cache_gb * 2**30).in_use():
        return _evaluate(plan, samples, folder)


def _evaluate(plan: Plan, samples: Sequence[Sample], folder: Path) -> Evaluation:
    task, options = plan.pipeline.task, plan.options
    rng = np.random.default_rng(options.seed)
    bench = Bench(plan.pipeline, options.seed)
    folds = task.folds(samples, plan.split, rng)
    held = [plan.split.hold_out(fold.train, rng) or Fold(fold.train, ()) for fold in folds]
    memory: dict[str, float] = {}
    with peak_memory(memory):
        tests = [Fold(inner.train, fold.test) for inner, fold in zip(held, folds, strict=True)]
        outcomes = _predict(task, bench, tests, "Folds")
    pooled = [outcome for fold in outcomes for outcome in fold]
    metrics = _score(task, pooled) | bench.metrics(pooled) | memory
    per_fold = [_score(task, fold) if fold else {} for fold in outcomes] if len(folds) > 1 else []
    for name in dict.fromkeys(name for fold in per_fold for name in fold):
        if len(values := [fold[name] for fold in per_fold if name in fold]) > 1:
            metrics[f"{name}_std"] = float(np.std(values, ddof=1))
    write_artifacts(task, pooled, folder, options.videos)
    if any(per_fold):
        write_table(({"fold": i} | fold for i, fold in enumerate(per_fold)), folder / "folds.csv")
    model, prefix = _final_model(bench, folds, held), ""
    if any(inner.test for inner in held):
        prefix, outcomes = "val_", _predict(task, bench.untimed(), held, "Validation")
        scores = _score(task, [outcome for fold in outcomes for outcome in fold])
        metrics |= {prefix + name: value for name, value in scores.items()}
    protocol = protocol_of(samples, folds)
    for name in task.ranks_by:
        if prefix + name in metrics:
            return Evaluation(metrics, model, protocol, prefix + name, _parts(task, outcomes, name))
    return Evaluation(metrics, model, protocol)


def _score(task: Task, outcomes: Sequence[Outcome]) -> dict[str, float]:
    scores = task.score(outcomes) | joint_error(outcomes)
    return {name: float(value) for name, value in scores.items() if np.isfinite(value)}


def _predict(task: Task, bench: Bench, folds: Sequence[Fold], title: str) -> list[list[Outcome]]:
    """Truth is taken off the test samples here, and comes back only beside their predictions."""
    blind = [Fold(fold.train, [sample.without_truth() for sample in fold.test]) for fold in folds]
    results = progress(task.run(bench, blind), title, len(folds))
    return [
        [Outcome(sample, p, index) for sample, p in zip(fold.test, predictions, strict=True)]
        for index, (predictions, fold) in enumerate(zip(results, folds, strict=True))
    ]


def _parts(task: Task, outcomes: Sequence[Sequence[Outcome]], metric: str) -> dict[str, Any]:
    """For `hmmx compare`: the metric on each of a few folds, or else on tenths of the samples."""
    # Repeats that test the same samples again are no new evidence, so they count as one.
    alike: dict[frozenset[str], list[Outcome]] = defaultdict(list)
    for fold in outcomes:
        alike[frozenset(outcome.sample.id for outcome in fold)] += fold
    outcomes, tested = list(alike.values()), [name for names in alike for name in names]
    if not 2 <= len(outcomes) <= 30 or len(tested) > len(set(tested)):
        names = np.random.default_rng(0).permutation(sorted(set(tested))).tolist()
        tenth = {name: i % 10 for i, name in enumerate(names)}
        pooled = [outcome for fold in outcomes for outcome in fold]
        outcomes = [[o for o in pooled if tenth[o.sample.id] == part] for part in range(10)]
    scored = [(part, _score(task, part).get(metric)) for part in outcomes if part]
    kept = [(part, value) for part, value in scored if value is not None]
    held = digest([[outcome.sample.id for outcome in part] for part, _ in kept])
    return {"samples": held, "values": [round(value, 6) for _, value in kept]}


def _final_model(bench: Bench, folds: Sequence[Fold], held: Sequence[Fold]) -> Pipeline:
    """The model of a single split; after cross-validation, one fitted on all training folds."""
    if len(folds) == 1 and bench.fitted and not held[0].test:
        return bench.fitted[0]
    train = {sample.id: sample for fold in folds for sample in fold.train}
    return bench.untimed().fit(list(train.values())).pipeline
