"""An experiment's components, built from its config and checked against one another."""

from collections.abc import Callable, Iterable, Mapping
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Annotated, Any, Self

from annotated_types import Ge

from hmmx.contracts import Decoder, Model, Split, Task
from hmmx.errors import HmmxError, MismatchError
from hmmx.experiment.pipeline import Pipeline
from hmmx.experiment.settings import build, checked, defaults, describe
from hmmx.registry import registry

Stage = tuple[str, Iterable[str], Iterable[str]]
"""A config group, the streams that its component needs, and those that it gives."""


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
        steps = [("feature", feature), *(("transform", step) for step in transforms)]
        needs = [(group, step.needs, step.gives) for group, step in steps]
        _check_streams(
            [*needs, ("model", model.needs, ()), ("task", task.streams, ())], data.gives, choices
        )
        _check_model(model, decoder, task, choices)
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


def _check_streams(stages: list[Stage], inputs: Iterable[str], choices: Mapping[str, str]) -> None:
    if not (gap := _first_gap(stages, inputs)):
        return
    index, missing, streams = gap
    at = stages[index][0]

    def mends(group: str) -> Callable[[Any], bool]:
        """Whether another choice for a group gets the streams past the stage that failed."""

        def test(other: Any) -> bool:
            needs = other.streams if group == "task" else other.needs
            own = (group, needs, getattr(other, "gives", ()))
            swapped = [own if stage[0] == group else stage for stage in stages[: index + 1]]
            return not _first_gap(swapped, inputs)

        return test

    groups = dict.fromkeys(stage[0] for stage in stages[: index + 1] if stage[0] != "model")
    cures = [_fitting(group, mends(group)) for group in dict.fromkeys([at, *groups])]
    given = f"data={choices['data']}" + (f" with feature={choices['feature']}" if index else "")
    wanted = " and ".join(need.replace("|", " or ") for need in missing)
    cause = f"{at}={choices[at]} needs {wanted}, but {given} gives {', '.join(sorted(streams))}"
    raise _mismatch(cause, cures)


def _first_gap(
    stages: list[Stage], inputs: Iterable[str]
) -> tuple[int, list[str], set[str]] | None:
    """The first stage whose needs are not met, those needs, and the streams that it gets."""
    streams = set(inputs)
    for index, (group, needs, gives) in enumerate(stages):
        if missing := [need for need in needs if streams.isdisjoint(need.split("|"))]:
            return index, missing, streams
        if group != "model":  # what a model gives are goals, not streams
            streams.update(gives)
    return None


def _check_model(
    model: Model, decoder: Decoder | None, task: Task, choices: Mapping[str, str]
) -> None:
    if set(task.needs).isdisjoint(model.gives):
        raise _mismatch(
            f"task={choices['task']} needs {' or '.join(task.needs)}, "
            f"but model={choices['model']} gives {', '.join(model.gives)}",
            [
                _fitting("task", lambda other: bool(set(other.needs) & set(model.gives))),
                _fitting("model", lambda other: bool(set(task.needs) & set(other.gives))),
            ],
        )
    if decoder and (problem := model.problem_type) and not issubclass(problem, decoder.accepts):
        raise _mismatch(
            f"decoder={choices['decoder']} cannot solve the {problem.__name__} problems "
            f"of model={choices['model']}",
            [_fitting("decoder", lambda other: issubclass(problem, other.accepts))],
        )


def _fitting(group: str, fits: Callable[[Any], bool]) -> str:
    """The components of a group that pass a test with their default settings."""
    names = []
    for entry in registry().entries(group):
        with suppress(HmmxError):
            if fits(build(group, defaults(group, entry.name, entry.cls))):
                names.append(entry.name)
    return f"{group}={', '.join(names)}" if names else ""


def _mismatch(cause: str, cures: list[str]) -> MismatchError:
    fitting = "; or ".join(filter(None, cures)) or "nothing that is installed"
    return MismatchError(f"{cause}. What would fit: {fitting}.")
