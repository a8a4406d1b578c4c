"""One label for each sample."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np
from numpy.random import Generator

from hmmx import DataError, Fold, Outcome, Sample, Split, Task
from hmmx_tasks.confusion import draw_confusion, macro_f1


@dataclass
class Classify(Task):
    """Give each clip, track or sequence one label."""

    needs = ("label",)

    def folds(self, samples: Sequence[Sample], split: Split, rng: Generator) -> Sequence[Fold]:
        for sample in samples:
            if sample.truth.label is None and sample.truth.segments:
                raise DataError(
                    f"The label changes within '{sample.id}'. Give each sequence an id "
                    "(data.columns.id=), or find the segments with experiment=continuous."
                )
            if sample.truth.label is None and sample.part != "test":
                raise DataError(
                    f"'{sample.id}' has no label. Tables need a label column (data.columns.label= "
                    "names another), and files a folder per label."
                )
        return split.folds(samples, rng)

    def score(self, outcomes: Sequence[Outcome]) -> dict[str, float]:
        truth, predicted = _labels(outcomes)
        if not truth:
            return {}
        accuracy = float(np.mean(np.array(truth) == np.array(predicted)))
        return {"accuracy": accuracy, "macro_f1": macro_f1(truth, predicted)}

    def report(self, outcomes: Sequence[Outcome], folder: Path) -> None:
        truth, predicted = _labels(outcomes)
        if truth:
            draw_confusion(truth, predicted, folder)


def _labels(outcomes: Sequence[Outcome]) -> tuple[list[str], list[str]]:
    known = [outcome for outcome in outcomes if outcome.sample.truth.label is not None]
    return [str(o.sample.truth.label) for o in known], [str(o.prediction.label) for o in known]
