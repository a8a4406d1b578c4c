"""Sequences stored as arrays: NumPy's .npy and .npz, and the UEA archive's .ts."""

import zipfile
from pathlib import Path
from typing import NamedTuple

import numpy as np

from hmmx.arrays import Array
from hmmx.errors import DataError
from hmmx.io.files import read_text

SUFFIXES = (".npy", ".npz", ".ts")
_ROLES = {
    "x": ("x", "data", "sequences"),
    "y": ("y", "label", "labels"),
    "group": ("group", "groups"),
}


class Matrix(NamedTuple):
    key: str | None  # its name within the file
    values: Array  # [T, D]
    label: str | None = None
    group: str | None = None
    part: str | None = None


def read_matrices(path: Path) -> list[Matrix]:
    if path.suffix.lower() == ".ts":
        return _read_ts(path)
    try:
        loaded = np.load(path, allow_pickle=False)
        if isinstance(loaded, np.ndarray):
            return _sequences(path, loaded)
        with loaded:
            return _read_npz(path, {name: loaded[name] for name in loaded.files})
    except DataError:
        raise
    except (ValueError, EOFError, zipfile.BadZipFile) as error:
        raise DataError(
            f"{path} is damaged, or holds pickled objects, which could run code. Save plain "
            "arrays; pad sequences of unequal length with NaN."
        ) from error


def _read_npz(path: Path, arrays: dict[str, Array]) -> list[Matrix]:
    """X with y and groups, or X_train, y_train, X_test and y_test; else a sequence per name."""
    folded = {name.lower(): array for name, array in arrays.items()}
    found: list[Matrix] = []
    for part in (None, "train", "test"):
        suffix = f"_{part}" if part else ""
        x, y, groups = (
            next((folded[name + suffix] for name in names if name + suffix in folded), None)
            for names in _ROLES.values()
        )
        if x is None:
            continue
        # Beside labels, a 2-D X is a row per sequence or a row per frame: nothing says which.
        if y is not None and x.ndim != 3:
            raise DataError(
                f"{path}: X{suffix} must be [sequences, frames, columns], not {x.shape}."
            )
        for name, values in (("y", y), ("groups", groups)):
            if values is not None and values.size != len(x):
                raise DataError(f"{path}: {name}{suffix} must hold one value for each sequence.")
        for i, (key, values, *_) in enumerate(_sequences(path, x)):
            label, group = (None if v is None else v.astype(str).item(i) for v in (y, groups))
            found.append(Matrix(f"{part or ''}{key or ''}", values, label, group, part))
    return found or [
        matrix._replace(key="/".join(filter(None, (name, matrix.key))))
        for name, array in arrays.items()
        for matrix in _sequences(path, array)
    ]


def _sequences(path: Path, array: Array) -> list[Matrix]:
    if array.dtype.kind not in "biuf" or not 1 <= array.ndim <= 3 or not array.size:
        raise DataError(
            f"{path} holds {array.dtype} of shape {array.shape}. Expected numbers as [frames], "
            "[frames, columns] or [sequences, frames, columns]."
        )
    if np.isinf(array).any():
        raise DataError(f"{path} holds infinite values. Mark what is missing as NaN.")
    if array.ndim < 3:
        return [Matrix(None, array.reshape(len(array), -1).astype(float))]
    return [Matrix(str(i), _unpadded(values.astype(float))) for i, values in enumerate(array)]


def _unpadded(values: Array) -> Array:
    filled = np.flatnonzero(~np.isnan(values).all(axis=1))
    return values[: filled.max(initial=0) + 1]


def _read_ts(path: Path) -> list[Matrix]:
    """A line per sequence: its columns, separated by colons, and then its label."""
    header: dict[str, str] = {}
    found: list[Matrix] = []
    for number, line in enumerate(map(str.strip, read_text(path).splitlines()), 1):
        if not line or line.startswith(("#", "%")):
            continue
        if line.startswith("@"):
            key, *values = line[1:].lower().split()
            header[key] = values[0] if values else ""
            continue
        if "data" not in header or header.get("timestamps") == "true":
            raise DataError(f"{path}, row {number}: expected @data, and values without timestamps.")
        columns = line.split(":")
        labelled = "true" in (header.get("classlabel"), header.get("targetlabel"))
        label = columns.pop().strip() if labelled else None
        try:
            cells = [column.replace("?", "nan").split(",") for column in columns]
            if len(set(map(len, cells))) != 1 or found and len(cells) != found[0].values.shape[1]:
                raise ValueError("its columns differ in length or number")
            matrix = np.array(cells, dtype=float).T
            if np.isinf(matrix).any():
                raise ValueError("a value is infinite")
        except ValueError as error:
            raise DataError(f"{path}, row {number}: {error}.") from error
        found.append(Matrix(str(len(found)), _unpadded(matrix), label))
    if not found:
        raise DataError(f"{path} holds no sequences.")
    return found
