"""Checks on the settings and the parameters that a user gives to the library."""

from functools import cache
from typing import Any, get_type_hints

import numpy as np
from numpy.typing import ArrayLike

from hmmx.arrays import Array
from hmmx.component import Component
from hmmx.errors import ConfigError


def check_settings(component: Component) -> None:
    """Hold each setting to its annotation."""
    from pydantic import ValidationError

    cls: type = type(component)
    for name, value in component.get_params(deep=False).items():
        try:
            plain = value.item() if isinstance(value, np.generic) else value
            _checker(cls, name).validate_python([plain])
        except ValidationError as error:
            causes = "; or: ".join(dict.fromkeys(problem["msg"] for problem in error.errors()))
            raise ConfigError(f"{name}={value!r} is not valid. {causes}.") from None


@cache
def _checker(cls: type, name: str) -> Any:
    from pydantic import ConfigDict, TypeAdapter

    hint: Any = get_type_hints(cls, include_extras=True)[name]
    return TypeAdapter(list[hint], config=ConfigDict(strict=True, arbitrary_types_allowed=True))


def generator(random_state: Any) -> np.random.Generator:
    try:
        return np.random.default_rng(random_state)
    except (TypeError, ValueError) as error:
        raise ConfigError(f"random_state={random_state!r} is not a seed: {error}") from None


def finite(name: str, values: ArrayLike) -> Array:
    """The values as a new float64 array."""
    try:
        array = np.array(values, np.float64, order="C")
    except (TypeError, ValueError) as error:
        raise ConfigError(f"The {name} must be an array of numbers: {error}") from None
    if not (array.size and np.isfinite(array).all()):
        raise ConfigError(f"The {name} must be finite numbers, and at least one.")
    return array


def per_state(name: str, values: ArrayLike) -> Array:
    """A [K, D] table, from that or from one value for each state."""
    array = finite(name, values)
    if array.ndim not in (1, 2):
        raise ConfigError(f"The {name} must be [states] or [states, values], not {array.shape}.")
    return array.reshape(len(array), -1)


def positive(name: str, values: ArrayLike, shape: tuple[int, ...]) -> Array:
    """Positive values of this shape. Trailing axes that are left out repeat."""
    array = finite(name, values)
    if array.shape != shape[: array.ndim]:
        raise ConfigError(f"The {name} must have the shape {shape}, not {array.shape}.")
    if array.min() <= 0:
        raise ConfigError(f"The {name} must be above zero, but one is {array.min():g}.")
    return np.broadcast_to(array.T, shape[::-1]).T.copy()


def distributions(name: str, values: ArrayLike, ndim: int) -> Array:
    """Probabilities that sum to one along the last axis, but for rounding."""
    array = finite(name, values)
    if array.ndim != ndim:
        raise ConfigError(f"The {name} must have {ndim} axes, but the shape is {array.shape}.")
    if array.min() < 0:
        raise ConfigError(f"The {name} are probabilities, but one is {array.min():g}.")
    totals = array.sum(axis=-1, keepdims=True)
    if (wrong := totals[np.abs(totals - 1) > 1e-5]).size:
        raise ConfigError(f"The {name} must sum to 1 in each row, but one sums to {wrong[0]:g}.")
    return array / totals
