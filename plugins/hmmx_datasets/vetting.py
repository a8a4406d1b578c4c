"""Columns of a training table that would give the answer away, or that say nothing."""

import logging
from collections.abc import Mapping, Sequence
from dataclasses import replace

import numpy as np
import pandas as pd

from hmmx import DataError, Sample
from hmmx.arrays import Array
from hmmx.io.columns import PICKING, describe
from hmmx.samples import labels_of

log = logging.getLogger(__name__)


def vetted(samples: Sequence[Sample], channels: Mapping[str, Sequence[str]]) -> Sequence[Sample]:
    """The samples without columns that are empty or that number the labels."""
    names, signals = samples[0].streams["columns"], [s.streams["signal"] for s in samples]
    labels = np.concatenate([_frame_labels(sample) for sample in samples])
    known, starts = pd.notna(labels), np.cumsum([0, *map(len, signals)])[:-1]
    codes = pd.factorize(labels[known])[0]
    empty, copies, notes = [], [], []
    for i, name in enumerate(names):
        values = np.concatenate([signal[:, i] for signal in signals])
        if np.isnan(values).all():
            empty.append(name)
        elif _numbers_the_labels(values[known], codes):
            copies.append(name)
        elif len(values) > len(starts) and np.ptp(values) and _steady(values, starts):
            notes.append(f"'{name}' is used, but it is constant in each sequence, like an id")
    if len(empty) == len(names):
        raise DataError(f"The columns {', '.join(names)} hold no numbers.")
    if len(empty) + len(copies) == len(names):  # made-up data without noise
        copies = []
    notes += [f"'{name}' is left out: it is empty" for name in empty]
    notes += [f"'{name}' is left out: it is the label as a number" for name in copies]
    if notes:
        log.warning("%s (%s).", "; ".join(notes), PICKING)
    if not empty and not copies:
        return samples
    kept = [i for i, name in enumerate(names) if name not in (*empty, *copies)]
    description = describe([names[i] for i in kept], channels)
    return [
        replace(s, streams={"signal": s.streams["signal"][:, kept], **description}) for s in samples
    ]


def _frame_labels(sample: Sample) -> Array:
    if sample.part == "test":  # its labels have no say in which columns are learned from
        return np.full(sample.n_frames, None)
    if sample.truth.segments:
        return labels_of(sample.truth.segments, sample.n_frames)
    return np.full(sample.n_frames, sample.truth.label, dtype=object)


def _numbers_the_labels(values: Array, codes: Array) -> bool:
    count = codes.max(initial=0) + 1
    if count < 2 or (values % 1 != 0).any() or len(np.unique(values)) != count:
        return False
    usual = np.empty(count)
    usual[codes] = values
    return bool((usual[codes] == values).all())


def _steady(values: Array, starts: Array) -> bool:
    return bool((np.maximum.reduceat(values, starts) == np.minimum.reduceat(values, starts)).all())
