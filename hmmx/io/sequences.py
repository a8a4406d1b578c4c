"""Samples from files that hold a row per frame."""

from collections.abc import Iterable, Iterator
from dataclasses import replace
from itertools import pairwise
from pathlib import Path

import numpy as np
import pandas as pd

from hmmx.arrays import Array
from hmmx.errors import DataError
from hmmx.io import matrices
from hmmx.io import table as tables
from hmmx.io.columns import CLOCK, Layout, describe
from hmmx.io.files import group_of, list_folder, natural_key, require
from hmmx.io.folders import PARTS, Place, grouped_by_file, places
from hmmx.io.spelling import folded, one_spelling
from hmmx.io.table import Table, normal
from hmmx.samples import BACKGROUND, Sample, Segment, Truth, segments_of
from hmmx.streaming import CONSTANT

SUFFIXES = (*tables.SUFFIXES, *matrices.SUFFIXES)


def read_sequences(
    path: Path, layout: Layout, skip: Path | None = None, clocks: bool = False
) -> list[Sample]:
    """The sequences of a file, or of a folder of files less `skip`, as "signal" streams.

    With `clocks`, they also get the "frame" and "time" streams that their tables hold.
    """
    files = [file for file in _table_files(require(path)) if file != skip]
    if not files:
        raise DataError(f"{path} holds no tables ({', '.join(SUFFIXES)}).")
    found: list[tuple[Place, Sample]] = []
    for place in places(files, path):
        file, name, label, part = place
        if file.suffix.lower() in matrices.SUFFIXES:
            own = list(_from_matrices(file, layout))
        else:
            own = sequences_of(layout.tabulate(file), layout, bool(found), clocks)
        group = group_of(file, layout.group_pattern)
        for sample in own:
            placed = replace(
                _aligned(sample, found[0][1], file, files[0]) if found else sample,
                id="/".join(filter(None, (name * (file != path), sample.id))) or name,
                truth=Truth(label=label) if sample.truth == Truth() else sample.truth,
                group=sample.group or group,
                part=sample.part or part,
            )
            found.append((place, placed))
    return one_spelling(grouped_by_file(found))


def sequences_of(
    table: Table, layout: Layout, quiet: bool = False, clocks: bool = False
) -> list[Sample]:
    """The sequences of one table. Without an id column there is one, whose id is empty."""
    ids, order, starts = _arrange(table, layout)
    observed = layout.observed(table, order, starts, quiet)
    description, rows = (
        describe(list(observed), layout.channels),
        np.empty((len(order), len(observed))),
    )
    for i, name in enumerate(list(observed)):
        rows[:, i] = observed.pop(name)[order]
    signals = np.split(rows, starts[1:])
    labels = layout.column(table, "label")
    truths = [Truth()] * len(ids) if labels is None else _truths(labels[order], starts)
    groups, parts = (_per_sequence(table, layout, r, order, starts) for r in ("group", "split"))
    streams = [{"signal": signal, **description} for signal in signals]
    for role, values in layout.clocks(table).items() if clocks else ():
        for own, part in zip(streams, np.split(values[order], starts[1:]), strict=True):
            own[role] = part
    return [Sample(*fields) for fields in zip(ids, streams, truths, groups, parts, strict=True)]


def _table_files(path: Path) -> list[Path]:
    if path.is_file():
        return [path]
    entries = [e for e in list_folder(path) if e.is_dir() or e.suffix.lower() in SUFFIXES]
    files = [file for entry in entries for file in _table_files(entry)]
    # Beside real tables, a .txt file is somebody's notes.
    return [file for file in files if file.suffix.lower() != ".txt"] or files


def _from_matrices(file: Path, layout: Layout) -> Iterator[Sample]:
    for key, values, label, group, part in matrices.read_matrices(file):
        names = [str(i) for i in range(values.shape[1])]
        kept = layout.candidates(names)
        streams = {"signal": values[:, list(map(int, kept))], **describe(kept, layout.channels)}
        yield Sample(key or "", streams, Truth(label=label), group, part)


