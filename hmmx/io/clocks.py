"""Finding moments in a recording by its own "time" and "frame" streams."""

from dataclasses import replace

import numpy as np

from hmmx.arrays import Array
from hmmx.errors import DataError
from hmmx.samples import Sample


def in_seconds(sample: Sample) -> Sample:
    """With its time in seconds, and its rate. A time of unknown unit is dropped."""
    streams = dict(sample.streams)
    steps = np.diff(time := streams.pop("time", np.empty(0)))
    if not len(steps) or steps.min() < 0 or not (usual := np.median(steps)):
        return replace(sample, streams=streams)
    step = steps[steps < 2.5 * usual].mean()  # rounded times step unevenly; longer steps are gaps
    if not sample.fps and step < 1:
        return replace(sample, fps=float(1 / step))
    if not sample.fps:  # steps of 1 or more may be seconds, but are more often milliseconds
        return replace(sample, streams=streams)
    unit = 1000.0 ** np.rint(np.log10(step * sample.fps) / 3)  # milliseconds, or finer
    if abs(step * sample.fps / unit - 1) > 0.1:
        raise DataError(
            f"data.fps={sample.fps:g}, but the time in '{sample.id}' moves by {step:g} a row. "
            "Correct data.fps, or leave that column out with data.ignore."
        )
    return replace(sample, streams=streams | {"time": time / unit})


def is_renumbered(sample: Sample) -> bool:
    """Whether its frame numbers are more than its rows' own, counted from 0 or from 1."""
    numbers = sample.streams.get("frame", np.empty(0))
    return bool((np.abs(numbers - np.arange(len(numbers))) > 1).any())


def rows_at(sample: Sample, times: Array, unit: str) -> Array:
    """The rows at these times, by the recording's own clock if it has one: rows may be missing."""
    step = 1 / (sample.fps or 1) if unit == "seconds" else 1
    clock = sample.streams.get({"seconds": "time", "frames": "frame"}.get(unit, ""))
    if clock is None:
        return np.rint(times / step)
    if times.min() < clock[0] - step / 2:  # then they count from the recording's start
        times = times + clock[0]
    beyond = np.rint((times - clock[-1]) / step - 1).clip(0)
    return np.searchsorted(clock, times - step / 2) + beyond
