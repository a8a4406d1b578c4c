"""Comparing predicted segments and words with the true ones."""

from bisect import bisect_left
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from hmmx import Segment


class WordErrors(NamedTuple):
    deletions: int
    substitutions: int
    insertions: int


def word_errors(truth: Sequence[str], predicted: Sequence[str]) -> WordErrors:
    """The fewest edits that turn the truth into the prediction; of those, with most words right."""
    codes = {word: i for i, word in enumerate({*truth, *predicted})}
    heard = np.array([codes[word] for word in predicted], int)
    # One number holds both counts: edits in units of `edit`, and substitutions in ones.
    edit = len(truth) + 1
    costs = inserted = edit * np.arange(len(heard) + 1)
    for word in truth:
        replaced = costs[:-1] + (edit + 1) * (heard != codes[word])
        costs = costs + edit
        np.minimum(costs[1:], replaced, out=costs[1:])
        costs = np.minimum.accumulate(costs - inserted) + inserted
    edits, substitutions = divmod(int(costs[-1]), edit)
    deletions = (edits - substitutions + len(truth) - len(predicted)) // 2
    return WordErrors(deletions, substitutions, edits - substitutions - deletions)


def count_hits(truth: Sequence[Segment], predicted: Sequence[Segment]) -> int:
    """True segments that a prediction with their label overlaps by half of the union or more."""
    truth, found = sorted(truth), set()
    for start, end, label in predicted:
        # A match starts at most one length earlier.
        nearby = range(bisect_left(truth, (2 * start - end,)), bisect_left(truth, (end,)))
        overlaps = {
            i: (min(end, truth[i].end) - max(start, truth[i].start))
            / (max(end, truth[i].end) - min(start, truth[i].start))
            for i in nearby
            if truth[i].label == label
        }
        best = max(overlaps, key=overlaps.__getitem__, default=None)
        if best is not None and overlaps[best] >= 0.5:
            found.add(best)
    return len(found)
