"""The human body: silhouettes, and models that track a pose while they recognise an action."""

from hmmx import hookimpl
from hmmx_pose.silhouette import Silhouette


@hookimpl
def hmmx_features() -> dict[str, type]:
    return {"silhouette": Silhouette}
