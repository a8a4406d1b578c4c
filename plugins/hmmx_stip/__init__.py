"""Actions from raw video: interest points, codebooks and the duration CRF."""

from hmmx import hookimpl
from hmmx_stip.codebook import Codebook
from hmmx_stip.crf import DurationCrf
from hmmx_stip.feature import TdStip
from hmmx_stip.task import InterestPoints


@hookimpl
def hmmx_features() -> dict[str, type]:
    return {"td_stip": TdStip, "codebook": Codebook}


@hookimpl
def hmmx_models() -> dict[str, type]:
    return {"duration_crf": DurationCrf}


@hookimpl
def hmmx_tasks() -> dict[str, type]:
    return {"interest_points": InterestPoints}
