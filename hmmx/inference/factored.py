"""Several channels, or a duration around a whole chain, solved without their product."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from hmmx.arrays import Array, floats, integers
from hmmx.inference import parallel, sparse
from hmmx.inference.blocks import Blocks
from hmmx.inference.lazy import LazyProduct
from hmmx.inference.problems import Decoding
from hmmx.inference.simd import whole_vectors
from hmmx.inference.trellis import (
    Graph,
    Trellis,
    Unfoldable,
    by_label,
    possible,
    require_frames,
    require_room,
)

BEGINNINGS = 24  # that each node keeps in play


class Passage(NamedTuple):
    """How a sequence passes through the nodes."""

    ends: Array  # [N] the score, by the node in which it ends
    entered: Array  # [T, N] probabilities
    left: Array  # [T, N]
    arcs: Array  # [A] counts


@dataclass(frozen=True, eq=False)
class Factored(Unfoldable):
    """The states of its decodings are the nodes."""

    blocks: Blocks
    scores: Array  # [T, K]
    width: int = BEGINNINGS
    product: Callable[[], Graph] | None = None  # gives the exact graph, if it is worth building

    def __post_init__(self) -> None:
        object.__setattr__(self, "scores", Trellis(self.blocks.lower, self.scores).scores)
        if self.width < 1:
            raise ValueError("A node must keep at least one beginning.")

    @property
    def exact(self) -> bool:
        """Whether `viterbi` and `posterior` are sure to equal those of the product graph."""
        return self.blocks.influence is None and self._beginnings <= self.width

    @property
    def _beginnings(self) -> int:
        return len(self.scores) if len(self.blocks.upper.weights) else 1

    def unfold(self) -> Trellis | LazyProduct:
        if self.product:
            return Trellis(self.product(), self.scores)
        return LazyProduct(self.blocks, self.scores)

    def viterbi(self) -> Decoding:
        return self._decode(np.maximum)

    def posterior(self) -> Decoding:
        return self._decode(np.logaddexp)

    def passage(self, best_only: bool) -> Passage:
        require_frames(self.scores)
        blocks = self.blocks
        upper, lower, stays = blocks.upper, blocks.lower, blocks.stays
        require_room(self.scores, upper.n_states * (6 + (0 if best_only else self.width)) * 8)
        leaving, begins, shares = parallel.forward(
            (upper.start, *upper.incoming[:3]),
            (lower.start, lower.final, *lower.incoming[:3], integers(lower.columns[:, 0])),
            (stays.stay, stays.leave, stays.sizes),
            (blocks.clocks.stay, blocks.clocks.leave),
            blocks.edges,
            integers(blocks.open_ended),
            floats(np.empty((0, 0, 0)) if blocks.influence is None else blocks.influence),
            blocks.moves,
            self.scores,
            whole_vectors(min(self.width, self._beginnings)),
            blocks.censored,
            best_only,
        )
        ends = leaving[-1] + upper.final
        possible(ends.max(), self.scores)
        entered, left, arcs = parallel.backward(
            upper.final, *upper.incoming[:3], leaving, begins, shares, best_only
        )
        return Passage(ends, entered, left, np.bincount(upper.incoming.ids, arcs, len(arcs)))

    def _decode(self, combine: np.ufunc) -> Decoding:
        upper, best_only = self.blocks.upper, combine is np.maximum
        ends, entered, left, _ = self.passage(best_only)
        occupied = (np.cumsum(entered - left, axis=0) + left).clip(0, 1)
        return Decoding(
            occupied.argmax(axis=1),
            float(combine.reduce(ends)),
            sparse.likeliest_labels(occupied, upper.labels, upper.n_labels),
            by_label(combine, upper, ends),
            posteriors=None if best_only else occupied,
        )
