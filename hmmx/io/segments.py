"""The truth of continuous recordings, from a table of segments or of transcripts."""

import re
from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from itertools import pairwise
from pathlib import Path, PureWindowsPath
from typing import Annotated, Literal

import numpy as np
from annotated_types import Gt

from hmmx.arrays import Array
from hmmx.errors import DataError, suggest
from hmmx.io.clocks import in_seconds, is_renumbered, rows_at
from hmmx.io.files import list_folder, require
from hmmx.io.spelling import respellings, spelt_as
from hmmx.io.table import SUFFIXES, Table, read_table
from hmmx.samples import BACKGROUND, Sample, Segment, Truth

_ID = "id|(file|video|clip|recording|sequence|observation)(_?(id|name))?"
_LABEL = "label|word|action|activity|behaviou?r|class|event|gesture|phase|annotation"
_UNIT = r"([_-]*[(\[]?(frames?|time|m?s|m?secs?|seconds|(hh:mm:)?ss\.ms(ec)?)[)\]]?)*"
_MILLISECONDS = re.compile(r"(?<![a-z.])ms(ecs?)?(?![a-z])")
_START, _END = (f"(t_)?({w}){_UNIT}" for w in ("start|begin|onset|from", "end|stop|offset|to"))
_CLOCK = re.compile(r"(?:(\d+):)?(\d+):(\d+(?:[.,]\d+)?)")


@dataclass(kw_only=True)
class SegmentTable:
    """The settings of a dataset whose truth may lie in a table of its own."""

    segments: Path | None = None  # a table of segments or transcripts, or a folder of them
    segment_unit: Literal["rows", "frames", "seconds"] | None = None  # else what the table shows
    fps: Annotated[float, Gt(0)] | None = None  # of the recordings, where they do not tell it

    def with_segments(self, samples: Sequence[Sample]) -> list[Sample]:
        """The samples, those that the table lists with their truth from it.

        Their "frame" and "time" streams say where the segments lie, and are then dropped.
        """
        samples = [replace(sample, fps=self.fps or sample.fps) for sample in samples]
        if self.segments is None:
            return samples
        samples = [in_seconds(sample) for sample in samples]
        folder = require(self.segments).is_dir()
        files = list_folder(self.segments, SUFFIXES) if folder else [self.segments]
        if not files:
            raise DataError(f"{self.segments} holds no tables ({', '.join(SUFFIXES)}).")
        truths: dict[Sample, Truth] = {}
        names = _by_name(samples)
        for table in map(read_table, files):
            for sample, truth in _truths(table, _rows(table, names, folder), self.segment_unit):
                if sample in truths:
                    raise DataError(f"{table.path} is the second table for '{sample.id}'.")
                truths[sample] = truth
        usual = respellings(word for truth in truths.values() for word in _words(truth))
        return [
            replace(
                sample,
                streams={k: v for k, v in sample.streams.items() if k not in ("frame", "time")},
                truth=_respelt(truths[sample], usual) if sample in truths else sample.truth,
            )
            for sample in samples
        ]


def without_overlap(segments: Iterable[Segment]) -> list[Segment]:
    """The segments in order, each ending where the next starts at the latest."""
    ordered = sorted(segments)
    trimmed = [a._replace(end=min(a.end, b.start)) for a, b in pairwise(ordered)] + ordered[-1:]
    return [segment for segment in trimmed if segment.end > segment.start]


def _words(truth: Truth) -> Sequence[str]:
    return truth.transcript or [segment.label for segment in truth.segments or ()]


def _respelt(truth: Truth, usual: dict[str, str]) -> Truth:
    words = [usual.get(word, word) for word in _words(truth)]
    if truth.segments is None:
        return Truth(transcript=[word for word in words if word.lower() != BACKGROUND])
    renamed = (s._replace(label=word) for s, word in zip(truth.segments, words, strict=True))
    return Truth(segments=[s for s in renamed if s.label.lower() != BACKGROUND])


def _column(table: Table, *patterns: str) -> str | None:
    names = (name for pattern in patterns for name in table.columns if re.fullmatch(pattern, name))
    return next(names, None)


def _by_name(samples: Sequence[Sample]) -> dict[str, list[Sample]]:
    """A recording goes by its id, or by that without the folders."""
    names = defaultdict(list)
    for sample in samples:
        names[sample.id.rpartition("/")[2]].append(sample)
    return {**names, **{sample.id: [sample] for sample in samples}}


def _rows(table: Table, names: dict[str, list[Sample]], own_file: bool) -> dict[Sample, list[int]]:
    """For each recording that the table lists, the positions of its rows."""
    if column := _column(table, "id", _ID):
        ids = list(table.text(column))
    elif own_file:
        ids = [table.path.stem] * len(table)
    elif len({sample for same in names.values() for sample in same}) == 1:
        ids = [next(iter(names))] * len(table)
    else:
        raise DataError(f"{table.path} needs a column 'id' that names each row's recording.")
    rows, spelt = defaultdict(list), spelt_as(names)
    for position, name in enumerate(ids):
        file = PureWindowsPath(name)  # it takes both kinds of slash
        spellings = map(spelt, (name, file.as_posix().removesuffix(file.suffix), file.stem))
        found = next((names[spelling] for spelling in spellings if spelling in names), [])
        if not found:
            raise table.error(position, f"no recording is called '{name}'. {suggest(name, names)}")
        if len(found) > 1:
            raise table.error(position, f"'{name}' may be '{found[0].id}' or '{found[1].id}'.")
        rows[found[0]].append(position)
    return rows


