"""Kadous's high-quality recordings of Australian Sign Language."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from pathlib import Path

import numpy as np

from hmmx import Dataset, Sample, Truth
from hmmx.io.columns import describe
from hmmx.io.files import list_folder, require_benchmark

_SOURCE = "the UCI repository (archive.ics.uci.edu/dataset/115, tctodd.tar.gz)"
_SENSORS = ("x", "y", "z", "roll", "pitch", "yaw", "thumb", "index", "middle", "ring", "little")
_COLUMNS = [f"{hand}_{sensor}" for hand in ("left", "right") for sensor in _SENSORS]
_RENAMED = {"her": "his_hers"}  # the first day's name for the same sign


@dataclass
class Auslan(Dataset):
    """95 signs from two gloves, recorded on nine days."""

    path: Path = Path("${data_dir}/auslan")
    train_days: int = 6
    channels: dict[str, list[str]] = field(
        default_factory=lambda: {"left": ["left_*"], "right": ["right_*"]}
    )

    gives = ("signal",)

    def samples(self) -> Sequence[Sample]:
        root = require_benchmark(self.path / "tctodd", "Auslan", _SOURCE)
        description = describe(_COLUMNS, self.channels)
        samples = []
        for day, folder in enumerate(filter(Path.is_dir, list_folder(root)), 1):
            for file in list_folder(folder, [".tsd"]):
                sign = file.stem.rpartition("-")[0]
                streams = {"signal": np.loadtxt(file, ndmin=2), **description}
                truth = Truth(label=_RENAMED.get(sign, sign))
                part = "train" if day <= self.train_days else "test"
                samples.append(Sample(f"{day}/{file.stem}", streams, truth, str(day), part, 100))
        return samples
