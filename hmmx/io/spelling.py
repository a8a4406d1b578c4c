"""Labels and groups that were typed in more than one way."""

import logging
import re
import unicodedata
from collections import Counter
from collections.abc import Callable, Iterable, Sequence
from dataclasses import replace

from hmmx.samples import BACKGROUND, Sample, Truth, labels_of, segments_of

log = logging.getLogger(__name__)


def folded(name: str) -> str:
    """The same for names that differ only in case, and for 3 and 3.0. But "a" and "A" may well be
    two classes."""
    name = re.sub(r"^(-?\d+)[.,]0$", r"\1", unicodedata.normalize("NFC", name))
    return name.casefold() if len(name) > 1 else name


def one_spelling(samples: Sequence[Sample]) -> list[Sample]:
    """The samples with each label and each group in its commonest spelling."""
    groups = respellings(sample.group for sample in samples)
    labels = respellings(
        label
        for sample in samples
        for label in (sample.truth.label, *(run.label for run in sample.truth.segments or ()))
    )
    if not groups and not labels:
        return list(samples)
    return [
        replace(s, truth=_respelt(s.truth, labels), group=groups.get(s.group or "", s.group))
        for s in samples
    ]


def spelt_as(known: Iterable[str]) -> Callable[[str], str]:
    """Gives a name the spelling that it has among these, if it is among them."""
    names = set(known)
    usual = {folded(name): name for name in sorted(names)}
    return lambda name: name if name in names else usual.get(folded(name), name)


def respellings(names: Iterable[str | None]) -> dict[str, str]:
    """For each name that is not in its commonest spelling, that spelling."""
    counts = Counter(filter(None, names))
    usual = {folded(name): name for name, _ in reversed(counts.most_common())}
    found = {name: usual[folded(name)] for name in counts if usual[folded(name)] != name}
    if found:
        log.warning("Reading %s.", ", ".join(f"'{a}' as '{b}'" for a, b in found.items()))
    return found


def _respelt(truth: Truth, names: dict[str, str]) -> Truth:
    if not truth.segments:
        return replace(truth, label=names.get(truth.label or "", truth.label))
    frames = [names.get(name, name) for name in labels_of(truth.segments, truth.segments[-1].end)]
    segments = tuple(run for run in segments_of(frames) if run.label != BACKGROUND)
    distinct = {run.label for run in segments}
    return replace(truth, label=distinct.pop() if len(distinct) == 1 else None, segments=segments)
