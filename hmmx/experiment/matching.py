"""Whether components can work together, by what they declare, and what would fit if not."""

from collections.abc import Iterator, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from typing import Any, NamedTuple, Self

from hmmx.contracts import Dataset, Decoder, Feature, Model, Task
from hmmx.errors import HmmxError
from hmmx.experiment.settings import build, defaults
from hmmx.registry import registry


class Fault(NamedTuple):
    cause: str
    groups: Sequence[str]  # in which another choice might mend it, the faulty one first
    stage: int  # how far the checks got
    streams: Sequence[str] = ()  # any of which was wanted


@dataclass(frozen=True)
class Parts:
    data: Dataset
    feature: Feature
    transform: Sequence[Feature]
    model: Model
    decoder: Decoder | None
    task: Task

    def fault(self, choices: Mapping[str, str]) -> Fault | None:
        """The first reason why they cannot run."""
        model, task, streams = self.model, self.task, set(self.data.gives)
        named = {group: f"{group}={name}" for group, name in choices.items()}
        stages = [
            (0, "feature", self.feature.needs, self.feature.gives),
            *((1, "transform", step.needs, step.gives) for step in self.transform),
            (2, "model", model.needs, ()),  # what a model gives are goals, not streams
            (3, "task", task.streams, ()),
        ]
        for stage, group, needs, gives in stages:
            if missing := [
                need.split("|") for need in needs if streams.isdisjoint(need.split("|"))
            ]:
                wanted = " and ".join(map(" or ".join, missing))
                given = named["data"] + (f" with {named['feature']}" if stage else "")
                cause = (
                    f"{named[group]} needs {wanted}, but {given} gives {', '.join(sorted(streams))}"
                )
                groups = [group, *("feature", "transform")[:stage]]
                return Fault(cause, groups, stage, sum(missing, []))
            streams.update(gives)
        if set(task.needs).isdisjoint(model.gives):
            wanted, given = " or ".join(task.needs), ", ".join(model.gives)
            cause = f"{named['task']} needs {wanted}, but {named['model']} gives {given}"
            return Fault(cause, ["task", "model"], 4)
        problem = model.problem_type
        if self.decoder and problem and not issubclass(problem, self.decoder.accepts):
            problems = f"the {problem.__name__} problems of {named['model']}"
            return Fault(f"{named['decoder']} cannot solve {problems}", ["decoder"], 5)
        return None

    def cures(self, fault: Fault, choices: Mapping[str, str]) -> str:
        """The single changes that mend everything; failing those, the ones that get further."""
        left = {
            (group, name): swapped.fault(choices)
            for group in fault.groups
            for name, swapped in self._swaps(group)
        }
        fitting = [key for key, other in left.items() if other is None] or [
            key for key, other in left.items() if other and other.stage > fault.stage
        ]
        # A dataset gives a stream such as "mask" once its setting `masks` says where they lie.
        settings = self.data.get_params(deep=False)
        cures = [f"data.{k}=..." for k in settings if {k, k.removesuffix("s")} & {*fault.streams}]
        for group in fault.groups:
            if names := [name for own, name in fitting if own == group]:
                cures.append(f"{group}={', '.join(names)}")
        return "; or ".join(cures) or "nothing that is installed"

    def _swaps(self, group: str) -> Iterator[tuple[str, Self]]:
        """With each other component of a group in turn, on its default settings."""
        for entry in registry().entries(group):
            with suppress(HmmxError):
                other = build(group, defaults(group, entry.name, entry.cls))
                swap: dict[str, Any] = {group: [other] if group == "transform" else other}
                yield entry.name, replace(self, **swap)
