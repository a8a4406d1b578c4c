"""The KTH actions of Schüldt, Laptev and Caputo."""

import re
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

from hmmx import Dataset, Sample, Truth
from hmmx.io.files import read_text, require_benchmark
from hmmx.io.inputs import find_videos
from hmmx.io.video import Excerpt, VideoFile

_SOURCE = "www.csc.kth.se/cvap/actions"
_ENTRY = re.compile(r"^(person(\d+)_([a-z]+)_d\d)\s+frames\s+(.*)", re.MULTILINE)
_TEST_PEOPLE = {2, 3, 5, 6, 7, 8, 9, 10, 22}  # the authors' training and validation people train


@dataclass
class Kth(Dataset):
    """Six actions by 25 people, cut into the authors' frame ranges, with their split."""

    path: Path = Path("${data_dir}/kth")

    gives = ("video",)

    def samples(self) -> Sequence[Sample]:
        index = require_benchmark(self.path / "00sequences.txt", "KTH", _SOURCE)
        files = {file.stem.removesuffix("_uncomp"): file for file in find_videos(self.path)}
        samples = []
        for name, person, action, ranges in _ENTRY.findall(read_text(index)):
            if name not in files:
                continue
            video = VideoFile(files[name])
            part = "test" if int(person) in _TEST_PEOPLE else "train"
            for take, (first, last) in enumerate(re.findall(r"(\d+)-(\d+)", ranges), 1):
                streams = {"video": Excerpt(video, int(first) - 1, int(last))}  # 1-based, inclusive
                truth = Truth(label=action)
                samples.append(Sample(f"{name}_{take}", streams, truth, person, part, video.fps))
        return samples
