"""A decoded path, as overlays and as a table."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from hmmx import Overlay, Streams
from hmmx.arrays import Array
from hmmx_pose import body
from hmmx_pose.shape_flow.feature import unpack
from hmmx_pose.shape_flow.search import UNSEEN
from hmmx_pose.shape_flow.templates import PANS, silhouettes


@dataclass(frozen=True)
class Track(Sequence[Overlay]):
    """The matched template of each frame. It is drawn only when asked for."""

    states: Array
    labels: Array
    joints: Array  # of every pose, around the pelvis
    tilt: float
    frame: Streams  # any one, for the working size

    def __len__(self) -> int:
        return len(self.states)

    def __getitem__(self, t: Any) -> Any:
        if isinstance(t, slice):
            return [self[i] for i in range(len(self))[t]]
        state = self.states[t]
        if state["pose"] == UNSEEN:
            return Overlay()
        pan = PANS[state["pan"]]
        ends = body.project(body.cylinders(self.joints[state["pose"]]), pan, self.tilt)
        (mask,) = silhouettes(ends[None], state["window"], unpack(self.frame)[0].shape)
        return Overlay(f"{self.labels[t]}, pan {pan}", mask=mask)

    def table(self) -> dict[str, Array]:
        """For each frame with an actor: the view, and the pelvis and height in video pixels."""
        seen = np.flatnonzero(self.states["pose"] != UNSEEN)
        x, y, height = (self.states["window"][seen] * self.frame["zoom"]).round(1).T
        view = {"pan": PANS[self.states["pan"][seen]], "x": x, "y": y, "height": height}
        return {"frame": seen, "label": self.labels[seen], **view}
