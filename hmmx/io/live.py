"""Input that is still arriving. It ends at Ctrl-C, or after `idle` seconds without news."""

import sys
import time
from collections.abc import Iterator, Sequence
from contextlib import nullcontext, suppress
from pathlib import Path

import cv2
import numpy as np

from hmmx.arrays import Array
from hmmx.errors import DataError
from hmmx.io.files import list_folder, require
from hmmx.io.table import normal, parse_cells, under_header
from hmmx.io.video import IMAGE_SUFFIXES, VIDEO_SUFFIXES, frame_rate, open_video, read_image
from hmmx.samples import Streams
from hmmx.streaming import frames_of

_POLL = 0.05


def follow(source: str, columns: Sequence[str] | None, idle: float | None) -> Iterator[Streams]:
    """The frames of a source: rows of these columns, or images if there are no columns."""
    with suppress(KeyboardInterrupt):
        if columns:
            yield from ({"signal": row} for row in _rows(source, columns, idle))
        else:
            yield from _frames(source, idle)


def _polls(idle: float | None) -> Iterator[None]:
    """Yields at once, and then again and again until `idle` seconds have passed."""
    began = time.monotonic()
    while True:
        yield
        if idle is not None and time.monotonic() - began >= idle:
            return
        time.sleep(_POLL)


def _frames(source: str, idle: float | None) -> Iterator[Streams]:
    path = Path(source)
    if path.is_dir():
        yield from ({"video": image} for image in _new_images(path, idle))
    elif path.is_file() or not (source.isdigit() or "://" in source or path.is_fifo()):
        yield from frames_of({"video": open_video(path)})
    else:
        capture = cv2.VideoCapture(int(source) if source.isdigit() else source)
        try:
            if not capture.isOpened():
                raise DataError(f"The camera or stream {source} cannot be opened.")
            while (frame := capture.read()[1]) is not None:
                yield {"video": frame, "fps": frame_rate(capture)}
        finally:
            capture.release()


def _new_images(folder: Path, idle: float | None) -> Iterator[Array]:
    done: set[Path] = set()

    def fresh() -> list[Path]:
        return [path for path in list_folder(folder, IMAGE_SUFFIXES) if path not in done]

    while paths := next(filter(None, (fresh() for _ in _polls(idle))), None):
        for path in paths:
            for _ in _polls(1.0):  # it may be half written
                with suppress(DataError):
                    image = read_image(path)
                    break
            else:
                image = read_image(path)
            done.add(path)
            yield image


def _rows(source: str, columns: Sequence[str], idle: float | None) -> Iterator[Array]:
    if Path(source).suffix.lower() in (".xlsx", *VIDEO_SUFFIXES) or Path(source).is_dir():
        raise DataError(f"This model follows a table in text form, such as CSV; {source} is none.")
    header, skipped = "", 0
    for lines in _whole_lines(source, idle):
        while lines and not header:  # a title may stand above it
            line, *lines = lines
            if line.strip(",; \t\r") and _holds(line, columns):
                header = line
            elif (skipped := skipped + 1) > 20:
                raise DataError(f"{source} has no header with the columns {', '.join(columns)}.")
        if any(line.strip(",; \t\r") for line in lines):
            cells = parse_cells("\n".join([header, *lines]), Path(source))
            cells.cells.index += skipped
            table = under_header(cells)
            yield from np.column_stack([table.numbers(name) for name in columns])
        skipped += len(lines)
    if not header:
        raise DataError(f"{source} has no header with the columns {', '.join(columns)}.")


def _holds(line: str, columns: Sequence[str]) -> bool:
    return set(map(normal, parse_cells(line, Path()).cells.iloc[0])) >= set(columns)


def _whole_lines(source: str, idle: float | None) -> Iterator[list[str]]:
    """The lines that have been completed since the last batch."""
    piped = source == "-" or Path(source).is_fifo()
    rest = b""
    with (
        nullcontext(sys.stdin.buffer) if source == "-" else require(Path(source)).open("rb") as file
    ):
        read = getattr(file, "read1")  # noqa: B009 (BinaryIO does not declare it)
        while chunk := next(
            filter(None, (read(1 << 16) for _ in _polls(0 if piped else idle))), b""
        ):
            whole, newline, rest = (rest + chunk).rpartition(b"\n")
            if newline:
                yield whole.decode("utf-8-sig", "replace").split("\n")
    yield [rest.decode("utf-8-sig", "replace")]