def _aligned(sample: Sample, first: Sample, file: Path, first_file: Path) -> Sample:
    """The sample with its columns in the order of the first one's."""
    own, wanted = sample.streams["columns"], first.streams["columns"]
    if own == wanted:
        return sample
    if odd := sorted(set(own) ^ set(wanted)):
        raise DataError(f"{file} and {first_file} differ in the columns {', '.join(odd[:10])}.")
    signal = sample.streams["signal"][:, [own.index(name) for name in wanted]]
    description = {name: first.streams[name] for name in CONSTANT if name in first.streams}
    return replace(sample, streams={**sample.streams, **description, "signal": signal})


def _arrange(table: Table, layout: Layout) -> tuple[list[str], Array, Array]:
    """The ids, the rows sorted by sequence and frame, and where each sequence starts in them."""
    ids = layout.ids(table)
    codes, found = (np.zeros(len(table), int), [""]) if ids is None else pd.factorize(ids)
    spellings: dict[str, str] = {}
    for code, name in enumerate(found):
        if (other := spellings.setdefault(folded(name), name)) != name:
            cause = f"the id '{name}' may be '{other}'. Spell them alike, or rename one."
            raise table.error(int((codes == code).argmax()), cause)
    # Sorted, so that the order of the rows changes nothing, not even the folds.
    names = sorted(found, key=lambda name: (natural_key(name), name))
    codes = pd.Index(names).get_indexer(found)[codes]
    listed = {normal(name) for name in (*layout.ignore, *(layout.observations or ()))}
    clocks = [
        n for n in table.columns if CLOCK.fullmatch(n) and n not in listed and table.is_time(n)
    ]
    column = layout.columns.get("frame", "frame" if "frame" in table else None)
    frames = np.zeros(len(table)) if column is None else table.times(column)
    if np.isnan(frames).any():
        raise table.error(int(np.isnan(frames).argmax()), f"'{column}' is empty.")
    order = np.lexsort((frames, codes))
    within = np.diff(codes[order]) == 0
    cure = "data.columns.id= names the column that tells sequences apart, or several: trial+id."
    if column is not None:
        if (bad := within & (np.diff(frames[order]) == 0)).any():
            raise table.error(order[bad.argmax() + 1], f"this {column} comes twice. {cure}")
    elif clock := next(iter(clocks), None):
        bad = within & (np.diff(table.times(clock)[order]) < 0)
        if bad.any():
            cause = f"'{clock}' goes back. data.columns.frame={clock} sorts by it;"
            raise table.error(order[bad.argmax() + 1], f"{cause} {cure}")
    return names, order, np.flatnonzero(np.r_[True, ~within])


def _per_sequence(
    table: Table, layout: Layout, role: str, order: Array, starts: Array
) -> list[str | None]:
    """The one value that each sequence has in a column. It need not be repeated on every row."""
    cells = layout.column(table, role)
    if cells is None:
        return [None] * len(starts)
    values = pd.Series(cells[order], dtype=str)
    if role == "split":
        values = values.str.lower().replace({"training": "train", "testing": "test"})
        if (bad := ~values.isin([*PARTS, ""])).any():
            at = order[bad.argmax()]
            raise table.error(at, f"the split is '{cells[at]}', not train or test.")
    sequences = np.searchsorted(starts, np.arange(len(order)), "right")
    filled = values.where(values != "").groupby(sequences)
    first = filled.transform("first")
    odd = np.flatnonzero((values != "") & (values != first))
    if changed := next((i for i in odd if folded(values[i]) != folded(first[i])), None):
        cause = f"the {role} changes within a sequence. Give each sequence an id of its own."
        raise table.error(order[changed], cause)
    return [value or None for value in filled.first().fillna("")]


def _truths(labels: Array, starts: Array) -> Iterable[Truth]:
    changes = np.r_[0, np.cumsum(labels[1:] != labels[:-1])]
    for start, end in pairwise([*starts.tolist(), len(labels)]):
        steady = changes[start] == changes[end - 1]  # the usual case, and far quicker
        found = (
            [Segment(0, end - start, labels[start])] if steady else segments_of(labels[start:end])
        )
        runs = [run for run in found if run.label]
        distinct = {run.label for run in runs}
        segments = tuple(run for run in runs if run.label.lower() != BACKGROUND)
        yield Truth(distinct.pop() if len(distinct) == 1 else None, segments if runs else None)
