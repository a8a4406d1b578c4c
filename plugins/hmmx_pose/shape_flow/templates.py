"""Every pose of every motion, as each camera sees it."""

from dataclasses import dataclass

import cv2
import numpy as np

from hmmx import Streams
from hmmx.arrays import Array, floats
from hmmx.component import Component
from hmmx.inference.jit import kernel
from hmmx.io.cache import cached
from hmmx_pose import body, raster
from hmmx_pose.shape_flow.feature import ORIENTATIONS, rectify
from hmmx_pose.shape_flow.matching import CELL, GRID, LEFT, TOP
from hmmx_pose.shape_flow.motions import Motion

PANS = np.arange(0, 360, 30)
_POINTS = 48  # on each outline
_HEIGHT, _CANVAS = 80, 128  # pixels of the silhouette that an outline is traced on
_FINE = 4  # pixels to a cell of the flow
_ASIDE = 0.25  # the weight of flow that lies off the body, such as passing traffic
_BLEED = 0.02  # how far measured flow reaches beyond a limb, in heights


@dataclass(eq=False)
class Templates(Component):
    """Arrays over [poses, pans] at one tilt. Lengths are in heights from the pelvis."""

    tilt: float
    outlines: Array  # [..., points, 3] x, y and the orientation of the edge
    flows: Array  # [..., 4 GRID²] square roots of the four channels, on the grid
    focus: Array  # [..., GRID²] how much the image's flow counts in each square
    places: Array  # [..., 2] of the pelvis, along the motion's path


@dataclass(frozen=True)
class Renderer:
    tilt: float

    def __call__(self, motions: list[Motion]) -> Templates:
        return cached(self, motions, lambda: self._render(motions))

    def _render(self, motions: list[Motion]) -> Templates:
        joints = [body.joints_of(motion.poses) for motion in motions]
        ends = [body.cylinders(each) for each in joints]
        pelvis = np.concatenate(joints)[:, body.PELVIS]
        centred = np.concatenate(ends) - pelvis[:, None, None]
        speeds = np.concatenate([_speeds(e, m.cyclic) for e, m in zip(ends, motions, strict=True)])
        views = [
            (
                _outlines(centred @ turn),
                *_flows(centred @ turn, speeds @ turn),
                pelvis @ turn[:, :2],
            )
            for turn in body.camera(PANS, self.tilt).transpose(0, 2, 1)
        ]
        parts = (np.stack(part, axis=1, dtype=np.float32) for part in zip(*views, strict=True))
        return Templates(self.tilt, *parts)


def seen_from(choices: list[Templates], frame: Streams) -> Templates:
    """Those nearest to the frame's tilt where the data gives one, else the first."""
    return min(choices, key=lambda each: abs(each.tilt - frame.get("tilt", choices[0].tilt)))


def silhouettes(ends: Array, window: Array, shape: tuple[int, int]) -> Array:
    """Boolean pictures of [N, cylinders, 2, 2] ends, with the pelvis and height of a window."""
    rows = raster.rasterise(ends * window[2] + window[:2], body.RADII * window[2], shape)
    return raster.unpack(rows, shape[1])


def _speeds(ends: Array, cyclic: bool) -> Array:
    speeds = np.gradient(ends, axis=0)
    if not cyclic:
        speeds[[0, -1]] = 0  # the actor may rest in these poses
    return speeds


def _outlines(ends: Array) -> Array:
    window = np.array([_CANVAS / 2, _CANVAS / 2, _HEIGHT])
    outlines = np.empty((len(ends), _POINTS, 3))
    pictures = silhouettes(ends[..., :2], window, (_CANVAS, _CANVAS)).view(np.uint8)
    for outline, picture in zip(outlines, pictures, strict=True):
        contour = np.vstack(cv2.findContours(picture, cv2.RETR_LIST, cv2.CHAIN_APPROX_NONE)[0])[
            :, 0
        ]
        at = np.arange(_POINTS) * len(contour) // _POINTS
        dx, dy = (contour[(at + 3) % len(contour)] - contour[at - 3]).T
        outline[:, :2] = (contour[at] - window[:2]) / _HEIGHT
        outline[:, 2] = np.rint(np.arctan2(dx, -dy) / np.pi * ORIENTATIONS) % ORIENTATIONS
    return outlines


def _flows(ends: Array, speeds: Array) -> tuple[Array, Array]:
    side, scale = (GRID + 1) * _FINE, _FINE / CELL
    pictures = np.zeros((len(ends), 3, side, side), np.float32)
    placed = (ends - (LEFT, TOP, 0)) * scale - 0.5
    _paint(floats(placed), floats(speeds), (body.RADII + _BLEED) * scale, pictures)
    flows = _squares(np.sqrt(rectify(pictures[:, 0], pictures[:, 1])))
    return flows, np.minimum(_ASIDE + 3 * _squares(pictures[:, 2]), 1)


def _squares(pictures: Array) -> Array:
    """Each picture's means over squares of two cells, as one row."""
    cells = pictures.reshape(len(pictures), GRID + 1, _FINE, GRID + 1, _FINE, -1).sum(2).sum(3)
    rows = cells[:, 1:] + cells[:, :-1]
    return (rows[:, :, 1:] + rows[:, :, :-1]).reshape(len(pictures), -1) / (2 * _FINE) ** 2


@kernel
def _paint(ends: Array, speeds: Array, radii: Array, pictures: Array) -> None:
    """Give each pixel the speed of the nearest cylinder that covers it, and mark it."""
    side = pictures.shape[2]
    depths = np.empty((side, side))
    for n in range(len(ends)):
        depths[:] = np.inf
        for c in range(ends.shape[1]):
            (x0, y0, z0), (x1, y1, z1) = ends[n, c, 0], ends[n, c, 1]
            reach, length = max(radii[c, 0], radii[c, 1]), (x1 - x0) ** 2 + (y1 - y0) ** 2 + 1e-9
            for y in range(
                max(int(min(y0, y1) - reach), 0), min(int(max(y0, y1) + reach) + 1, side)
            ):
                for x in range(
                    max(int(min(x0, x1) - reach), 0), min(int(max(x0, x1) + reach) + 1, side)
                ):
                    t = min(max(((x - x0) * (x1 - x0) + (y - y0) * (y1 - y0)) / length, 0.0), 1.0)
                    away = (x - x0 - t * (x1 - x0)) ** 2 + (y - y0 - t * (y1 - y0)) ** 2
                    radius, depth = radii[c, 0] * (1 - t) + radii[c, 1] * t, z0 + t * (z1 - z0)
                    if away <= radius**2 and depth < depths[y, x]:
                        depths[y, x], pictures[n, 2, y, x] = depth, 1
                        for axis in range(2):
                            speed = speeds[n, c, 0, axis] * (1 - t) + speeds[n, c, 1, axis] * t
                            pictures[n, axis, y, x] = speed
