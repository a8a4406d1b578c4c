"""Finding, ordering and safely replacing files."""

import os
import re
import uuid
from collections.abc import Collection, Iterator
from contextlib import contextmanager
from pathlib import Path

from charset_normalizer import from_path

from hmmx.errors import ConfigError, DataError

_ENCODINGS = ["utf_8", "utf_16", "cp1252"]  # the first that decodes a file is right


def natural_key(name: object) -> list[int | str]:
    """Sorts 2.png before 10.png."""
    parts = re.split(r"([0-9]+)", str(name).casefold())
    return [int(part) if i % 2 else part for i, part in enumerate(parts)]


def list_folder(folder: Path, suffixes: Collection[str] | None = None) -> list[Path]:
    """The entries in natural order, without what operating systems and editors leave behind."""
    entries = (e for e in folder.iterdir() if not e.name.startswith((".", "~$", "__MACOSX")))
    kept = (e for e in entries if suffixes is None or e.suffix.lower() in suffixes)
    return sorted(kept, key=lambda entry: (natural_key(entry.name), entry.name))


def require(path: Path) -> Path:
    if not path.exists():
        raise DataError(f"{path} does not exist.")
    return path


def require_benchmark(path: Path, name: str, source: str) -> Path:
    """A benchmark's file or folder, or a message on where to get it and where to put it."""
    if not path.exists():
        raise DataError(
            f"{name} is missing: there is no {path}. Get it from {source} and put it there, or "
            "point data_dir= or HMMX_DATA at the folder that holds your benchmarks."
        )
    return path


def group_of(path: Path, pattern: str | None) -> str | None:
    """What the pattern, or its first parenthesis, matches in a file's name."""
    if pattern is None:
        return None
    try:
        match = re.search(pattern, path.stem)
    except re.error as error:
        raise ConfigError(f"data.group_pattern is no regular expression: {error}.") from error
    if not match or not match.group():
        raise DataError(f"data.group_pattern '{pattern}' finds no group in the name of {path}.")
    return match.group(1 if match.groups() else 0)


def safe_name(text: str) -> str:
    """A user's text as one file name, which cannot lead out of its folder."""
    return re.sub(r"[^\w.,()+\- ]|^\.", "_", text)[:120] or "_"


def read_text(path: Path, kind: str = "text") -> str:
    readings = from_path(require(path), cp_isolation=_ENCODINGS, threshold=float("inf"))
    if not readings:
        raise DataError(f"{path} is not {kind}. If it is meant to be, save it as UTF-8.")
    return str(min(readings, key=lambda reading: _ENCODINGS.index(reading.encoding)))


@contextmanager
def replacing(path: Path) -> Iterator[Path]:
    """A temporary name that becomes `path` on success, so that no reader sees half a file."""
    path.parent.mkdir(parents=True, exist_ok=True)
    temporary = path.with_name(f".{uuid.uuid4().hex}{path.suffix}")
    try:
        yield temporary
        os.replace(temporary, path)
    finally:
        temporary.unlink(missing_ok=True)
