"""An actor's box in each frame, from a table or a MOTChallenge file."""

from pathlib import Path

import numpy as np

from hmmx.arrays import Array
from hmmx.errors import DataError
from hmmx.io.table import Table, read_cells, under_header
from hmmx.io.tracks import is_mot

_CORNERS = ("left top right bottom", "x1 y1 x2 y2", "xmin ymin xmax ymax", "xtl ytl xbr ybr")
_SIZES = (
    "left top width height",
    "x y width height",
    "x y w h",
    "bb_left bb_top bb_width bb_height",
)


def read_boxes(path: Path, n_frames: int) -> Array:
    """[n_frames, 4] left, top, right and bottom in pixels; NaN where the file has no box."""
    table = read_cells(path)
    if is_mot(table):
        frames, boxes = table.numbers("0") - 1, _corners(table, ["2", "3", "4", "5"], sized=True)
    else:
        table = under_header(table)
        frames, boxes = _frames(table, n_frames), _named_corners(table)
    known = ~np.isnan(boxes).all(axis=1) & boxes.any(axis=1)  # trackers write zeros for "lost"
    repeated = np.ones(len(frames), dtype=bool)
    repeated[np.flatnonzero(known)[np.unique(frames[known], return_index=True)[1]]] = False
    for wrong, cause in (
        (frames != np.round(frames), "the frame must be a whole number."),
        ((frames < 0) | (frames >= n_frames), f"this is none of the video's {n_frames} frames."),
        (np.isnan(boxes).any(axis=1), "the box lacks a value. Give all four, or none."),
        ((boxes[:, 2:] <= boxes[:, :2]).any(axis=1), "the box has no area. Check the columns."),
        (repeated, "this frame already has a box. Keep the rows of one actor."),
    ):
        if (wrong & known).any():
            raise table.error(int((wrong & known).argmax()), cause)
    if known.any() and boxes[known].max() < 2:
        raise DataError(f"{path} holds shares of the frame. Give the boxes in pixels.")
    result = np.full((n_frames, 4), np.nan)
    result[frames[known].astype(int)] = boxes[known]
    return result


def _frames(table: Table, n_frames: int) -> Array:
    """Frames count from 0, unless only a count from 1 fits the video."""
    if "frame" in table:
        frames = table.numbers("frame")
        return frames - (frames.min() >= 1 and frames.max() == n_frames)
    if len(table) != n_frames:
        raise DataError(
            f"{table.path} has {len(table)} boxes for {n_frames} frames. Add a column 'frame'."
        )
    return np.arange(n_frames)


def _named_corners(table: Table) -> Array:
    for layout in (*_CORNERS, *_SIZES):
        if all(name in table for name in layout.split()):
            return _corners(table, layout.split(), sized=layout in _SIZES)
    raise DataError(
        f"{table.path} has the columns {', '.join(table.columns)}. A box needs left, top, right "
        "and bottom, or left, top, width and height."
    )


def _corners(table: Table, names: list[str], sized: bool) -> Array:
    boxes = np.column_stack([table.numbers(name) for name in names])
    if sized:
        boxes[:, 2:] += boxes[:, :2]
    return boxes
