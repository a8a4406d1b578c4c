"""Interest points of one frame, from the smoothed frames around it (thesis 6.1)."""

from collections.abc import Callable, Sequence
from typing import NamedTuple

import cv2
import numpy as np

from hmmx.arrays import Array
from hmmx.inference.jit import kernel

REACH = 2  # frames on either side that the moments sum over
_WEIGHTS = 1 / 16, 7 / 16, 7 / 16, 1 / 16  # of the steps between those five frames
_WINDOW = (5, 5), 1.2  # the size and the deviation of the Gaussian that they sum over in space
_SPEED = 2.0  # pixels per 1/25 s at which time and space weigh the same
_K = 0.0005  # of eq. 6.7. From 1/27 up nothing is a corner, so the usual 0.04 is for 2-D only.
_FAINTEST = 0.01  # gradient per pixel, as a share of the frame's contrast
_WEAKEST = 0.08  # change of a patch, as a share of the frame's greatest
_NOISE = 6.0  # how many times the frame's median the unexplained change must be
_RANK = 0.01  # the least rank increase
_MARGIN = 3  # pixels at the border, where the filters see a reflection
_NEIGHBOURS = np.ones((3, 3), np.uint8)


class Frame(NamedTuple):
    """A frame at the working size, with what each window that holds it would compute again."""

    half: Array  # uint8, at half the size
    planes: Array  # [3, H, W] float32, of which the next three are views
    smooth: Array  # less the mean, so that flicker of the lights is no motion
    dx: Array
    dy: Array
    contrast: float

    @classmethod
    def of(cls, grey: Array) -> "Frame":
        smooth, dx, dy = planes = np.empty((3, *grey.shape), np.float32)
        mean, deviation = (value.item() for value in cv2.meanStdDev(grey))
        cv2.GaussianBlur(grey - np.float32(mean), (5, 5), 1.0, dst=smooth)
        cv2.Sobel(smooth, -1, 1, 0, dx, ksize=1, scale=0.5)
        cv2.Sobel(smooth, -1, 0, 1, dy, ksize=1, scale=0.5)
        return cls(halved(grey), planes, smooth, dx, dy, max(deviation, 1.0))


class Response(NamedTuple):
    corner: Array  # eq. 6.7
    rank: Array  # eq. 6.11
    change: Array  # the squared change over time that no single motion explains


def halved(image: Array) -> Array:
    return cv2.resize(image, None, fx=0.5, fy=0.5, interpolation=cv2.INTER_AREA)


