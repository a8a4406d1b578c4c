"""Decoders: ways to solve the problems that models build."""

from hmmx import hookimpl
from hmmx_decoders.beam import Beam, Online
from hmmx_decoders.exact import Posterior, Viterbi


@hookimpl
def hmmx_decoders() -> dict[str, type]:
    return {"viterbi": Viterbi, "posterior": Posterior, "beam": Beam, "online": Online}
