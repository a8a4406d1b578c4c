"""A user's own clips."""

from collections.abc import Collection, Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

import numpy as np

from hmmx import DataError, Dataset, Sample, Truth
from hmmx.arrays import Array
from hmmx.io import table
from hmmx.io.boxes import read_boxes
from hmmx.io.digest import digest
from hmmx.io.files import group_of, require
from hmmx.io.folders import Place, places
from hmmx.io.inputs import find_videos
from hmmx.io.keypoints import KeypointFile
from hmmx.io.masks import MaskFiles, list_masks
from hmmx.io.segments import SegmentTable
from hmmx.io.spelling import one_spelling
from hmmx.io.video import VIDEO_SUFFIXES, Video, open_video


@dataclass
class Videos(SegmentTable, Dataset):
    """A folder of clips, kept as LABEL/clip or as train/LABEL/clip and test/LABEL/clip."""

    path: Path
    group_pattern: str | None = None  # takes the group from a clip's name
    # Folders with an entry for each clip, under the clip's name:
    masks: Path | None = None  # a folder of silhouette images
    boxes: Path | None = None  # a table of the actor's boxes
    keypoints: Path | None = None  # a table of 2-D joints; some clips may lack it

    @property
    def gives(self) -> tuple[str, ...]:  # type: ignore[override]
        return ("video", *["mask"] * bool(self.masks), *["boxes"] * bool(self.boxes))

    def samples(self) -> Sequence[Sample]:
        clips = self._places(self.path)
        self._refuse_shared_entries(clips)
        samples = [self._sample(place) for place in clips]
        joints = [self._joints(sample) for sample in samples]
        if self.keypoints and not any(table is not None for table in joints):
            raise DataError(f"{self.keypoints} has no table named after a clip of {self.path}.")
        return [
            replace(sample, truth=replace(sample.truth, joints=table))
            for sample, table in zip(self.with_segments(one_spelling(samples)), joints, strict=True)
        ]

    def read(self, path: Path) -> Sequence[Sample]:
        """New clips bring their masks and boxes along only if the same folders hold them."""
        plain, clips = replace(self, group_pattern=None, keypoints=None), self._places(path)
        if self.masks or self.boxes:
            plain._refuse_shared_entries([*places(find_videos(self.path), self.path), *clips])
        return [plain._sample(place, optional=True) for place in clips]

    def _refuse_shared_entries(self, clips: Sequence[Place]) -> None:
        """Clips of one name in different folders would both take an entry of that name."""
        tables = table.SUFFIXES
        for folder, suffixes in (
            (self.masks, [""]),
            (self.boxes, tables),
            (self.keypoints, tables),
        ):
            owners: dict[Path, Path] = {}
            for clip in clips:
                if entry := _companion(folder, clip.name, suffixes, optional=True):
                    owner = owners.setdefault(entry, clip.path)
                    if owner != clip.path and digest(owner) != digest(clip.path):
                        raise DataError(
                            f"{entry} may be for {owner} or for {clip.path}. Rename a clip, or "
                            f"give {folder} the same subfolders as the clips."
                        )

    def _places(self, path: Path) -> list[Place]:
        files = find_videos(require(path))
        files = [file for file in files if not (self.masks and file.is_relative_to(self.masks))]
        if not files:
            kinds = ", ".join(VIDEO_SUFFIXES)
            raise DataError(f"{path} holds no videos ({kinds}) and no folders of frames.")
        return places(files, path)

    def _sample(self, place: Place, optional: bool = False) -> Sample:
        file, name, label, part = place
        video = open_video(file)
        streams: dict[str, Any] = {"video": video}
        if masks := _companion(self.masks, name, [""], optional):
            streams["mask"] = _silhouettes(masks, video)
        if boxes := _companion(self.boxes, name, table.SUFFIXES, optional):
            streams["boxes"] = read_boxes(boxes, len(video))
        group = group_of(file, self.group_pattern)
        return Sample(name, streams, Truth(label), group, part, video.fps)

    def _joints(self, sample: Sample) -> KeypointFile | None:
        file = _companion(self.keypoints, sample.id, table.SUFFIXES, optional=True)
        return KeypointFile(file, size=sample.streams["video"].size) if file else None


def _companion(
    folder: Path | None, clip: str, suffixes: Collection[str], optional: bool
) -> Path | None:
    """A clip's entry in a folder that mirrors the clips' subfolders, or has none."""
    if folder is None:
        return None
    places = (folder / f"{name}{suffix}" for name in (clip, Path(clip).name) for suffix in suffixes)
    found = next(filter(Path.exists, places), None)
    if found is None and not optional:
        raise DataError(f"{require(folder)} has nothing for the clip '{clip}'. Name it alike.")
    return found


def _silhouettes(folder: Path, video: Video) -> Array:
    paths = list_masks(folder)
    if len(paths) != len(video):
        raise DataError(f"{folder} has {len(paths)} masks for a clip of {len(video)} frames.")
    masks = MaskFiles(dict(enumerate(paths)), size=video.size)
    return np.array([mask > 0 for mask in masks.values()])
