"""The file format of saved models and cached features. Reading it runs no code.

    b"HMMX" | version: uint32 | SHA-256 of the rest | length of the JSON: uint64 | JSON | bytes

The JSON is the value itself. Whatever JSON lacks is an object with one key that names its kind;
arrays and scikit-learn estimators point into the bytes.
"""

import hashlib
import json
import struct
from collections.abc import Mapping
from pathlib import Path
from typing import Any

import numpy as np

from hmmx.component import Component
from hmmx.errors import DataError, HmmxError
from hmmx.io.files import replacing, require

VERSION = 1
MAX_BYTES = 2 * 1024**3
_HEADER = struct.Struct("<4sI32s")
_LENGTH = struct.Struct("<Q")
# Beyond what skops trusts by itself.
_TRUSTED = (
    "sklearn.calibration._CalibratedClassifier",
    "sklearn.calibration._SigmoidCalibration",
    "sklearn.neural_network._stochastic_optimizers.AdamOptimizer",
    "sklearn.tree._tree.Tree",
)


def save(value: Any, path: Path) -> None:
    blob = bytearray()
    text = json.dumps(_encode(value, blob)).encode()
    body = _LENGTH.pack(len(text)) + text + blob
    if _HEADER.size + len(body) > MAX_BYTES:
        raise DataError(f"{path.name} would be {len(body) / 2**30:.1f} GiB; the limit is 2 GiB.")
    with replacing(path) as temporary, temporary.open("wb") as file:
        file.writelines([_HEADER.pack(b"HMMX", VERSION, hashlib.sha256(body).digest()), body])


def load(path: Path) -> Any:
    if require(path).stat().st_size > MAX_BYTES:
        raise DataError(f"{path} is over the limit of 2 GiB for a model file.")
    content = memoryview(path.read_bytes())
    if bytes(content[:4]) != b"HMMX":
        raise DataError(f"{path} is not an hmmx model file.")
    _, version, checksum = _HEADER.unpack(bytes(content[: _HEADER.size]).ljust(_HEADER.size))
    body = content[_HEADER.size :]
    if body and version > VERSION:
        raise DataError(f"{path} has format {version}, from a newer hmmx. Upgrade to open it.")
    if version != VERSION or hashlib.sha256(body).digest() != checksum:
        raise DataError(f"{path} is truncated or altered: its checksum is wrong. Copy it again.")
    try:
        end = _LENGTH.size + _LENGTH.unpack(body[: _LENGTH.size])[0]
        return _decode(json.loads(bytes(body[_LENGTH.size : end])), body[end:])
    except HmmxError:
        raise
    except Exception as error:
        raise DataError(f"{path} does not hold a valid model: {error}") from error


def _encode(value: Any, blob: bytearray) -> Any:
    def stored(content: bytes) -> list[int]:
        blob.extend(content)
        return [len(blob) - len(content), len(blob)]

    match value:
        case np.generic():
            return value.item()
        case None | bool() | int() | float() | str():
            return value
        case np.ndarray() if value.dtype != object:
            return {"array": [value.dtype.str, value.shape, stored(value.tobytes())]}
        case np.ndarray():
            return {"objects": _encode(value.tolist(), blob)}
        case list():
            return [_encode(item, blob) for item in value]
        case tuple() if not hasattr(value, "_fields"):
            return {"tuple": _encode(list(value), blob)}
        case Mapping():
            return {"dict": [_encode([key, item], blob) for key, item in value.items()]}
        case Path():
            return {"path": str(value)}
        case Component():
            return {"component": [value.class_key(), _encode(value.state(), blob)]}
        case _ if type(value).__module__.startswith("sklearn."):
            import skops.io

            return {"sklearn": stored(skops.io.dumps(value))}
    raise TypeError(
        f"A {type(value).__name__} cannot be saved. Keep learned attributes in arrays, JSON "
        "values, components and scikit-learn estimators, or override state() and from_state()."
    )


def _decode(value: Any, blob: memoryview) -> Any:
    match value:
        case list():
            return [_decode(item, blob) for item in value]
        case {"array": [dtype, shape, [start, end]]}:
            return np.frombuffer(blob[start:end], dtype).reshape(shape).copy()
        case {"objects": items}:
            return np.array(_decode(items, blob), dtype=object)
        case {"tuple": items}:
            return tuple(_decode(items, blob))
        case {"dict": items}:
            return dict(_decode(items, blob))
        case {"path": text}:
            return Path(text)
        case {"component": [key, state]}:
            if key not in Component.classes:
                raise DataError(f"The model needs {key}. Install the plugin that provides it.")
            return Component.classes[key].from_state(_decode(state, blob))
        case {"sklearn": [start, end]}:
            import skops.io

            return skops.io.loads(bytes(blob[start:end]), trusted=list(_TRUSTED))
        case dict():
            raise ValueError(f"unknown entry {list(value)}")
    return value
