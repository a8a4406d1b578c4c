"""What is left of a smoothed track when the chosen invariances are taken out of it."""

from collections.abc import Collection
from typing import Literal, NamedTuple

import numpy as np

from hmmx.arrays import Array
from hmmx_trajectories.smoothing import Curve

Invariance = Literal["position", "scale", "rotation", "speed"]

POINTS = 32  # of a track that is read at even distances
_CRAWL = 0.05  # of the typical speed; below it, direction and log speed fade out


class Outline(NamedTuple):
    """Points read off one curve, [P], or off several, [N, P]."""

    position: Array
    velocity: Array
    bend: Array  # radians turned in an eighth of the track, at this rate
    pose: Array  # [..., 3] complex: the centre, the size, and the direction of the start


class Units(NamedTuple):
    """Typical values among the training tracks."""

    centre: complex
    extent: float  # of the scene
    size: float  # of a track
    speed: float

    @classmethod
    def of(cls, outlines: Outline) -> "Units":
        centre = complex(outlines.position.mean())
        extent, size, speed = (
            float(np.median(values[values > 0])) if values.any() else 1.0
            for values in (
                np.abs(outlines.position - centre),
                outlines.pose[:, 1].real,
                np.abs(outlines.velocity).mean(axis=1),
            )
        )
        return cls(centre, extent, size, speed)


_ALONG = np.linspace(0, 1, POINTS)
_START = (1 - _ALONG) ** 4 / ((1 - _ALONG) ** 4).sum()


def outline(curve: Curve, times: Array | None) -> Outline:
    """The curve at these times; without them, at even distances along it."""
    position, velocity = curve.position, curve.velocity
    travelled = np.zeros(len(position))
    np.cumsum(np.abs(position[1:] - position[:-1]), out=travelled[1:])
    marks = _ALONG * travelled[-1]
    path = np.interp(marks, travelled, position)
    centre = path.mean() if travelled[-1] else path[0]
    offsets = path - centre
    start = offsets @ _START
    size = np.sqrt(np.vdot(offsets, offsets).real / POINTS)
    pose = np.array([centre, size, start / abs(start) if start else 1])
    if times is None:
        speed = np.abs(velocity)
        curvature = curve.turning / (np.maximum(speed, _CRAWL * speed.mean()) if size else 1)
        bend = np.interp(marks, travelled, curvature) * travelled[-1] / 8
        return Outline(path, np.interp(marks, travelled, velocity), bend, pose)
    bend = curve.turning * (curve.time[-1] - curve.time[0]) / 8
    position, velocity, bend = (np.interp(times, curve.time, v) for v in (position, velocity, bend))
    return Outline(position, velocity, bend, pose)


def describe(outline: Outline, invariance: Collection[Invariance], units: Units) -> Array:
    """[..., P, D] columns x, y, the heading's cosine and sine, bend and, if it counts, log speed.

    They are weighted for Euclidean distance. Scale and rotation are taken about the track's centre.
    """
    centre, size, start = (outline.pose[..., i, None] for i in range(3))
    factor = np.ones_like(start)
    if "rotation" in invariance:
        factor = start.conj()
    if "scale" in invariance:
        factor = factor * units.size / np.where(size.real > 0, size.real, 1.0)
    place, velocity = (outline.position - centre) * factor, outline.velocity * factor
    # Where tracks keep their place in the scene, it tells them apart better than their shape does.
    if "position" in invariance:
        place, weight = place / units.size, 1.2
    else:
        place, weight = (place + centre - units.centre) / units.extent, 0.3
    speed = np.abs(velocity)
    crawl = _CRAWL * speed.mean(axis=-1, keepdims=True)
    heading = weight * velocity / np.maximum(speed, np.where(crawl > 0, crawl, 1.0))
    bend = 0.2 * weight * np.arctan(outline.bend)
    columns = [place.real, place.imag, heading.real, heading.imag, bend]
    if "speed" not in invariance:
        columns.append(0.3 * weight * np.log(speed / units.speed + _CRAWL))
    return np.stack(columns, axis=-1)
