"""What users pass to an HMM, as joined rows: arrays, lists, pandas tables, and their labels."""

import logging
from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from itertools import pairwise
from typing import Any, Self

import numpy as np

from hmmx.arrays import Array, floats
from hmmx.errors import DataError
from hmmx.modeling.emissions import Emission

log = logging.getLogger(__name__)

_CELLS = 2**17  # checked at once


@dataclass(frozen=True)
class Inputs:
    x: Array  # the emission's rows, of all sequences
    bounds: Array  # where each sequence begins, and the last one ends
    single: bool  # one sequence was given, not a list of them
    columns: list[str] | None  # the names that the tables gave their columns

    @classmethod
    def of(cls, data: Any, emission: Emission, columns: list[str] | None = None) -> Self:
        """Tables are matched to `columns`, or else to the first table, by their columns' names."""
        items, single = _items(data)
        if len(items) > 1 and all(isinstance(item, list) and len(item) == 1 for item in items):
            log.warning(
                "Each inner list is a sequence of one frame. For one sequence, pass an array."
            )
        columns = columns or _names(items[0])
        arrays = [_frames(item, columns, n) for n, item in enumerate(items)]
        if len(widths := {array.shape[1] for array in arrays}) > 1:
            raise DataError(f"The sequences have different numbers of columns: {sorted(widths)}.")
        bounds = np.cumsum([0, *map(len, arrays)])
        if emission.context:
            arrays = [emission.rows(floats(array)) for array in arrays]
        x = arrays[0] if len(arrays) == 1 else np.concatenate(arrays)
        x = floats(x if emission.context else emission.rows(x))
        _refuse_infinity(x, bounds)
        return cls(x, bounds, single, columns)

    def split(self, values: Array) -> Any:
        """Per-frame results in the form of the input: one array, or a list of them."""
        return values if self.single else [values[a:b] for a, b in pairwise(self.bounds.tolist())]

    def labels(self, given: Any) -> Array:
        """A label for each frame, from one sequence of them or a list of sequences."""
        parts, lengths = [np.ravel(item) for item in _items(given)[0]], np.diff(self.bounds)
        if [len(part) for part in parts] not in (lengths.tolist(), [len(self.x)]):
            raise DataError(
                f"The second argument holds the state of every frame, but there are "
                f"{sum(map(len, parts))} states in {len(parts)} sequence(s) for {len(self.x)} "
                f"frames in {len(lengths)}, or their lengths differ. For sequences that are "
                "joined, pass np.split(x, np.cumsum(lengths)[:-1]) alone."
            )
        labels = np.concatenate(parts)
        if labels.dtype == object:
            known = all(isinstance(v, str | int | float | np.generic) and v == v for v in labels)
            labels = np.array(labels.tolist() if known else [np.nan])
        if labels.dtype.kind == "f" and not (labels == np.floor(labels)).all():
            raise DataError("A state is missing or fractional. Use whole numbers or names.")
        return labels


def classes_of(labels: Array, n_states: int | None) -> Array:
    """The label of each state. Numbers that fit a known count of states stand for themselves."""
    classes = np.unique(labels)
    if n_states and classes.dtype.kind in "iuf" and classes[0] >= 0 and classes[-1] < n_states:
        return np.arange(n_states)
    if n_states and len(classes) != n_states:
        raise DataError(f"The model has {n_states} states, but there are {len(classes)} labels.")
    return classes


def states_of(labels: Array, classes: Array | None, n_states: int) -> Array:
    known = np.arange(n_states) if classes is None else classes
    if (unknown := labels[~np.isin(labels, known)]).size:
        raise DataError(f"The model has no state {unknown[0]}.")
    return known.searchsorted(labels)


def _items(data: Any) -> tuple[list[Any], bool]:
    """The sequences, and whether the data is just one."""
    if hasattr(data, "ndim"):
        ragged = data.ndim == 1 and data.dtype == object and any(map(np.ndim, data[:1]))
        if data.ndim < 3 and not ragged:
            return [data], True
    elif isinstance(data, str | bytes | Mapping | set) or not isinstance(data, Iterable):
        raise DataError(f"Pass an array or a list of arrays, not a {type(data).__name__}.")
    if not (items := list(data)):
        raise DataError("There are no sequences.")
    scalars = isinstance(items[0], str) or not np.iterable(items[0])
    return ([items], True) if scalars else (items, False)


def _names(table: Any) -> list[str] | None:
    names = list(getattr(table, "columns", ()))
    named = all(isinstance(name, str) for name in names) and len(set(names)) == len(names)
    return names if names and named else None


def _frames(item: Any, columns: list[str] | None, n: int) -> Array:
    """One sequence as [T, D] numbers."""
    if columns and (names := _names(item)) and names != columns:
        if set(names) != set(columns):
            raise DataError(f"Sequence {n} has the columns {names}; the model's are {columns}.")
        item = item[columns]
    array = item if type(item) is np.ndarray and item.dtype.kind in "fiub" else _numbers(item, n)
    if array.ndim not in (1, 2):
        raise DataError(f"Sequence {n} must be [frames] or [frames, values], not {array.shape}.")
    if not array.size:
        raise DataError(f"Sequence {n} is empty.")
    return array if array.ndim == 2 else array[:, None]


def _numbers(item: Any, n: int) -> Array:
    try:
        array = np.asarray(item)
        if array.dtype.kind in "cmM":
            raise TypeError(f"it holds {array.dtype}")
        if hasattr(item, "isna"):  # pandas has a missing value of its own
            return floats(np.where(item.isna(), np.nan, array))
        return floats(np.ma.filled(item.astype(float), np.nan) if np.ma.isMA(item) else array)
    except (TypeError, ValueError) as error:
        raise DataError(
            f"Sequence {n} is not an array of real numbers ({error}). Leave out text columns, and "
            "number symbols from 0, as np.unique(symbols, return_inverse=True) does."
        ) from None


def _refuse_infinity(x: Array, bounds: Array) -> None:
    step = 1 + _CELLS // x.shape[1]
    for first in range(0, len(x), step):
        if (infinite := np.isinf(x[first : first + step])).any():
            row = first + infinite.any(axis=1).argmax()
            n = bounds.searchsorted(row, "right") - 1
            raise DataError(
                f"Frame {row - bounds[n]} of sequence {n} is infinite. Use NaN for a missing value."
            )
