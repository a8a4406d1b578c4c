"""A graph whose nodes each run one chain per channel, kept in its factors."""

from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from hmmx.arrays import Array, floats, ranges
from hmmx.inference.stays import Stays, with_durations
from hmmx.inference.trellis import Graph


@dataclass(frozen=True, eq=False)
class Blocks:
    """The chains of a node begin together when it is entered, and end together when it is left."""

    upper: Graph  # the N nodes
    lower: Graph  # all S states, as the union of the chains, node by node and channel by channel
    stays: Stays  # of the states
    clocks: Stays  # of the nodes
    open_ended: Array  # [N] whether a node may be left in the middle of its chains' stays
    # [S, C, width] how a state multiplies the odds of moves to each state of the other channels.
    influence: Array | None = None
    censored: bool = False  # the frames may run out anywhere

    def __post_init__(self) -> None:
        nodes, states = self.upper.n_states, self.lower.n_states
        sizes = len(self.stays.sizes), len(self.clocks.sizes), len(self.open_ended)
        if sizes != (states, nodes, nodes) or self.lower.n_labels % nodes:
            raise ValueError("Every node needs the same channels, and every state its stays.")
        shape = (states, self.n_channels, self.moves.shape[1])
        if self.influence is not None and self.influence.shape != shape:
            raise ValueError(f"The influence must be {shape}: {self.influence.shape}.")

    @property
    def n_channels(self) -> int:
        return self.lower.n_labels // self.upper.n_states

    @cached_property
    def edges(self) -> Array:
        """[N, C + 1] where the states of each node's chains begin and end."""
        chains = np.add.outer(
            np.arange(self.upper.n_states) * self.n_channels, np.arange(self.n_channels + 1)
        )
        return np.searchsorted(self.lower.labels, chains)

    @cached_property
    def places(self) -> Array:
        """[S] each state's number within its chain."""
        return ranges(np.bincount(self.lower.labels))[1]

    @cached_property
    def moves(self) -> Array:
        """[S, width] probabilities of the next state in the chain, given that there is one."""
        lower, table = self.lower, np.zeros((self.lower.n_states, self.places.max() + 1))
        table[lower.sources, self.places[lower.targets]] = np.exp(lower.weights)
        return floats(table / table.sum(axis=1, keepdims=True).clip(1e-300))

    @cached_property
    def counters(self) -> Graph:
        """`lower` with duration counters, each labelled with its state."""
        states = np.arange(self.lower.n_states)
        graph = with_durations(replace(self.lower, labels=states), self.stays)
        anywhere = self.open_ended[self.lower.labels // self.n_channels][graph.labels]
        return replace(graph, final=np.where(anywhere, self.lower.final[graph.labels], graph.final))

    def coupling(self, sources: Array, channel: int, targets: Array) -> Array:
        """The further log weight of one channel's step to `targets[A]` from the states [A, C]."""
        if self.influence is None:
            return np.zeros(len(targets))
        own, pull = sources[:, channel], self.influence[sources, channel].prod(axis=1)
        moves, at = self.moves[own], (np.arange(len(own)), self.places[targets])
        # A semi-Markov state has no move to itself: that step is a stay, which is not coupled.
        norms = (moves * pull).sum(axis=1).clip(1e-300)
        return np.where(moves[at] > 0, np.log(pull[at] / norms), 0.0)
