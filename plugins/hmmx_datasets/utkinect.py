"""UTKinect-Action3D: skeletons of people who do ten actions in a row."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path

import numpy as np

from hmmx import DataError, Dataset, Sample, Segment, Streams, Truth
from hmmx.arrays import Array
from hmmx.io.columns import describe
from hmmx.io.files import list_folder, read_text, require, require_benchmark
from hmmx.io.segments import without_overlap

_SOURCE = "cvrc.ece.utexas.edu/KinectDatasets/HOJ3D.html"
_LIMBS = (("shoulder", "elbow", "wrist", "hand"), ("hip", "knee", "ankle", "foot"))
_JOINTS = ["pelvis", "spine", "neck", "head"]
_JOINTS += [f"{side}_{joint}" for limb in _LIMBS for side in ("left", "right") for joint in limb]
_COLUMNS = [f"{joint}_{axis}" for joint in _JOINTS for axis in "xyz"]


@dataclass
class UtKinect(Dataset):
    """20 skeleton recordings of 10 actions by 10 people."""

    path: Path = Path("${data_dir}/utkinect")
    labels: str = "actionLabel_modified.txt"  # the original, actionLabel.txt, has seven bad ranges
    continuous: bool = True  # false: each action is a sample
    channels: dict[str, list[str]] = field(
        default_factory=lambda: {"left": ["left_*"], "right": ["right_*"]}
    )

    gives = ("signal",)

    def samples(self) -> Sequence[Sample]:
        samples: list[Sample] = []
        for name, ranges in self._ranges().items():
            file = self.path / "joints" / f"joints_{name}.txt"
            ids, streams = self._skeletons(require_benchmark(file, "UTKinect", _SOURCE))
            # Labels refer to frame ids, which skip and repeat.
            segments = [
                Segment(int((ids < first).sum()), int((ids <= last).sum()), action)
                for action, first, last in ranges
            ]
            truth = Truth(segments=without_overlap(segments))
            sample = Sample(name, streams, truth, name.partition("_")[0], fps=15)
            samples += [sample] if self.continuous else _clips(sample, segments)
        return samples

    def read(self, path: Path) -> Sequence[Sample]:
        files = list_folder(path, [".txt"]) if path.is_dir() else [require(path)]
        return [Sample(file.stem, self._skeletons(file)[1], fps=15) for file in files]

    def _skeletons(self, file: Path) -> tuple[Array, Streams]:
        try:
            rows = np.loadtxt(file, usecols=range(1 + len(_COLUMNS)), ndmin=2)
        except ValueError as error:
            raise DataError(f"{file}: a row needs a frame id and 60 numbers; {error}") from error
        return rows[:, 0], {"signal": rows[:, 1:], **describe(_COLUMNS, self.channels)}

    def _ranges(self) -> dict[str, list[tuple[str, float, float]]]:
        file = require_benchmark(self.path / self.labels, "UTKinect's labels", _SOURCE)
        recordings: dict[str, list[tuple[str, float, float]]] = {}
        ranges: list[tuple[str, float, float]] = []
        for name, *ids in filter(None, map(str.split, read_text(file).splitlines())):
            if not ids:
                ranges = recordings[name] = []
            elif "NaN" not in ids:
                ranges.append((name.removesuffix(":"), float(ids[0]), float(ids[1])))
        return recordings


def _clips(recording: Sample, segments: Sequence[Segment]) -> Iterator[Sample]:
    for start, end, label in segments:
        streams = {**recording.streams, "signal": recording.streams["signal"][start:end]}
        yield replace(recording, id=f"{recording.id}/{label}", streams=streams, truth=Truth(label))
