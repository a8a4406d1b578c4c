"""The transform `codebook`: interest points, or any features, as codewords."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from typing import Annotated

import numpy as np
from annotated_types import Ge, Interval
from numpy.random import Generator

from hmmx import ConfigError, DataError, Sample, Streams, Transform
from hmmx.arrays import Array
from hmmx.modeling.estimation import centre_and_spread
from hmmx_stip.actor import MEMORY
from hmmx_stip.encoder import Encoder, Points, sample_points, unit_vectors
from hmmx_stip.vocabulary import Vocabulary

_MAX_RESIDUALS = 32_768
_TURNED = -0.2  # a difference times its mirror image, over its square: 60% of it is about sides


@dataclass
class Codebook(Transform):
    """Quantise interest points, or each frame's features, with a k-means++ codebook.

    It gives "codewords", how much of each word a frame holds, and "features" for chain models.
    Points also give "residuals", how they differ from their words, and the box "actor".
    """

    n_words: Annotated[int, Interval(ge=1, le=4096)] = 32
    # Whether "features" is one symbol per frame or a histogram. Only points default to the latter.
    symbols: bool | None = None
    # The rest is for interest points.
    mirror: bool | None = None  # train on mirror images too; by default, unless classes would merge
    n_components: Annotated[int, Interval(ge=1, le=256)] = 48  # kept of the descriptors
    place: Annotated[float, Ge(0)] = 3.5  # the weight of a point's position beside its descriptor
    residuals: bool = True

    needs = ("descriptors|features",)
    gives = ("features", "codewords")
    lookahead = 0

    def fit(self, train: Sequence[Sample], rng: Generator) -> None:
        self.encoder_: Encoder | None = None
        self.alphabet_: Vocabulary | None = None
        self.mirror_, self.boxed_ = False, "boxes" in train[0].streams
        if "descriptors" in train[0].streams:
            if self.residuals and self.n_words * self.n_components > _MAX_RESIDUALS:
                raise ConfigError(
                    f"transform.n_words times transform.n_components is over {_MAX_RESIDUALS:,}, "
                    "too many values for each frame. Lower one, or set transform.residuals=false."
                )
            points, labels = sample_points(train, rng)
            self.encoder_ = Encoder.learn(points, self.n_words, self.n_components, self.place, rng)
            safe = self.mirror is None and not _sides_differ(self.encoder_, points, labels)
            self.mirror_ = self.mirror or safe
            if not self.symbols:
                return
            rows = np.vstack([self(sample.streams)["features"] for sample in train])
            self.mean_, self.scale_ = rows.mean(axis=0), np.ones(rows.shape[1])
        else:
            rows = np.vstack([sample.streams["features"] for sample in train])
            self.mean_, spread = centre_and_spread(rows)
            self.scale_ = np.where(spread > 0, spread, np.inf)
        self.alphabet_ = Vocabulary.learn((rows - self.mean_) / self.scale_, self.n_words, rng)

    @property
    def lookback(self) -> int:  # type: ignore[override]
        return MEMORY if getattr(self, "encoder_", None) else 0

    def __call__(self, streams: Streams) -> Streams:
        if self.encoder_:
            if self.boxed_ and "boxes" not in streams:
                raise DataError(
                    "This model learned where points lie in the actor's box, and the clip has no "
                    "boxes. Put its table in the folder of data.boxes, or train without them."
                )
            return self._with_features(self.encoder_.encode(streams, self.residuals))
        symbols = self._symbols(streams["features"])
        words = symbols == np.arange(len(self.alphabet_ or ()))
        return {"codewords": words, "features": words * 1.0 if self.symbols is False else symbols}

    def augment(self, streams: Streams) -> Iterable[Streams]:
        if self.encoder_ and self.mirror_:
            yield self._with_features(self.encoder_.encode(streams, self.residuals, mirror=True))

    def _with_features(self, encoded: Streams) -> Streams:
        counts = encoded["codewords"].astype(float)
        histograms = np.sqrt(counts / counts.sum(axis=1, keepdims=True))
        return {**encoded, "features": self._symbols(histograms) if self.alphabet_ else histograms}

    def _symbols(self, rows: Array) -> Array:
        """[T, 1] words, NaN where the whole frame is missing."""
        assert self.alphabet_
        words = self.alphabet_.nearest((rows - self.mean_) / self.scale_)
        return np.where(np.isnan(rows).all(axis=1), np.nan, words)[:, None]


def _sides_differ(encoder: Encoder, points: Points, labels: Array) -> bool:
    """Whether some two classes differ mainly by side, so that mirror images would merge them.

    The difference between two such classes turns round in a mirror; any other stays much the same.
    """
    names, classes = np.unique(labels, return_inverse=True)
    if len(names) < 2:  # the labels' frames are not known
        return True
    plain, mirrored = (
        unit_vectors(encoder.pool(each, classes, len(names)))
        for each in (points, points.mirrored())
    )
    a, b = np.triu_indices(len(names), 1)

    def products(left: Array, right: Array) -> Array:
        gram = left @ right.T
        return gram[a, a] + gram[b, b] - gram[a, b] - gram[b, a]

    return bool((products(plain, mirrored) <= _TURNED * products(plain, plain)).any())
