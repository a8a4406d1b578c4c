"""Cluttered backgrounds with passing vehicles and swaying bushes."""

from collections.abc import Iterator
from itertools import count

import cv2
import numpy as np
from numpy.random import Generator

from hmmx.arrays import Array


def backgrounds(size: tuple[int, int], fps: float, rng: Generator) -> Iterator[Array]:
    """An endless series of frames. Sizes and speeds follow the frame's height."""
    width, height = size
    still = _clutter(width, height, rng)
    movers = []
    for _ in range(rng.integers(1, 3)):
        start = rng.uniform(0, (width, 0.6 * height))
        speed = rng.choice([-1, 1]) * rng.uniform(0.2, 0.6) * np.array([1, rng.normal(0, 0.1)])
        movers.append((_vehicle(height, rng), start, height * speed, 0.0, 0.0))
    for _ in range(rng.integers(1, 3)):
        start, sway = rng.uniform(0, (0.9 * width, 0.8 * height)), rng.uniform(0.005, 0.02)
        movers.append((_bush(height, rng), start, np.zeros(2), height * sway, rng.uniform(3, 8)))
    for t in count():
        frame = still.copy()
        for sprite, start, speed, sway, pace in movers:
            x, y = start + speed * t / fps + sway * np.sin(pace * t / fps) * np.array([1, 0.3])
            margin = sprite.shape[1]
            _paste(frame, sprite, round((x + margin) % (width + margin)) - margin, round(y))
        yield frame


def _texture(width: int, height: int, grain: float, rng: Generator) -> Array:
    coarse = rng.normal(size=(int(height / grain) + 2, int(width / grain) + 2)).astype(np.float32)
    return cv2.resize(coarse, (width, height), interpolation=cv2.INTER_CUBIC)[..., None]


def _clutter(width: int, height: int, rng: Generator) -> Array:
    """Furniture, posts and wires, as boxes and lines over a mottled wall."""
    scene = cv2.resize(rng.integers(70, 200, (3, 4, 3), np.uint8), (width, height))
    for _ in range(30):
        corner, colour = rng.uniform(-0.1, 1, 2) * (width, height), rng.uniform(30, 225, 3).tolist()
        other = corner + height * rng.uniform(0.04, 0.35, 2)
        cv2.rectangle(scene, corner.astype(int), other.astype(int), colour, -1)
    for _ in range(20):
        start, colour = rng.random(2) * (width, height), rng.uniform(30, 225, 3).tolist()
        end = start + height * rng.normal(0, (rng.choice([0.01, 0.3]), 0.3))
        thickness = max(1, round(height * rng.uniform(0.003, 0.02)))
        cv2.line(scene, start.astype(int), end.astype(int), colour, thickness, cv2.LINE_AA)
    return np.clip(scene + 7 * _texture(width, height, height / 60, rng), 0, 255).astype(np.uint8)


def _vehicle(scale: int, rng: Generator) -> Array:
    height = max(4, round(scale * rng.uniform(0.1, 0.2)))
    sprite = np.zeros((height, round(2.4 * height), 4), np.uint8)
    paint, glass, tyre = [*rng.uniform(30, 225, 3), 255], (70, 60, 50, 255), (25, 25, 25, 255)
    for box, colour in (
        ((0, 0.35, 2.4, 0.8), paint),
        ((0.5, 0, 1.8, 0.4), paint),
        ((0.6, 0.08, 1.1, 0.35), glass),
        ((1.2, 0.08, 1.7, 0.35), glass),
    ):
        corners = (height * np.array(box)).astype(int)
        cv2.rectangle(sprite, corners[:2], corners[2:], colour, -1)
    for x in (0.5, 1.9):
        cv2.circle(sprite, (round(x * height), round(0.8 * height)), height // 5, tyre, -1)
    return sprite


def _bush(scale: int, rng: Generator) -> Array:
    side = max(4, round(scale * rng.uniform(0.12, 0.25)))
    sprite = np.zeros((side, side, 4), np.uint8)
    for centre in rng.uniform(0.15 * side, 0.85 * side, (30, 2)).astype(int):
        leaf = [*(rng.uniform(0.4, 1.3) * np.array([60, 150, 70])), 255]
        cv2.circle(sprite, centre, max(1, side // 10), leaf, -1)
    return sprite


def _paste(frame: Array, sprite: Array, x: int, y: int) -> None:
    target = frame[max(y, 0) : max(y + len(sprite), 0), max(x, 0) : max(x + sprite.shape[1], 0)]
    part = sprite[max(-y, 0) :, max(-x, 0) :][: len(target), : target.shape[1]]
    np.copyto(target, part[..., :3], where=part[..., 3:] > 0)
