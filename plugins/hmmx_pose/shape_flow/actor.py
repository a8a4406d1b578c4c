"""A clothed, lit figure seen in perspective. It shares no drawing code with the templates."""

from dataclasses import dataclass
from typing import Self

import numpy as np
from numpy.random import Generator

from hmmx.arrays import Array, floats
from hmmx.inference.jit import kernel
from hmmx_pose import body
from hmmx_pose.actions import Action, rotate

_SKIN, _SHIRT, _TROUSERS, _SHOES = range(4)
# For each of the body's cylinders, what covers it.
_WEARS = [_SHIRT, _SKIN] * 2 + [_TROUSERS] * 4 + [_SHOES] * 2 + [_SHIRT] * 3 + [_SKIN]
_STRAY = np.radians([6, 6, 12, 14, 12, 14, 5, 5, 5, 5])  # how far each part is off, on each axis


@dataclass(frozen=True)
class Actor:
    lengths: Array  # [parts]
    radii: Array  # [cylinders, 2]
    cloth: Array  # [cylinders, 5] blue, green, red, and the pattern's depth and frequency

    @classmethod
    def drawn(cls, rng: Generator) -> Self:
        trunk, breadth, arms, legs = rng.uniform(0.9, 1.1, 4)
        lengths = body.LENGTHS * np.array([trunk, breadth, *[arms] * 4, *[legs] * 4])
        girths = rng.uniform(0.85, 1.3) * rng.uniform(0.9, 1.1, 4)
        girths[_SKIN] = rng.uniform(0.9, 1.1)
        patterns = rng.uniform((0.1, 30), (0.4, 110), (4, 2))
        cloth = np.hstack([rng.uniform(20, 230, (4, 3)), patterns])
        cloth[_SKIN] = *(rng.uniform(0.45, 1) * np.array([150, 180, 235])), 0.03, 40
        return cls(lengths, body.RADII * girths[_WEARS, None], cloth[_WEARS])

    def perform(self, action: Action, times: Array, rng: Generator) -> Array:
        """[T, 15, 3] joints at these times of the action, with a manner of the actor's own."""
        poses = action.poses(times)
        # Each part is off by a steady angle, and by another that grows and fades with the action.
        steady, passing = rng.normal(0, _STRAY[:, None] / np.sqrt(2), (2, len(_STRAY), 3))
        swell = np.sin(np.pi * np.clip(times / action.frames.sum(), 0, 1))
        directions = rotate(body.directions_of(poses), steady + swell[:, None, None] * passing)
        position = poses[:, body.POSITION]
        if rng.random() < 0.5:  # with the other hand
            directions = body.mirrored(directions)
        directions = directions * (self.lengths / body.LENGTHS)[:, None]
        joints, floor = body.assemble(directions), body.clearance(directions)
        return joints + np.column_stack([position[:, 0], floor, position[:, 2]])[:, None]


@kernel
def _shade(ends: Array, radii: Array, cloth: Array, light: Array, frame: Array) -> None:
    rows, columns, _ = frame.shape
    depths = np.full((rows, columns), np.inf, np.float32)
    for c in range(len(ends)):
        (x0, y0, z0), (x1, y1, z1) = ends[c, 0], ends[c, 1]
        balls = int(np.sqrt((x1 - x0) ** 2 + (y1 - y0) ** 2) / max(0.4 * radii[c, 1], 0.7)) + 2
        for ball in range(balls):
            t = ball / (balls - 1)
            cx, cy, cz = x0 + t * (x1 - x0), y0 + t * (y1 - y0), z0 + t * (z1 - z0)
            r = radii[c, 0] + t * (radii[c, 1] - radii[c, 0])
            for y in range(max(int(cy - r), 0), min(int(cy + r) + 2, rows)):
                for x in range(max(int(cx - r), 0), min(int(cx + r) + 2, columns)):
                    u, v = (x - cx) / r, (y - cy) / r
                    bulge = 1 - u * u - v * v
                    if bulge <= 0 or cz - r * np.sqrt(bulge) >= depths[y, x]:
                        continue
                    depths[y, x] = cz - r * np.sqrt(bulge)
                    lit = max(u * light[0] + v * light[1] + np.sqrt(bulge) * light[2], 0.0)
                    check = np.sin(0.25 * cloth[c, 4] * t) * np.cos(0.04 * cloth[c, 4] * (u + v))
                    tone = (0.5 + 0.6 * lit) * (1 + cloth[c, 3] * check)
                    for colour in range(3):
                        frame[y, x, colour] = min(tone * cloth[c, colour], 255.0)


def draw_solids(frame: Array, ends: Array, radii: Array, cloth: Array, light: Array) -> None:
    """Draw rounded limbs, given by x, y and depth in pixels, over the frame."""
    _shade(floats(ends), floats(radii), floats(cloth), floats(light), frame)
