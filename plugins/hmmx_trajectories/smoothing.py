"""Kernel smoothing of a track, with closed-form derivatives. A point is the complex x + iy."""

from typing import NamedTuple

import numpy as np

from hmmx.arrays import Array, floats
from hmmx.inference.jit import kernel

_REST = 0.05  # of the track's typical speed; below it, direction is mostly noise
_TURNING_NOISE = 0.01  # radians a step, before the bandwidth is widened
_WIDER = 1.6  # a second derivative is noisier than a first, so its chosen bandwidth is larger
_MOST_FILLED = 10  # grid points for each real one, however long the gaps


class Curve(NamedTuple):
    """A smoothed track on even time steps. Rates are per unit of `time`."""

    time: Array
    position: Array
    velocity: Array
    turning: Array  # the paper's γ̇


def smooth(track: Array, time: Array | None = None, bandwidth: float | None = None) -> Curve:
    """Smooth [T, 2] points, of which NaN are missing. The bandwidth counts time steps."""
    time, points = _evenly(track, np.arange(len(track)) if time is None else time)
    origin = points[0]  # taken off so that map coordinates lose no precision
    points = points - origin
    h = float(bandwidth or _bandwidth(points))
    position, velocity, _ = nadaraya_watson(points, h)
    _, first, second = nadaraya_watson(points, h if bandwidth else _WIDER * h)
    squared = np.abs(first) ** 2
    floor = _REST**2 * squared.sum() / len(squared) or 1.0
    turning = (first.conj() * second).imag / np.maximum(squared, floor)
    step = time[1] - time[0]
    return Curve(time, position + origin, velocity / step, turning / step)


@kernel
def nadaraya_watson(points: Array, h: float) -> Array:
    """u(t) = Σ w z / Σ w with w = exp(-((t - j) / h)²), and its first two derivatives."""
    n = len(points)
    reach = int(min(6 * h + 1, n))  # further weights are below rounding
    weights = np.empty((3, 2 * reach + 1))
    for lag in range(-reach, reach + 1):
        w, slope = np.exp(-((lag / h) ** 2)), -2 * lag / h**2
        weights[0, reach + lag] = w
        weights[1, reach + lag] = w * slope
        weights[2, reach + lag] = w * (slope**2 - 2 / h**2)
    out = np.empty((3, n), np.complex128)
    for t in range(n):
        w0 = w1 = w2 = 0.0
        z0 = z1 = z2 = 0j
        for j in range(max(0, t - reach), min(n, t + reach + 1)):
            at = reach + t - j
            a, b, c = weights[0, at], weights[1, at], weights[2, at]
            w0, w1, w2 = w0 + a, w1 + b, w2 + c
            z0, z1, z2 = z0 + a * points[j], z1 + b * points[j], z2 + c * points[j]
        u = z0 * (1 / w0)
        du = (z1 - u * w1) * (1 / w0)
        out[0, t], out[1, t], out[2, t] = u, du, (z2 - 2 * du * w1 - u * w2) * (1 / w0)
    return out


def _evenly(track: Array, time: Array) -> tuple[Array, Array]:
    """The known points, joined by lines and read at the track's usual step.

    Left uneven, the smoother would dwell on each side of a gap and then jump across it.
    """
    points = floats(track).view(np.complex128)[:, 0]
    known = np.isfinite(points)
    points, time = points[known], floats(time)[known]
    steps = time[1:] - time[:-1]
    if not len(steps := np.sort(steps[steps > 0])):  # a clock may give two points one time
        return np.arange(2.0), np.full(2, points[:1].sum())
    if steps[0] == steps[-1] and len(steps) == len(points) - 1:
        return time, points
    count = round((time[-1] - time[0]) / steps[(len(steps) - 1) // 2]) + 1
    grid = np.linspace(time[0], time[-1], min(count, _MOST_FILLED * len(points)))
    return grid, np.interp(grid, time, points)


def _bandwidth(points: Array) -> float:
    """The least bandwidth that quiets the turning rate.

    White noise σ leaves about σ / (speed · h^2.5) in it. Third differences hold little but noise:
    the median of their length is 5.3σ.
    """
    if len(points) < 8:
        return 1.0
    jitter = np.sort(np.abs(np.convolve(points, [1, -3, 3, -1], "valid")))
    noise, h = float(jitter[len(jitter) // 2]) / 5.3, 1.0
    for _ in range(2):  # noise inflates the speed until it is smoothed away
        velocity = nadaraya_watson(points, h)[1]
        speed = (float(np.vdot(velocity, velocity).real) / len(points)) ** 0.5 or 1.0
        h = min(max((noise / speed / _TURNING_NOISE) ** 0.4, 1.0), len(points) / 8)
    return h
