"""The decoders that prune: beam search, and beam search with a rule that commits labels."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Annotated, Any

from annotated_types import Ge, Interval

from hmmx import Decoder, Decoding, Trellis
from hmmx.inference.beam import beam_search, online_search, sweep, switches
from hmmx.inference.problems import Commit, Pruning, Search
from hmmx.inference.threads import parallel_map
from hmmx.inference.trellis import Unfoldable
from hmmx.streaming import Stream

TRELLIS_PRUNING = Pruning(width=2000)
STREAM_LAG = 8
# A commit settles a whole clip. It waits for a clear lead, and is forced only to bound the memory.
CLIP_PRUNING = TRELLIS_PRUNING._replace(margin=500.0)
CLIP_LAG = 1000


@dataclass
class Beam(Decoder):
    """The best path among the hypotheses that survive pruning at each frame."""

    # Each of these is left to the problem by default, since scores differ in scale and cost.
    width: Annotated[int, Interval(ge=1, le=10**9)] | None = None  # survivors at most
    margin: Annotated[float, Ge(0)] | None = None  # how far below the best score they may be
    per_label: bool | None = None  # prune within each label, so that none dies out

    accepts = (Unfoldable, Search)

    def __call__(self, problems: Sequence[Unfoldable | Search]) -> list[Decoding]:
        return parallel_map(self._decode, [_unfold(problem) for problem in problems])

    def _decode(self, problem: Trellis | Search) -> Decoding:
        return beam_search(problem, self._pruning(problem, TRELLIS_PRUNING))

    def _pruning(self, problem: Trellis | Search, of_trellis: Pruning) -> Pruning:
        usual = of_trellis if isinstance(problem, Trellis) else problem.pruning
        chosen = {name: getattr(self, name) for name in Pruning._fields}
        return usual._replace(**{name: v for name, v in chosen.items() if v is not None})


@dataclass
class Online(Beam):
    """Beam search that makes each frame's label final while later frames still arrive."""

    lag: Annotated[int, Interval(ge=0, le=10**6)] | None = None  # the longest wait, in frames
    urgency: Annotated[float, Ge(0)] = 0.0  # λ of eq. 4.6: the doubt allowed per frame waited

    def _decode(self, problem: Trellis | Search) -> Decoding:
        return online_search(problem, *self._settings(problem))

    def stream(self, problem: Unfoldable | Search) -> Stream[Any, Commit]:
        unfolded = _unfold(problem)
        return sweep(unfolded, *self._settings(unfolded), forget=True)

    def _settings(self, problem: Trellis | Search) -> tuple[Pruning, int, float]:
        clip = not switches(problem)
        pruning = self._pruning(problem, CLIP_PRUNING if clip else TRELLIS_PRUNING)
        usual = CLIP_LAG if clip or self.urgency else STREAM_LAG
        return pruning, usual if self.lag is None else self.lag, self.urgency


def _unfold(problem: Unfoldable | Search) -> Trellis | Search:
    return problem.unfold() if isinstance(problem, Unfoldable) else problem
