"""A user's own table."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from pathlib import Path

from hmmx import Dataset, Sample
from hmmx.io.columns import Layout
from hmmx.io.sequences import read_sequences


@dataclass
class Table(Layout, Dataset):
    """A table with a row per frame, or a folder of them."""

    path: Path = field(kw_only=True)

    gives = ("signal",)

    def samples(self) -> Sequence[Sample]:
        return read_sequences(self.path, self)

    def read(self, path: Path) -> Sequence[Sample]:
        named = {role: name for role, name in self.columns.items() if role in ("id", "frame")}
        unused = [name for role, name in self.columns.items() if role not in named]
        return read_sequences(path, Layout(named, self.observations, [*self.ignore, *unused]))
