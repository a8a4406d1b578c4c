"""A fitted pipeline, applied to new data."""

import logging
import os
import re
import tempfile
from collections import Counter
from collections.abc import Iterable, Iterator, Mapping, Sequence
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
from hmmx.io.table import normal
from hmmx.io.video import Frames
from hmmx.registry import registry
from hmmx.samples import Outcome, Sample, Segment, Streams
from hmmx.streaming import Series, drain

log = logging.getLogger(__name__)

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
        self._note_columns([sample for _, sample in found], samples)
        task = self.pipeline.task
        predictions = task.apply(Bench(self.pipeline, remember=False), samples)
        outcomes = [Outcome(*pair) for pair in zip(samples, predictions, strict=True)]
        if output is not None:
            write_artifacts(task, outcomes, Path(output), videos)
        return prediction_table(task, outcomes).infer_objects()

    def follow(self, frames: Iterable[Any] | pd.DataFrame) -> Iterator[Segment]:
        """Label frames as they come: images, rows of numbers, or rows that name their columns.

        Each is yielded, as a segment of one frame, as soon as its label is final.
        """
        pipeline, decoder = self.pipeline, self.pipeline.decoder
        if decoder is None:
            raise MismatchError(f"{type(pipeline.model).__name__} needs whole clips to compare.")
        if type(decoder).stream is Decoder.stream:
            decoder = build("decoder", {"name": "online"})
        stages = [step.stream() for step in pipeline.steps]
        stream = Series(*stages, pipeline.model.stream(decoder.stream))
        rows = frames.to_dict("records") if isinstance(frames, pd.DataFrame) else frames
        return drain(stream, (pipeline.conform(self._frame(row)) for row in rows))

    def save(self, path: str | Path) -> None:
        archive.save(self.pipeline, Path(path))

    def _frame(self, item: Any) -> Streams:
        """One frame's streams, from those or from the bare image or row."""
        gives, known = self.pipeline.data.gives, self.pipeline.description_.get("columns")
        if not isinstance(item, Mapping) or item.keys().isdisjoint(gives):
            item = {"video" if "video" in gives else "signal": item}
        if "video" in item and np.ndim(item["video"]) not in (2, 3):
            raise DataError("Each frame must be an image: a [H, W, 3] array in BGR order.")
        if "signal" not in item:
            return item
        row = item["signal"]
        if known and isinstance(row, Mapping | pd.Series):
            named = {normal(str(name)): value for name, value in row.items()}
            columns = [name for name in named if name in known]  # `conform` puts them in order
            item, row = {**item, "columns": columns}, [named[name] for name in columns]
        row = np.atleast_1d(row)
        if row.dtype.kind not in "biuf" or row.ndim != 1:
            raise DataError(f"Each frame must be a row of numbers, not {row.dtype} of {row.shape}.")
        return {**item, "signal": row.astype(float)}

    def _note_columns(self, read: Sequence[Sample], conformed: Sequence[Sample]) -> None:
        """Say which columns play no part: those the model never saw, and those that are empty."""
        known = self.pipeline.description_.get("columns")
        if not known or not all("signal" in sample.streams for sample in conformed):
            return
        given = {name for sample in read for name in sample.streams.get("columns", ())}
        if unknown := sorted(given - set(known)):
            log.warning("The model does not use the columns %s.", ", ".join(unknown))
        empty = np.array([np.isnan(s.streams["signal"]).all(axis=0) for s in conformed])
        for column in np.flatnonzero(empty.any(axis=0)):
            count, first = empty[:, column].sum(), conformed[int(empty[:, column].argmax())].id
            cause = f"is empty in {count} of {len(empty)} samples, such as '{first}'"
            log.warning("'%s' %s. They are judged without it.", known[column], cause)

    def _conform(self, sample: Sample, name: str) -> Sample:
        try:
            streams = self.pipeline.conform(sample.streams)
        except DataError as error:
            raise DataError(f"Sample '{name}': {error}") from error
        return replace(sample.without_truth(), id=name, streams=streams)

    def _read(self, item: Any, name: str) -> Sequence[Sample]:
        match item:
            case Sample():
                return [item]
            case str() | os.PathLike():
                return self._read_file(Path(item).expanduser())
            case np.ndarray() if item.ndim == 4:
                return [Sample(name, {"video": Frames(item)})]
            case np.ndarray() if item.ndim in (1, 2) and len(item):
                return [Sample(name, self._streams(item.reshape(len(item), -1).astype(float)))]
            case pd.DataFrame():
                with tempfile.TemporaryDirectory() as folder:
                    path = Path(folder) / f"{name}.csv"
                    indexed = any(key and key not in item for key in item.index.names)
                    item.to_csv(path, index=indexed, na_rep="nan")
                    return self._read_file(path, "The DataFrame")
        raise DataError("Give paths, DataFrames, [T, D] arrays or [T, H, W, 3] arrays of frames.")

    def _read_file(self, path: Path, called: str | None = None) -> Sequence[Sample]:
        try:
            return self.pipeline.data.read(path)
        except DataError as error:
            message = str(error).replace(str(path), called or str(path))
            if re.search(r"\bdata\.[\w.]+=", message):
                message += " A saved model takes no new settings, so mend the files instead."
            raise DataError(message) from error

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
