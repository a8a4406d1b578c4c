"""Sequences from tables with a row per frame."""

import logging
import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from fnmatch import fnmatchcase
from pathlib import Path

import numpy as np
import pandas as pd

from hmmx.arrays import Array
from hmmx.errors import ConfigError, DataError, suggest
from hmmx.io import table as tables
from hmmx.io.files import group_of, list_folder, require
from hmmx.io.table import Table, normal, read_table
from hmmx.samples import BACKGROUND, Sample, Truth, segments_of

log = logging.getLogger(__name__)

ROLES = ("id", "label", "group", "split", "frame")
_CLOCK = re.compile(
    r"(time|timestamp|time_stamp|t|date|datetime|index|idx|frames?|row|seconds|ms|unnamed:?)"
    r"(_?(\d+|id|no|nr|number|index|s|sec|ms|us|ns|\(.*\)|\[.*\]))?"
)


@dataclass
class Layout:
    """What the columns of a table mean."""

    columns: dict[str, str] = field(default_factory=dict)  # role -> column, as {label: phase}
    observations: list[str] | None = None  # names or patterns; by default the numeric rest
    ignore: list[str] = field(default_factory=list)  # columns that are no observations
    channels: dict[str, list[str]] = field(default_factory=dict)  # name -> names or patterns
    group_pattern: str | None = None  # takes the group from a file's name


def read_sequences(path: Path, layout: Layout) -> list[Sample]:
    """The sequences of a table, or of a folder of tables, as "signal" streams.

    Tables in subfolders take the subfolder's name as their label unless they have their own.
    """
    for role in layout.columns:
        if role not in ROLES:
            raise ConfigError(f"data.columns.{role} is unknown. {suggest(role, ROLES)}")
    files = _table_files(require(path))
    if not files:
        raise DataError(f"{path} holds no tables ({', '.join(tables.SUFFIXES)}).")
    samples: list[Sample] = []
    names: list[str] = []
    for file in files:
        table = read_table(file)
        rows = _rows_by_sequence(table, layout)
        found = _observations(table, layout, list(rows.values()), quiet=bool(names))
        if names and (odd := set(found) ^ set(names)):
            raise DataError(f"{file} and {files[0]} differ in the columns {sorted(odd)}.")
        names = names or found
        stem = file.relative_to(path).with_suffix("").as_posix() if file != path else None
        samples += _samples(table, layout, rows, names, stem)
    return samples


def _table_files(path: Path) -> list[Path]:
    if path.is_file():
        return [path]
    files = list_folder(path, tables.SUFFIXES)
    for folder in filter(Path.is_dir, list_folder(path)):
        files += list_folder(folder, tables.SUFFIXES)
    # Beside real tables, a .txt file is somebody's notes.
    return [file for file in files if file.suffix.lower() != ".txt"] or files


def _role(table: Table, layout: Layout, role: str) -> Array | None:
    if role in layout.columns:
        return table.text(layout.columns[role])
    return table.text(role) if role in table else None


def _rows_by_sequence(table: Table, layout: Layout) -> dict[str | None, Array]:
    """For each id, the positions of its rows in the order of their frames."""
    rows: dict[str | None, Array] = {None: np.arange(len(table))}
    if (ids := _role(table, layout, "id")) is not None:
        if (ids == "").any():
            raise table.error(int((ids == "").argmax()), "the id is empty.")
        rows = dict(pd.Series(ids).groupby(ids, sort=False).indices)
        rows = dict(sorted(rows.items(), key=lambda item: item[1][0]))
    clocks = [name for name in table.columns if re.match(r"time(_?stamp|_|$)", name)]
    if _role(table, layout, "frame") is not None:
        column = layout.columns.get("frame", "frame")
        frames = table.numbers(column)
        for key, positions in rows.items():
            rows[key] = positions = positions[np.argsort(frames[positions], kind="stable")]
            if (bad := np.isnan(frames[positions])).any():
                raise table.error(positions[bad.argmax()], f"'{column}' is empty.")
            if (bad := np.diff(frames[positions]) == 0).any():
                cure = "name the column that tells sequences apart with data.columns.id="
                raise table.error(positions[bad.argmax() + 1], f"the frame comes twice; {cure}")
    elif clocks and table.is_numeric(clocks[0]):
        times = table.numbers(clocks[0])
        for positions in rows.values():
            if (bad := np.diff(times[positions]) < 0).any():
                cure = f"sort by it with data.columns.frame={clocks[0]}, or set data.columns.id="
                raise table.error(positions[bad.argmax() + 1], f"'{clocks[0]}' goes back; {cure}")
    return rows


