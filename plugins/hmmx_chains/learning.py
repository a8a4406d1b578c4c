"""From recordings with boundaries, with transcripts or with nothing, to a unit for each label."""

import copy
from collections import defaultdict
from collections.abc import Callable, Hashable, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass
from typing import NamedTuple, TypeVar

import numpy as np
from numpy.random import Generator

from hmmx import DataError, Emission, NoPathError, Sample, Segment
from hmmx.arrays import Array
from hmmx.inference.threads import parallel_map
from hmmx.modeling.emissions.move_hold import MoveHold
from hmmx.modeling.units.design import Design, runs
from hmmx.modeling.units.levels import Batch, Unit
from hmmx.modeling.units.network import Network
from hmmx.modeling.units.training import Lesson, align, expect, train
from hmmx.progress import progress
from hmmx.samples import BACKGROUND, with_background

Key = TypeVar("Key", bound=Hashable)

_GAP = 0.25  # the length that background is first taken to have, as a share of a word's


class Recording(NamedTuple):
    batch: Batch
    segments: Sequence[Segment]  # background included; only a guess if there is a transcript
    transcript: Sequence[str] | None = None


@dataclass
class Learner:
    design: Callable[[str], Design]
    emissions: Sequence[Emission]  # one per channel, after its survey
    max_iter: int
    best_only: bool
    rng: Generator

    def units(self, recordings: Sequence[Recording]) -> dict[str, Unit]:
        """Each label's unit, by embedded training wherever there is a transcript."""
        examples = examples_of(recordings)
        if all(each.transcript is None for each in recordings):
            return self.separately(examples, self.design)
        units = {
            label: self.design(label).build(batch, self.emissions, self.rng)
            for label, batch in examples.items()
        }
        train(lessons_of(recordings, units), self.max_iter, self.best_only)
        return units

    def separately(
        self, examples: Mapping[Key, Batch], design: Callable[[Key], Design]
    ) -> dict[Key, Unit]:
        units: dict[Key, Unit] = {}
        jobs = list(zip(examples, self.rng.spawn(len(examples)), strict=True))

        def learn(job: tuple[Key, Generator]) -> Unit:
            unit = design(job[0]).build(examples[job[0]], self.emissions, job[1])
            train([Lesson(examples[job[0]], [unit])], self.max_iter, self.best_only)
            return unit

        for first in progress(range(0, len(jobs), 16), "Labels"):
            some = jobs[first : first + 16]
            units |= dict(zip((key for key, _ in some), parallel_map(learn, some), strict=True))
        return units

    def joint(
        self, emissions: Sequence[Emission], network: Network, lessons: Sequence[Lesson]
    ) -> list[Emission]:
        """Fit emissions that span all labels to the states that the units have found."""
        ledger, fitted = expect(lessons)[1], copy.deepcopy(list(emissions))
        for c, emission in enumerate(fitted):
            edges = network.offsets[c] - network.offsets[c, 0]
            found = [
                (b, e) for b, block in enumerate(network.blocks) for e in ledger.get(block, ())
            ]
            seen = Batch.join([each.batch for _, each in found])
            weights, row = np.zeros((seen.bounds[-1], edges[-1])), 0
            for b, each in found:
                weights[row : row + len(each.weights[c]), edges[b] : edges[b + 1]] = each.weights[c]
                row += len(each.weights[c])
            if isinstance(emission, MoveHold):
                own = (getattr(block.emissions[c], "pattern_", "") for block in network.blocks)
                emission.pattern_ = "".join(map(str.ljust, own, np.diff(edges)))
            emission.init(seen.rows[c], weights, self.rng)
        return fitted


def examples_of(recordings: Sequence[Recording]) -> dict[str, Batch]:
    found = defaultdict(list)
    for batch, segments, _ in recordings:
        for start, end, label in segments:
            found[label].append(batch.cut([(start, end)]))
    return {label: Batch.join(found[label]) for label in sorted(found)}


def gaps_of(recordings: Sequence[Recording]) -> dict[tuple[str, str], Batch]:
    """The background between two labels, for the pairs that have it more than once."""
    found = defaultdict(list)
    for batch, segments, _ in recordings:
        for before, gap, after in zip(segments, segments[1:], segments[2:], strict=False):
            if gap.label == BACKGROUND:
                found[before.label, after.label].append(batch.cut([gap[:2]]))
    return {pair: Batch.join(found[pair]) for pair in sorted(found) if len(found[pair]) > 1}


def endings(recordings: Sequence[Recording], labels: Sequence[str]) -> Array:
    """For each label, the log of how much more rarely recordings end in it than in background."""
    ends, frames = np.full(2, 0.5), np.ones(2)
    for _, segments, _ in recordings:
        ends[int(segments[-1].label != BACKGROUND)] += 1
        for start, end, label in segments:
            frames[int(label != BACKGROUND)] += end - start
    resting, busy = np.log(ends / frames)
    return np.array([min(busy - resting, 0) * (label != BACKGROUND) for label in labels]) * (
        BACKGROUND in labels
    )


def lessons_of(recordings: Sequence[Recording], units: Mapping[str, Unit]) -> list[Lesson]:
    known = examples_of([each for each in recordings if each.transcript is None])
    return [Lesson(batch, [units[label]]) for label, batch in known.items()] + [
        _lesson(each, units) for each in recordings if each.transcript is not None
    ]


def recording_of(sample: Sample, batch: Batch, background: bool) -> Recording:
    """With `background`, the frames that no segment covers are segments too."""
    n_frames, segments = int(batch.bounds[-1]), sample.segments()
    if segments is None:
        words = [word for word in sample.truth.transcript or () if word != BACKGROUND]
        if len(words) > n_frames:
            raise DataError(f"'{sample.id}' has {len(words)} words but only {n_frames} frames.")
        return Recording(batch, _evenly(words, n_frames, background or not words), words)
    clipped = (Segment(max(a, 0), min(b, n_frames), label) for a, b, label in segments)
    spoken = [each for each in clipped if each.start < each.end and each.label != BACKGROUND]
    filled = with_background(spoken, n_frames)
    return Recording(batch, filled if background or not spoken else sorted(spoken))


def _evenly(transcript: Sequence[str], n_frames: int, background: bool) -> list[Segment]:
    """A first guess at the boundaries, in which every word gets at least a frame."""
    labels = list(transcript)
    if background and (not labels or n_frames >= 8 * len(labels)):
        labels = [BACKGROUND, *(label for word in labels for label in (word, BACKGROUND))]
    ends = np.cumsum([0, *(_GAP if label == BACKGROUND else 1 for label in labels)])
    edges = np.rint(ends * n_frames / ends[-1]).astype(int).tolist()
    return list(map(Segment, edges, edges[1:], labels))


def aligned(recording: Recording, units: Mapping[str, Unit]) -> Recording:
    """With the boundaries that fit best. One too short for its words keeps those it has."""
    if recording.transcript is not None:
        with suppress(NoPathError):
            spans, places = runs(align(_lesson(recording, units)), recording.batch.bounds)
            labels = [[*recording.transcript, BACKGROUND][place] for place in places]
            return recording._replace(segments=list(map(Segment, *spans.T.tolist(), labels)))
    return recording


def _lesson(recording: Recording, units: Mapping[str, Unit]) -> Lesson:
    words = [units[word] for word in recording.transcript or ()]
    return Lesson(recording.batch, words, units.get(BACKGROUND))
