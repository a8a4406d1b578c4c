"""A user's own tracks, from files or straight from video."""

import logging
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Annotated, Literal

import numpy as np
from annotated_types import Interval, Len

from hmmx import ConfigError, DataError, Dataset, Sample, Truth
from hmmx.arrays import Array
from hmmx.io.files import group_of, require
from hmmx.io.folders import Place, grouped_by_file, places
from hmmx.io.inputs import find_videos
from hmmx.io.table import read_table
from hmmx.io.tracks import MIN_LIKELIHOOD, TRACK_STREAMS, read_tracks, track_streams
from hmmx.io.video import Video, open_video, shrink
from hmmx.progress import progress
from hmmx.vision.camera import camera_views
from hmmx_trajectories.colour import follow
from hmmx_trajectories.moving import moving_objects

log = logging.getLogger(__name__)

_WORKING_PIXELS = 640 * 480
_SIDES = ("left", "top", "right", "bottom")


class TrackSet(Dataset):
    """A model that was fitted on any set of tracks reads a user's files."""

    gives = TRACK_STREAMS

    def read(self, path: Path) -> Sequence[Sample]:
        return Tracks(path).samples()


@dataclass
class Tracks(TrackSet):
    """Tracks from a table, a MOTChallenge or DeepLabCut file, a video, or a folder of them."""

    path: Path
    columns: dict[str, str] = field(default_factory=dict)  # role -> column, as {x: easting}
    group_pattern: str | None = None  # takes the group from a file's name
    min_likelihood: Annotated[float, Interval(ge=0, le=1)] = MIN_LIKELIHOOD  # below: missing
    # The object to follow by its colours: its left, top, right and bottom in the first frame, or a
    # table of those for each `clip`. Without it, all that moves is followed.
    box: Annotated[list[float], Len(4, 4)] | Path | None = None
    camera: Literal["moving", "still"] = "moving"  # a moving camera's pan and zoom are cancelled

    def samples(self) -> Sequence[Sample]:
        # A tracker leaves its output beside the video, and that output is what is meant.
        tables = any(
            file.suffix.lower() in (".csv", ".tsv", ".xlsx") and file != self.box
            for file in require(self.path).rglob("[!.]*")
        )
        if (tables and not self.box) or not (videos := find_videos(self.path)):
            if self.box:
                raise ConfigError(f"data.box is for video, and there is none at {self.path}.")
            return read_tracks(self.path, self.columns, self.group_pattern, self.min_likelihood)
        clips = progress(places(videos, self.path), "Tracking")
        found = [(place, sample) for place in clips for sample in self._clip(place)]
        if not found:
            raise DataError(f"Nothing moves in {self.path}. Point at an object with data.box=.")
        return grouped_by_file(found)

    def read(self, path: Path) -> Sequence[Sample]:
        """A box in the training clips says nothing about a new one, unless a table names it."""
        unused = ("label", "group", "split", "anomalous")
        columns = {role: name for role, name in self.columns.items() if role not in unused}
        box = self.box if isinstance(self.box, Path) and find_videos(path) else None
        return replace(self, path=path, columns=columns, group_pattern=None, box=box).samples()

    def _clip(self, place: Place) -> list[Sample]:
        file, clip, label, part = place
        truth = Truth(label)
        video, group = open_video(file), group_of(file, self.group_pattern)
        tracks = track_video(video, self._boxes(clip, video), self.camera == "moving")
        if not tracks:
            log.warning("Nothing moves in %s, so it gives no track.", file)
        return [
            Sample(f"{clip}/{i}", track_streams(*track) | {"video": video}, truth, group, part)
            for i, track in enumerate(tracks, 1)
        ]

    def _boxes(self, clip: str, video: Video) -> Array | None:
        if self.box is None:
            return None
        if isinstance(self.box, Path):
            table = read_table(self.box)
            names = (clip, clip.rpartition("/")[2])
            rows = [c in names or c.rpartition(".")[0] in names for c in table.text("clip")]
            if not any(rows):
                raise DataError(f"{self.box} has no box for the clip '{clip}'. Add a row for it.")
            boxes = np.column_stack([table.numbers(side) for side in _SIDES])[rows]
        else:
            boxes = np.array([self.box])
        for box in boxes:
            if not (np.minimum(box[2:], video.size) >= np.maximum(box[:2], 0) + 1).all():
                raise DataError(
                    f"The box {box.tolist()} holds nothing of '{clip}', which is {video.size[0]}×"
                    f"{video.size[1]}. Give its left, top, right and bottom in pixels."
                )
        return np.clip(boxes, 0, np.tile(video.size, 2))


@dataclass
class _Reduced:
    video: Video

    def __iter__(self) -> Iterator[Array]:
        return (shrink(frame, _WORKING_PIXELS) for frame in self.video)


def track_video(
    video: Video, boxes: Array | None = None, moving_camera: bool = True
) -> list[tuple[Array, Array]]:
    """The points and frame numbers of each boxed object, or else of each that moves.

    Points are in the pixels of the first frame, wherever the camera has gone since.
    """
    frames = _Reduced(video)
    scale = np.array(video.size) / next(iter(frames)).shape[1::-1]
    views = camera_views(frames) if moving_camera else np.tile(np.eye(3), (len(video), 1, 1))
    if boxes is None:
        tracks = [(np.array(t.points), np.array(t.frames)) for t in moving_objects(frames, views)]
    else:
        reduced = boxes / np.tile(scale, 2)
        tracks = [(follow(frames, views, box), np.arange(len(views))) for box in reduced]
    return [((points + 0.5) * scale - 0.5, times) for points, times in tracks]
