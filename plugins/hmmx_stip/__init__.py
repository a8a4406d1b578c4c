"""Actions from raw video: interest points, codebooks and the duration CRF."""

from hmmx import hookimpl
from hmmx_stip.codebook import Codebook
from hmmx_stip.crf import DurationCrf
from hmmx_stip.feature import TdStip


@hookimpl
def hmmx_features() -> dict[str, type]:
    return {"td_stip": TdStip, "codebook": Codebook}


@hookimpl
def hmmx_models() -> dict[str, type]:
    return {"duration_crf": DurationCrf}
