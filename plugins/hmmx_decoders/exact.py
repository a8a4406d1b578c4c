"""The exact decoders. Each problem type brings its own recursions."""

from collections.abc import Sequence
from dataclasses import dataclass

from hmmx import Decoder, Decoding
from hmmx.inference.problems import Exact
from hmmx.inference.threads import parallel_map


@dataclass
class Viterbi(Decoder):
    """The single best path."""

    accepts = (Exact,)

    def __call__(self, problems: Sequence[Exact]) -> list[Decoding]:
        return parallel_map(lambda problem: problem.viterbi(), problems)


@dataclass
class Posterior(Decoder):
    """The likeliest label of each frame, and the likelihood summed over all paths."""

    accepts = (Exact,)

    def __call__(self, problems: Sequence[Exact]) -> list[Decoding]:
        return parallel_map(lambda problem: problem.posterior(), problems)
