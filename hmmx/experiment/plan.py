"""An experiment's components, built from its config and checked against one another."""

from collections.abc import Callable, Iterable, Mapping
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Annotated, Any, Self

from annotated_types import Ge

from hmmx.contracts import Decoder, Feature, Model, Split, Task
from hmmx.errors import HmmxError, MismatchError
from hmmx.experiment.pipeline import Pipeline
from hmmx.experiment.settings import build, checked, defaults, describe
from hmmx.registry import registry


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
        hints = Options.__annotations__
        options = Options(**{key: checked(key, config[key], hint) for key, hint in hints.items()})
        data, split, feature, model, task = (
            build(group, config[group]) for group in ("data", "split", "feature", "model", "task")
        )
        transforms = [build("transform", node) for node in _steps(config["transform"])]
        decoder = build("decoder", config["decoder"]) if model.problem_type else None
        streams = set(data.gives)
        for group, step in [("feature", feature), *(("transform", t) for t in transforms)]:
            _check_streams(group, step, streams, data.gives, choices)
            streams |= set(step.gives)
        _check_streams("model", model, streams, data.gives, choices)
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


def _missing(needs: Iterable[str], streams: set[str]) -> list[str]:
    return [need for need in needs if streams.isdisjoint(need.split("|"))]


def _check_streams(
    group: str,
    component: Feature | Model,
    streams: set[str],
    inputs: Iterable[str],
    choices: Mapping[str, str],
) -> None:
    if not (missing := _missing(component.needs, streams)):
        return
    cures = [_fitting(group, lambda other: not _missing(other.needs, streams))]
    given = f"data={choices['data']}"
    if group != "feature":
        given += f" with feature={choices['feature']}"
        source = set(inputs)
        cures += [
            _fitting(
                "feature",
                lambda other: (
                    not _missing(other.needs, source)
                    and not _missing(component.needs, source | set(other.gives))
                ),
            )
        ]
    wanted = " and ".join(need.replace("|", " or ") for need in missing)
    cause = f"{group}={choices[group]} needs {wanted}, but {given} gives "
    raise _mismatch(cause + ", ".join(sorted(streams)), cures)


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
