"""The event simulators of sections 3.5.1 and 3.5.2 of the thesis."""

from abc import abstractmethod
from collections.abc import Sequence
from dataclasses import dataclass
from functools import reduce
from typing import Annotated, Literal, NamedTuple

import numpy as np
from annotated_types import Ge, Interval
from numpy.random import Generator

from hmmx import Dataset, Sample, Segment, Streams, Truth
from hmmx.arrays import Array
from hmmx.io.columns import describe

EVENTS = tuple(f"event_{n}" for n in range(1, 6))
N_STATES, N_COLUMNS, VARIANCE = 5, 3, 0.25
NOISE_FRAMES = range(5, 16)  # around each event of a stream; the thesis gives no figure


class Parameters(NamedTuple):
    """Of E events, C channels and N states."""

    means: Array  # [E, C, N, 3]
    durations: Array  # [E, C, N, L] probabilities of 1 to L frames
    moves: Array | None = None  # [E, C, N, N, N] by the states of both channels; None: in order


@dataclass(frozen=True)
class Simulated(Truth):
    source: "Simulator | None" = None  # for model=generator alone


@dataclass
class Simulator(Dataset):
    seed: Annotated[int, Ge(0)] = 0  # each is a trial with other events

    gives = ("signal", "simulated")  # the same frames; only a simulator gives the second

    @abstractmethod
    def parameters(self, rng: Generator) -> Parameters:
        """They are the first draws of a generator that has `seed`."""

    def _observed(self, means: Array, rng: Generator) -> Streams:
        """From the means [T, C, 3] of each frame."""
        signal = rng.normal(means, np.sqrt(VARIANCE)).reshape(len(means), -1)
        agents = [f"agent{c + 1}" for c in range(means.shape[1])]
        names = [f"{agent}_{axis}" for agent in agents for axis in "xyz"]
        channels = {agent: [f"{agent}_*"] for agent in agents}
        return {"signal": signal, "simulated": signal, **describe(names, channels)}


@dataclass
class CoupledEvents(Simulator):
    """Five simulated events of two coupled semi-Markov agents; 40 clips of 100 frames each."""

    durations: Literal["uniform", "gaussian"] = "uniform"
    longest: Annotated[int, Interval(ge=1, le=100)] = 10  # stay; the thesis's Th

    def parameters(self, rng: Generator) -> Parameters:
        shape, lengths = (len(EVENTS), 2, N_STATES), np.arange(1, self.longest + 1)
        means = rng.random((*shape, N_COLUMNS))
        first, second = _rows(rng.random((2, *shape, N_STATES)))
        moves = _rows(first[:, :, :, None] * second[:, :, None, :])
        moves += rng.uniform(0, 0.1, moves.shape)  # so no product of pairs fits them exactly
        moves[:, 0] *= 1 - np.eye(N_STATES)[:, None]
        moves[:, 1] *= 1 - np.eye(N_STATES)
        if self.durations == "uniform":
            low, high = np.sort(rng.choice(lengths, (2, *shape, 1)), axis=0)
            durations = (low <= lengths) & (lengths <= high)
        else:
            centres = rng.uniform(1, self.longest, (*shape, 1))
            durations = _bell(lengths, centres, rng.uniform(0.5, 3, centres.shape) ** 2)
        return Parameters(means, _rows(durations), _rows(moves))

    def samples(self) -> Sequence[Sample]:
        rng = np.random.default_rng(self.seed)
        means, durations, moves = self.parameters(rng)
        assert moves is not None
        samples = []
        for e, event in enumerate(EVENTS):
            for n, path in enumerate(_walks(durations[e], moves[e], 40, 100, rng)):
                streams = self._observed(means[e, [0, 1], path], rng)
                part, truth = "train" if n < 20 else "test", Simulated(event, source=self)
                samples.append(Sample(f"{event}/{n}", streams, truth, part=part))
        return samples


