"""A generated clip with known tracks, on which to measure the trackers."""

from collections.abc import Iterator
from dataclasses import dataclass

import cv2
import numpy as np

from hmmx.arrays import Array
from hmmx.io.video import Video
from hmmx.vision.camera import transform, zoom

RADIUS = 8
_COLOURS = (40, 40, 220), (220, 120, 30), (40, 210, 230)
_WIDTH, _HEIGHT, _MARGIN = 320, 240, 200


@dataclass
class PanningClip(Video):
    """Three discs on textured ground, before a camera that pans, shakes and zooms in."""

    frames: int = 60
    pan: float = 150.0  # pixels over the whole clip
    zoom: float = 1.2
    seed: int = 0

    def tracks(self) -> Array:
        """[3, T, 2] in the first frame's pixels."""
        t = np.linspace(0, 1, self.frames)
        paths = (
            60 + (self.pan + 90) * t + 1j * (55 + 15 * np.sin(7 * t)),
            200 + (self.pan - 60) * t + 120j + 22 * np.exp(6j * t),
            90 + (self.pan + 60) * t**2 + 1j * (195 - 25 * t),
        )
        return np.stack([np.real(paths), np.imag(paths)], axis=-1)

    def __len__(self) -> int:
        return self.frames

    def __iter__(self) -> Iterator[Array]:
        rng = np.random.default_rng(self.seed)
        size = _WIDTH + 2 * _MARGIN + int(self.pan), _HEIGHT + 2 * _MARGIN
        layers = (rng.normal(0, 16, (size[1] // k, size[0] // k, 1)) for k in (4, 12, 40))
        grey = sum(cv2.resize(layer, size, interpolation=cv2.INTER_CUBIC) for layer in layers)
        ground = np.clip(np.add.outer(grey, [95, 125, 105]), 0, 255).astype(np.uint8)
        middle = np.array([_WIDTH, _HEIGHT]) / 2
        for t, places in zip(
            np.linspace(0, 1, len(self)), self.tracks().swapaxes(0, 1), strict=True
        ):
            view = np.diag([self.zoom**-t, self.zoom**-t, 1])
            shake = rng.normal(0, 0.7, 2) * (t > 0)
            view[:2, 2] = middle * (1 - view[0, 0]) + [self.pan * t, 10 * np.sin(4 * t)] + shake
            onto_ground = view[:2] + [0, 0, _MARGIN]
            flags = cv2.INTER_LINEAR | cv2.WARP_INVERSE_MAP
            frame = cv2.warpAffine(ground, onto_ground, (_WIDTH, _HEIGHT), flags=flags)
            for point, colour in zip(transform(np.linalg.inv(view), places), _COLOURS, strict=True):
                centre, radius = np.rint(16 * point).astype(int).tolist(), 16 * RADIUS / zoom(view)
                cv2.circle(frame, centre, round(radius), colour, -1, cv2.LINE_AA, shift=4)
            yield cv2.add(frame, rng.integers(0, 8, frame.shape, np.uint8))
