"""What a clip's masks become: images, tracks, overlays and cut-outs."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import cv2
import numpy as np
import pandas as pd
from PIL import Image

from hmmx.arrays import Array
from hmmx.io.files import safe_name
from hmmx.io.masks import write_mask
from hmmx.io.table import write_table
from hmmx.io.video import Video, shrink, write_video
from hmmx.samples import Overlay
from hmmx_segmentation.luv_dct import WORKING_PIXELS
from hmmx_segmentation.marks import frame_names

_TRACK_COLUMNS = ["id", "frame", "x", "y", "area", "left", "top", "right", "bottom"]


@dataclass
class MaskOverlays(Sequence[Overlay]):
    masks: Sequence[Array]

    def __len__(self) -> int:
        return len(self.masks)

    def __getitem__(self, frame: Any) -> Any:
        if isinstance(frame, slice):
            return MaskOverlays(self.masks[frame])
        return Overlay(mask=self.masks[frame])


def objects_in(mask: Array) -> list[int]:
    counts = cv2.calcHist([np.asarray(mask, np.uint8)], [0], None, [256], [0, 256]).ravel()
    return (np.flatnonzero(counts[1:]) + 1).tolist()


def write_masks(masks: Sequence[Array], video: Video, folder: Path) -> None:
    for name, mask in zip(frame_names(video), masks, strict=True):
        write_mask(mask, folder / f"{name}.png")


def write_tracks(masks: Sequence[Array], folder: Path, clip: str) -> None:
    """A row for each object and each frame in which it shows: its centroid, area and box."""
    rows = []
    for frame, mask in enumerate(masks):
        for number in objects_in(mask):
            shown = (mask == number).view(np.uint8)
            left, top, width, height = cv2.boundingRect(shown)
            sums = cv2.moments(shown[top : top + height, left : left + width])
            x, y = left + sums["m10"] / sums["m00"], top + sums["m01"] / sums["m00"]
            box = left, top, left + width, top + height
            rows.append((number, frame, round(x, 2), round(y, 2), int(sums["m00"]), *box))
    write_table(
        pd.DataFrame(sorted(rows), columns=_TRACK_COLUMNS), folder / f"{safe_name(clip)}.csv"
    )


def write_cutout(masks: Sequence[Array], video: Video, folder: Path, clip: str) -> None:
    """The objects alone: a video on white, or for one image a PNG with transparency."""
    pairs = zip(video, masks, strict=True)
    if len(masks) == 1:
        frame, mask = next(pairs)
        folder.mkdir(parents=True, exist_ok=True)
        pixels = np.dstack([frame[..., ::-1], np.full_like(mask, 255)]) * (mask > 0)[..., None]
        Image.fromarray(pixels.astype(np.uint8)).save(folder / f"{safe_name(clip)}.png")
        return
    cut = (cv2.copyTo(f, (m > 0).view(np.uint8), np.full_like(f, 255)) for f, m in pairs)
    write_video(
        (shrink(f, WORKING_PIXELS) for f in cut), folder / f"{safe_name(clip)}.webm", video.fps
    )
