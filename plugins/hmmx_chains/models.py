"""The chain models. Each is a design: its levels, its channels and where durations apply."""

from dataclasses import dataclass, field, replace
from functools import partial
from typing import Annotated, Literal

from annotated_types import Interval, Len

from hmmx import ConfigError
from hmmx.modeling.durations import Duration, GaussianDuration, SigmoidDuration
from hmmx.modeling.graphs import Topology
from hmmx.modeling.units.chains import FactorialChain, SecondOrderChain, VariableChain
from hmmx.modeling.units.design import Channels, Design
from hmmx_chains.base import ChainModel

Parents = Annotated[int, Interval(ge=1, le=32)]

_JOINT_STATES = 1024


@dataclass
class Hmm(ChainModel):
    """A hidden Markov model per label."""


@dataclass
class Hmm2(Hmm):
    """A second-order HMM: the next state depends on the last two."""

    n_states: Annotated[int, Interval(ge=1, le=32)] = 5

    def design(self) -> Design:
        return replace(super().design(), chain=SecondOrderChain.create)


@dataclass
class Hsmm(Hmm):
    """A hidden semi-Markov model: each state has a distribution of durations."""

    duration: Duration = field(default_factory=GaussianDuration)

    def design(self) -> Design:
        return replace(super().design(), duration=self.duration)


@dataclass
class Vthmm(Hsmm):
    """A variable-transition HMM: when and where a state moves depends on the time spent in it."""

    n_states: Annotated[int, Interval(ge=1, le=64)] = 5
    topology: Topology = "skip"  # in a strict order there is no "where" to vary
    duration: Duration = field(default_factory=SigmoidDuration)

    def design(self) -> Design:
        return replace(super().design(), chain=VariableChain.create)


@dataclass
class Hhmm(Hmm):
    """A hierarchical HMM: each parent state runs an HMM of its own to its end."""

    n_parents: Parents = 2
    parent_topology: Topology = "ergodic"

    def design(self) -> Design:
        levels = (self.n_parents,)
        return replace(super().design(), parents=levels, parent_topology=self.parent_topology)


@dataclass
class Shsmm(Hhmm, Hsmm):
    """A switching HSMM: a Markov chain of parent states, each of which runs an HSMM."""


@dataclass
class Fhmm(Hmm):
    """A factorial HMM: independent chains whose joint state emits the whole frame."""

    n_states: Annotated[int, Interval(ge=1, le=32)] = 3  # of each chain
    topology: Literal["ergodic"] = "ergodic"
    n_chains: Annotated[int, Interval(ge=2, le=10)] = 2

    def __post_init__(self) -> None:
        if (count := self.n_states**self.n_chains) > _JOINT_STATES:
            raise ConfigError(
                f"model=fhmm would have {count:,} joint states, each with an emission; the budget "
                f"is {_JOINT_STATES:,}. Lower model.n_states or model.n_chains, or use model=pahmm."
            )
        if self.words:
            raise ConfigError("The states of model=fhmm have no order for model.words to declare.")

    def design(self) -> Design:
        chain = partial(FactorialChain.create, n_chains=self.n_chains)
        return replace(super().design(), n_states=self.n_states**self.n_chains, chain=chain)


@dataclass
class Pahmm(Hmm):
    """Parallel HMMs: an independent chain for each channel."""

    def design(self) -> Design:
        return replace(super().design(), channels="parallel")


@dataclass
class Pahsmm(Pahmm, Hsmm):
    """Parallel HSMMs: an independent semi-Markov chain for each channel."""


@dataclass
class Chmm(Hmm):
    """Coupled HMMs: a channel's next state depends on the states of all channels."""

    def design(self) -> Design:
        return replace(super().design(), channels="coupled")


@dataclass
class Chsmm(Chmm, Hsmm):
    """Coupled HSMMs: as a stay ends, the next state depends on the states of all channels."""

    topology: Topology = "skip"  # in a strict order the coupling would have nothing to choose


@dataclass
class Hierarchical(Hmm):
    """A single chain above the channels. In a stream the labels are that chain already."""

    n_parents: Parents | None = None  # per label; by default 1 in streams and 2 in clips
    parent_topology: Topology = "left_right"

    def design(self) -> Design:
        n = self.n_parents or (2 if self.goal_ == "label" else 1)
        levels = (n,) if n > 1 else ()
        return replace(super().design(), parents=levels, parent_topology=self.parent_topology)


@dataclass
class Hpahsmm(Hierarchical, Pahsmm):
    """A Markov chain of parent states, each of which runs parallel HSMMs."""


@dataclass
class Hspahmm(Hierarchical, Pahmm):
    """A semi-Markov chain of parent states, each of which runs parallel HMMs."""

    duration: Duration = field(default_factory=GaussianDuration)

    def design(self) -> Design:
        return replace(super().design(), parent_duration=self.duration)


@dataclass
class Hmhsmm(Hmm):
    """The general hierarchical multi-channel HSMM: choose its levels, channels and durations."""

    # The states of each level above the emitting ones, from the top down.
    parents: Annotated[list[Parents], Len(max_length=5)] = field(default_factory=lambda: [2])
    parent_topology: Topology = "left_right"
    channels: Channels = "parallel"
    timed: Literal["none", "states", "parents", "both"] = "both"  # "parents": the lowest ones
    duration: Duration = field(default_factory=GaussianDuration)

    def design(self) -> Design:
        return replace(
            super().design(),
            parents=tuple(self.parents),
            parent_topology=self.parent_topology,
            channels=self.channels,
            duration=self.duration if self.timed in ("states", "both") else None,
            parent_duration=self.duration if self.timed in ("parents", "both") else None,
        )


MODELS: dict[str, type] = {
    model.__name__.lower(): model
    for model in (Hmm, Hmm2, Hsmm, Vthmm, Hhmm, Shsmm, Fhmm, Pahmm, Pahsmm, Chmm, Chsmm)
    + (Hpahsmm, Hspahmm, Hmhsmm)
}
