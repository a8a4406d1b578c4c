"""What a run was tested on, in a sentence that shows up data which was not read as meant."""

from collections.abc import Sequence

from hmmx.io.files import natural_key
from hmmx.samples import Fold, Sample

_NAMED = 5


def protocol_of(samples: Sequence[Sample], folds: Sequence[Fold]) -> str:
    def counted(count: int, noun: str) -> str:
        return f"{count:,} {noun}{'s' * (count > 1)}"

    labels = {segment.label for sample in samples for segment in sample.truth.segments or ()}
    labels |= {sample.truth.label for sample in samples if sample.truth.label}
    parts = [counted(len(samples), "sample")]
    if labels:
        some = [*sorted(labels, key=natural_key)[:_NAMED], *["…"] * (len(labels) > _NAMED)]
        parts.append(f"{counted(len(labels), 'label')} ({', '.join(some)})")
    if groups := {sample.group for sample in samples} - {None}:
        parts.append(counted(len(groups), "group"))
    text = ", ".join([*parts, counted(len(folds), "fold")])
    trained = [{sample.group for sample in fold.train} for fold in folds]
    shared = any(
        s.group in seen for fold, seen in zip(folds, trained, strict=True) for s in fold.test
    )
    return text + (
        "; tested on groups that training never saw" if any(trained) and not shared else ""
    )
