"""A scikit-learn classifier as an emission."""

import warnings
from dataclasses import dataclass, field
from functools import cache
from typing import Any

import numpy as np
from numpy.random import Generator

from hmmx.arrays import Array
from hmmx.errors import ConfigError, DataError, suggest
from hmmx.modeling.emissions.base import Emission, require_columns
from hmmx.modeling.estimation import centre_and_spread

_LEAST_POSTERIOR = 1e-6  # trees and neighbours answer zero, which would forbid a state
_DONORS, _NEIGHBOURS = 512, 8


@dataclass
class Classifier(Emission):
    """A scikit-learn classifier of states, scored as posterior over prior.

    `estimator` is a classifier, or the name of one of scikit-learn's, which then gets
    standardised columns. It learns each frame's likeliest state. A frame with missing values
    gets the mean posterior over its completions from the nearest training frames.
    """

    estimator: Any = "LogisticRegression"
    params: dict[str, Any] = field(default_factory=dict)  # the classifier's settings

    joint = True

    def init(self, x: Array, weights: Array, rng: Generator) -> None:
        self.seed_ = int(rng.integers(2**31))
        self.update(x, weights)

    def update(self, x: Array, weights: Array) -> None:
        from sklearn.exceptions import ConvergenceWarning

        missing = np.isnan(x)
        used = (weights.sum(axis=1) > 1e-3) & ~missing.all(axis=1)
        if not used.any():
            raise DataError("The classifier has no frame with a value to learn from.")
        x, states = x[used], weights[used].argmax(axis=1)
        centre, spread = centre_and_spread(x)
        self.units_ = np.where(spread > 0, spread, 1.0)
        complete = np.flatnonzero(~missing[used].any(axis=1))
        donors = complete if len(complete) >= _NEIGHBOURS else np.arange(len(x))
        donors = donors[:: -(-len(donors) // _DONORS)]
        self.donors_ = np.where(np.isnan(x[donors]), centre, x[donors])
        holed = np.isnan(x).any(axis=1)
        x[holed] = self._completions(x[holed]).mean(axis=1)
        self.priors_ = np.bincount(states, minlength=weights.shape[1]) / len(x)
        self.states_ = np.flatnonzero(self.priors_)  # the state of each of the classifier's classes
        self.estimator_ = self._new_estimator()
        if len(self.states_) > 1:
            with warnings.catch_warnings():
                warnings.simplefilter("ignore", ConvergenceWarning)  # EM steps need not be exact
                try:
                    self.estimator_.fit(x, states)
                except ValueError as error:
                    raise ConfigError(f"The classifier cannot be fitted: {error}") from error

    def log_prob(self, x: Array) -> Array:
        require_columns(x, len(self.units_))
        missing = np.isnan(x)
        holed = missing.any(axis=1)
        posteriors = np.empty((len(x), len(self.states_)))
        posteriors[~holed] = self._posteriors(x[~holed])
        if holed.any():
            completions = self._completions(x[holed])
            each = self._posteriors(np.concatenate(completions))
            posteriors[holed] = each.reshape(*completions.shape[:2], -1).mean(axis=1)
        out = np.full((len(x), len(self.priors_)), np.log(_LEAST_POSTERIOR))
        out[:, self.states_] = np.log(
            posteriors.clip(_LEAST_POSTERIOR) / self.priors_[self.states_]
        )
        out[missing.all(axis=1)] = 0.0
        return out

    def _new_estimator(self) -> Any:
        from sklearn.base import clone
        from sklearn.pipeline import make_pipeline
        from sklearn.preprocessing import StandardScaler

        named = isinstance(self.estimator, str)
        try:
            estimator = _named(self.estimator)() if named else clone(self.estimator)
            estimator.set_params(**self.params)
        except (TypeError, ValueError) as error:
            raise ConfigError(f"The classifier {self.estimator} cannot be built. {error}") from None
        for key, value in estimator.get_params().items():
            if key.endswith("random_state") and value is None:
                estimator.set_params(**{key: getattr(self, "seed_", 0)})
        if not (hasattr(estimator, "predict_proba") or hasattr(estimator, "decision_function")):
            raise ConfigError(f"{self.estimator} gives no scores. Choose one with predict_proba.")
        return make_pipeline(StandardScaler(), estimator) if named else estimator

    def _posteriors(self, x: Array) -> Array:
        from scipy.special import softmax

        if len(self.states_) == 1 or not len(x):
            return np.ones((len(x), len(self.states_)))
        if hasattr(self.estimator_, "predict_proba"):
            return self.estimator_.predict_proba(x)
        margins = self.estimator_.decision_function(x)
        return softmax(margins if margins.ndim == 2 else np.outer(margins, [0, 1]), axis=1)

    def _completions(self, x: Array) -> Array:
        """[N, neighbours, D]: each row, with its holes filled from each of its nearest donors."""
        known, centre = ~np.isnan(x), self.donors_.mean(axis=0)
        points, donors = ((rows - centre) / self.units_ for rows in (x, self.donors_))
        distances = known @ (donors**2).T - 2 * np.nan_to_num(points) @ donors.T
        count = min(_NEIGHBOURS, len(donors))
        nearest = distances.argpartition(count - 1, axis=1)[:, :count]
        return np.where(known[:, None], x[:, None], self.donors_[nearest])


@cache
def _named(name: str) -> Any:
    """The name is only looked up in scikit-learn's own list, so it can import nothing else."""
    from sklearn.utils import all_estimators

    known = dict(all_estimators("classifier"))
    if name not in known:
        raise ConfigError(f"scikit-learn has no classifier of that name. {suggest(name, known)}")
    return known[name]
