"""Clips with masks: a user's own, and DAVIS."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Annotated

from annotated_types import Ge

from hmmx import ConfigError, DataError, Dataset, Sample
from hmmx.errors import suggest
from hmmx.io.files import list_folder, require, require_benchmark
from hmmx.io.video import ImageFiles, open_video
from hmmx_segmentation.marks import by_frame, marked_clip


@dataclass
class MaskedVideo(Dataset):
    """A video or folder of frames with a mask for one or more frames, or a DAVIS-style folder."""

    path: Path
    mask: Path | None = None  # an image, or a folder of them that are named after their frames
    mask_frame: Annotated[int, Ge(0)] | None = None  # the frame of a lone mask, if not the first
    scribbles: bool = False  # the masks are rough strokes
    truth: Path | None = None  # a folder of true masks to score against
    clips: list[str] = field(default_factory=list)  # in DAVIS layout: these alone
    marked: list[Annotated[int, Ge(0)]] = field(default_factory=list)  # and the frames to give

    gives = ("video", "marks")

    def samples(self) -> Sequence[Sample]:
        if (require(self.path) / "JPEGImages").is_dir():
            if self.mask or self.truth or self.mask_frame:
                raise ConfigError(
                    f"{self.path} is in DAVIS layout and brings its own masks. Leave out data.mask "
                    "and data.truth, or point data.path at one clip's frames."
                )
            return _davis_layout(self.path, self.clips, self.marked, self.scribbles)
        if self.clips or self.marked:
            raise ConfigError("data.clips and data.marked need a folder in DAVIS layout.")
        video, mask = open_video(self.path), self.mask or _mask_beside(self.path)
        if isinstance(video, ImageFiles) and len(video) > 1:  # the mask may lie among the frames
            video = ImageFiles([path for path in video.paths if path.resolve() != mask.resolve()])
        marks = by_frame(mask, video)
        if self.mask_frame is not None:
            if mask.is_dir():
                raise ConfigError(f"data.mask_frame is for one image, and {mask} is a folder.")
            marks = {self.mask_frame: mask}
        truth = by_frame(self.truth, video) if self.truth else {}
        name = self.path.name if self.path.is_dir() else self.path.stem
        return [marked_clip(name, self.path, video, marks, truth, self.scribbles)]

    def read(self, path: Path) -> Sequence[Sample]:
        return MaskedVideo(path, scribbles=self.scribbles).samples()


@dataclass
class Davis(Dataset):
    """The DAVIS benchmark of video object segmentation, at 480p."""

    path: Path = Path("${data_dir}/davis")
    clips: list[str] = field(default_factory=list)  # these alone
    marked: list[Annotated[int, Ge(0)]] = field(default_factory=list)  # frames whose mask is given

    gives = ("video", "marks")

    def samples(self) -> Sequence[Sample]:
        require_benchmark(self.path / "JPEGImages", "DAVIS", "https://davischallenge.org")
        return _davis_layout(self.path, self.clips, self.marked, scribbles=False)

    def read(self, path: Path) -> Sequence[Sample]:
        return MaskedVideo(path).samples()


def _mask_beside(clip: Path) -> Path:
    stem = clip.name if clip.is_dir() else clip.stem
    names = f"{stem}_mask.png", f"{stem}_masks"
    if found := [clip.parent / name for name in names if (clip.parent / name).exists()]:
        return found[0]
    raise DataError(
        f"{clip} has no mask. Add data.mask=FIRST.png, or put {names[0]} or a folder {names[1]} "
        "beside it."
    )


def _davis_layout(root: Path, only: list[str], marked: list[int], scribbles: bool) -> list[Sample]:
    """JPEGImages/CLIP and Annotations/CLIP, with or without a level for the resolution."""
    images = root / "JPEGImages"
    levels = ("480p", "Full-Resolution", "1080p")
    level = next((name for name in levels if (images / name).is_dir()), "")
    clips = {clip.name: clip for clip in list_folder(images / level) if clip.is_dir()}
    for name in set(only) - set(clips):
        raise ConfigError(f"{images / level} has no clip '{name}'. {suggest(name, clips)}")
    samples = []
    for name in only or clips:
        video, folder = open_video(clips[name]), root / "Annotations" / level / name
        masks = by_frame(folder, video)
        # Masks for most frames are truth, and the first is given. A few are all meant as marks.
        given = marked or ([min(masks)] if 2 * len(masks) > len(video) else list(masks))
        for frame in set(given) - set(masks):
            raise DataError(f"{folder} has no mask for frame {frame}, which data.marked names.")
        marks = {frame: masks[frame] for frame in given}
        truth = masks if len(masks) > len(marks) else {}
        samples.append(marked_clip(name, clips[name], video, marks, truth, scribbles))
    return samples
