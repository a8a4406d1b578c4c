"""Experiments with hidden Markov models on video, tracks and multi-channel signals."""

from typing import TYPE_CHECKING

import lazy_loader

# The names are listed in __init__.pyi and imported on first use, so that a program that wants
# only `HMM` never waits for Hydra, MLflow or OpenCV.
if not TYPE_CHECKING:
    __getattr__, __dir__, __all__ = lazy_loader.attach_stub(__name__, __file__)
