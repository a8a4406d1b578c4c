"""RWTH-BOSTON-104: sentences of American Sign Language, as positions of the hands and the nose."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass, field
from pathlib import Path

from hmmx import Dataset, Sample, Segment, Truth
from hmmx.io.columns import Layout
from hmmx.io.files import require_benchmark
from hmmx.io.segments import without_overlap
from hmmx.io.sequences import read_sequences
from hmmx.io.table import read_table

_SOURCE = "the data folder of github.com/udacity/AIND-Recognizer"


@dataclass
class Boston(Dataset):
    """201 signed sentences by three signers, with the boundaries of their words."""

    path: Path = Path("${data_dir}/boston")
    channels: dict[str, list[str]] = field(
        default_factory=lambda: {"left": ["left-*"], "right": ["right-*"]}
    )

    gives = ("signal",)

    def samples(self) -> Sequence[Sample]:
        videos = {sample.id: sample for sample in self.read(self._file("hands_condensed"))}
        samples = []
        for part in ("train", "test"):
            table = read_table(self._file(f"{part}_words"))
            starts, ends = (table.numbers(name).astype(int) for name in ("startframe", "endframe"))
            words = map(Segment, starts.tolist(), (ends + 1).tolist(), table.text("word"))
            sentences = defaultdict(list)
            for *key, word in zip(table.text("video"), table.text("speaker"), words, strict=True):
                sentences[tuple(key)].append(word)
            for (video, signer), sentence in sentences.items():
                truth = Truth(segments=without_overlap(sentence))
                samples.append(Sample(video, videos[video].streams, truth, signer, part, 30))
        return samples

    def read(self, path: Path) -> Sequence[Sample]:
        return read_sequences(path, Layout({"id": "video"}, channels=self.channels))

    def _file(self, name: str) -> Path:
        return require_benchmark(self.path / f"{name}.csv", "RWTH-BOSTON-104", _SOURCE)
