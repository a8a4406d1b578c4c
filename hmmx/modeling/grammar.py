"""Which label may follow which, and how often it does."""

from collections.abc import Iterable, Mapping, Sequence

import numpy as np

from hmmx.arrays import Array, log
from hmmx.errors import ConfigError, suggest

Grammar = Mapping[str, Sequence[str]]
"""For a label, the only labels that it may come after: {"stand": ["sit"]}."""

START = "START"
"""In a grammar, the beginning of the stream."""


def bigram(
    labels: Sequence[str],
    transcripts: Iterable[Sequence[str]] = (),
    grammar: Grammar | None = None,
    smoothing: float = 1.0,
) -> tuple[Array, Array]:
    """Log probabilities of the first label [L] and of each next label [from, to]."""
    index = {label: i for i, label in enumerate([*labels, START])}
    counts = np.full((len(labels) + 1, len(labels)), smoothing)
    for transcript in transcripts:
        for before, after in zip([START, *transcript], transcript, strict=False):
            counts[index[before], index[after]] += 1
    for label, allowed in (grammar or {}).items():
        for name in (label, *allowed):
            if name not in labels and (name != START or label == START):
                raise ConfigError(f"The grammar's '{name}' is no label. {suggest(name, labels)}")
        counts[[i for name, i in index.items() if name not in allowed], index[label]] = 0
    totals = counts.sum(axis=1, keepdims=True)
    weights = log(counts / np.where(totals > 0, totals, 1))
    return weights[-1], weights[:-1]
