"""The thesis's robustness trials, as generated video with known poses."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Annotated, Literal

import cv2
import numpy as np
from annotated_types import Interval

from hmmx import Dataset, Sample, Truth
from hmmx.arrays import Array
from hmmx.io.keypoints import LIMB_JOINTS
from hmmx.io.video import Video
from hmmx_pose import body
from hmmx_pose.actions import Action, rotate
from hmmx_pose.definitions import LIBRARY, read_actions
from hmmx_pose.raster import rasterise, unpack

Trial = Literal["plain", "legs", "pole", "bag"]
_WIDTH, _HEIGHT, _FLOOR = 256, 128, 116
_CLOTHES = ([4, 5, 6, 7, 8, 9], [10, 11, 12, 0, 2], [1, 3, 13])  # trousers, shirt and skin


@dataclass
class Performance(Video):
    """An actor with a build, a pace and a manner of their own, before a textured scene."""

    action: Action
    actor: int  # seeds the build and the clothes
    take: int  # seeds the pace, the manner, the scene and the noise
    n_frames: int
    pan: float = 0.0  # degrees beyond the action's clearest view
    trial: Trial = "plain"

    def __len__(self) -> int:
        return self.n_frames

    @cached_property
    def height(self) -> float:
        return np.random.default_rng(self.actor).uniform(62, 80)

    @cached_property
    def joints(self) -> Array:
        """[T, 15, 3] in body heights."""
        take, action = np.random.default_rng(self.take), self.action
        pace = take.uniform(0.8, 1.2) * (1 + 0.1 * np.sin(np.arange(self.n_frames) / 7 + self.take))
        poses = action.poses(np.cumsum(pace) + action.cyclic * take.uniform(0, action.frames.sum()))
        planned = body.directions_of(poses)
        mean = planned.mean(axis=0)
        manner = take.normal(0, np.radians(3), mean.shape)
        directions = rotate(body.unit(mean + take.uniform(0.9, 1.1) * (planned - mean)), manner)
        limbs = np.random.default_rng([self.actor, 1]).uniform(0.93, 1.07, 6)
        joints = body.assemble(directions * limbs[[0, 1, 2, 3, 2, 3, 4, 5, 4, 5], None])
        position = poses[:, body.POSITION] - poses[:, body.POSITION].mean(axis=0) * (1, 0, 1)
        return np.asarray(joints + position[:, None])

    def pixels(self, points: Array) -> Array:
        """Where points of body space appear."""
        across, _, along = self.joints.std(axis=0).sum(axis=0)
        side = np.random.default_rng([self.take, 1]).choice([-1, 1])
        pan = side * (90 * (along > across) + self.pan)
        return body.project(points, pan) * self.height + (_WIDTH / 2, _FLOOR)

    def layers(self) -> Array:
        """[T, 4, H, W]: where trousers, shirt, skin and bag can be seen."""
        ends, shape = self.pixels(body.cylinders(self.joints)), (_HEIGHT, _WIDTH)
        radii = (
            body.RADII * self.height * np.random.default_rng([self.actor, 2]).uniform(0.95, 1.35)
        )
        drawn = [rasterise(ends[:, parts], radii[parts], shape) for parts in _CLOTHES]
        bag = ends[:, 3:4, 1:] + self.height * np.array([(-0.04, 0.09), (0.04, 0.09)])
        drawn.append(rasterise(bag, np.full(2, 0.085 * self.height * (self.trial == "bag")), shape))
        return np.asarray(unpack(np.stack(drawn, axis=1), _WIDTH) & ~self._screen())

    def __iter__(self) -> Iterator[Array]:
        take = np.random.default_rng([self.take, 2])
        colours = np.random.default_rng([self.actor, 3]).integers(10, 100, (4, 3))
        scene = cv2.resize(take.uniform(140, 220, (12, 24, 3)), (_WIDTH, _HEIGHT)).astype(np.uint8)
        scene[self._screen()] = (150, 170, 185)
        for layers in self.layers():
            frame = scene.copy()
            for layer, colour in zip(layers, colours, strict=True):
                frame[layer] = colour
            yield cv2.GaussianBlur(frame, (3, 3), 0.6) + take.integers(0, 9, frame.shape, np.uint8)

    def _screen(self) -> Array:
        """What stands before the actor: a wall up to the knees, or a pole as wide as a leg."""
        screen = np.zeros((_HEIGHT, _WIDTH), bool)
        if self.trial == "legs":
            screen[round(_FLOOR - 0.25 * self.height) :] = True
        if self.trial == "pole":
            screen[:, _WIDTH // 2 + 2 : _WIDTH // 2 + 2 + round(0.1 * self.height)] = True
        return screen


@dataclass
class PoseTrials(Dataset):
    """Generated actors with known joints. Those in the test part face a trial."""

    actions: Literal["exercises", "gestures"] = "exercises"  # nine actions, or twelve arm signals
    trial: Trial = "plain"  # legs hidden, a pole in the way, or a bag in one hand
    pan: Annotated[float, Interval(ge=-180, le=180)] = 0.0  # degrees from the training view
    train_actors: Annotated[int, Interval(ge=1, le=100)] = 1
    test_actors: Annotated[int, Interval(ge=1, le=100)] = 4
    frames: Annotated[int, Interval(ge=20, le=200)] = 56
    masks: bool = False  # also give the visible silhouettes

    @property
    def gives(self) -> tuple[str, ...]:  # type: ignore[override]
        return ("mask", "video") if self.masks else ("video",)

    def samples(self) -> Sequence[Sample]:
        actions = read_actions(LIBRARY / f"{self.actions}.yaml")
        return [
            self._sample(action, actor, 1000 + actor * len(actions) + i)
            for actor in range(self.train_actors + self.test_actors)
            for i, action in enumerate(actions)
        ]

    def _sample(self, action: Action, actor: int, take: int) -> Sample:
        # A clip ends before a traveller leaves the picture.
        speed = np.linalg.norm(action.moves.sum(axis=0)) / action.frames.sum()
        clip = Performance(action, actor, take, min(self.frames, int(2 / max(speed, 1e-3))))
        if tested := actor >= self.train_actors:
            clip.pan, clip.trial = self.pan, self.trial
        streams: dict[str, object] = {"video": clip}
        if self.masks:
            streams["mask"] = clip.layers().any(axis=1)
        joints = dict(zip(LIMB_JOINTS, clip.pixels(clip.joints).swapaxes(0, 1), strict=False))
        truth, part = Truth(action.label, joints=joints), "test" if tested else "train"
        return Sample(f"actor{actor}_{action.label}", streams, truth, f"actor{actor}", part, 25.0)
