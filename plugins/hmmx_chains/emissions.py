"""The library's emissions as options of `model/emission`.

Their floors are far above the library's: a class has few examples, and must fit people it never
saw.
"""

from dataclasses import dataclass
from typing import Annotated

from annotated_types import Ge, Gt, Interval

from hmmx.modeling import emissions

Floor = Annotated[float, Gt(0)]


@dataclass
class Gaussian(emissions.Gaussian):
    """A Gaussian per state: diagonal, full, tied or spherical."""

    floor: Floor = 0.05


@dataclass
class GaussianMixture(emissions.GaussianMixture):
    """A mixture of Gaussians per state."""

    floor: Floor = 0.05


@dataclass
class Categorical(emissions.Categorical):
    """A distribution over symbols per state, for one column of whole numbers."""

    pseudocount: Annotated[float, Ge(0)] | None = 0.1


@dataclass
class Poisson(emissions.Poisson):
    """A Poisson rate per state and column, for counts."""

    floor: Floor = 0.05


@dataclass
class VonMises(emissions.VonMises):
    """A von Mises distribution per state and column, for angles."""

    floor: Annotated[float, Interval(ge=1e-12, lt=1)] = 0.005


@dataclass
class Autoregressive(emissions.Autoregressive):
    """A linear prediction from the last frames, with Gaussian noise, per state."""

    floor: Floor = 0.05


@dataclass
class Classifier(emissions.Classifier):
    """A scikit-learn classifier of states, by name, scored as posterior over prior."""

    estimator: str = "LogisticRegression"


EMISSIONS: dict[str, type] = {
    "gaussian": Gaussian,
    "gmm": GaussianMixture,
    "categorical": Categorical,
    "poisson": Poisson,
    "von_mises": VonMises,
    "autoregressive": Autoregressive,
    "classifier": Classifier,
}
