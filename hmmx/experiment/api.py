"""Experiments from Python."""

from collections.abc import Iterator
from contextlib import contextmanager
from typing import TYPE_CHECKING, Any, cast

from hydra.errors import HydraException
from hydra.types import RunMode
from omegaconf import DictConfig, OmegaConf
from omegaconf.errors import OmegaConfBaseException
from yaml import YAMLError

from hmmx.errors import ConfigError
from hmmx.experiment.compose import CONFIG, as_typed, create_hydra
from hmmx.experiment.plan import Plan
from hmmx.registry import GROUPS

if TYPE_CHECKING:
    from hmmx.experiment.tracking import Result


def run(*overrides: str) -> "Result":
    """Run and log one experiment: `run("experiment=auslan", "model=hsmm")`."""
    chosen = plan(*overrides)
    from hmmx.experiment.tracking import run_plan

    return run_plan(chosen)


def plan(*overrides: str) -> Plan:
    """The checked components of an experiment, without running it."""
    if not all(isinstance(override, str) for override in overrides):
        raise ConfigError('Give each override as a string of its own: run("a=1", "b=2").')
    with config_errors():
        loader = create_hydra().config_loader
        config = loader.load_configuration(CONFIG, [as_typed(o) for o in overrides], RunMode.RUN)
        return plan_of(config, config.hydra.runtime.choices)


def plan_of(config: DictConfig, choices: Any) -> Plan:
    visible = OmegaConf.masked_copy(config, [str(key) for key in config if key != "hydra"])
    with config_errors():
        values = cast(dict[str, Any], OmegaConf.to_container(visible, resolve=True))
    names = {kind: str(choices.get(kind) or "none") for kind in ("experiment", *GROUPS)}
    return Plan.from_config(values, names)


@contextmanager
def config_errors() -> Iterator[None]:
    """What Hydra, OmegaConf and YAML refuse is a user's mistake."""
    try:
        yield
    except (HydraException, OmegaConfBaseException, YAMLError) as error:
        raise ConfigError(str(error) or str(error.__cause__)) from error
