"""How well a pose explains a frame, and the step that grows hypotheses by one frame."""

from typing import NamedTuple

import numpy as np

from hmmx.arrays import Array
from hmmx.inference.jit import kernel
from hmmx_pose.actor import Sighting
from hmmx_pose.raster import popcount
from hmmx_pose.templates import Templates
from hmmx_pose.window import SIZE

POTENTIALS = ("action", "pose", "view", "overlap", "centroids", "difference", "position")
ACTION, POSE, VIEW, OVERLAP, CENTROIDS, DIFFERENCE, POSITION = range(7)

# A hypothesis's state: its template, its clock's counter, and each potential summed so far.
TEMPLATE, COUNTER, SUMS = range(3)
WIDTH = SUMS + len(POTENTIALS)

_STILL = 100  # pixels of change that mean little, so that two still pictures match
_JITTER, _PACES = 0.022, 0.25  # deviations of velocity: in spreads a frame, and as its share


class Clock(NamedTuple):
    """The durations of primitives as counters. The tables are [primitives, counters]."""

    entry: Array  # the log weight of the counter that a primitive begins with
    stay: Array  # of going on for another frame
    leave: Array  # of ending now
    tick: Array  # the counter after another frame
    midway: Array  # [templates] the counter of someone who is first seen in this pose


@kernel
def observe(
    templates: Templates, rows: Array, seen: Sighting, cells: Array, weights: Array
) -> Array:
    """[rows, potentials]: those of a single frame. Any with no weight is left at zero."""
    found = np.zeros((len(rows), len(weights)))
    shapes, nears, changes = templates.shape, templates.near, templates.change
    for i in range(len(rows)):
        row = rows[i]
        found[i, VIEW] = templates.prior[row]
        both = either = close = 0
        for y in range(SIZE):
            drawn, shown = shapes[row, y], seen.shape[y]
            both += popcount(drawn & shown)
            either += popcount(drawn | shown)
            close += popcount(drawn & seen.near[y] | shown & nears[row, y])
        found[i, OVERLAP] = (0.8 * close + 0.2 * both) / either - 1
        if weights[CENTROIDS]:
            found[i, CENTROIDS] = -_hausdorff(templates.cells[row], cells) / SIZE
        if weights[DIFFERENCE] and len(seen.change):
            both = total = 0
            for y in range(SIZE):
                both += popcount(changes[row, y] & seen.change[y])
                total += popcount(changes[row, y]) + popcount(seen.change[y])
            found[i, DIFFERENCE] = (2 * both + _STILL) / (total + _STILL) - 1
        if not np.isnan(seen.velocity[0]):
            for axis in range(2):
                real, usual = seen.velocity[axis], templates.velocity[row, axis]
                miss = (real - usual) / (_JITTER + _PACES * min(abs(real), abs(usual)))
                # Student's t, since an occlusion makes the centroid leap. Travel differs more
                # from one person to the next than their rise and fall do.
                found[i, POSITION] -= (1 + axis) * np.log1p(miss**2 / 2)
    return found


@kernel
def _hausdorff(a: Array, b: Array) -> float:
    """Between two sets of points, each of which ends at its first negative one."""
    worst = 0
    for _ in range(2):
        for i in range(len(a)):
            if a[i, 0] < 0:
                break
            nearest = 2 * SIZE**2
            for j in range(len(b)):
                if b[j, 0] < 0 or nearest <= worst:
                    break
                nearest = min(nearest, (a[i, 0] - b[j, 0]) ** 2 + (a[i, 1] - b[j, 1]) ** 2)
            worst = max(worst, nearest)
        a, b = b, a
    return float(np.sqrt(worst))


@kernel
def predict(
    states: Array, scores: Array, templates: Templates, clock: Clock, turns: int, weights: Array
) -> tuple[Array, Array, Array, Array, Array]:
    """The successors of hypotheses, before the frame is seen: first the action, then the pose.

    A pose moves by none, one or two frames' worth of its primitive (eq. 4.3), and into `turns`
    neighbouring views. Returns states, scores, parents, the distinct templates, and each state's
    place among those. Of the successors with one template and counter only the best is kept.
    """
    widest = 0
    for primitive in range(len(clock.entry)):
        widest = max(widest, int(np.isfinite(clock.entry[primitive]).sum()))
    room = len(states) * (1 + turns) * (1 + 2 * widest)
    grown, totals = np.empty((room, WIDTH)), np.empty(room)
    parents, distinct, places, links = np.empty((4, room), np.int64)
    latest = np.full(len(templates.age), -1, np.int32)  # each template's chain of successors
    count = n_distinct = 0
    for parent in range(len(states)):
        pose, counter = int(states[parent, TEMPLATE]), int(states[parent, COUNTER])
        primitive, left = templates.primitive[pose], False
        for advance in range(3):
            if advance:
                onward = templates.following[pose]
                if onward == pose or (left and templates.age[onward] == 0):
                    break
                pose, left = onward, left or templates.age[onward] == 0
            now, ticked = templates.primitive[pose], clock.tick[primitive, counter]
            for new in range(0 if left else ticked, clock.entry.shape[1] if left else ticked + 1):
                action = clock.stay[primitive, counter]
                if left:
                    action = clock.leave[primitive, counter] + clock.entry[now, new]
                if action == -np.inf:
                    continue
                for turn in range(1 + turns):
                    target = templates.turned[pose, turn - 1] if turn else pose
                    resting = templates.following[pose] == pose
                    pace = 0.0 if resting else -0.5 * (advance - 1) ** 2
                    pace -= 0.5 * (turn > 0)
                    total = scores[parent] + weights[ACTION] * action + weights[POSE] * pace
                    row = latest[target]
                    while row >= 0 and grown[row, COUNTER] != new:
                        row = links[row]
                    if row < 0:
                        row, count = count, count + 1
                        if latest[target] < 0:
                            distinct[n_distinct], places[row] = target, n_distinct
                            n_distinct += 1
                        else:
                            places[row] = places[latest[target]]
                        links[row], latest[target] = latest[target], row
                    elif total <= totals[row]:
                        continue
                    for column in range(SUMS, WIDTH):
                        grown[row, column] = states[parent, column]
                    grown[row, TEMPLATE], grown[row, COUNTER] = target, new
                    grown[row, SUMS + ACTION] += action
                    grown[row, SUMS + POSE] += pace
                    totals[row], parents[row] = total, parent
    return grown[:count], totals[:count], parents[:count], distinct[:n_distinct], places[:count]
