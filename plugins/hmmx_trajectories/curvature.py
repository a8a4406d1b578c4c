"""The feature of tracks, and its choice of invariances."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Annotated, Literal

import numpy as np
from annotated_types import Interval
from numpy.random import Generator

from hmmx import ConfigError, Feature, Sample, Streams
from hmmx.arrays import Array
from hmmx_trajectories.description import POINTS, Invariance, Outline, Units, describe, outline
from hmmx_trajectories.smoothing import Curve, smooth

Choice = Literal["none"] | Invariance | list[Invariance]

_SURVEYED = 600  # training tracks that the units and the invariances are judged by
_GEOMETRIES: tuple[tuple[Invariance, ...], ...] = (
    (),
    ("position",),
    ("position", "scale"),
    ("position", "rotation"),
    ("position", "scale", "rotation"),
)


@dataclass
class Smoothed(Feature):
    # In time steps. By default each track gets the least that quiets its noise.
    bandwidth: Annotated[float, Interval(ge=0.5, le=1000)] | None = None

    needs = ("track",)
    gives = ("features", "turning")

    def curve(self, streams: Streams) -> Curve:
        return smooth(streams["track"], streams.get("time"), self.bandwidth)


@dataclass
class TurningRate(Smoothed):
    """The smoothed turning rate alone, which position, rotation and scale leave unchanged."""

    def __call__(self, streams: Streams) -> Streams:
        curve = self.curve(streams)
        rates = np.interp(_times(streams), curve.time, curve.turning)
        return {"features": rates[:, None], "turning": curve.turning}


@dataclass
class Curvature(Smoothed):
    """A smoothed track's place, heading, bend and speed, less what should not matter."""

    invariance: Literal["auto"] | Choice = "auto"  # auto: by cross-validation on the training fold
    unlabelled: Choice = "none"  # what auto means where there are no classes to judge by

    def fit(self, train: Sequence[Sample], rng: Generator) -> None:
        surveyed = [train[i] for i in np.sort(rng.permutation(len(train))[:_SURVEYED])]
        curves = [self.curve(sample.streams) for sample in surveyed]
        by_time = _stack([outline(c, np.linspace(c.time[0], c.time[-1], POINTS)) for c in curves])
        units = Units.of(by_time)
        self.units_ = [units.centre.real, units.centre.imag, *units[1:]]
        labels = [sample.truth.label for sample in surveyed]
        choice = self.unlabelled if self.invariance == "auto" else self.invariance
        self.invariance_ = _listed(choice)
        if self.invariance == "auto" and None not in labels and 1 < len(set(labels)) < len(labels):
            outlines = {False: by_time, True: _stack([outline(c, None) for c in curves])}
            self.invariance_ = _choose(surveyed, outlines, units)
        if "speed" in self.invariance_ and any(_has_phases(sample) for sample in train):
            raise ConfigError(
                "Invariance to speed reads a track by distance, so labels on its frames no "
                "longer fit. Leave speed out of feature.invariance."
            )

    def __call__(self, streams: Streams) -> Streams:
        curve = self.curve(streams)
        points = outline(curve, None if "speed" in self.invariance_ else _times(streams))
        x, y, extent, size, speed = self.units_
        features = describe(points, self.invariance_, Units(complex(x, y), extent, size, speed))
        channels = {"place": [0, 1], "motion": list(range(2, features.shape[1]))}
        return {
            "features": features,
            "turning": curve.turning,
            "channels": channels,
            "scaled": True,
        }


def _choose(
    samples: Sequence[Sample], outlines: Mapping[bool, Outline], units: Units
) -> list[Invariance]:
    """The invariances under which each track, left out, is most clearly nearest to its own class.

    Its whole group is left out with it, where its class occurs in another group too.
    """
    labels, groups = (
        np.unique(names, return_inverse=True)[1]
        for names in ([str(s.truth.label) for s in samples], [s.group or s.id for s in samples])
    )
    same, seen = labels[:, None] == labels, groups[:, None] != groups
    seen[~(same & seen).any(axis=1)] = True
    np.fill_diagonal(seen, False)
    judged = (same & seen).any(axis=1)

    def merit(invariance: list[Invariance]) -> float:
        x = describe(outlines["speed" in invariance], invariance, units).reshape(len(samples), -1)
        squares = (x**2).sum(axis=1)
        gaps = np.maximum(squares[:, None] + squares - 2 * x @ x.T, 1e-9)
        own, rival = (gaps.min(axis=1, where=kind & seen, initial=1e30) for kind in (same, ~same))
        # A soft count of the hits, which still ranks where a few tracks leave many choices perfect.
        return float(np.mean(1 / (1 + (own / rival)[judged] ** 2)))

    timings: tuple[list[Invariance], ...] = ([], ["speed"])
    return max(([*geometry, *timing] for geometry in _GEOMETRIES for timing in timings), key=merit)


def _listed(choice: Choice) -> list[Invariance]:
    if isinstance(choice, str):
        return [] if choice == "none" else [choice]
    return list(choice)


def _stack(outlines: Sequence[Outline]) -> Outline:
    return Outline(*(np.array(column) for column in zip(*outlines, strict=True)))


def _times(streams: Streams) -> Array:
    return streams["time"] if "time" in streams else np.arange(len(streams["track"]))


def _has_phases(sample: Sample) -> bool:
    return sample.truth.label is None and bool(sample.truth.segments)
