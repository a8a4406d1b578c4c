"""The library's emissions as options of `model/emission`."""

from dataclasses import dataclass
from typing import Annotated

from annotated_types import Gt

from hmmx.modeling import emissions


@dataclass
class Gaussian(emissions.Gaussian):
    """A Gaussian per state."""

    # Far above the library's floor: a class has few examples, and must fit people it never saw.
    floor: Annotated[float, Gt(0)] = 0.05


EMISSIONS: dict[str, type] = {"gaussian": Gaussian}