def _observations(table: Table, layout: Layout, rows: list[Array], quiet: bool) -> list[str]:
    roles = {normal(name) for name in (*ROLES, *layout.columns.values(), *layout.ignore)}
    others = [name for name in table.columns if name not in roles]
    if layout.observations is not None:
        return [others[i] for i in match_columns(layout.observations, others)]
    kept, notes = [], []
    for name in others:
        if not table.is_numeric(name):
            notes.append(f"'{name}' is left out: it holds no numbers")
            continue
        values = table.numbers(name)
        steps = np.concatenate([np.diff(values[positions]) for positions in rows])
        if _CLOCK.fullmatch(name) and (steps >= 0).all() or name.startswith("unnamed"):
            notes.append(f"'{name}' is left out: it is an index or a time")
            continue
        kept.append(name)
        if len(steps) >= 10 and (steps > 0).all():
            notes.append(f"'{name}' is used, but it only ever rises, like an index or a time")
        elif len(rows) > 1 and len(steps) and not steps.any() and np.ptp(values):
            notes.append(f"'{name}' is used, but it is constant in each sequence, like a label")
    if not kept:
        raise DataError(f"{table.path} has no numeric column to observe: {table.columns}.")
    if notes and not quiet:
        cure = "data.observations=[...] and data.ignore=[...] pick the columns"
        log.warning("%s: %s (%s).", table.path.name, "; ".join(notes), cure)
    return kept


def match_columns(patterns: Sequence[str], names: Sequence[str]) -> list[int]:
    """The positions of the columns that these names or shell patterns pick."""
    picked: list[int] = []
    for pattern in map(normal, patterns):
        found = [i for i, name in enumerate(names) if name == pattern]
        found = found or [i for i, name in enumerate(names) if fnmatchcase(name, pattern)]
        if not found:
            raise DataError(f"No column matches '{pattern}'. {suggest(pattern, names)}")
        picked += found
    return list(dict.fromkeys(picked))


def describe(names: Sequence[str], channels: Mapping[str, Sequence[str]]) -> dict[str, object]:
    """The "columns" and "channels" streams that go with a signal."""
    groups = {name: match_columns(patterns, names) for name, patterns in channels.items()}
    return {"columns": tuple(names)} | ({"channels": groups} if groups else {})


def _samples(
    table: Table,
    layout: Layout,
    rows: Mapping[str | None, Array],
    names: Sequence[str],
    stem: str | None,
) -> list[Sample]:
    signal = np.column_stack([table.numbers(name) for name in names])
    labels, groups, parts = (_role(table, layout, role) for role in ("label", "group", "split"))
    if labels is None and stem and "/" in stem:
        labels = np.full(len(table), stem.partition("/")[0], dtype=object)
    if parts is not None:
        parts = np.array([part.lower() for part in parts], dtype=object)
        if (bad := ~np.isin(parts, ["train", "test", ""])).any():
            first = int(bad.argmax())
            raise table.error(first, f"the split is '{parts[first]}', not train or test.")
    description = describe(names, layout.channels)
    file_group = group_of(table.path, layout.group_pattern)
    return [
        Sample(
            id="/".join(filter(None, (stem, key))) or table.path.stem,
            streams={"signal": signal[positions], **description},
            truth=Truth() if labels is None else _truth(labels[positions]),
            group=_single(table, groups, positions, "group") or file_group,
            part=_single(table, parts, positions, "split"),
        )
        for key, positions in rows.items()
    ]


def _single(table: Table, column: Array | None, positions: Array, role: str) -> str | None:
    values = [] if column is None else [v for v in dict.fromkeys(column[positions]) if v]
    if column is not None and len(values) > 1:
        at = positions[(column[positions] == values[1]).argmax()]
        cause = f"the {role} changes from '{values[0]}' to '{values[1]}' within a sequence."
        raise table.error(at, f"{cause} Give each sequence an id of its own.")
    return values[0] if values else None


def _truth(labels: Array) -> Truth:
    distinct = set(labels) - {""}
    if not distinct:
        return Truth()
    segments = tuple(s for s in segments_of(labels) if s.label not in ("", BACKGROUND))
    return Truth(label=distinct.pop() if len(distinct) == 1 else None, segments=segments)
