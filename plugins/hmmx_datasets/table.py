"""A user's own table."""

from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path

from hmmx import Dataset, Sample
from hmmx.io.columns import Layout
from hmmx.io.segments import SegmentTable
from hmmx.io.sequences import read_sequences
from hmmx_datasets.vetting import vetted


@dataclass
class Table(SegmentTable, Layout, Dataset):
    """A table with a row per frame, or a folder of them."""

    path: Path = field(kw_only=True)

    gives = ("signal",)

    def samples(self) -> Sequence[Sample]:
        found = read_sequences(self.path, self, skip=self.segments, clocks=bool(self.segments))
        samples = self.with_segments(found)
        return vetted(samples, self.channels) if self.observations is None else samples

    def read(self, path: Path) -> Sequence[Sample]:
        """New tables need no labels or groups, and have no say in the channels."""
        named = {role: name for role, name in self.columns.items() if role in ("id", "frame")}
        unused = [name for role, name in self.columns.items() if role not in named]
        layout = Layout(named, self.observations, [*self.ignore, *unused])
        return [replace(sample, fps=self.fps) for sample in read_sequences(path, layout)]
