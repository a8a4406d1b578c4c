"""Madeo et al.'s Gesture Phase Segmentation: people who gesticulate as they tell a story."""

from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path

from hmmx import Dataset, Sample, Truth
from hmmx.io.columns import Layout, describe
from hmmx.io.files import list_folder, require_benchmark
from hmmx.io.sequences import read_sequences
from hmmx.samples import labels_of, segments_of

_SOURCE = "the UCI repository (archive.ics.uci.edu/dataset/302)"
_JOINTS = ("left_hand", "right_hand", "head", "spine", "left_wrist", "right_wrist")
_COLUMNS = [f"{joint}_{axis}" for joint in _JOINTS for axis in "xyz"]
_LAYOUT = Layout({"label": "phase"}, ignore=["timestamp"], group_pattern="^.")


@dataclass
class GesturePhase(Dataset):
    """7 recordings of 3 people's hands, in 5 phases of gesture."""

    path: Path = Path("${data_dir}/gesture_phase")
    channels: dict[str, list[str]] = field(
        default_factory=lambda: {"left": ["left_*"], "right": ["right_*"]}
    )

    gives = ("signal",)

    def samples(self) -> Sequence[Sample]:
        require_benchmark(self.path / "a1_raw.csv", "Gesture Phase Segmentation", _SOURCE)
        files = [file for file in list_folder(self.path, [".csv"]) if file.stem.endswith("_raw")]
        return [self._corrected(s) for file in files for s in read_sequences(file, _LAYOUT)]

    def _corrected(self, sample: Sample) -> Sample:
        labels = labels_of(sample.segments() or (), sample.n_frames)
        labels[labels == "Preparação"] = "Preparation"
        streams = {**sample.streams, **describe(_COLUMNS, self.channels)}
        return replace(sample, streams=streams, truth=Truth(segments=segments_of(labels)), fps=30)
