"""New files for a fitted pipeline, where its dataset has no reader of its own."""

from collections.abc import Collection
from pathlib import Path

from hmmx.errors import DataError
from hmmx.io.columns import Layout
from hmmx.io.files import list_folder, require
from hmmx.io.folders import places
from hmmx.io.sequences import read_sequences
from hmmx.io.video import is_video, open_video
from hmmx.samples import Sample


def find_videos(path: Path) -> list[Path]:
    """The videos and folders of frames at or below a path."""
    if is_video(path):
        return [path]
    entries = list_folder(path) if path.is_dir() else []
    return [video for entry in entries for video in find_videos(entry)]


def read_samples(path: Path, gives: Collection[str]) -> list[Sample]:
    if "video" not in gives:
        return read_sequences(path, Layout())
    if not (files := find_videos(require(path))):
        raise DataError(f"This model takes video, and there is none at {path}.")
    videos = ((place.name, open_video(place.path)) for place in places(files, path))
    return [Sample(name, {"video": video}, fps=video.fps) for name, video in videos]
