"""Tracks from tables, MOTChallenge text and DeepLabCut CSV."""

import logging
import re
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from hmmx.arrays import Array, floats
from hmmx.errors import ConfigError, DataError, suggest
from hmmx.io.columns import ROLES, Layout, with_joined
from hmmx.io.sequences import read_sequences
from hmmx.io.table import Table, normal, read_cells, under_header
from hmmx.samples import Sample

log = logging.getLogger(__name__)

TRACK_STREAMS = ("track", "signal")
MIN_LIKELIHOOD = 0.9

_MOT = ("frame", "id", "left", "top", "width", "height")
_AXIS = r"{0}(_?[(\[].*[)\]]|_(px|m|mm|cm|um))?|(position|pos|center|centre|centroid|c)_?{0}"
# What a column is called where none bears the role's own name.
_OTHER_NAMES = {
    "id": r"(track|trajectory|traj|object|particle)(_?(id|n[o°]?|nr))?",
    "frame": r"frame_?(id|idx|index|no|number)",
    "time": r"t|time(_?stamp)?(_.{1,6})?",
    "x": _AXIS.format("x"),
    "y": _AXIS.format("y"),
    "anomalous": r"(is_)?(anomaly|anomalous|abnormal)",
    **{side: f"bb_{side}" for side in _MOT[2:]},
}
_OWN_ROLES = ("x", "y", "time", "anomalous")
_VERDICTS = {"1": 1, "1.0": 1, "true": 1, "yes": 1, "0": 0, "0.0": 0, "false": 0, "no": 0, "": 0}


def track_streams(points: Array, time: Array | None = None) -> dict[str, Any]:
    """The streams of [T, 2] points, of which NaN are missing. Without times, steps are even."""
    points = floats(points)
    streams = {"track": points, "signal": points, "columns": ("x", "y")}
    return streams if time is None else streams | {"time": floats(time)}


def read_tracks(
    path: Path,
    columns: dict[str, str] | None = None,
    group_pattern: str | None = None,
    min_likelihood: float = MIN_LIKELIHOOD,
) -> list[Sample]:
    """The tracks of a file or a folder of files. `columns` maps roles to the files' own names."""
    named = columns or {}
    for role in named.keys() - {*ROLES, *_OWN_ROLES}:
        raise ConfigError(f"data.columns.{role} is unknown. {suggest(role, ROLES + _OWN_ROLES)}")
    layout = _TrackLayout(group_pattern=group_pattern, named=named, min_likelihood=min_likelihood)
    samples = [_as_track(sample) for sample in read_sequences(path, layout)]
    if empty := [sample.id for sample in samples if np.isnan(sample.streams["track"]).all()]:
        if len(empty) == len(samples):
            raise DataError(f"{path} holds no point with an x, a y and data.min_likelihood.")
        cause = "have no usable point, so their results mean nothing"
        log.warning("%d of %d tracks, such as '%s', %s.", len(empty), len(samples), empty[0], cause)
    return samples


def is_mot(cells: Table) -> bool:
    """Whether the rows start with a frame, an id, a left, a top, a width and a height."""
    top = cells.cells.iloc[0]
    counts = top.iloc[:2].str.fullmatch(r"-?\d+([.,]0*)?|\d\.\d+e\+\d+").all()
    return bool(len(top) >= 6 and counts and top.str.fullmatch(r"[-+\d.,eE]*").mean() > 0.5)


def deeplabcut_columns(cells: Table) -> tuple[Table, dict[tuple[str, str], dict[str, str]]] | None:
    """If these are DeepLabCut's cells: the rows under the header, whose column "0" is the frame,
    and for each (individual, body part) the columns that hold "x", "y" and "likelihood"."""
    titles = [normal(title) for title in cells.cells.iloc[:10, 0]]
    if "bodyparts" not in titles or "coords" not in titles:
        return None
    header = {title: cells.cells.iloc[at] for at, title in enumerate(titles)}
    parts: dict[tuple[str, str], dict[str, str]] = {}
    for column in cells.columns[1:]:
        if axis := normal(header["coords"][column]):
            individual = header["individuals"][column] if "individuals" in header else ""
            parts.setdefault((individual, header["bodyparts"][column]), {})[axis] = column
    parts = {name: axes for name, axes in parts.items() if "x" in axes and "y" in axes}
    rows = cells.cells.iloc[titles.index("coords") + 1 :]
    if rows.empty or not parts:
        raise DataError(f"{cells.path} has a header but no rows.")
    return replace(cells, cells=rows), parts


