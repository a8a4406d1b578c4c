"""Trajectories: invariant features and models that compare tracks."""

from hmmx import hookimpl
from hmmx_trajectories.cluster import Cluster
from hmmx_trajectories.curvature import Curvature, TurningRate
from hmmx_trajectories.curves import Curves
from hmmx_trajectories.detect import Detect
from hmmx_trajectories.elastic import Dtw, Lcss
from hmmx_trajectories.public import Unistrokes, Vmt
from hmmx_trajectories.quantised import Bhattacharyya, CurvatureHmm, HmmSvm
from hmmx_trajectories.tracks import Tracks


@hookimpl
def hmmx_datasets() -> dict[str, type]:
    return {"curves": Curves, "tracks": Tracks, "unistrokes": Unistrokes, "vmt": Vmt}


@hookimpl
def hmmx_features() -> dict[str, type]:
    return {"curvature": Curvature, "turning_rate": TurningRate}


@hookimpl
def hmmx_models() -> dict[str, type]:
    return {
        "bhattacharyya": Bhattacharyya,
        "curvature_hmm": CurvatureHmm,
        "dtw": Dtw,
        "hmm_svm": HmmSvm,
        "lcss": Lcss,
    }


@hookimpl
def hmmx_tasks() -> dict[str, type]:
    return {"cluster": Cluster, "detect": Detect}
