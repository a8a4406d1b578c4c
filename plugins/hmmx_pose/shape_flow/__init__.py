"""Actions from any viewpoint, by templates rendered from motion capture."""

from hmmx import hookimpl
from hmmx_pose.shape_flow.feature import ShapeFlow
from hmmx_pose.shape_flow.model import SfdCrf
from hmmx_pose.shape_flow.multiview import Multiview
from hmmx_pose.shape_flow.split import TestOnly


@hookimpl
def hmmx_datasets() -> dict[str, type]:
    return {"multiview": Multiview}


@hookimpl
def hmmx_splits() -> dict[str, type]:
    return {"test_only": TestOnly}


@hookimpl
def hmmx_features() -> dict[str, type]:
    return {"shape_flow": ShapeFlow}


@hookimpl
def hmmx_models() -> dict[str, type]:
    return {"sfd_crf": SfdCrf}
