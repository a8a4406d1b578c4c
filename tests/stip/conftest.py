from dataclasses import replace

import cv2
import numpy as np
import pytest

from hmmx import Sample, Truth
from hmmx.io.video import Frames
from hmmx_stip.feature import TdStip

SIZE = 64


def _gesture(left=(), right=(), seed=0, n_frames=18):
    """A figure in a cluttered room. Each arm passes through the angles given for it."""
    rng = np.random.default_rng(seed)
    clutter = rng.uniform(120, 220, (8, 10))
    room = cv2.resize(clutter, (80, SIZE), interpolation=cv2.INTER_NEAREST)
    shoulder, shade = np.array([40, 30]) + rng.integers(-4, 5, 2), rng.uniform(10, 60)
    frames = []
    for t in np.linspace(0, 1, n_frames):
        frame = room.astype(np.uint8)
        cv2.line(frame, shoulder - (0, 6), shoulder + (0, 28), shade, 7)
        for side, angles in ((-1, left or (0.2,)), (1, right or (0.2,))):
            angle = np.interp(t, np.linspace(0, 1, len(angles)), angles)
            hand = shoulder + 22 * np.array([side * np.sin(angle), np.cos(angle)])
            cv2.line(frame, shoulder * 8, (hand * 8).astype(int), shade, 3, cv2.LINE_AA, 3)
        frames.append(
            cv2.cvtColor(frame + rng.integers(0, 4, frame.shape, np.uint8), cv2.COLOR_GRAY2BGR)
        )
    return np.array(frames)


GESTURES = {
    "raise_left": {"left": (0.2, 2.4)},
    "raise_right": {"right": (0.2, 2.4)},
    "lower_right": {"right": (2.4, 0.2)},
    "raise_both": {"left": (0.2, 2.4), "right": (0.2, 2.4)},
    "left_then_right": {"left": (0.2, 1.4, 0.2, 0.2, 0.2), "right": (0.2, 0.2, 0.2, 1.4, 0.2)},
    "right_then_left": {"right": (0.2, 1.4, 0.2, 0.2, 0.2), "left": (0.2, 0.2, 0.2, 1.4, 0.2)},
    "still": {},
}


@pytest.fixture(scope="session")
def gesture():
    """The frames of a named gesture."""
    return lambda name, **settings: _gesture(**GESTURES[name], **settings)


@pytest.fixture(scope="session")
def described(gesture):
    """Four people's gestures, with their interest points."""
    samples = [
        Sample(f"{name}{p}", {"video": Frames(gesture(name, seed=p))}, Truth(label=name), str(p))
        for p in range(4)
        for name in GESTURES
    ]
    return [replace(s, streams={**s.streams, **TdStip(size=SIZE)(s.streams)}) for s in samples]
