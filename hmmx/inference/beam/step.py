"""One frame of beam search: prune the candidates, record the survivors, commit what is final."""

from typing import NamedTuple

import numpy as np

from hmmx.arrays import Array
from hmmx.inference.beam.history import LABEL, NONE, collect, first_difference, label_at, record
from hmmx.inference.beam.pruning import prune
from hmmx.inference.jit import kernel

# A search's counters: nodes in use, frames seen, frames that are final, hypotheses given up;
# and the label that is advised for the frame that the lag forces next.
SIZE, SEEN, FINAL, DROPPED, ADVICE = range(5)
NEVER = 2**62


class Rules(NamedTuple):
    n_labels: int
    width: int
    margin: float
    per_label: bool
    lag: int  # frames after which a label is forced
    urgency: float  # λ of eq. 4.6
    forget: bool  # let go of the frames that are final
    binding: bool = True  # if not, the search commits nothing, and only gives advice


@kernel
def _leader(
    nodes: Array, live: Array, totals: Array, n_labels: int, doubt: float
) -> tuple[int, bool]:
    """The survivor to follow, and whether its label leaves less than `doubt` to the others."""
    best = 0
    for i in range(len(live)):
        if totals[i] > totals[best]:
            best = i
    if doubt <= 0.0:
        return best, False
    shares, whole, top = np.zeros(n_labels), 0.0, nodes[live[best], LABEL]
    for i in range(len(live)):
        label, share = nodes[live[i], LABEL], np.exp(totals[i] - totals[best])
        shares[label] += share
        whole += share
        if shares[label] > shares[top]:
            top = label
    if 1.0 - shares[top] / whole >= doubt:
        return best, False
    best = -1
    for i in range(len(live)):
        if nodes[live[i], LABEL] == top and (best < 0 or totals[i] > totals[best]):
            best = i
    return best, True


@kernel
def _follower(nodes: Array, live: Array, totals: Array, frame: int, label: int, best: int) -> int:
    """The best survivor with this label at this frame; if there is none, `best`."""
    top = -np.inf
    for i in range(len(live)):
        if totals[i] > top and label_at(nodes, live[i], frame) == label:
            best, top = i, totals[i]
    return best


@kernel
def step(
    nodes: Array,
    live: Array,
    counters: Array,
    states: Array,
    scores: Array,
    labels: Array,
    parents: Array,
    rules: Rules,
) -> tuple[Array, Array, Array, Array]:
    """The tree, then the survivors' nodes, scores and rows among the candidates.

    `parents` index `live`. If no candidate is possible, nothing changes and there are no rows.
    """
    n_labels, width, margin, per_label, lag, urgency, forget, binding = rules
    rows, dropped = prune(scores, labels, n_labels if per_label else 1, width, margin)
    size, frame, final = counters[SIZE], counters[SEEN], counters[FINAL]
    grown, totals = np.empty(len(rows), np.int64), np.empty(len(rows))
    if not len(rows):
        return nodes, grown, totals, rows
    if size + len(rows) > len(nodes):
        nodes, size = collect(nodes, size, live, final if forget else 0, len(rows))
    for i, row in enumerate(rows):
        grown[i], totals[i] = size + i, scores[row]
        record(nodes, size + i, frame, states[row], labels[row], live[parents[row]])
    counters[SIZE], counters[SEEN] = size + len(rows), frame + 1
    counters[DROPPED] += dropped

    best, sure = _leader(nodes, grown, totals, n_labels, urgency * (frame + 1 - final))
    if not binding:
        counters[FINAL] = max(0, frame + 1 - lag)
        counters[ADVICE] = label_at(nodes, grown[best], frame - lag)
        return nodes, grown, totals, rows
    if not sure and frame - lag >= final and counters[ADVICE] != NONE:
        best = _follower(nodes, grown, totals, frame - lag, counters[ADVICE], best)
    leader, forced = grown[best], frame + 1 if sure else frame + 1 - lag
    agreed, count = frame + 1, 0
    for i in range(len(rows)):
        settled = agreed == final and forced <= final  # no comparison can change anything now
        differs = final if settled else first_difference(nodes, grown[i], leader, final)
        if differs >= forced:
            agreed = min(agreed, differs)
            grown[count], totals[count], rows[count] = grown[i], totals[i], rows[i]
            count += 1
    counters[FINAL] = agreed
    counters[DROPPED] += len(rows) - count
    return nodes, grown[:count], totals[:count], rows[:count]
