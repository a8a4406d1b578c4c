"""What the states emit."""

from hmmx.modeling.emissions.autoregressive import Autoregressive
from hmmx.modeling.emissions.base import Emission
from hmmx.modeling.emissions.categorical import Categorical
from hmmx.modeling.emissions.classifier import Classifier
from hmmx.modeling.emissions.gaussian import Gaussian
from hmmx.modeling.emissions.mixture import GaussianMixture
from hmmx.modeling.emissions.poisson import Poisson
from hmmx.modeling.emissions.von_mises import VonMises

__all__ = [
    "Autoregressive",
    "Categorical",
    "Classifier",
    "Emission",
    "Gaussian",
    "GaussianMixture",
    "Poisson",
    "VonMises",
]
