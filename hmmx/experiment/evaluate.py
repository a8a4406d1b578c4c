"""One experiment, from samples to metrics and files. It knows nothing of tracking."""

from collections import Counter
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path

import cv2
import numpy as np
from threadpoolctl import threadpool_limits

from hmmx.contracts import Task
from hmmx.errors import DataError
from hmmx.experiment.artifacts import write_artifacts
from hmmx.experiment.cache import FeatureCache
from hmmx.experiment.pipeline import Pipeline
from hmmx.experiment.plan import Plan
from hmmx.experiment.timing import Bench, peak_memory
from hmmx.inference.threads import thread_limit
from hmmx.progress import progress
from hmmx.samples import Fold, Outcome, Sample


@dataclass(frozen=True)
class Evaluation:
    metrics: dict[str, float]
    fold_metrics: list[dict[str, float]]
    ranked_by: str | None
    model: Pipeline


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
    task, options = plan.pipeline.task, plan.options
    rng = np.random.default_rng(options.seed)
    cache = FeatureCache(options.runs_dir / "cache", options.cache_gb * 2**30)
    bench = Bench(plan.pipeline, options.seed, cache if options.cache_gb else None)
    folds = task.folds(samples, plan.split, rng)
    held = [plan.split.hold_out(fold.train, rng) or Fold(fold.train, ()) for fold in folds]
    memory: dict[str, float] = {}
    with peak_memory(memory):
        tests = [Fold(inner.train, fold.test) for inner, fold in zip(held, folds, strict=True)]
        outcomes = _predict(task, bench, tests, "Folds")
    pooled = [outcome for fold in outcomes for outcome in fold]
    metrics = task.score(pooled) | bench.metrics(pooled) | memory
    per_fold = _per_fold(task, outcomes)
    for name in per_fold[0] if len(per_fold) > 1 else ():
        values = [fold[name] for fold in per_fold if name in fold]
        metrics[f"{name}_std"] = float(np.std(values, ddof=min(1, len(values) - 1)))
    model = _final_model(bench, folds, held)
    if any(inner.test for inner in held):
        checks = _predict(task, bench.untimed(), held, "Validation")
        scores = task.score([outcome for fold in checks for outcome in fold])
        metrics |= {f"val_{name}": value for name, value in scores.items()}
        for fold_metrics, more in zip(per_fold, _per_fold(task, checks), strict=False):
            fold_metrics |= {f"val_{name}": value for name, value in more.items()}
    write_artifacts(task, pooled, folder, options.videos)
    ranking = [*(f"val_{name}" for name in task.ranks_by), *task.ranks_by]
    return Evaluation(metrics, per_fold, next((m for m in ranking if m in metrics), None), model)


def _predict(task: Task, bench: Bench, folds: Sequence[Fold], title: str) -> list[list[Outcome]]:
    """Truth is taken off the test samples here, and comes back only beside their predictions."""
    blind = [Fold(fold.train, [sample.without_truth() for sample in fold.test]) for fold in folds]
    results = progress(task.run(bench, blind), title, len(folds))
    return [
        [Outcome(sample, p, index) for sample, p in zip(fold.test, predictions, strict=True)]
        for index, (predictions, fold) in enumerate(zip(results, folds, strict=True))
    ]


def _per_fold(task: Task, outcomes: Sequence[Sequence[Outcome]]) -> list[dict[str, float]]:
    return [task.score(fold) if fold else {} for fold in outcomes]


def _final_model(bench: Bench, folds: Sequence[Fold], held: Sequence[Fold]) -> Pipeline:
    """The model of a single split; after cross-validation, one fitted on all training folds."""
    if len(folds) == 1 and bench.fitted and not held[0].test:
        return bench.fitted[0]
    train = {sample.id: sample for fold in folds for sample in fold.train}
    return bench.untimed().fit(list(train.values())).pipeline
