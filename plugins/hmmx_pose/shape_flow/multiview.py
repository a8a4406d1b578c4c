"""The thesis's test of viewpoints, generated: six actions in clutter, from four tilts."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Annotated

import cv2
import numpy as np
from annotated_types import Ge, Interval
from numpy.random import Generator, default_rng

from hmmx import Dataset, Sample, Truth
from hmmx.arrays import Array
from hmmx.io.video import Video
from hmmx_pose import body
from hmmx_pose.actions import Action
from hmmx_pose.definitions import read_actions
from hmmx_pose.shape_flow.actor import Actor, draw_solids
from hmmx_pose.shape_flow.motions import EVERYDAY, RATE
from hmmx_pose.shape_flow.scenery import backgrounds

TILTS = (0, 15, 30, 45)
_FPS = 20.0
_DISTANCE = 3.5  # from the camera to the actor, in heights
_NOISE = 4  # grey levels


@dataclass
class Performance(Video):
    action: Action
    actor: tuple[int, ...]  # seeds the build and the clothes
    take: tuple[int, ...]  # seeds everything else
    pan: float
    tilt: float
    width: int

    @property
    def fps(self) -> float:
        return _FPS

    @cached_property
    def times(self) -> Array:
        """For each frame, the time within the action. It has a rest before and after."""
        rng, frames = default_rng((*self.take, 1)), self.action.frames
        paces = rng.uniform(0.75, 1.3) * rng.uniform(0.8, 1.25, len(frames))
        ends = rng.uniform(0.1, 0.4) + np.cumsum([0, *(frames / paces)]) / RATE
        seconds = np.arange(0, ends[-1] + rng.uniform(0.1, 0.4), 1 / _FPS)
        return np.interp(seconds, ends, np.cumsum([0, *frames]))

    def __len__(self) -> int:
        return len(self.times)

    def __iter__(self) -> Iterator[Array]:
        rng, actor = default_rng((*self.take, 2)), Actor.drawn(default_rng(self.actor))
        size = np.array([self.width, round(self.width * 480 / 740)])
        stature = size[1] * rng.uniform(80, 300) / 480
        centre = rng.uniform(0.65 * stature, size - 0.65 * stature)
        joints = actor.perform(self.action, self.times, rng)
        chair, wood = _chair(joints, "chair" in self.action.label, rng)
        radii = np.vstack([actor.radii, np.full((len(chair), 2), 0.014)])
        cloth = np.vstack([actor.cloth, np.tile(wood, (len(chair), 1))])
        light = body.unit(np.array([rng.uniform(-1, 1), -0.7, 0.8]))
        noise = default_rng((*self.take, 3)).normal(0, _NOISE, (2 * size[1], size[0], 3))
        noise = noise.round().astype(np.int16)
        scenes = backgrounds(tuple(size.tolist()), _FPS, rng)
        for limbs, frame in zip(body.cylinders(joints), scenes, strict=False):
            seen = (np.vstack([limbs, chair]) - 0.5 * body.Y) @ body.camera(self.pan, self.tilt).T
            zoom = stature * _DISTANCE / (_DISTANCE + seen[..., 2])
            draw_solids(frame, seen * zoom[..., None] + (*centre, 0), radii * zoom, cloth, light)
            grain = np.roll(
                noise[rng.integers(size[1]) :][: size[1]], rng.integers(size[0]), axis=1
            )
            yield cv2.add(cv2.GaussianBlur(frame, (3, 3), 0.6), grain, dtype=cv2.CV_8U)


@dataclass
class Multiview(Dataset):
    """Generated people who sit, stand up, pick up and point, in moving clutter, from any side."""

    tilt: Annotated[int, Interval(ge=0, le=90)] | None = None  # by default 0, 15, 30 and 45
    actors: Annotated[int, Interval(ge=1, le=1000)] = 4  # each does each action at each tilt
    width: Annotated[int, Interval(ge=100, le=1920)] = 370  # the thesis has 740, by 480
    seed: Annotated[int, Ge(0)] = 0

    gives = ("video", "tilt")

    def samples(self) -> Sequence[Sample]:
        actions = read_actions(EVERYDAY)
        return [
            self._sample(action, (self.seed, tilt, actor, index))
            for tilt in (TILTS if self.tilt is None else [self.tilt])
            for actor in range(self.actors)
            for index, action in enumerate(actions)
        ]

    def _sample(self, action: Action, take: tuple[int, int, int, int]) -> Sample:
        _, tilt, actor, _ = take
        rng = default_rng(take)
        # Between the pans of the templates, and up to 5° off the tilt that the model is told.
        pan = 30 * rng.integers(12) + rng.integers(5, 26)
        true_tilt = tilt + rng.uniform(-5, 5)
        video = Performance(action, (self.seed, actor), take, float(pan), true_tilt, self.width)
        streams = {"video": video, "tilt": np.full(len(video), float(tilt))}
        name = f"tilt{tilt}_actor{actor}_{action.label}_pan{pan}"
        return Sample(name, streams, Truth(label=action.label), f"actor{actor}", fps=_FPS)


def _chair(joints: Array, used: bool, rng: Generator) -> tuple[Array, Array]:
    """The rods of a chair, and their colour. Every scene has one, so it tells no action apart."""
    seat = joints[joints[:, body.PELVIS, 1].argmin(), body.PELVIS] * (1, 0, 1)
    aside = np.array([rng.choice([-0.5, 0.5]), 0, rng.uniform(-0.4, 0.2)])
    rods = [
        [(x, 0, z), (x, 0.5 if z < 0 else 0.22, z)] for x in (-0.12, 0.12) for z in (-0.1, 0.12)
    ]
    rods += [[(-0.12, 0.22, z), (0.12, 0.22, z)] for z in np.linspace(-0.1, 0.12, 9)]
    rods += [[(-0.12, y, -0.1), (0.12, y, -0.1)] for y in (0.4, 0.48)]
    return np.array(rods) + (seat if used else aside), np.array([*rng.uniform(30, 200, 3), 0, 0])
