"""Fingerprints of data, settings and code."""

import dataclasses
import hashlib
import re
import sys
from collections.abc import Iterator, Mapping, Sequence
from functools import cache
from importlib.metadata import version
from importlib.util import resolve_name
from pathlib import Path
from types import ModuleType
from typing import Any

import numpy as np

from hmmx.io.files import list_folder


def digest(value: Any) -> str:
    """A hash of a value's content. A path stands for the content of its file or folder."""
    hasher = hashlib.sha256()
    for part in _parts(value):
        hasher.update(len(part).to_bytes(8) + part)
    return hasher.hexdigest()[:32]


def _parts(value: Any) -> Iterator[bytes]:
    yield type(value).__name__.encode()
    match value:
        case None | str() | bytes() | int() | float() | np.generic():
            yield repr(value).encode()
        case np.ndarray() if value.dtype != object:
            yield from (f"{value.dtype.str}{value.shape}".encode(), value.tobytes())
        case Path() if value.is_dir():
            yield from _parts([(entry.name, entry) for entry in list_folder(value)])
        case Path():
            yield _file(value, *_stamp(value)) if value.is_file() else str(value).encode()
        case _ if dataclasses.is_dataclass(value):
            yield from _parts([getattr(value, f.name) for f in dataclasses.fields(value) if f.init])
        case Mapping():
            yield from _parts(list(value.items()))
        case Sequence() | np.ndarray():
            yield str(len(value)).encode()
            for item in value:
                yield from _parts(item)
        case _:
            import joblib

            yield joblib.hash(value).encode()


def _stamp(path: Path) -> tuple[int, int, int]:
    status = path.stat()
    return status.st_size, status.st_mtime_ns, status.st_ctime_ns


@cache
def _file(path: Path, *_stamp: int) -> bytes:
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").digest()


@cache
def code_digest(cls: type) -> str:
    """A hash of the class's module and of all that it imports from its package and from hmmx."""
    packages = {"hmmx"} | {base.__module__.partition(".")[0] for base in cls.__mro__}
    packages -= sys.stdlib_module_names
    seen: dict[str, Path | None] = {}
    waiting = [base.__module__ for base in cls.__mro__]
    while waiting:
        name = waiting.pop()
        # The top package gains attributes as they are first used.
        if name in seen or name == "hmmx" or name.partition(".")[0] not in packages:
            continue
        module = sys.modules.get(name)
        source = getattr(module, "__file__", None)
        seen[name] = Path(source) if source else None
        for value in list(vars(module).values()) if module else ():
            if not isinstance(value, ModuleType):
                waiting.append(str(getattr(value, "__module__", "")))
            elif not value.__name__.startswith(f"{name}."):  # a package gains those as they load
                waiting.append(value.__name__)
        if module and source and source.endswith(".py"):  # a constant does not know its module
            imported = re.findall(r"^from ([\w.]+) import", Path(source).read_text("utf-8"), re.M)
            waiting += [resolve_name(other, module.__package__) for other in imported]
    return digest(sorted(seen.items()))


@cache
def library_versions() -> dict[str, str]:
    """Of the libraries whose upgrade may change a result."""
    import cv2

    names = ("hmmx", "numba", "numpy", "scikit-image", "scikit-learn", "scipy")
    return {name: version(name) for name in names} | {"opencv": cv2.__version__}
