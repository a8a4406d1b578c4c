"""Slow results, kept on disk so that a sweep computes them once."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from contextvars import ContextVar
from dataclasses import dataclass
from pathlib import Path
from typing import Any, TypeVar

from filelock import FileLock

from hmmx.errors import DataError
from hmmx.io import archive
from hmmx.io.digest import code_digest, digest, library_versions

Entry = TypeVar("Entry")

_in_use: ContextVar["Cache | None"] = ContextVar("cache", default=None)


def cached(maker: Any, inputs: Any, compute: Callable[[], Entry]) -> Entry:
    """What `compute` gives, from the run's cache if there is one.

    `maker` is a dataclass. The key is its settings, its code, and the content of `inputs`.
    """
    if (cache := _in_use.get()) is None:
        return compute()
    return cache.get(
        digest([maker, code_digest(maker.__class__), library_versions(), inputs]), compute
    )


@dataclass(frozen=True)
class Cache:
    folder: Path
    max_bytes: float

    @contextmanager
    def in_use(self) -> Iterator[None]:
        token = _in_use.set(self if self.max_bytes else None)
        try:
            yield
        finally:
            _in_use.reset(token)

    def get(self, key: str, compute: Callable[[], Entry]) -> Entry:
        path = self.folder / f"{key}.hmmx"
        self.folder.mkdir(parents=True, exist_ok=True)
        # A parallel job waits for the entry rather than computing it too. Keys share 256 locks,
        # since a lock file cannot be deleted safely.
        with FileLock(self.folder / f"{key[:2]}.lock"):
            with suppress(DataError, FileNotFoundError):  # absent, damaged or just evicted
                entry: Entry = archive.load(path)
                path.touch()
                return entry
            entry = compute()
            with suppress(DataError):  # too large for one file
                archive.save(entry, path)
        self._evict()
        return entry

    def _evict(self) -> None:
        """Delete the entries that were used longest ago until the rest fit."""
        entries = []
        for path in self.folder.glob("[!.]*.hmmx"):
            with suppress(FileNotFoundError):
                status = path.stat()
                entries.append((status.st_mtime_ns, status.st_size, path))
        total = 0
        for _, size, path in sorted(entries, reverse=True):
            total += size
            if total > self.max_bytes:
                path.unlink(missing_ok=True)
