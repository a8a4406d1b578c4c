"""Slow features, kept on disk so that a sweep over models extracts them once."""

from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

from filelock import FileLock

from hmmx.contracts import Feature
from hmmx.errors import DataError
from hmmx.experiment.digest import code_digest, digest
from hmmx.io import archive
from hmmx.samples import Streams

Timed = tuple[Streams, float]
"""A feature's output, and the seconds that it first took."""


@dataclass(frozen=True)
class FeatureCache:
    folder: Path
    max_bytes: float

    def get(self, feature: Feature, streams: Streams, compute: Callable[[], Timed]) -> Timed:
        """The entry for this content, these settings and this code; computed if there is none."""
        key = digest([feature, code_digest(type(feature)), streams])
        path = self.folder / f"{key}.hmmx"
        self.folder.mkdir(parents=True, exist_ok=True)
        # A parallel job waits for the entry rather than extracting it too. Keys share 256 locks,
        # since a lock file cannot be deleted safely.
        with FileLock(self.folder / f"{key[:2]}.lock"):
            with suppress(DataError, FileNotFoundError):  # absent, damaged or just evicted
                output, seconds = archive.load(path)
                path.touch()
                return output, seconds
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
