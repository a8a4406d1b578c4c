"""The settings of `dt_hmm`, apart from it so that its parts can read them."""

from dataclasses import dataclass
from typing import Annotated, Literal

from annotated_types import Ge, Gt, Interval


@dataclass
class Settings:
    dimensions: Literal[2, 3] = 3  # 2 leaves out every link between frames
    object_states: Annotated[int, Interval(ge=1, le=16)] = 2
    background_states: Annotated[int, Interval(ge=1, le=16)] = 3
    components: Annotated[int, Interval(ge=1, le=32)] = 4  # Gaussians in a state's mixture
    variance_floor: Annotated[float, Gt(0)] = 4.0  # in squared 8-bit levels
    min_size: Annotated[float, Ge(0)] = 3.0  # blocks that a Gaussian needs
    window: Annotated[int, Interval(ge=1, le=64)] = 1  # frames that are decoded together
    trees: Annotated[int, Interval(ge=1, le=1000)] = 3
    dual: bool = False  # each random tree is joined by its two complementary duals
    training: Literal["viterbi", "baum_welch"] = "viterbi"
    iterations: Annotated[int, Interval(ge=0, le=100)] = 0  # of training, on each window
    tolerance: Annotated[float, Ge(0)] = 0.01  # the gain per block at which training stops
    # Each of these goes beyond the paper.
    contrast: bool = True  # colour contrast chooses the trees' edges and their transitions
    flow: bool = True  # a block's temporal neighbour is where the optical flow leads
    track: bool = True  # search near the objects, and weigh where they were a frame ago
    motion: bool = True  # weigh motion against the camera's, and the remembered scenery
    adapt: bool = True  # let the emissions follow the latest frames
    refine: bool = True  # place outlines to the pixel

    def __post_init__(self) -> None:
        if self.dimensions == 2:
            self.flow = self.track = self.motion = self.adapt = False
