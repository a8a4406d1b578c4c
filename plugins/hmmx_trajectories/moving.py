"""Finding and following everything that moves against the background."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, field

import cv2
import numpy as np

from hmmx.arrays import Array
from hmmx.vision.camera import transform, zoom

_STRETCH = 200  # frames that share a background at most; it is judged from as many either side
_SAMPLES = 21
_PATIENCE = 25  # frames that a track waits for its object
_CONFIRMED = 3  # sightings in a row that tell an object from a flicker
_UNSEEN = 255


@dataclass
class Trail:
    """An object's sightings, in the first frame's pixels."""

    frames: list[int] = field(default_factory=list)
    points: list[Array] = field(default_factory=list)
    size: float = 0.0

    def expected(self, frame: int) -> Array:
        back = -min(len(self.frames), 5)
        velocity = (self.points[-1] - self.points[back]) / max(
            self.frames[-1] - self.frames[back], 1
        )
        return self.points[-1] + velocity * (frame - self.frames[-1])


def moving_objects(frames: Iterable[Array], views: Array) -> list[Trail]:
    """The frames are read several times, and only a few are held at once."""
    from scipy.optimize import linear_sum_assignment

    trails: list[Trail] = []
    active: list[Trail] = []
    for t, (points, sizes) in enumerate(_blobs(frames, views)):
        active = [
            trail
            for trail in active
            if t - trail.frames[-1] <= (_PATIENCE if len(trail.frames) >= _CONFIRMED else 1)
        ]
        expected = np.array([trail.expected(t) for trail in active]).reshape(-1, 1, 2)
        # An object whose velocity is not yet known may be farther from where it is expected.
        gates = np.array([trail.size * (4 if len(trail.frames) < 2 else 2) for trail in active])
        costs = np.linalg.norm(expected - points, axis=2) / gates[:, None]
        # Two objects that touch make one blob, whose centre is neither's. Both wait it out.
        inside = costs * gates[:, None] < 0.8 * sizes
        grown = sizes > 1.15 * np.array([trail.size for trail in active])[:, None]
        sure = np.array([len(trail.frames) >= _CONFIRMED for trail in active], bool)[:, None]
        merged = ((inside & sure).sum(axis=0) > 1) & ((inside & sure & grown).any(axis=0))
        costs[:, merged] = np.inf
        pairs = zip(*linear_sum_assignment(np.minimum(costs, 1)), strict=True)
        owners = {blob: active[row] for row, blob in pairs if costs[row, blob] < 1}
        for blob in np.flatnonzero(~merged):
            if (trail := owners.get(blob)) is None:
                trail = Trail(size=sizes[blob])
                trails.append(trail)
                active.append(trail)
            trail.frames.append(t)
            trail.points.append(points[blob])
            trail.size += 0.3 * (sizes[blob] - trail.size)
    return [trail for trail in trails if len(trail.frames) >= _CONFIRMED and _travels(trail)]


def _travels(trail: Trail) -> bool:
    """What never leaves its place is a flickering light, or a spot that an object has left."""
    return bool(np.ptp(trail.points, axis=0).max() > trail.size / 2)


def _blobs(frames: Iterable[Array], views: Array) -> Iterator[tuple[Array, Array]]:
    """For each frame, the centres [N, 2] and sizes [N] of what differs from the background."""
    size = np.array(next(iter(frames)).shape[1::-1])
    stretches = list(_stretches(views, size))
    current, ahead = iter(frames), enumerate(frames)
    held: dict[int, Array] = {}
    for index, (stretch, samples) in enumerate(stretches):
        wanted = {t for _, later in stretches[index:] for t in later}
        held = {t: frame for t, frame in held.items() if t in wanted}
        while not held.keys() >= set(samples):
            t, frame = next(ahead)
            if t in wanted:
                held[t] = _soften(frame)
        # The mosaic is drawn as the stretch's middle frame sees it, wide enough for all of them.
        to_mosaic = np.linalg.inv(views[stretch[len(stretch) // 2]])
        corners = transform((to_mosaic @ views[stretch])[:, None], _corners(size)).reshape(-1, 2)
        to_mosaic[:2, 2] -= np.floor(corners.min(axis=0))
        extent = (np.ptp(corners, axis=0) + 2).astype(int)
        mosaic = _background([_warp(held[t], to_mosaic @ views[t], extent) for t in samples])
        for t, frame in zip(stretch, current, strict=False):
            background = _warp(mosaic, np.linalg.inv(to_mosaic @ views[t]), size)
            points, sizes = _differing(_soften(frame), background)
            yield transform(views[t], points), sizes * zoom(views[t])


def _corners(size: Array) -> Array:
    return np.array([[0, 0], [1, 0], [0, 1], [1, 1]]) * (size - 1)


def _stretches(views: Array, size: Array) -> Iterator[tuple[range, list[int]]]:
    """Runs of frames with much the same view, each with the frames to judge its background by."""

    def shifts(origin: int, others: range) -> Array:
        """How far the corners of the others lie from the origin's, in frame widths."""
        moved = transform(np.linalg.solve(views[origin], views[others])[:, None], _corners(size))
        return np.abs((moved - _corners(size)) / size).max(axis=(1, 2))

    first = 0
    while first < len(views):
        far = shifts(first, range(first, min(first + _STRETCH, len(views)))) > 0.4
        stretch = range(first, first + (int(far.argmax()) if far.any() else len(far)))
        around = range(max(0, first - _STRETCH), min(stretch.stop + _STRETCH, len(views)))
        near = np.array(around)[shifts(stretch[len(stretch) // 2], around) < 0.8]
        picks = np.linspace(0, len(near) - 1, _SAMPLES).round().astype(int)
        yield stretch, np.unique(near[picks]).tolist()
        first = stretch.stop


def _soften(frame: Array) -> Array:
    """Less noise, and a fourth channel that is 0 where the picture is known."""
    blurred = np.minimum(cv2.GaussianBlur(frame, (5, 5), 0.8), _UNSEEN - 1)
    return cv2.merge([blurred, np.zeros(frame.shape[:2], np.uint8)])


def _warp(image: Array, view: Array, size: Array) -> Array:
    warped = cv2.warpAffine(image, view[:2], size.tolist(), borderValue=(_UNSEEN,) * 4)
    warped[warped[..., 3] > 0] = _UNSEEN
    return warped


def _background(layers: Sequence[Array]) -> Array:
    """The median of the layers that show each pixel. Fewer than three cannot outvote an object.

    Where an object lingered, the median is the object. A rarer value that is much more like the
    surroundings is then taken instead.
    """
    stack = np.sort(np.stack(layers, axis=-1), axis=-1, kind="stable")
    seen = (stack[..., 3:, :] == 0).sum(axis=-1, keepdims=True)
    last = np.maximum(seen - 1, 0)
    median, *rarer = (
        np.take_along_axis(stack, at, axis=-1)[..., 0]
        for at in (last // 2, last // 6, last - last // 6)
    )
    around = cv2.medianBlur(median, min(median.shape[:2]) // 12 * 2 + 3)
    for values in rarer:
        likelier = cv2.subtract(cv2.absdiff(median, around), cv2.absdiff(values, around)) > 30
        median = np.where(likelier & (around[..., 3:] == 0), values, median)
    median[seen[..., 0, 0] < 3] = _UNSEEN
    return median


def _differing(frame: Array, background: Array) -> tuple[Array, Array]:
    # Anything between the neighbouring pixels' values may be background that is slightly off.
    square = np.ones((3, 3), np.uint8)
    low, high = cv2.erode(background, square), cv2.dilate(background, square)
    *colours, _ = cv2.split(cv2.max(cv2.subtract(low, frame), cv2.subtract(frame, high)))
    unknown = high[..., 3] > 0
    excess = np.where(unknown, 0, np.maximum.reduce(colours))
    noise = np.median(cv2.absdiff(frame, background)[::4, ::4, :3])
    mask = (excess > max(15, min(5 * noise, 50))).view(np.uint8)
    mask = cv2.morphologyEx(mask, cv2.MORPH_OPEN, square)
    mask = cv2.morphologyEx(mask, cv2.MORPH_CLOSE, np.ones((5, 5), np.uint8))
    _, parts, stats, centres = cv2.connectedComponentsWithStats(mask)
    # The centre of an object that is partly out of sight is not the object's.
    rim = cv2.dilate(unknown.view(np.uint8), square, borderValue=1) > 0
    areas = stats[:, cv2.CC_STAT_AREA]
    whole = areas >= max(12, mask.size // 10_000)
    whole[0] = whole[parts[rim]] = False
    return centres[whole], np.sqrt(areas[whole])
