"""What a unit is made of: levels of states, and at the bottom blocks that emit."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple, Self

import numpy as np

from hmmx.arrays import Array
from hmmx.component import Component
from hmmx.inference.segments import Segments, Usage
from hmmx.inference.trellis import Graph
from hmmx.modeling.emissions import Emission
from hmmx.modeling.graphs import Counts, chain, nest, shifted, unnest
from hmmx.modeling.units import coupling
from hmmx.modeling.units.chains import Chain, Tally, total

Ledger = dict["Unit", list[Any]]
"""What an E-step has found for each block and level."""


class Batch(NamedTuple):
    """Sequences end to end, as the rows that each channel's emission takes."""

    rows: list[Array]
    bounds: Array

    @classmethod
    def join(cls, batches: Sequence["Batch"]) -> "Batch":
        rows = [np.vstack(each) for each in zip(*(batch.rows for batch in batches), strict=True)]
        return cls(rows, np.cumsum([0, *np.concatenate([batch.lengths for batch in batches])]))

    @property
    def lengths(self) -> Array:
        return np.diff(self.bounds)

    def cut(self, spans: Iterable[tuple[int, int] | Array]) -> "Batch":
        frames = [np.arange(start, end) for start, end in spans]
        taken = np.concatenate(frames)
        return Batch([x[taken] for x in self.rows], np.cumsum([0, *map(len, frames)]))


class Evidence(NamedTuple):
    """What some frames say about a block. The lists have an item per channel."""

    batch: Batch
    weights: list[Array]  # [T, K] each state's share in each row
    tallies: list[Tally]
    steps: list[coupling.Steps]  # if the block is coupled


@dataclass(eq=False)
class Block(Component):
    """A chain and an emission for each channel. The chains begin and end together."""

    chains: list[Chain]
    emissions: list[Emission]
    factors: Array | None = None  # as in `coupling`
    clock: Chain | None = None  # one state, whose duration is that of the whole block

    @property
    def blocks(self) -> list[Self]:
        return [self]

    def graph(self) -> Graph:
        return chain(1)

    def collect(self, counts: Counts, ledger: Ledger) -> None:
        """A block has no states above its chains."""

    def expect(self, batch: Batch, best_only: bool) -> tuple[float, Evidence]:
        """The E-step on sequences that each fill the block. It is exact without coupling."""
        scores = [e.log_prob(x) for e, x in zip(self.emissions, batch.rows, strict=True)]

        def use(c: int, field: Array | float = 0.0, bonuses: Array | None = None) -> Usage:
            own = self.chains[c]
            problem = Segments(own.graph, own.stays, scores[c] + field, own.open)
            return problem.usage(batch.bounds, best_only, bonuses)

        usages, score, steps = [use(c) for c in range(len(scores))], 0.0, []
        if self.factors is not None:
            steps = [coupling.Steps.of(usage, batch.bounds) for usage in usages]
            for c in range(len(scores)):
                bonuses, field = coupling.messages(self.chains, self.factors, steps, c)
                usages[c] = use(c, field, bonuses)
                steps[c] = coupling.Steps.of(usages[c], batch.bounds)
                score -= (field * usages[c].occupied).sum()  # the other chains count it
        combine = np.maximum if best_only else np.logaddexp
        totals = sum(combine.reduce(usage.ends, axis=1) for usage in usages)
        if self.clock:
            totals += self.clock.stays.log_probability(0, batch.lengths)
        weights = [emitted(c, usage.occupied) for c, usage in zip(self.chains, usages, strict=True)]
        tallies = [Tally(*counts_of(u, batch.bounds), u.lengths, u.excess) for u in usages]
        return score + np.sum(totals, where=totals > -np.inf), Evidence(
            batch, weights, tallies, steps
        )

    def update(self, found: Sequence[Evidence]) -> None:
        batch = Batch.join([each.batch for each in found])
        tallies = [total(each) for each in zip(*(e.tallies for e in found), strict=True)]
        for c, (own, emission) in enumerate(zip(self.chains, self.emissions, strict=True)):
            emission.update(batch.rows[c], np.vstack([each.weights[c] for each in found]))
            own.update(tallies[c])
        if self.factors is not None:
            by_channel = zip(*(each.steps for each in found), strict=True)
            steps = [coupling.Steps(*map(np.vstack, zip(*s, strict=True))) for s in by_channel]
            coupling.refit(self.chains, self.factors, steps, [tally.arcs for tally in tallies])
        if self.clock and self.clock.duration:
            self.clock.stays = self.clock.duration.fit_lengths([batch.lengths.tolist()])


@dataclass(eq=False)
class Level(Component):
    """A chain whose states each run a unit to its end."""

    chain: Chain
    children: list["Unit"]

    @property
    def blocks(self) -> list[Block]:
        return [block for child in self.children for block in child.blocks]

    def graph(self) -> Graph:
        """All the levels as one graph, whose columns are places in `blocks`."""
        return flatten(self.chain.graph, self.children)

    def collect(self, counts: Counts, ledger: Ledger) -> None:
        """Share out the counts of `graph()`."""
        own = share_out(self.chain.graph, self.children, counts, ledger)
        ledger.setdefault(self, []).append(Tally(*own, np.zeros(0), np.zeros(0)))

    def update(self, found: Sequence[Tally]) -> None:
        self.chain.update(total(found))


Unit = Block | Level


def endless(unit: Unit) -> bool:
    """Whether the frames may run out in the middle of one of its blocks."""
    return isinstance(unit, Level) and unit.chain.open


def flatten(upper: Graph, units: Sequence[Unit]) -> Graph:
    """From a graph whose columns are units, one whose columns are their blocks, in order."""
    offsets = np.cumsum([0, *(len(unit.blocks) for unit in units)])
    graphs = [shifted(unit.graph(), offsets[i]) for i, unit in enumerate(units)]
    return nest(upper, [graphs[i] for i in upper.columns[:, 0]])


def share_out(upper: Graph, units: Sequence[Unit], counts: Counts, ledger: Ledger) -> Counts:
    """Hand the counts of `flatten(upper, units)` down to the units, and return those of `upper`."""
    placed = [units[i] for i in upper.columns[:, 0]]
    above, below = unnest(upper, [unit.graph() for unit in placed], counts)
    for unit, own in zip(placed, below, strict=True):
        unit.collect(own, ledger)
    return above


def counts_of(usage: Usage, bounds: Array) -> Counts:
    return Counts(usage.entered[bounds[:-1]].sum(0), usage.arcs, usage.left[bounds[1:] - 1].sum(0))


def emitted(chain: Chain, occupied: Array) -> Array:
    """Probabilities of a chain's states, as probabilities of the columns that they emit."""
    return occupied @ np.eye(chain.graph.n_columns)[chain.graph.columns[:, 0]]
