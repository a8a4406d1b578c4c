"""Drawing overlays on frames."""

from collections.abc import Iterable, Iterator

import cv2
import numpy as np

from hmmx.arrays import Array
from hmmx.samples import Overlay

# Okabe and Ito's colours, which stay distinct to colour-blind eyes, as BGR.
PALETTE = np.array(
    [
        (0, 159, 230),
        (233, 180, 86),
        (115, 158, 0),
        (66, 228, 240),
        (178, 114, 0),
        (0, 94, 213),
        (167, 121, 204),
    ],
    np.uint8,
)
_WIDTHS = 360, 854  # small frames are enlarged to be legible, large ones reduced to encode fast


def draw(frame: Array, overlay: Overlay) -> Array:
    """A copy of the frame, at a size for viewing, with the overlay on it."""
    scale = float(np.clip(frame.shape[1], *_WIDTHS)) / frame.shape[1]
    canvas = cv2.resize(frame, None, fx=scale, fy=scale)
    if overlay.mask is not None:
        mask = overlay.mask.astype(np.uint8)
        mask = cv2.resize(mask, canvas.shape[1::-1], interpolation=cv2.INTER_NEAREST_EXACT)
        inside = mask > 0
        canvas[inside] = canvas[inside] // 2 + PALETTE[(mask[inside] - 1) % len(PALETTE)] // 2
        canvas[cv2.morphologyEx(mask, cv2.MORPH_GRADIENT, np.ones((2, 2), np.uint8)) > 0] = 255
    for x0, y0, x1, y1 in _pixels(overlay.boxes, scale):
        cv2.rectangle(canvas, (x0, y0), (x1, y1), PALETTE[1].tolist(), 2)
    for x0, y0, x1, y1 in _pixels(overlay.lines, scale):
        cv2.line(canvas, (x0, y0), (x1, y1), PALETTE[3].tolist(), 2, cv2.LINE_AA)
    for x, y in _pixels(overlay.points, scale):
        cv2.circle(canvas, (x, y), 2, PALETTE[5].tolist(), -1, cv2.LINE_AA)
    if overlay.text:
        font = cv2.FONT_HERSHEY_SIMPLEX
        (width, height), _ = cv2.getTextSize(overlay.text, font, 0.6, 1)
        canvas[: height + 14, : width + 12] //= 3
        cv2.putText(canvas, overlay.text, (6, height + 5), font, 0.6, (255,) * 3, 1, cv2.LINE_AA)
    return canvas


def draw_all(frames: Iterable[Array], overlays: Iterable[Overlay]) -> Iterator[Array]:
    return (draw(frame, overlay) for frame, overlay in zip(frames, overlays, strict=False))


def _pixels(rows: Array | None, scale: float) -> list[list[int]]:
    if rows is None or not len(rows):
        return []
    finite = np.asarray(rows)[np.isfinite(rows).all(axis=1)]
    pixels: list[list[int]] = np.rint((finite + 0.5) * scale - 0.5).astype(int).tolist()
    return pixels
