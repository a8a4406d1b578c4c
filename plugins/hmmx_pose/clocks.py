"""Three ways to time a primitive, as the thesis compares them in Table 4.2."""

from typing import Literal

import numpy as np

from hmmx.arrays import Array, floats, integers, log
from hmmx.inference.stays import Stays
from hmmx_pose.potentials import Clock
from hmmx_pose.templates import Templates

Timing = Literal["variable", "none", "explicit"]


def build_clock(timing: Timing, stays: Stays, templates: Templates) -> Clock:
    """`stays` has a row per primitive. The last pose of an action is held at no cost."""
    primitive, counters = templates.primitive, np.arange(stays.stay.shape[1])
    steps = np.bincount(primitive) / np.bincount(primitive[templates.age == 0])  # mean durations
    first = np.broadcast_to(log(counters == 0), stays.stay.shape)
    last = stays.sizes[:, None] - 1
    tables: tuple[Array, Array, Array, Array]
    if timing == "variable":  # the counter is the time spent, and sets the chance of leaving
        tables = first, stays.stay, stays.leave, np.minimum(counters + 1, last)
        midway = np.minimum(templates.age, last[primitive, 0])
    elif timing == "explicit":  # a duration is drawn on entry, and the counter is the time left
        drawn = np.where(counters <= last, stays.log_pmf, -np.inf)
        tables = drawn, log(first < 0), first, np.maximum(counters - 1, 0 * last)
        midway = np.minimum(steps[primitive] - 1 - templates.age, last[primitive, 0])
    else:  # one chance of leaving, whatever the time spent
        leaving = 1 / np.maximum(steps, 1.1)[:, None]
        tables = first[:, :1], log(1 - leaving), log(leaving), 0 * last
        midway = 0 * primitive
    entry, stay, leave = (floats(table).copy() for table in tables[:3])
    held = primitive[templates.following == np.arange(len(primitive))]
    entry[held], stay[held], leave[held] = first[0, : entry.shape[1]], 0, 0
    return Clock(entry, stay, leave, integers(tables[3]), integers(midway))
