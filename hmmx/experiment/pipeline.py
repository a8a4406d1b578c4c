"""Features, a model and a decoder, as one thing to fit, apply and save."""

import copy
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from typing import Any, Self

from numpy.random import Generator

from hmmx.component import Component
from hmmx.contracts import Dataset, Decode, Decoder, Feature, Model, Task
from hmmx.errors import DataError, HmmxError, MismatchError
from hmmx.inference.problems import Decoding
from hmmx.progress import progress
from hmmx.samples import Prediction, Sample, Streams

Extract = Callable[[int, Feature, Sample], Streams]
"""Gives a sample's streams after the step with this index."""


def apply_step(step: Feature, streams: Streams, output: Streams | None = None) -> Streams:
    """The streams with a step's output laid over them."""
    output = step(streams) if output is None else output
    merged = {**streams, **output}
    before, after = (
        getattr(s.get("features", s.get("signal")), "shape", ())[1:] for s in (streams, merged)
    )
    if before and before != after and "channels" not in output:
        merged.pop("channels", None)  # they named columns that are gone
    return merged


def _whole(sample: Sample) -> Sample:
    if sample.truth.label is None or sample.truth.segments is None:
        return sample
    return replace(sample, truth=replace(sample.truth, segments=None))


@dataclass(eq=False)
class Pipeline(Component):
    """What a run fits. `data` knows how to read new files, and `task` what to make of them."""

    data: Dataset
    steps: list[Feature]
    model: Model
    decoder: Decoder | None
    task: Task

    def __post_init__(self) -> None:
        self.description_: dict[str, Any] = {}  # the columns and channels that it was fitted on

    def fit(self, train: Sequence[Sample], rng: Generator, extract: Extract | None = None) -> Self:
        """A fitted copy."""
        fitted = replace(self, steps=copy.deepcopy(self.steps), model=copy.deepcopy(self.model))
        extract = extract or (lambda _, step, sample: apply_step(step, sample.streams))
        fitted.description_ = {
            name: train[0].streams[name]
            for name in ("columns", "channels")
            if train and name in train[0].streams
        }
        fitted.model.goal_ = next(goal for goal in self.task.needs if goal in self.model.gives)
        if fitted.model.goal_ == "label":  # it holds for the whole clip, whichever rows bear it
            train = [_whole(sample) for sample in train]
        for index, step in enumerate(fitted.steps):
            step.fit(train, rng)
            train = [
                replace(sample, streams=extract(index, step, sample))
                for sample in progress(train, type(step).__name__)
            ]
            train += [
                replace(sample, id=f"{sample.id}#{index}.{n}", streams={**sample.streams, **more})
                for sample in train
                for n, more in enumerate(step.augment(sample.streams))
            ]
        fitted.model.fit(train, rng)
        return fitted

    def decode(self, problems: Sequence[Any]) -> list[Decoding]:
        if self.decoder is None:
            raise MismatchError(f"{type(self.model).__name__} declares no problem_type to decode.")
        return self.decoder(problems)

    def conform(self, streams: Streams) -> Streams:
        """New input with the columns and channels that the pipeline was fitted on."""
        known, given = self.description_.get("columns"), streams.get("columns")
        if known is None or "signal" not in streams:
            return streams
        signal = streams["signal"]
        if given is not None and tuple(given) != tuple(known):
            if missing := [name for name in known if name not in given]:
                found = ", ".join(given[:20])
                raise DataError(
                    f"The model needs the columns {', '.join(missing)}. Found: {found}."
                )
            signal = signal[..., [given.index(name) for name in known]]
        if signal.shape[-1] != len(known):
            raise DataError(f"The model takes {len(known)} columns, not {signal.shape[-1]}.")
        return {**streams, "signal": signal, **self.description_}

    def label(self, sample: Sample, decode: Decode) -> Prediction:
        """The model's prediction from a sample's features."""
        try:
            return self.model.predict(sample.streams, decode)
        except HmmxError as error:
            raise type(error)(f"{sample.id}: {error}") from error
