"""What the columns of a table mean."""

import logging
import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from fnmatch import fnmatchcase
from pathlib import Path

import numpy as np
import pandas as pd

from hmmx.arrays import Array
from hmmx.errors import ConfigError, DataError, suggest
from hmmx.io.table import Table, normal, read_table

log = logging.getLogger(__name__)

ROLES = ("id", "label", "group", "split", "frame")
PICKING = "data.observations=[...] and data.ignore=[...] pick the columns"
_UNIT = r"(_?(id|idx|no|nr|num|number|index|s|sec|seconds|ms|us|ns|\(.*\)|\[.*\]))?"
CLOCK = re.compile(r"(time|time_?stamp|date_?time|frames?)" + _UNIT)
# These may also be a temperature or a finger, so they count as clocks only if they never go back.
_PERHAPS_CLOCK = re.compile(r"(t|date|index|idx|row|sample|step|secs?|seconds|ms)" + _UNIT)
_SECONDS = re.compile(r"(secs?|seconds)" + _UNIT)
_FEW_ROWS = 20
_PERHAPS_ID = re.compile(
    r"(trial|sequence|seq|series|recording|clip|take|instance|track|animal|individual)" + _UNIT
)
_PERHAPS_GROUP = re.compile(r"(subject|person|participant|user|speaker|signer|patient)" + _UNIT)


@dataclass
class Layout:
    columns: dict[str, str] = field(default_factory=dict)  # role -> column, as {label: phase}
    observations: list[str] | None = None  # names or patterns; by default the numeric rest
    ignore: list[str] = field(default_factory=list)  # columns that are no observations
    channels: dict[str, list[str]] = field(default_factory=dict)  # name -> names or patterns
    group_pattern: str | None = None  # takes the group from a file's name

    def __post_init__(self) -> None:
        for role in self.columns.keys() - set(ROLES):
            raise ConfigError(f"data.columns.{role} is unknown. {suggest(role, ROLES)}")

    def tabulate(self, file: Path) -> Table:
        """A file as a table with a row per frame."""
        return with_joined(read_table(file), self.columns.get("id"))

    def column(self, table: Table, role: str) -> Array | None:
        """The cells of the column with this role, if there is one."""
        if role in self.columns or role in table:
            return table.text(self.columns.get(role, role))
        return None

    def ids(self, table: Table) -> Array | None:
        """Each row's sequence. An id that stands on one row holds for the empty cells below it."""
        ids = self.column(table, "id")
        if ids is not None and not (filled := ids != "").all():
            if not filled[0] or len(set(ids[filled])) < filled.sum():
                raise table.error(int(filled.argmin()), "the id is empty.")
            ids = ids[filled][np.cumsum(filled) - 1]
        own = np.zeros(len(table), int) if ids is None else pd.factorize(ids)[0]
        if own.max() + 1 == len(table) > _FEW_ROWS:
            raise DataError(
                f"{table.path}: every row has an id of its own, so no sequence has two frames. "
                "data.columns.id= names the column that tells sequences apart."
            )
        asked = self.observations is not None
        for name in () if asked else filter(_PERHAPS_ID.fullmatch, self.candidates(table.columns)):
            finer = len(pd.unique(own * len(table) + pd.factorize(table.text(name))[0]))
            if own.max() + 1 < finer <= len(table) / 2:
                both = name if ids is None else f"{name}+{self.columns.get('id', 'id')}"
                raise DataError(
                    f"{table.path}: '{name}' may tell sequences apart. If it does, make it part of "
                    f"a column called id, or set data.columns.id={both}. If not, leave it out."
                )
        return ids

    def clocks(self, table: Table) -> dict[str, Array]:
        """Each row's "frame" number and its "time", where the table has them."""
        unignored = Layout(self.columns, ignore=self.ignore).candidates(table.columns)
        named = [normal(self.columns.get("frame", "frame")), *unignored]
        found: dict[str, Array] = {}
        for name in named:
            timing = name in table and (CLOCK.fullmatch(name) or _SECONDS.fullmatch(name))
            if timing and table.is_time(name):
                if (empty := np.isnan(values := table.times(name))).any():
                    raise table.error(int(empty.argmax()), f"'{name}' is empty.")
                found.setdefault("frame" if name.startswith("frame") else "time", values)
        return found

    def candidates(self, names: Sequence[str]) -> list[str]:
        """The columns that have no role and are not ignored; only those asked for, if any are."""
        taken = {normal(name) for name in (*ROLES, *self.columns.values())}
        rest = [name for name in names if name not in taken]
        ignored = {name for p in self.ignore for name in rest if _matches(name, normal(p))}
        if self.observations is not None:
            rest = [rest[i] for i in match_columns(self.observations, rest)]
        return [name for name in rest if name not in ignored]

    def observed(self, table: Table, order: Array, starts: Array, quiet: bool) -> dict[str, Array]:
        """The columns to learn from. `order` lists the rows, sequence by sequence from `starts`."""
        names = self.candidates(table.columns)
        if self.observations is not None:
            return {name: table.numbers(name) for name in names}
        kept, notes = {}, []
        for name in names:
            if _PERHAPS_GROUP.fullmatch(name) and self.column(table, "group") is None:
                notes.append(f"to test on each '{name}' unseen, set data.columns.group={name}")
            if not table.is_numeric(name) and not table.is_blank(name):
                notes.append(f"'{name}' is left out: it holds no numbers")
                continue
            values = table.numbers(name)
            steps = np.delete(np.diff(values[order]), starts[1:] - 1)
            named = CLOCK.fullmatch(name) or _PERHAPS_CLOCK.fullmatch(name)
            if named and not (steps < 0).any() or name.startswith("unnamed"):
                notes.append(f"'{name}' is left out: it is an index or a time")
                continue
            kept[name] = values
            if named:
                cure = f"if it orders the rows, set data.columns.frame={name}"
                notes.append(f"'{name}' is used, since it also goes back; {cure}")
            elif len(steps) >= 10 and (steps > 0).all():
                notes.append(f"'{name}' is used, but it only ever rises, like an index or a time")
        if not kept:
            raise DataError(f"{table.path} has no numeric column to observe: {table.columns}.")
        if notes and not quiet:
            log.warning("%s: %s (%s).", table.path.name, "; ".join(notes), PICKING)
        return kept


def with_joined(table: Table, name: str | None) -> Table:
    """For a name such as trial+id, the table with those columns joined into one of that name."""
    if not name or name in table or "+" not in name:
        return table
    first, *others = (table.text(part) for part in name.split("+"))
    joined = {
        normal(name): pd.Series(sum(("/" + o for o in others), first), table.cells.index, str)
    }
    rest = table.cells.drop(columns=[normal(part) for part in name.split("+")])
    return replace(table, cells=rest.assign(**joined))


def match_columns(patterns: Sequence[str], names: Sequence[str]) -> list[int]:
    """The positions of the columns that these names or shell patterns pick."""
    picked: list[int] = []
    for pattern in map(normal, patterns):
        if not (found := [i for i, name in enumerate(names) if _matches(name, pattern)]):
            raise DataError(f"No column matches '{pattern}'. {suggest(pattern, names)}")
        picked += found
    return list(dict.fromkeys(picked))


def _matches(name: str, pattern: str) -> bool:
    return name == pattern or fnmatchcase(name, pattern)


def describe(names: Sequence[str], channels: Mapping[str, Sequence[str]]) -> dict[str, object]:
    """The "columns" and "channels" streams that go with a signal."""
    groups = {name: match_columns(patterns, names) for name, patterns in channels.items()}
    return {"columns": tuple(names)} | ({"channels": groups} if groups else {})
