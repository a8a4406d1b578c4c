"""An experiment's components, built from its config and checked against one another."""

from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Annotated, Any, Self

from annotated_types import Ge

from hmmx.contracts import Split
from hmmx.errors import MismatchError
from hmmx.experiment.matching import Parts
from hmmx.experiment.pipeline import Pipeline
from hmmx.experiment.settings import build, checked, describe


@dataclass(frozen=True)
class Options:
    """The config's keys that belong to no group."""

    seed: Annotated[int, Ge(0)]
    runs_dir: Path
    data_dir: Path
    threads: Annotated[int, Ge(1)] | None
    cache_gb: Annotated[float, Ge(0)]
    videos: Annotated[int, Ge(0)]
    force: bool


@dataclass(frozen=True)
class Plan:
    pipeline: Pipeline
    split: Split
    options: Options
    choices: Mapping[str, str]  # for each group, the name that was chosen; it may be a preset's

    @classmethod
    def from_config(cls, config: Mapping[str, Any], choices: Mapping[str, str]) -> Self:
        """Raises `MismatchError` if the components cannot work together."""
        keys = Options.__annotations__
        options = Options(**{key: checked(key, config[key], Options, key) for key in keys})
        data, split, feature, model, task = (
            build(group, config[group]) for group in ("data", "split", "feature", "model", "task")
        )
        transforms = [build("transform", node) for node in _steps(config["transform"])]
        decoder = build("decoder", config["decoder"]) if model.problem_type else None
        parts = Parts(data, feature, transforms, model, decoder, task)
        if fault := parts.fault(choices):
            raise MismatchError(f"{fault.cause}. What would fit: {parts.cures(fault, choices)}.")
        pipeline = Pipeline(data, [feature, *transforms], model, decoder, task)
        return cls(
            pipeline, split, options, {**choices, **({} if decoder else {"decoder": "none"})}
        )

    def config(self) -> dict[str, Any]:
        """The resolved config, from which `from_config` builds this plan again."""
        pipeline = self.pipeline
        feature, *transforms = pipeline.steps
        nodes = [describe("transform", step) for step in transforms]
        return {
            **{k: str(v) if isinstance(v, Path) else v for k, v in vars(self.options).items()},
            "data": describe("data", pipeline.data),
            "split": describe("split", self.split),
            "feature": describe("feature", feature),
            "transform": nodes[0] if len(nodes) == 1 else {"steps": _by_name(nodes)},
            "model": describe("model", pipeline.model),
            "decoder": describe("decoder", pipeline.decoder) if pipeline.decoder else None,
            "task": describe("task", pipeline.task),
        }


def _steps(node: Mapping[str, Any]) -> list[Mapping[str, Any]]:
    """A transform is one component, or a preset with `steps: {name: settings}`."""
    if "name" in node or "steps" not in node:
        return [node]
    return [{"name": name, **(settings or {})} for name, settings in node["steps"].items()]


def _by_name(nodes: list[dict[str, Any]]) -> dict[str, Any]:
    steps: dict[str, Any] = {}
    for node in nodes:
        steps[node["name"] + (str(len(steps)) if node["name"] in steps else "")] = node
    return steps