def median(values: Array) -> float:
    """The upper median. numpy's own takes several times as long on so few values."""
    return float(np.partition(values, values.size // 2, axis=None)[values.size // 2])


def respond(frames: Sequence[Frame], pace: float) -> Response:
    """The measures of the middle frame. `pace` converts a change per frame to one per 1/25 s."""
    shape = frames[0].smooth.shape
    moments = np.zeros((6, *shape), np.float32)
    flat = moments.reshape(6, -1)
    for a, b, weight in zip(frames, frames[1:], _WEIGHTS, strict=False):
        _add_moments(a.planes.reshape(3, -1), b.planes.reshape(3, -1), weight, pace / _SPEED, flat)
    for moment in moments:
        cv2.GaussianBlur(moment, *_WINDOW, dst=moment)
    return Response(*_measures(flat).reshape(3, *shape))


def td_stip(frames: Sequence[Frame], pace: float) -> Array:
    """Maxima in space of the space-time corner function, where the rank increases."""
    response = respond(frames, pace)
    return _peaks(response.corner, _corners(response, frames) & (response.rank > _RANK))


def stip(frames: Sequence[Frame], pace: float) -> Array:
    """Laptev's maxima in space and time. It takes one more frame on either side."""
    before, now, after = (respond(frames[i : i + 2 * REACH + 1], pace) for i in range(3))
    rivals = cv2.dilate(np.maximum(before.corner, after.corner), _NEIGHBOURS)
    return _peaks(now.corner, _corners(now, frames) & (now.corner > rivals))


def rank_increase(frames: Sequence[Frame], pace: float) -> Array:
    """Maxima of Shechtman and Irani's measure alone."""
    rank = respond(frames, pace).rank
    return _peaks(rank, rank > _RANK)


def harris(frames: Sequence[Frame], pace: float) -> Array:
    """Corners in space alone (eq. 6.4)."""
    frame = frames[len(frames) // 2]
    products = frame.dx * frame.dx, frame.dy * frame.dy, frame.dx * frame.dy
    xx, yy, xy = (cv2.GaussianBlur(product, *_WINDOW) for product in products)
    corner = xx * yy - xy * xy - 0.04 * (xx + yy) ** 2
    return _peaks(corner, corner > (_FAINTEST * frame.contrast) ** 4)


DETECTORS: dict[str, Callable[[Sequence[Frame], float], Array]] = {
    detector.__name__: detector for detector in (td_stip, stip, rank_increase, harris)
}


def _corners(response: Response, frames: Sequence[Frame]) -> Array:
    """Where the corner function stands out from the frame's contrast and from its noise."""
    middle = len(frames) // 2
    faintest = _FAINTEST * frames[middle].contrast
    noise = _NOISE * median(response.change[::4, ::4])
    # Compression makes single pixels flicker. Motion changes a whole patch, and for good.
    net = cv2.absdiff(frames[middle + REACH].smooth, frames[middle - REACH].smooth)
    net = cv2.blur(net, (9, 9))
    lasting = net > max(5 * faintest, _WEAKEST * net.max())
    return lasting & (response.corner > faintest**6) & (response.change > max(noise, faintest**2))


def _peaks(strength: Array, allowed: Array) -> Array:
    """[N, 2] x and y of the allowed local maxima, the strongest first."""
    peaks = allowed & (strength >= cv2.dilate(strength, _NEIGHBOURS))
    peaks[:_MARGIN] = peaks[-_MARGIN:] = peaks[:, :_MARGIN] = peaks[:, -_MARGIN:] = False
    y, x = np.divmod(np.flatnonzero(peaks), peaks.shape[1])
    return np.column_stack([x, y])[np.argsort(-strength[y, x], kind="stable")]


@kernel
def _add_moments(a: Array, b: Array, weight: float, pace: float, moments: Array) -> None:
    """Add the products of the gradient half-way between two frames: xx, yy, tt, xy, xt, yt."""
    half, share, rate = np.float32(0.5), np.float32(weight), np.float32(pace)
    for i in range(a.shape[1]):
        x, y, t = (a[1, i] + b[1, i]) * half, (a[2, i] + b[2, i]) * half, (b[0, i] - a[0, i]) * rate
        moments[0, i] += share * x * x
        moments[1, i] += share * y * y
        moments[2, i] += share * t * t
        moments[3, i] += share * x * y
        moments[4, i] += share * x * t
        moments[5, i] += share * y * t


@kernel
def _measures(moments: Array) -> Array:
    measures = np.empty((3, moments.shape[1]), np.float32)
    zero, two, k, tiny = np.float32(0), np.float32(2), np.float32(_K), np.float32(1e-12)
    for i in range(moments.shape[1]):
        xx, yy, tt = moments[0, i], moments[1, i], moments[2, i]
        xy, xt, yt = moments[3, i], moments[4, i], moments[5, i]
        spatial, trace = xx * yy - xy * xy, xx + yy + tt
        determinant = tt * spatial - xt * (xt * yy - yt * xy) - yt * (yt * xx - xt * xy)
        norm = np.sqrt(xx * xx + yy * yy + tt * tt + two * (xy * xy + xt * xt + yt * yt))
        change = min(max(determinant / (abs(spatial) + tiny), zero), tt)
        measures[0, i] = determinant - k * trace * trace * trace
        measures[1, i] = change / (norm + tiny)
        measures[2, i] = change
    return measures