@dataclass
class EventStreams(Simulator):
    """Simulated streams of two to five events amid noise, with only transcripts for training."""

    n_channels: Annotated[int, Interval(ge=1, le=16)] = 2

    def parameters(self, rng: Generator) -> Parameters:
        shape = (len(EVENTS), self.n_channels, N_STATES)
        means, centres = rng.random((*shape, N_COLUMNS)), rng.uniform(10, 15, (*shape, 1))
        return Parameters(means, _rows(_bell(np.arange(1, 31), centres, 10.0)))

    def samples(self) -> Sequence[Sample]:
        rng = np.random.default_rng(self.seed)
        parameters = self.parameters(rng)
        samples: list[Sample] = []
        seen = np.zeros(len(EVENTS), int)
        while seen.min() < 30:
            events = rng.integers(len(EVENTS), size=rng.integers(2, 6))
            means, segments = self._stream(parameters, events, rng)
            transcript, training = [EVENTS[e] for e in events], seen.min() < 10
            truth = Simulated(None, None if training else segments, transcript, source=self)
            streams, part = self._observed(means, rng), "train" if training else "test"
            samples.append(Sample(f"stream_{len(samples)}", streams, truth, part=part))
            seen += np.bincount(events, minlength=len(EVENTS))
        return samples

    def _stream(
        self, parameters: Parameters, events: Array, rng: Generator
    ) -> tuple[Array, list[Segment]]:
        def noise() -> Array:
            """Each frame has a mean of its own, so single frames look like those of events."""
            return rng.random((rng.choice(NOISE_FRAMES), self.n_channels, N_COLUMNS))

        parts, segments = [noise()], []
        for e in events:
            stays = _ending_together(parameters.durations[e], rng)
            own = [
                np.repeat(*each, axis=0) for each in zip(parameters.means[e], stays, strict=True)
            ]
            start = sum(map(len, parts))
            segments.append(Segment(start, start + len(own[0]), EVENTS[e]))
            parts += [np.stack(own, axis=1), noise()]
        return np.vstack(parts), segments


def total_lengths(durations: Array) -> Array:
    """[C, frames] the probability that each channel of an event takes that many frames."""
    return np.array([reduce(np.convolve, np.pad(each, ((0, 0), (1, 0)))) for each in durations])


def _ending_together(durations: Array, rng: Generator) -> list[Array]:
    """Each channel's stays, given that all channels take the same number of frames."""
    length, stays = _drawn(_rows(total_lengths(durations).prod(axis=0)), rng), []
    for own in durations:
        fitting = np.empty((0, N_STATES), int)
        while not len(fitting):
            tries = 1 + _drawn(np.broadcast_to(own, (100, *own.shape)), rng)
            fitting = tries[tries.sum(axis=1) == length]
        stays.append(fitting[0])
    return stays


def _walks(durations: Array, moves: Array, count: int, n_frames: int, rng: Generator) -> Array:
    """[count, T, 2] states. As a stay ends, the next state depends on both current ones."""
    channels, paths = [0, 1], np.empty((count, n_frames, 2), int)
    states = rng.integers(N_STATES, size=(count, 2))
    remaining = _drawn(durations[channels, states], rng)
    for t in range(n_frames):
        paths[:, t] = states
        following = _drawn(moves[channels, states[:, :1], states[:, 1:]], rng)
        states = np.where(remaining, states, following)
        remaining = np.where(remaining, remaining - 1, _drawn(durations[channels, states], rng))
    return paths


def _drawn(probabilities: Array, rng: Generator) -> Array:
    """An index along the last axis, for each row."""
    sums = probabilities.cumsum(axis=-1)
    return (sums <= rng.random((*sums.shape[:-1], 1)) * sums[..., -1:]).sum(axis=-1)


def _bell(lengths: Array, mean: Array, variance: Array | float) -> Array:
    return np.exp(-0.5 * (lengths - mean) ** 2 / variance)


def _rows(weights: Array) -> Array:
    return weights / weights.sum(axis=-1, keepdims=True)
