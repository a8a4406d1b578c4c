"""A generated clip of any length, to try segmentation without data."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from typing import Annotated

import cv2
import numpy as np
from annotated_types import Interval

from hmmx import Dataset, Sample, Truth
from hmmx.arrays import Array
from hmmx.io.video import Video


@dataclass
class MovingShapes(Dataset):
    """Generated video: patterned ellipses cross one another and a post while the camera pans."""

    frames: Annotated[int, Interval(ge=1, le=100_000)] = 48
    objects: Annotated[int, Interval(ge=1, le=8)] = 2
    width: Annotated[int, Interval(ge=32, le=3840)] = 352
    height: Annotated[int, Interval(ge=32, le=2160)] = 240

    gives = ("video", "marks")

    def samples(self) -> Sequence[Sample]:
        scene = Scene(self.frames, self.objects, self.width, self.height)
        streams = {"video": scene, "marks": {0: scene.mask(0)}}
        return [Sample("shapes", streams, Truth(masks=SceneMasks(scene)), fps=scene.fps)]


@dataclass
class Scene(Video):
    frames: int
    objects: int
    width: int
    height: int

    def __len__(self) -> int:
        return self.frames

    def __iter__(self) -> Iterator[Array]:
        rng = np.random.default_rng(0)
        hues = (55 + 180 * np.arange(self.objects + 1) // (self.objects + 1)) % 180
        ground, *coats = (self._texture(hue, rng) for hue in hues.tolist())
        for t in range(self.frames):
            frame, mask = np.roll(ground, t, axis=1), self.mask(t)
            for number, coat in enumerate(coats, 1):
                moved = np.roll(coat, self._centre(number, t), axis=(1, 0))
                cv2.copyTo(moved, (mask == number).view(np.uint8), frame)
            frame[:, self._post(t)] = 90
            yield frame

    def mask(self, t: int) -> Array:
        mask = np.zeros((self.height, self.width), np.uint8)
        axes = self.width // 12, self.height // 9
        for number in range(1, self.objects + 1):
            cv2.ellipse(mask, self._centre(number, t), axes, 30 * number, 0, 360, number, -1)
        mask[:, self._post(t)] = 0
        return mask

    def _centre(self, number: int, t: int) -> tuple[int, int]:
        phase = 2 * np.pi * number / self.objects
        x, y = 0.5 + 0.33 * np.cos(t / 20 + phase), 0.5 + 0.25 * np.sin(t / 7 + phase)
        return round(x * self.width), round(y * self.height)

    def _post(self, t: int) -> Array:
        return (t + self.width // 3 + np.arange(self.width // 30)) % self.width

    def _texture(self, hue: int, rng: np.random.Generator) -> Array:
        spots = rng.uniform((hue - 12, 60, 90), (hue + 12, 220, 230), (24, 32, 3))
        spots[..., 0] %= 180
        colours = cv2.cvtColor(spots.astype(np.uint8), cv2.COLOR_HSV2BGR)
        return cv2.resize(colours, (self.width, self.height), interpolation=cv2.INTER_CUBIC)


@dataclass(frozen=True, eq=False)
class SceneMasks(Mapping[int, Array]):
    scene: Scene

    def __getitem__(self, frame: int) -> Array:
        if frame not in range(len(self)):
            raise KeyError(frame)
        return self.scene.mask(frame)

    def __iter__(self) -> Iterator[int]:
        return iter(range(len(self)))

    def __len__(self) -> int:
        return len(self.scene)
