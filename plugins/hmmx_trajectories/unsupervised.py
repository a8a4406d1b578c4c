"""What clustering and detection share. They work with any model that gives distances."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import pandas as pd
from numpy.random import Generator

from hmmx import ConfigError, DataError, Outcome, Sample, Split, Streams, Task
from hmmx.arrays import Array
from hmmx.contracts import TimedPipeline
from hmmx.io.table import write_table
from hmmx.progress import progress
from hmmx_trajectories.hierarchy import Agglomeration

_BATCH = 512  # samples compared at once, so that memory does not grow with their number


@dataclass
class Unsupervised(Agglomeration, Task):
    needs = ("distances",)

    def refuse_validation(self, samples: Sequence[Sample], split: Split, rng: Generator) -> None:
        if split.hold_out(samples, rng):
            raise ConfigError("Clustering and detection hold nothing back: drop split.validation.")

    def remember(self, pipeline: TimedPipeline, samples: Sequence[Sample]) -> Array:
        """Keep the samples as references, and return the distances among them."""
        names = {name for need in pipeline.model.needs for name in need.split("|")}
        self.references_: list[Streams] = [
            {name: stream for name, stream in pipeline.features(sample).items() if name in names}
            for sample in progress(samples, "Features")
        ]
        distances = _compared(pipeline, self.references_, self.references_)
        np.fill_diagonal(distances, 0)
        return distances

    def against_references(
        self, pipeline: TimedPipeline, samples: Sequence[Sample]
    ) -> Iterator[Array]:
        """[samples, references] distances, a batch at a time."""
        for first in progress(range(0, len(samples), _BATCH), "Distances"):
            batch = samples[first : first + _BATCH]
            with pipeline.timing(batch):
                features = [pipeline.features(sample) for sample in batch]
                distances = _compared(pipeline, features, self.references_)
            yield distances

    def report(self, outcomes: Sequence[Outcome], folder: Path) -> None:
        """Tracks that were taken from video are written out, as a table that can be read again."""
        samples = [
            o.sample for o in outcomes if {"video", "track", "time"} <= set(o.sample.streams)
        ]
        tables = [
            pd.DataFrame({"id": s.id, "frame": s.streams["time"].astype(int), "x": x, "y": y})
            for s in samples
            for x, y in [s.streams["track"].round(2).T]
        ]
        if tables:
            write_table(pd.concat(tables), folder / "tracks.csv")


def _compared(pipeline: TimedPipeline, a: Sequence[Streams], b: Sequence[Streams]) -> Array:
    distances = np.asarray(pipeline.model.distances(a, b, pipeline.decode), float)
    if not np.isfinite(distances).all():
        raise DataError(f"{type(pipeline.model).__name__} gave a distance that is not finite.")
    return distances
