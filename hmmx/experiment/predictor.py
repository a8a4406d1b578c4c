"""A fitted pipeline, applied to new data."""

import os
import tempfile
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from hmmx.contracts import Decoder
from hmmx.errors import DataError, MismatchError
from hmmx.experiment.artifacts import prediction_table, write_artifacts
from hmmx.experiment.pipeline import Pipeline
from hmmx.experiment.settings import build
from hmmx.experiment.timing import Bench
from hmmx.io import archive
from hmmx.io.video import Frames
from hmmx.registry import registry
from hmmx.samples import Outcome, Sample, Segment, Streams
from hmmx.streaming import Series, drain

MODEL_FILE = "model/model.hmmx"  # among a run's artifacts


@dataclass(frozen=True)
class Predictor:
    pipeline: Pipeline

    def predict(
        self, inputs: Any, output: str | Path | None = None, videos: int = 4
    ) -> pd.DataFrame:
        """The rows of predictions.csv for one input or a list of them.

        An input is a path, a DataFrame laid out like the training table, a [T, D] array of its
        columns, a [T, H, W, 3] array of BGR frames, or a `Sample`. With `output`, the table and
        the task's other files are written to that folder.
        """
        items = list(inputs) if isinstance(inputs, list | tuple) else [inputs]
        found = [(item, s) for i, item in enumerate(items) for s in self._read(item, str(i))]
        names = Counter(sample.id for _, sample in found)
        samples = [
            self._conform(sample, sample.id if names[sample.id] == 1 else _full(item, sample, i))
            for i, (item, sample) in enumerate(found)
        ]
        task = self.pipeline.task
        predictions = task.apply(Bench(self.pipeline, remember=False), samples)
        outcomes = [Outcome(*pair) for pair in zip(samples, predictions, strict=True)]
        if output is not None:
            write_artifacts(task, outcomes, Path(output), videos)
        return prediction_table(task, outcomes).infer_objects()

    def follow(self, frames: Iterable[Streams]) -> Iterator[Segment]:
        """Label frames, such as {"video": image} or {"signal": row}, as they come.

        Each is yielded, as a segment of one frame, as soon as its label is final.
        """
        pipeline, decoder = self.pipeline, self.pipeline.decoder
        if decoder is None:
            raise MismatchError(f"{type(pipeline.model).__name__} needs whole clips to compare.")
        if type(decoder).stream is Decoder.stream:
            decoder = build("decoder", {"name": "online"})
        stages = [step.stream() for step in pipeline.steps]
        stream = Series(*stages, pipeline.model.stream(decoder.stream))
        return drain(stream, map(pipeline.conform, frames))

    def save(self, path: str | Path) -> None:
        archive.save(self.pipeline, Path(path))

    def _conform(self, sample: Sample, name: str) -> Sample:
        try:
            streams = self.pipeline.conform(sample.streams)
        except DataError as error:
            raise DataError(f"{name}: {error}") from error
        return replace(sample.without_truth(), id=name, streams=streams)

    def _read(self, item: Any, name: str) -> Sequence[Sample]:
        match item:
            case Sample():
                return [item]
            case str() | os.PathLike():
                return self.pipeline.data.read(Path(item).expanduser())
            case np.ndarray() if item.ndim == 4:
                return [Sample(name, {"video": Frames(item)})]
            case np.ndarray() if item.ndim in (1, 2) and len(item):
                return [Sample(name, self._streams(item.reshape(len(item), -1).astype(float)))]
            case pd.DataFrame():
                with tempfile.TemporaryDirectory() as folder:
                    item.to_csv(Path(folder) / f"{name}.csv", index=False, na_rep="nan")
                    return self.pipeline.data.read(Path(folder) / f"{name}.csv")
        raise DataError("Give paths, DataFrames, [T, D] arrays or [T, H, W, 3] arrays of frames.")

    def _streams(self, values: Any) -> Streams:
        return {name: values for name in ("signal", "track") if name in self.pipeline.data.gives}


def _full(item: Any, sample: Sample, index: int) -> str:
    """A name that tells apart samples which have the same one in different inputs."""
    return f"{item if isinstance(item, str | os.PathLike) else index}:{sample.id}"


def load(source: str | Path, runs_dir: str | Path | None = None) -> Predictor:
    """A saved model, from its file or from the id of its run. Loading runs no code from it."""
    registry()  # the file's classes come from the installed plugins
    path = Path(source).expanduser()
    if path.exists() or not str(source).isalnum():
        pipeline = archive.load(path / Path(MODEL_FILE).name if path.is_dir() else path)
    else:
        from hmmx.experiment.record import open_settled

        folder = Path(runs_dir or os.environ.get("HMMX_RUNS", "runs"))
        with open_settled(folder, create=False).fetch(str(source), MODEL_FILE) as file:
            pipeline = archive.load(file)
    if not isinstance(pipeline, Pipeline):
        raise DataError(f"{source} holds a {type(pipeline).__name__}, not the model of a run.")
    return Predictor(pipeline)
