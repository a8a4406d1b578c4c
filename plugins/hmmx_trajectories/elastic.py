"""Models that align two sequences of any features, and need no training to speak of."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Annotated

import numpy as np
from annotated_types import Gt, Interval

from hmmx import Decode, Streams
from hmmx.arrays import Array, floats
from hmmx.modeling.estimation import centre_and_spread
from hmmx_trajectories.alignment import align_all, pack, unmatched, warp
from hmmx_trajectories.comparer import Comparer, Link


@dataclass
class Elastic(Comparer):
    link: Link = "neighbours"
    # A longer sequence is averaged down to this many frames, since the cost goes with its square.
    max_frames: Annotated[int, Interval(ge=1, le=10_000)] = 64

    def survey(self, train: Sequence[Streams]) -> None:
        """Columns count alike, whatever their units, unless the feature has weighted them."""
        self.mean_, spread = centre_and_spread(np.vstack([self._frames(s) for s in train]))
        self.unit_ = np.where((spread > 0) & (not train[0].get("scaled")), spread, 1.0)
        self.spread_ = float(np.linalg.norm(spread / self.unit_)) or 1.0

    def summarise(self, streams: Streams) -> Array:
        x = (self._frames(streams) - self.mean_) / self.unit_
        x[np.isnan(x)] = 0.0  # a column that is missing throughout
        return x.astype(np.float32)

    def _frames(self, streams: Streams) -> Array:
        x = floats(streams["features"]).reshape(len(streams["features"]), -1)
        if (missing := np.isnan(x)).any():
            x, frames = x.copy(), np.arange(len(x))
            for column in np.flatnonzero(missing.any(axis=0) & ~missing.all(axis=0)):
                known = ~missing[:, column]
                x[:, column] = np.interp(frames, frames[known], x[known, column])
        if len(x) <= self.max_frames:
            return x
        edges = np.arange(self.max_frames + 1) * len(x) // self.max_frames
        return np.add.reduceat(x, edges[:-1]) / (edges[1:] - edges[:-1])[:, None]


@dataclass
class Dtw(Elastic):
    """Dynamic time warping against the training samples."""

    def compare(self, a: Sequence[Array], b: Sequence[Array], decode: Decode) -> Array:
        return align_all(warp, a, pack(b))


@dataclass
class Lcss(Elastic):
    """The longest common subsequence with the training samples."""

    tolerance: Annotated[float, Gt(0)] = 0.25  # frames this near match; in the features' spread

    def summarise(self, streams: Streams) -> Array:
        return super().summarise(streams) / np.float32(self.tolerance * self.spread_)

    def compare(self, a: Sequence[Array], b: Sequence[Array], decode: Decode) -> Array:
        return align_all(unmatched, a, pack(b))
