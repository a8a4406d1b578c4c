"""Video segmentation with the dependency-tree HMM."""

from hmmx import hookimpl
from hmmx_segmentation.datasets import Davis, MaskedVideo
from hmmx_segmentation.dt_hmm import DtHmm
from hmmx_segmentation.luv_dct import LuvDct
from hmmx_segmentation.segment import SegmentObjects
from hmmx_segmentation.shapes import MovingShapes


@hookimpl
def hmmx_datasets() -> dict[str, type]:
    return {"davis": Davis, "masked_video": MaskedVideo, "moving_shapes": MovingShapes}


@hookimpl
def hmmx_features() -> dict[str, type]:
    return {"luv_dct": LuvDct}


@hookimpl
def hmmx_models() -> dict[str, type]:
    return {"dt_hmm": DtHmm}


@hookimpl
def hmmx_tasks() -> dict[str, type]:
    return {"segment": SegmentObjects}
