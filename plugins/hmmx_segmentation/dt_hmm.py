"""The dependency-tree HMM of Jitén and Merialdo (2007), which carries masks through a video."""

from collections.abc import Iterator, Mapping, Sequence
from copy import deepcopy
from dataclasses import dataclass, replace
from itertools import islice, pairwise

import numpy as np
from numpy.random import Generator

from hmmx import ConfigError, GaussianMixture, Model, Prediction, Sample
from hmmx.arrays import Array
from hmmx.contracts import Decode
from hmmx.inference.tree import Tree
from hmmx.progress import progress
from hmmx.samples import Streams
from hmmx_segmentation import maps
from hmmx_segmentation.appearance import Appearance, examples, observations
from hmmx_segmentation.buffers import PackedMasks, Rewound
from hmmx_segmentation.follower import Follower, training_region
from hmmx_segmentation.luv_dct import Blocks, BlockVideo
from hmmx_segmentation.outputs import objects_in
from hmmx_segmentation.refine import pixel_classes
from hmmx_segmentation.settings import Settings
from hmmx_segmentation.volume import Volume

_EXAMPLES = 1500  # marked blocks that a class first learns from
_MAX_CELLS = 40_000_000  # features and scores of all the blocks in a window


@dataclass
class DtHmm(Settings, Model):
    """Masks for a clip from those of a few frames: each block depends on one of its neighbours."""

    needs = ("blocks", "marks")
    gives = ("masks",)
    problem_type = Tree

    def fit(self, train: Sequence[Sample], rng: Generator) -> None:
        """The parameters belong to a clip, so they are learned in `predict`."""
        self.seed_ = int(rng.integers(2**32))

    def predict(self, streams: Streams, decode: Decode) -> Prediction:
        video, marks, rough = streams["blocks"], streams["marks"], streams.get("rough", False)
        numbers = {0}.union(*(objects_in(mask) for mask in marks.values()))
        classes, starts = np.array(sorted(numbers), np.uint8), sorted(marks)
        volume = self._first_volume(video, marks, classes)
        masks = PackedMasks(len(video), marks[starts[0]].shape)

        def follow(frames: Iterator[Blocks], span: range, volume: Volume) -> None:
            first = next(frames)
            marked = maps.coverage(marks[span.start], classes, first.values.shape[1:])
            follower = Follower(volume, decode, first, marked, rough)
            followed = progress(follower.follow(islice(frames, len(span) - 1)), "Frames", len(span))
            for number, frame in zip(span, followed, strict=True):
                masks[number] = classes[pixel_classes(frame.belief, frame.blocks, self.refine)]
            if not rough:
                masks[span.start] = marks[span.start]

        if starts[0] > 0:
            rewound = replace(video, video=Rewound(video.video, starts[0]))
            follow(iter(rewound), range(starts[0], -1, -1), deepcopy(volume))
        frames = map(video.describe, islice(video.video, starts[0], None))
        for start, stop in pairwise([*starts, len(video)]):
            follow(frames, range(start, stop), volume)
        return Prediction(masks=masks, decided_at=self._decided_at(starts, len(video)))

    def _first_volume(
        self, video: BlockVideo, marks: Mapping[int, Array], classes: Array
    ) -> Volume:
        """The model as the marked frames alone define it."""
        rng, found = np.random.default_rng(self.seed_), []
        for number, frame in enumerate(islice(video.video, max(marks) + 1)):
            if number in marks:
                values = video.describe(frame).values
                marked = maps.coverage(marks[number], classes, values.shape[1:])
                region = training_region(marked, self.track)
                x, count = observations(maps.crop(values, region)), _EXAMPLES // len(marks) + 10
                found.append([examples(x, m, count, rng) for m in maps.crop(marked, region)])
        rows = [np.vstack(parts) for parts in zip(*found, strict=True)]
        sizes = [self.background_states] + [self.object_states] * (len(classes) - 1)
        if (self.window + 1) * values[0].size * (len(values) + sum(sizes)) > _MAX_CELLS:
            raise ConfigError(
                f"A window of {self.window} frames with {values[0].size:,} blocks each and "
                f"{sum(sizes)} states is too large. Lower model.window or raise feature.block."
            )
        blank = GaussianMixture(self.components, floor=self.variance_floor, min_size=self.min_size)
        return Volume(self, Appearance(rows, sizes, blank, rng), rng)

    def _decided_at(self, starts: list[int], n_frames: int) -> Array:
        """A frame waits for the end of its window, and for the last mark, which trains too."""
        frames = np.arange(n_frames)
        ends = frames + (starts[-1] - frames) % self.window
        return np.clip(ends, starts[-1], n_frames - 1)
