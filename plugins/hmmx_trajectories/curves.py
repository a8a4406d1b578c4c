"""The paper's eight classes of synthetic curves."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Annotated

import numpy as np
from annotated_types import Ge, Interval
from numpy.random import Generator

from hmmx import Sample, Truth
from hmmx.arrays import Array
from hmmx.io.tracks import track_streams
from hmmx_trajectories.tracks import TrackSet


def _clothoid(t: Array, a: float, b: float) -> Array:
    from scipy.special import fresnel

    y, x = fresnel(2 * a * (t + 0.1 * b))
    return x + 1j * y


# Each maps t from 0 to 1, and two shape parameters near 1, to points x + iy.
SHAPES: dict[str, Callable[[Array, float, float], Array]] = {
    "sinusoid": lambda t, a, b: 4 * np.pi * t + 1.5j * a * np.sin(4 * np.pi * b * t),
    "parabola": lambda t, a, b: (u := b * (4 * t - 2)) + 1j * a * u**2,
    "hyperbola": lambda t, a, b: np.sinh(u := b * (4 * t - 2)) + 1j * a * np.cosh(u),
    "ellipse": lambda t, a, b: 2 * a * np.cos(2 * np.pi * t) + 1j * b * np.sin(2 * np.pi * t),
    "cycloid": lambda t, a, b: (u := 4 * np.pi * b * t) - a * np.sin(u) - 1j * a * np.cos(u),
    "spiral": lambda t, a, b: (0.2 * a + t) * np.exp(4j * np.pi * b * t),
    "line": lambda t, a, b: (a + 1j * b) * t,
    "clothoid": _clothoid,
}


def turned_and_scaled(points: Array, rng: Generator) -> Array:
    """[T, 2] points under any turn about their middle, at a scale from 0.3 to 3."""
    z = points @ np.array([1, 1j])
    z = (z - z.mean()) * 0.3 * 10 ** rng.random() * np.exp(2j * np.pi * rng.random()) + z.mean()
    return np.column_stack([z.real, z.imag])


@dataclass
class Curves(TrackSet):
    """Generated sinusoids, conics, cycloids, spirals, lines and clothoids, turned and scaled."""

    per_class: Annotated[int, Interval(ge=1, le=100_000)] = 8
    points: Annotated[int, Interval(ge=3, le=100_000)] = 100
    variation: Annotated[float, Interval(ge=0, le=0.5)] = 0.2  # of lengths and shape parameters
    noise: Annotated[float, Ge(0)] = 0.0  # σ in pixels; at scale 1, a curve's RMS radius is 100
    seed: Annotated[int, Ge(0)] = 0

    def samples(self) -> Sequence[Sample]:
        rng, samples = np.random.default_rng(self.seed), []
        for label, shape in SHAPES.items():
            for i in range(self.per_class):
                length, a, b = 1 + self.variation * rng.uniform(-1, 1, 3)
                z = shape(np.linspace(0, 1, round(length * self.points)), a, b)
                z = 100 * (z - z.mean()) / z.std()
                track = turned_and_scaled(np.column_stack([z.real, z.imag]), rng)
                track += rng.uniform(0, 1000, 2) + self.noise * rng.normal(size=track.shape)
                samples.append(Sample(f"{label}{i}", track_streams(track), Truth(label=label)))
        return samples