@dataclass
class _TrackLayout(Layout):
    named: dict[str, str] = field(default_factory=dict)
    min_likelihood: float = MIN_LIKELIHOOD

    def tabulate(self, file: Path) -> Table:
        """Any of the formats as a row per point, with the columns under their roles' names."""
        table = read_cells(file)
        if found := deeplabcut_columns(table):
            return _by_body_part(*found)
        if is_mot(table):
            return _by_box(table)
        table = with_joined(under_header(table), self.named.get("id"))
        roles = {role: normal(name) for role, name in self.named.items()}
        for name in roles.values():
            if name not in table:
                raise DataError(f"{file} has no column '{name}'. {suggest(name, table.columns)}")
        for role, pattern in _OTHER_NAMES.items():
            free = [
                n for n in table.columns if re.fullmatch(pattern, n) and n not in roles.values()
            ]
            # Beside a track's id, a plain one may only number the rows.
            if free and (role not in table or role == "id" and table.cells["id"].is_unique):
                roles.setdefault(role, free[0])
        moved = {role: table.cells[name] for role, name in roles.items()}
        return replace(table, cells=table.cells.drop(columns=list(roles.values())).assign(**moved))

    def observed(self, table: Table, order: Array, starts: Array, quiet: bool) -> dict[str, Array]:
        x, y = _points(table)
        missing, lost = np.isnan(x + y), (x == -1) & (y == -1)
        if ((x < 0) | (y < 0)).sum() == lost.sum():  # some trackers' mark for a lost point
            missing |= lost
        if "likelihood" in table:
            missing |= table.numbers("likelihood") < self.min_likelihood
        x, y = (np.where(missing, np.nan, axis) for axis in (x, y))
        return {"x": x, "y": y, "time": _time(table, order, starts), "anomalous": _verdicts(table)}


def _by_box(cells: Table) -> Table:
    rows = cells.cells.iloc[:, :6].set_axis(_MOT, axis=1)
    if list(rows.iloc[0]) == list("012345"):  # the header that pandas adds
        rows = rows.iloc[1:]
    table = replace(cells, cells=rows)
    ids = table.numbers("id")
    sizes = np.minimum(table.numbers("width"), table.numbers("height"))
    for wrong, cause in (
        (~(ids >= 0), "this detection belongs to no track. Give a tracker's output, with ids."),
        ((sizes < 0) | (ids % 1 > 0), "this is no MOTChallenge box. A table needs a header."),
    ):
        if wrong.any():
            raise table.error(int(wrong.argmax()), cause)
    return replace(table, cells=rows.assign(id=ids.astype(int).astype(str)))


def _by_body_part(rows: Table, parts: dict[tuple[str, str], dict[str, str]]) -> Table:
    tracks = []
    for names, axes in parts.items():
        track = pd.DataFrame({axis: rows.cells[column] for axis, column in axes.items()})
        tracks.append(track.assign(id="/".join(filter(None, names)), frame=rows.cells["0"]))
    return replace(rows, cells=pd.concat(tracks).fillna(""))


def _points(table: Table) -> tuple[Array, Array]:
    if "x" in table and "y" in table:
        return table.numbers("x"), table.numbers("y")
    if all(side in table for side in _MOT[2:]):
        left, top, width, height = map(table.numbers, _MOT[2:])
        return left + width / 2, top + height / 2
    raise DataError(
        f"{table.path} has the columns {', '.join(table.columns[:20])}, but a track needs x and y. "
        "Name them with data.columns.x= and data.columns.y=."
    )


def _time(table: Table, order: Array, starts: Array) -> Array:
    """The time if it is fine enough to tell most points apart; else the frame; else the row."""
    for name in ("time", "frame"):
        if name in table:
            times = table.times(name)
            steps = np.delete(np.diff(times[order]), starts[1:] - 1)
            if (bad := ~(steps >= 0)).any() and "frame" not in table:
                row = np.delete(order[1:], starts[1:] - 1)[bad.argmax()]
                cure = "data.columns.frame= names a column to sort by."
                raise table.error(row, f"the time is missing or goes back. {cure}")
            if not bad.any() and 2 * np.count_nonzero(steps) >= len(steps):
                return times
    return np.argsort(order).astype(float)


def _verdicts(table: Table) -> Array:
    if "anomalous" not in table:
        return np.full(len(table), np.nan)
    verdicts = table.cells["anomalous"].str.lower().map(_VERDICTS).to_numpy(float)
    if (bad := np.isnan(verdicts)).any():
        raise table.error(
            int(bad.argmax()), "'anomalous' must be 1 or 0, true or false, yes or no."
        )
    return verdicts


def _as_track(sample: Sample) -> Sample:
    signal = sample.streams["signal"]
    if sample.streams["columns"][0] != "x":  # an array file, whose columns have no names
        if signal.shape[1] != 2:
            raise DataError(f"'{sample.id}' has {signal.shape[1]} columns; a track has x and y.")
        return replace(sample, streams=track_streams(signal))
    verdict = signal[:, 3].max()
    truth = replace(sample.truth, anomalous=None if np.isnan(verdict) else bool(verdict))
    return replace(sample, streams=track_streams(signal[:, :2], signal[:, 2]), truth=truth)
