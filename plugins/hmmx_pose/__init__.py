"""The human body: silhouettes, and models that track a pose while they recognise an action."""

from hmmx import hookimpl
from hmmx_pose.dban import Dban
from hmmx_pose.hvt_hmm import HvtHmm
from hmmx_pose.shape_flow.feature import ShapeFlow
from hmmx_pose.shape_flow.model import SfdCrf
from hmmx_pose.shape_flow.multiview import Multiview
from hmmx_pose.silhouette import Silhouette
from hmmx_pose.split import Rotations
from hmmx_pose.trials import PoseTrials


@hookimpl
def hmmx_datasets() -> dict[str, type]:
    return {"pose_trials": PoseTrials, "multiview": Multiview}


@hookimpl
def hmmx_splits() -> dict[str, type]:
    return {"rotations": Rotations}


@hookimpl
def hmmx_features() -> dict[str, type]:
    return {"silhouette": Silhouette, "shape_flow": ShapeFlow}


@hookimpl
def hmmx_models() -> dict[str, type]:
    return {"hvt_hmm": HvtHmm, "dban": Dban, "sfd_crf": SfdCrf}
