"""The hooks of a plugin: a module listed under the entry-point group `hmmx`.

Each component hook returns {name: dataclass}. The dataclass's fields become typed config keys,
and the first line of its docstring describes it in `hmmx list`.
"""

# mypy: disable-error-code="empty-body"

import pluggy

hookspec = pluggy.HookspecMarker("hmmx")
hookimpl = pluggy.HookimplMarker("hmmx")


@hookspec
def hmmx_datasets() -> dict[str, type]:
    """Subclasses of `Dataset`, chosen by `data=`."""


@hookspec
def hmmx_splits() -> dict[str, type]:
    """Subclasses of `Split`, chosen by `split=`."""


@hookspec
def hmmx_features() -> dict[str, type]:
    """Subclasses of `Feature`, chosen by `feature=`, and of `Transform`, by `transform=`."""


@hookspec
def hmmx_emissions() -> dict[str, type]:
    """Subclasses of `Emission`, chosen by `model/emission=`."""


@hookspec
def hmmx_durations() -> dict[str, type]:
    """Subclasses of `Duration`, chosen by `model/duration=`."""


@hookspec
def hmmx_models() -> dict[str, type]:
    """Subclasses of `Model`, chosen by `model=`."""


@hookspec
def hmmx_decoders() -> dict[str, type]:
    """Subclasses of `Decoder`, chosen by `decoder=`."""


@hookspec
def hmmx_tasks() -> dict[str, type]:
    """Subclasses of `Task`, chosen by `task=`."""


@hookspec
def hmmx_configs() -> str:
    """The name of a package of YAML presets and experiments, laid out like `conf/`."""
