"""A pipeline under a stopwatch: the source of every latency and fps figure."""

import threading
import time
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field, replace
from typing import Any, Self

import numpy as np
import psutil
from numba.core import event

from hmmx.arrays import Array
from hmmx.contracts import Feature, Model
from hmmx.experiment.pipeline import Pipeline, apply_step
from hmmx.inference.problems import Decoding
from hmmx.inference.threads import thread_count
from hmmx.io.cache import cached
from hmmx.samples import Outcome, Prediction, Sample, Streams

Timed = tuple[Streams, float]
"""A feature's output, and the seconds that it first took."""


@dataclass
class Stopwatch:
    seconds: float = 0.0

    @contextmanager
    def running(self) -> Iterator[None]:
        """Add the block's time, less what numba takes to compile or load kernels."""
        compiling: list[float] = []
        began = time.perf_counter()
        with event.install_timer("numba:compiler_lock", compiling.append):
            yield
        self.seconds += time.perf_counter() - began - sum(compiling)


@contextmanager
def peak_memory(metrics: dict[str, float]) -> Iterator[None]:
    """Record the block's peak resident memory. The system's own peak would span a whole sweep."""
    process, done = psutil.Process(), threading.Event()
    peak = process.memory_info().rss

    def watch() -> None:
        nonlocal peak
        while not done.wait(0.02):
            peak = max(peak, process.memory_info().rss)

    threading.Thread(target=watch, daemon=True).start()
    try:
        yield
    finally:
        done.set()
    metrics["peak_memory_mb"] = max(peak, process.memory_info().rss) / 2**20


@dataclass
class Ledger:
    """What the fitted copies of one pipeline have spent, all together."""

    fits: list[float] = field(default_factory=list)
    decoding: Stopwatch = field(default_factory=Stopwatch)
    latencies: list[float] = field(default_factory=list)
    extracting: float = 0.0  # real seconds spent on remembered steps, which are charged apart


@dataclass
class Bench:
    """Implements `TimedPipeline`. Steps that learn nothing run once for all folds."""

    pipeline: Pipeline
    seed: int = 0
    remember: bool = True  # off where no sample comes twice
    ledger: Ledger = field(default_factory=Ledger)
    fitted: list[Pipeline] = field(default_factory=list)  # holds the latest fit
    _remembered: dict[tuple[int, str], Timed] = field(default_factory=dict)

    @property
    def model(self) -> Model:
        return self.pipeline.model

    def untimed(self) -> Self:
        """The same bench, for work that must not count."""
        return replace(self, ledger=Ledger())

    def fit(self, train: Sequence[Sample]) -> Self:
        watch, before = Stopwatch(), self.ledger.extracting
        with watch.running():
            pipeline = self.pipeline.fit(train, np.random.default_rng(self.seed), self._extract)
        self.ledger.fits.append(watch.seconds - (self.ledger.extracting - before))
        self.fitted[:] = [pipeline]
        return replace(self, pipeline=pipeline)

    def decode(self, problems: Sequence[Any]) -> list[Decoding]:
        with self.ledger.decoding.running():
            return self.pipeline.decode(problems)

    def features(self, sample: Sample) -> Streams:
        for index, step in enumerate(self.pipeline.steps):
            sample = replace(sample, streams=self._extract(index, step, sample))
        return sample.streams

    def predict(self, sample: Sample) -> Prediction:
        with self.timing([sample]):
            return self.pipeline.label(replace(sample, streams=self.features(sample)), self.decode)

    @contextmanager
    def timing(self, samples: Sequence[Sample]) -> Iterator[None]:
        watch, before = Stopwatch(), self.ledger.extracting
        with watch.running():
            yield
        share = (watch.seconds - (self.ledger.extracting - before)) / max(1, len(samples))
        for sample in samples:
            keys = ((index, sample.id) for index in range(len(self.pipeline.steps)))
            first = sum(self._remembered[key][1] for key in keys if key in self._remembered)
            self.ledger.latencies.append(share + first)

    def metrics(self, outcomes: Sequence[Outcome]) -> dict[str, float]:
        ledger = self.ledger
        waits = [self._waits(outcome) for outcome in outcomes]
        frames = sum(map(len, waits))
        metrics = {
            "latency_frames": sum(wait.sum() for wait in waits) / frames,
            "latency_frames_max": max(wait.max(initial=0) for wait in waits),
        }
        if ledger.latencies:
            metrics["latency_ms"] = 1000 * np.median(ledger.latencies)
            metrics["fps"] = frames / sum(ledger.latencies)
        if ledger.fits:
            metrics["fit_seconds"] = np.mean(ledger.fits)
        if ledger.decoding.seconds:
            metrics["decode_fps"] = frames / ledger.decoding.seconds
        # Further digits are noise, and MLflow's table would show them all.
        return {name: float(f"{value:.6g}") for name, value in metrics.items()}

    def _waits(self, outcome: Outcome) -> Array:
        """For each frame, how many more had to arrive before its label was final."""
        decided = outcome.prediction.decided_at
        last = (outcome.sample.n_frames if decided is None else len(decided)) - 1
        ahead = sum(last if s.lookahead is None else s.lookahead for s in self.pipeline.steps)
        final = last if decided is None else np.minimum(decided + ahead, last)
        return np.asarray(np.maximum(final - np.arange(last + 1), 0))

    def _extract(self, index: int, step: Feature, sample: Sample) -> Streams:
        steps = self.pipeline.steps[: index + 1]
        if not self.remember or any(type(earlier).fit is not Feature.fit for earlier in steps):
            return apply_step(step, sample.streams)
        if (index, sample.id) not in self._remembered:
            watch = Stopwatch()
            with watch.running():
                output, seconds = self._compute(step, sample.streams)
            self.ledger.extracting += watch.seconds
            self._remembered[index, sample.id] = apply_step(step, sample.streams, output), seconds
        return self._remembered[index, sample.id][0]

    def _compute(self, step: Feature, streams: Streams) -> Timed:
        def compute() -> Timed:
            watch = Stopwatch()
            with watch.running():
                output = step(streams)
            return output, watch.seconds

        # The time that is kept holds only for as many threads.
        return cached(step, [streams, thread_count()], compute) if step.cached else compute()
