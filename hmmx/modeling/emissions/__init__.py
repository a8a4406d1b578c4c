"""What the states emit."""

from hmmx.modeling.emissions.base import Emission
from hmmx.modeling.emissions.gaussian import Gaussian

__all__ = ["Emission", "Gaussian"]
