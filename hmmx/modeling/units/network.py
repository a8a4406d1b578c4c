"""Units under one graph, as the problems that decoders solve."""

from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property

import numpy as np

from hmmx.arrays import Array
from hmmx.component import Component
from hmmx.errors import ConfigError
from hmmx.inference.blocks import Blocks
from hmmx.inference.factored import BEGINNINGS, Factored
from hmmx.inference.segments import Segments
from hmmx.inference.stays import Stays
from hmmx.inference.trellis import Graph, Trellis
from hmmx.modeling.emissions import Emission, Gaussian
from hmmx.modeling.graphs import funnel, nest, product, shifted, with_clock, with_durations
from hmmx.modeling.units.levels import Block, Unit, flatten

ARCS_PER_STATE = 16  # of the state budget; arcs take most of a graph's memory
_SMALL = 2_000_000  # arcs; a beam is much faster on a graph, if that is quickly built
_UNTIMED = Stays(np.zeros((1, 1)), np.zeros((1, 1)), np.ones(1))


@dataclass(eq=False)
class Network(Component):
    """What it derives from its units it keeps, so make a new one once they have changed."""

    upper: Graph  # its columns are places in `units`
    units: list[Unit]
    censored: bool = False  # the frames may run out anywhere, at the upper state's final weight
    joint: list[Emission] = field(default_factory=list)  # per channel, in place of the blocks' own

    @cached_property
    def blocks(self) -> list[Block]:
        return [block for unit in self.units for block in unit.blocks]

    @cached_property
    def top(self) -> Graph:
        """All levels above the blocks, as one graph. A state of it is a node."""
        top = flatten(self.upper, self.units)
        sizes = [len(self.units[i].blocks) for i in self.upper.columns[:, 0]]
        return replace(top, final=np.repeat(self.upper.final, sizes)) if self.censored else top

    @cached_property
    def nodes(self) -> list[Block]:
        return [self.blocks[i] for i in self.top.columns[:, 0]]

    @cached_property
    def offsets(self) -> Array:
        """[C, B + 1] the first column of the scores of each channel and block."""
        sizes = np.array([[c.graph.n_columns for c in block.chains] for block in self.blocks]).T
        ends = np.cumsum(sizes).reshape(sizes.shape)
        return np.c_[ends[:, 0] - sizes[:, 0], ends]

    @cached_property
    def flat(self) -> bool:
        """Whether it is one chain, with no product in it."""
        return all(len(block.chains) == 1 and not block.clock for block in self.blocks)

    def scores(self, rows: list[Array]) -> Array:
        channels = zip(self._emissions, rows, strict=True)
        parts = [emission.log_prob(x) for emissions, x in channels for emission in emissions]
        return np.hstack(parts) if len(parts) > 1 else parts[0]

    @cached_property
    def _emissions(self) -> list[Sequence[Emission]]:
        if self.joint:
            return [[emission] for emission in self.joint]
        return list(map(_merged, zip(*(block.emissions for block in self.blocks), strict=True)))

    def problem(self, scores: Array, width: int = BEGINNINGS) -> Trellis | Segments | Factored:
        """The cheapest form. It is exact if the network is flat."""
        if not self.flat:
            small = self.size[1] <= _SMALL
            return Factored(self.factors, scores, width, (lambda: self.exact) if small else None)
        if self.stays.sizes.max() > 1:
            return self.segments(scores)
        return Trellis(self.joined, scores)

    def segments(self, scores: Array) -> Segments:
        censored = self.censored or self.blocks[0].chains[0].open
        return Segments(self.joined, self.stays, scores, censored)

    @cached_property
    def chains(self) -> list[Graph]:
        """Those of each node and channel, reading their own columns."""
        own = [
            [shifted(chain.graph, self.offsets[c, b]) for c, chain in enumerate(block.chains)]
            for b, block in enumerate(self.blocks)
        ]
        return [graph for b in self.top.columns[:, 0] for graph in own[b]]

    @cached_property
    def stays(self) -> Stays:
        return Stays.concatenate([chain.stays for node in self.nodes for chain in node.chains])

    @cached_property
    def joined(self) -> Graph:
        """A flat network as one graph, before durations."""
        graph = nest(self.top, self.chains)
        final = np.repeat(self.top.final, [chain.n_states for chain in self.chains])
        return replace(graph, final=final) if self.censored else graph

    @cached_property
    def factors(self) -> Blocks:
        columns = np.vstack([graph.columns for graph in self.chains])
        return Blocks(
            self.top,
            replace(Graph.union(self.chains), columns=columns),
            self.stays,
            Stays.concatenate([n.clock.stays if n.clock else _UNTIMED for n in self.nodes]),
            np.array([node.chains[0].open for node in self.nodes]),
            self._influence(),
            self.censored,
        )

    @cached_property
    def exact(self) -> Graph:
        """One graph, with a state for every combination of states and ages."""
        if self.flat:
            return self.segments(np.empty((0, self.offsets[-1, -1]))).unfold().graph
        graphs = [self._product(node) for node in range(len(self.nodes))]
        anywhere = [np.zeros(graph.n_states) for graph in graphs]
        if len(self.top.weights):
            graphs = [funnel(graph) for graph in graphs]
            anywhere = [np.where(graph.final > -np.inf, -np.inf, 0.0) for graph in graphs]
        graph = nest(self.top, graphs)
        final = np.concatenate(list(map(np.add, anywhere, self.top.final)))
        return replace(graph, final=final) if self.censored else graph

    @cached_property
    def size(self) -> tuple[float, float]:
        """The states and, at most, the arcs within the nodes of `exact`, without building it."""
        states = arcs = 0.0
        for node in self.nodes:
            parts = [*node.chains, *([node.clock] if node.clock else [])]
            sizes = [(part.stays.sizes, part.graph.sources) for part in parts]
            states += np.prod([float(size.sum()) for size, _ in sizes])
            arcs += np.prod([float(size.sum() + size[moves].sum()) for size, moves in sizes])
        return states, arcs

    def require_budget(self, max_states: int) -> None:
        states, arcs = self.size
        if states > max_states or arcs > ARCS_PER_STATE * max_states:
            raise ConfigError(
                f"Exact inference would take {states:,.0f} states and {arcs:,.0f} arcs. The budget "
                f"is {max_states:,} states, with {ARCS_PER_STATE} arcs each. Use model.inference="
                "factored, or fewer states or channels, or raise model.max_states."
            )

    def _product(self, node: int) -> Graph:
        block, factors, n = self.nodes[node], self.factors, len(self.nodes[node].chains)
        graphs = [
            with_durations(graph, chain.stays, chain.open)
            for graph, chain in zip(self.chains[node * n :], block.chains, strict=False)
        ]
        to_states = factors.edges[node, :-1] - self.offsets[:, self.top.columns[node, 0]]

        def coupling(sources: Array, targets: Array) -> Array:
            sources, targets = sources + to_states, targets + to_states
            return np.sum([factors.coupling(sources, c, targets[:, c]) for c in range(n)], axis=0)

        graph = product(graphs, None if block.factors is None else coupling)
        return with_clock(graph, block.clock.stays) if block.clock else graph

    def _influence(self) -> Array | None:
        if all(block.factors is None for block in self.blocks):
            return None
        width = max(graph.n_states for graph in self.chains)
        tables = []
        for node in self.nodes:
            for c, chain in enumerate(node.chains):
                tables.append(np.ones((chain.graph.n_states, len(node.chains), width)))
                if node.factors is not None:
                    factors = node.factors[:, c, : chain.graph.n_states].swapaxes(0, 1)
                    tables[-1][..., : factors.shape[2]] = factors
        return np.vstack(tables)


def _merged(emissions: Sequence[Emission]) -> Sequence[Emission]:
    """Diagonal Gaussians as one: with many labels, the calls would cost more than the sums."""
    plain = [
        each
        for each in emissions
        if isinstance(each, Gaussian)
        and each.covariance == "diag"
        and type(each).log_prob is Gaussian.log_prob
    ]
    if len(plain) < len(emissions):
        return emissions
    means = np.vstack([each.means_ for each in plain])
    return [Gaussian.from_params(means, np.vstack([each.variances_ for each in plain]))]
