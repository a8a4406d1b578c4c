"""Madeo et al.'s Gesture Phase Segmentation: people who gesticulate as they tell a story."""

from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path

from hmmx import Dataset, Sample, Truth
from hmmx.io.columns import Layout
from hmmx.io.files import list_folder, require_benchmark
from hmmx.io.sequences import read_sequences
from hmmx.samples import labels_of, segments_of

_SOURCE = "the UCI repository (archive.ics.uci.edu/dataset/302)"


@dataclass
class GesturePhase(Dataset):
    """7 recordings of 3 people's hands, in 5 phases of gesture."""

    path: Path = Path("${data_dir}/gesture_phase")
    channels: dict[str, list[str]] = field(
        default_factory=lambda: {"left": ["l[hw]?"], "right": ["r[hw]?"]}
    )

    gives = ("signal",)

    def samples(self) -> Sequence[Sample]:
        require_benchmark(self.path / "a1_raw.csv", "Gesture Phase Segmentation", _SOURCE)
        files = [file for file in list_folder(self.path, [".csv"]) if file.stem.endswith("_raw")]
        layout = Layout({"label": "phase"}, ignore=["timestamp"], channels=self.channels)
        return [_corrected(sample) for file in files for sample in read_sequences(file, layout)]


def _corrected(sample: Sample) -> Sample:
    labels = labels_of(sample.segments() or (), sample.n_frames)
    labels[labels == "Preparação"] = "Preparation"
    return replace(sample, truth=Truth(segments=segments_of(labels)), group=sample.id[0], fps=30)
