"""The Weizmann actions of Blank, Gorelick, Shechtman, Irani and Basri."""

import re
from collections.abc import Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

import numpy as np

from hmmx import DataError, Dataset, Sample, Segment, Streams, Truth
from hmmx.errors import suggest
from hmmx.io.files import require_benchmark
from hmmx.io.inputs import find_videos
from hmmx.io.keypoints import KeypointFile
from hmmx.io.video import Excerpt, Joined, VideoFile

_SOURCE = "www.wisdom.weizmann.ac.il/~vision/SpaceTimeActions.html"
_FPS = 25.0
_NAME = re.compile(r"([a-z]+)_(wave\d|[a-z]+)\d?")  # person, action, take


@dataclass
class Weizmann(Dataset):
    """Ten actions by nine people, with or without the authors' silhouettes."""

    path: Path = Path("${data_dir}/weizmann")
    masks: bool = True  # 93 silhouette sequences, each with its video if any; else the 90 videos
    actions: list[str] | None = None  # keep only these

    @property
    def gives(self) -> tuple[str, ...]:  # type: ignore[override]
        return ("mask", "video") if self.masks else ("video",)

    def samples(self) -> Sequence[Sample]:
        clips: dict[str, Any] = self._silhouettes() if self.masks else self._videos()
        samples = [
            Sample(
                name,
                streams,
                Truth(match[2], joints=self._joints(match, streams)),
                group=match[1],
                fps=_FPS,
            )
            for name, streams in sorted(clips.items())
            if (match := _NAME.fullmatch(name))
        ]
        known = {str(sample.truth.label) for sample in samples}
        for action in set(self.actions or ()) - known:
            raise DataError(f"Weizmann has no action '{action}'. {suggest(action, known)}")
        return [s for s in samples if self.actions is None or s.truth.label in self.actions]

    def _joints(self, name: re.Match[str], streams: Streams) -> KeypointFile | None:
        """The clip's table in keypoints/ACTION, where a first take may be numbered or not."""
        for stem in (name[0], f"{name[0]}1", name[0].removesuffix("1")):
            if (file := self.path / "keypoints" / name[2] / f"{stem}.csv").exists():
                return KeypointFile(file, len(streams["mask"]) if self.masks else None)
        return None

    def _videos(self) -> dict[str, dict[str, VideoFile]]:
        folder = require_benchmark(self.path / "videos", "Weizmann (ACTION/clip.avi)", _SOURCE)
        return {file.stem: {"video": VideoFile(file)} for file in find_videos(folder)}

    def _silhouettes(self) -> dict[str, dict[str, object]]:
        from scipy.io import loadmat

        file = require_benchmark(self.path / "original_masks.mat", "Weizmann's masks", _SOURCE)
        stacks = loadmat(file, simplify_cells=True)["original_masks"]
        videos = self._videos() if (self.path / "videos").exists() else {}
        clips: dict[str, dict[str, object]] = {}
        for name, stack in stacks.items():
            clips[name] = {"mask": np.ascontiguousarray(stack.transpose(2, 0, 1) > 0)}
            # Some copies hold only the first of two takes. Some videos outlast their masks.
            if clip := videos.get(name) or videos.get(name.removesuffix("1")):
                clips[name]["video"] = Excerpt(clip["video"], 0, stack.shape[2])
        return clips


@dataclass
class WeizmannContinuous(Dataset):
    """Each Weizmann person's clips, joined end to end in a random order."""

    path: Path = Path("${data_dir}/weizmann")
    seed: int = 0

    gives = ("video",)

    def samples(self) -> Sequence[Sample]:
        clips = Weizmann(self.path, masks=False).samples()
        rng = np.random.default_rng(self.seed)
        samples = []
        for person in sorted({str(clip.group) for clip in clips}):
            own = [clip for clip in clips if clip.group == person]
            own = [own[i] for i in rng.permutation(len(own))]
            ends = np.cumsum([0, *(clip.n_frames for clip in own)]).tolist()
            segments = [
                Segment(ends[i], ends[i + 1], str(c.truth.label)) for i, c in enumerate(own)
            ]
            video = Joined([clip.streams["video"] for clip in own])
            streams, truth = {"video": video}, Truth(segments=segments)
            samples.append(replace(own[0], id=person, streams=streams, truth=truth))
        return samples
