"""A user's own clips."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

from hmmx import DataError, Dataset, Sample, Truth
from hmmx.io.files import group_of, require
from hmmx.io.inputs import find_videos
from hmmx.io.video import VIDEO_SUFFIXES, open_video


@dataclass
class Videos(Dataset):
    """A folder of clips, kept as LABEL/clip or as train/LABEL/clip and test/LABEL/clip."""

    path: Path
    group_pattern: str | None = None  # takes the group from a clip's name

    gives = ("video",)

    def samples(self) -> Sequence[Sample]:
        if not (files := find_videos(require(self.path))):
            kinds = ", ".join(VIDEO_SUFFIXES)
            raise DataError(f"{self.path} holds no videos ({kinds}) and no folders of frames.")
        return [self._sample(file) for file in files]

    def _sample(self, file: Path) -> Sample:
        folders = list(file.relative_to(self.path).parts[:-1])
        name = "/".join([*folders, file.stem if file.is_file() else file.name])
        part = folders.pop(0).lower() if folders and folders[0].lower() in _PARTS else None
        video = open_video(file)
        truth = Truth(label=folders[0] if folders else None)
        group = group_of(file, self.group_pattern)
        return Sample(name, {"video": video}, truth, group, part, video.fps)


_PARTS = ("train", "test")
