"""The hierarchical variable transition HMM of the thesis's chapter 4."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import ClassVar

from hmmx_pose.clocks import Timing
from hmmx_pose.tracker import Tracker


@dataclass
class HvtHmm(Tracker):
    """Tracks the body through actions, their primitives and their poses; one example suffices.

    Actions are equally likely. A primitive gives way to the next with a chance that grows with
    the time spent in it. A pose moves along its primitive at up to twice the mean pace, all
    paces alike, and travels with it. A frame emits by its overlap with the pose.
    """

    durations: Timing = "variable"  # none: the thesis's HHMM; explicit: its HS-HMM

    weights: ClassVar[Mapping[str, float]] = {
        "action": 1,
        "view": 1,
        "overlap": 30,
        "position": 1,
    }
    width = 1200  # wide, since the overlap alone says little at first
    view_step = 15.0
    turns = False

    def timing(self) -> Timing:
        return self.durations
