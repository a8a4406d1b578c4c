"""Chain models, their emissions, and general features and transforms."""

from hmmx import hookimpl
from hmmx_chains.context import Context, Standardise
from hmmx_chains.durations import DURATIONS
from hmmx_chains.emissions import EMISSIONS
from hmmx_chains.features import NoFeature, Raw, Skeleton
from hmmx_chains.models import MODELS
from hmmx_chains.simulators import CoupledEvents, EventStreams
from hmmx_chains.transforms import Deltas, Identity, Pca
from hmmx_chains.true_model import TrueModel


@hookimpl
def hmmx_datasets() -> dict[str, type]:
    return {"coupled_events": CoupledEvents, "event_streams": EventStreams}


@hookimpl
def hmmx_features() -> dict[str, type]:
    return {"none": NoFeature, "raw": Raw, "skeleton": Skeleton}


@hookimpl(specname="hmmx_features")  # apart, since a feature and a transform are both "none"
def hmmx_transforms() -> dict[str, type]:
    return {
        "none": Identity,
        "deltas": Deltas,
        "pca": Pca,
        "context": Context,
        "standardise": Standardise,
    }


@hookimpl
def hmmx_emissions() -> dict[str, type]:
    return EMISSIONS


@hookimpl
def hmmx_durations() -> dict[str, type]:
    return DURATIONS


@hookimpl
def hmmx_models() -> dict[str, type]:
    return MODELS | {"generator": TrueModel}
