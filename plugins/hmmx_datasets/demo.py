"""Generated clips of a stick figure, so that hmmx runs with nothing to download."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Annotated, NamedTuple

import cv2
import numpy as np
from annotated_types import Ge

from hmmx import Dataset, Sample, Truth
from hmmx.arrays import Array
from hmmx.io.video import Video

_WIDTH, _HEIGHT = 160, 120


class Motion(NamedTuple):
    """Lengths are in body heights, angles in radians from straight down."""

    period: float  # frames
    speed: float = 0.0
    hop: float = 0.0
    legs: float = 0.0  # how far they swing
    arms: tuple[float, float] = (0.0, 0.0)
    raised: tuple[float, float] = (0.25, -0.25)  # the angles that the arms swing around


ACTIONS = {
    "walk": Motion(24, speed=0.022, legs=0.4, arms=(0.3, -0.3), raised=(0, 0)),
    "run": Motion(14, speed=0.045, hop=0.04, legs=0.7, arms=(0.8, -0.8), raised=(0, 0)),
    "jump": Motion(28, hop=0.2),
    "wave": Motion(16, arms=(0.5, 0), raised=(2.3, -0.25)),
    "jack": Motion(20, hop=0.05, legs=0.35, arms=(1.2, -1.2), raised=(1.5, -1.5)),
}


@dataclass
class Figure(Video):
    motion: Motion
    actor: int  # seeds the build and the clothes
    take: int  # seeds the scene, the pace and the noise
    n_frames: int

    def __len__(self) -> int:
        return self.n_frames

    def __iter__(self) -> Iterator[Array]:
        actor, take = np.random.default_rng(self.actor), np.random.default_rng(self.take)
        height, girth = actor.uniform(50, 70), int(actor.integers(4, 7))
        colour = actor.integers(10, 90, 3).tolist()
        scene = cv2.resize(take.uniform(140, 210, (5, 4, 3)), (_WIDTH, _HEIGHT))
        pace, phase, facing = take.uniform(0.8, 1.2), take.uniform(0, 7), take.choice([-1, 1])
        for t in range(self.n_frames):
            swing = np.sin(phase + 2 * np.pi * pace * t / self.motion.period)
            x = facing * self.motion.speed * pace * (t - self.n_frames / 2)
            hip = np.array([_WIDTH / 2, _HEIGHT - 12]) + height * np.array(
                [x, -0.48 - self.motion.hop * abs(swing)]
            )
            frame = scene.astype(np.uint8)
            neck = hip - (0, 0.34 * height)
            limbs = [(hip, side * (0.1 + self.motion.legs * swing), 0.48) for side in (1, -1)]
            arms = np.add(self.motion.raised, np.multiply(self.motion.arms, swing))
            limbs += [(hip, np.pi, 0.4), *((neck, angle, 0.36) for angle in arms)]
            for root, angle, length in limbs:
                tip = root + length * height * np.array([facing * np.sin(angle), np.cos(angle)])
                cv2.line(frame, root.astype(int), tip.astype(int), colour, girth, cv2.LINE_AA)
            head = (neck - (0, 0.11 * height)).astype(int)
            cv2.circle(frame, head, round(0.08 * height), colour, -1, cv2.LINE_AA)
            yield frame + take.integers(0, 9, frame.shape, np.uint8)


@dataclass
class Demo(Dataset):
    """Generated clips of stick figures that walk, run, jump, wave and do jumping jacks."""

    actors: Annotated[int, Ge(2)] = 5
    frames: Annotated[int, Ge(1)] = 36

    gives = ("video",)

    def samples(self) -> Sequence[Sample]:
        return [
            Sample(
                f"actor{actor}_{label}",
                {"video": Figure(motion, actor, 1000 + actor * len(ACTIONS) + i, self.frames)},
                Truth(label=label),
                group=f"actor{actor}",
            )
            for actor in range(self.actors)
            for i, (label, motion) in enumerate(ACTIONS.items())
        ]