def _truths(
    table: Table, rows: dict[Sample, list[int]], unit: str | None
) -> Iterator[tuple[Sample, Truth]]:
    label, transcript = _column(table, "label", _LABEL), _column(table, "transcript")
    timed = _column(table, _START, _END) is not None
    if transcript and not timed:
        words = [re.findall(r"[^\s,;]+", cell) for cell in table.text(transcript)]
    elif label and (timed or not any(map(table.is_numeric, _others(table, label)))):
        words = [[" ".join(cell.split())] for cell in table.text(label)]
        if [""] in words:
            raise table.error(words.index([""]), f"'{label}' is empty.")
    else:
        raise DataError(
            f"{table.path} has the columns {', '.join(table.columns)}. Segments need id, start, "
            "end and label; transcripts need id and transcript."
        )
    if not timed:
        for sample, positions in rows.items():
            yield sample, Truth(transcript=[word for row in positions for word in words[row]])
        return
    starts, ends = _frames(table, rows, unit)
    for sample, positions in rows.items():
        found = {Segment(int(starts[i]), int(ends[i]), words[i][0]): i for i in positions}
        for a, b in pairwise(sorted(found)):
            if 2 * (min(a.end, b.end) - b.start) > max(2, min(a.end - a.start, b.end - b.start)):
                cause = f"'{b.label}' overlaps '{a.label}' of row {table.cells.index[found[a]]}"
                raise table.error(found[b], f"{cause}. A frame can have only one label.")
        yield sample, Truth(segments=without_overlap(found))


def _others(table: Table, label: str) -> list[str]:
    """Columns that may be times under names that are not known."""
    return [name for name in table.columns if name != label and not re.fullmatch(_ID, name)]


def _frames(table: Table, rows: dict[Sample, list[int]], unit: str | None) -> Array:
    """[2, rows] each row's first frame, and the frame after its last."""
    start, end = _column(table, "start", _START), _column(table, "end", _END)
    if not start or not (end := end or _column(table, f"duration{_UNIT}")):
        raise DataError(f"{table.path} needs both a column 'start' and a column 'end'.")
    times = np.array([_times(table, start), _times(table, end)])
    times[1] += times[0] * end.startswith("duration")
    rates, lengths = np.empty((2, len(table)))
    for sample, positions in rows.items():
        rates[positions], lengths[positions] = sample.fps or np.nan, sample.n_frames
    _refuse(table, np.isnan(times).any(axis=0), "the start or the end is empty.")
    _refuse(table, times[0] < 0, "the start is negative.")
    _refuse(table, times[1] < times[0], "the end comes before the start.")
    if not unit:
        unit = _unit(table, start, times, lengths / np.nan_to_num(rates, nan=10))
        for sample in filter(is_renumbered, rows) if unit == "rows" else ():
            raise DataError(
                f"The times in {table.path} may count the rows of '{sample.id}', as hmmx writes "
                "them, or its frame column. Set data.segment_unit=rows or data.segment_unit=frames."
            )
    if unit == "seconds":
        _refuse(table, np.isnan(rates), "times in seconds need the frame rate. Set data.fps=.")
        slack = rates  # people round the end of a recording up
    else:
        _refuse(table, (times % 1 > 0).any(axis=0), "frames must be whole numbers.")
        times[1] += _ends_are_inclusive(times)
        slack = np.ones(len(table))
    frames = np.empty_like(times)
    for sample, positions in rows.items():
        frames[:, positions] = rows_at(sample, times[:, positions], unit)
    if (past := frames[1] > lengths + slack).any():
        cause = f"this ends at frame {frames[1, past][0]:.0f} of {lengths[past][0]:.0f}."
        _refuse(table, past, f"{cause} Frames count from 0; check data.segment_unit and data.fps.")
    frames[1] = np.maximum(frames[1], frames[0] + 1)  # an instant lasts one frame
    return np.minimum(frames, lengths)


def _times(table: Table, name: str) -> Array:
    """Numbers, or times such as 1:02.5 and 0:01:02 in seconds."""
    clocks = [_CLOCK.fullmatch(cell) for cell in table.text(name)]
    if not all(clocks):
        return table.numbers(name) / (1000 if _MILLISECONDS.search(name) else 1)
    parts = [[float(p.replace(",", ".")) for p in clock.groups("0")] for clock in clocks if clock]
    return np.array(parts) @ [3600, 60, 1]


def _unit(table: Table, start: str, times: Array, seconds: Array) -> str:
    if "frame" in start:
        return "frames"
    if start in ("start", "begin", "onset", "from") and not (times % 1).any():
        if ":" in table.text(start)[0]:
            return "seconds"
        if (times[1] <= seconds + 1).all():
            raise DataError(
                f"The times in {table.path} may be frames or seconds. "
                "Set data.segment_unit=frames or data.segment_unit=seconds."
            )
        return "rows"
    return "seconds"


def _ends_are_inclusive(frames: Array) -> bool:
    """Whether rows go on like 0-9, 10-19 rather than 0-10, 10-20."""
    gaps = frames[0, 1:] - frames[1, :-1]
    return bool((gaps == 1).sum() > max((gaps == 0).sum(), (gaps > 1).sum()))


def _refuse(table: Table, wrong: Array, cause: str) -> None:
    if wrong.any():
        raise table.error(int(wrong.argmax()), cause)
