"""Which label may follow which, and how often it does."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import replace
from itertools import pairwise

import numpy as np

from hmmx.arrays import Array, log
from hmmx.errors import ConfigError, suggest
from hmmx.inference.trellis import Graph
from hmmx.samples import BACKGROUND

Grammar = Mapping[str, Sequence[str]]
"""For a label, the only labels that it may come after: {"stand": ["sit"]}."""

START = "START"
"""In a grammar, the beginning of the stream."""


def bigram(
    labels: Sequence[str],
    transcripts: Iterable[Sequence[str]] = (),
    grammar: Grammar | None = None,
) -> tuple[Array, Array]:
    """Log probabilities of the first label [L] and of each next label [from, to].

    A label falls back on the overall frequencies the more, the more kinds of follower it has had
    (Witten-Bell). Adding one to each count would drown those of a large vocabulary.
    """
    index = {label: i for i, label in enumerate([*labels, START])}
    counts = np.zeros((len(labels) + 1, len(labels)))
    for transcript in transcripts:
        for before, after in zip([START, *transcript], transcript, strict=False):
            counts[index[before], index[after]] += 1
    overall = counts.sum(axis=0) + 1
    counts += (counts > 0).sum(axis=1, keepdims=True).clip(1) * overall / overall.sum()
    for label, allowed in (grammar or {}).items():
        for name in (label, *allowed):
            if name not in labels and (name != START or label == START):
                raise ConfigError(f"The grammar's '{name}' is no label. {suggest(name, labels)}")
        counts[[i for name, i in index.items() if name not in allowed], index[label]] = 0
    totals = counts.sum(axis=1, keepdims=True)
    weights = log(counts / np.where(totals > 0, totals, 1))
    return weights[-1], weights[:-1]


def label_graph(
    labels: Sequence[str],
    transcripts: Sequence[Sequence[str]] = (),
    grammar: Grammar | None = None,
    bridges: Sequence[tuple[str, str]] = (),
    penalty: float = 0.0,
) -> Graph:
    """The upper level of a stream, for `nest`: a state for each label, joined by their bigram.

    If BACKGROUND is among `labels` it gets one state after each other label and one for the start,
    so that the bigram and the grammar see through it; the transcripts, which then list it, tell
    how often it comes between two labels. A state's column and label are its place in `labels`.
    A pair in `bridges` has a transition state in place of background: bridge i has the column
    `len(labels) + i`. `penalty` is taken off the score of every segment but background.
    """
    words = [label for label in labels if label != BACKGROUND]
    spoken = [[label for label in each if label != BACKGROUND] for each in transcripts]
    start, follows = bigram(words, spoken, grammar)
    if start.max() == -np.inf:
        raise ConfigError(f"The grammar lets no label come first. Add {START} to one of its lists.")
    n, columns = len(words), [labels.index(word) for word in words]
    follows = np.vstack([follows, start]) - penalty  # the last row is for the start
    if BACKGROUND not in labels:
        return Graph.from_matrix(follows[n], follows[:n])
    before = [a for each in transcripts for a, b in pairwise([START, *each]) if b != BACKGROUND]
    gap = (before.count(BACKGROUND) + 1) / (len(before) + 2)
    # Rows: the words, the background after each, the opening background, the bridges.
    moves = np.full((2 * n + 1 + len(bridges),) * 2, -np.inf)
    moves[:n, :n] = follows[:n] + np.log(1 - gap)
    if any(a == b for each in spoken for a, b in pairwise(each)):
        # Labels do repeat, and two segments with no background between would pass for one.
        apart = [words.index(word) for word in set(words) - set(adjoining(transcripts))]
        moves[apart, apart] = -np.inf
    moves[np.arange(n), n + np.arange(n)] = np.log(gap)
    moves[n : 2 * n + 1, :n] = follows
    for state, (source, target) in enumerate(bridges, 2 * n + 1):
        a, b = words.index(source), words.index(target)
        moves[a, state], moves[state, b] = np.log(gap) + follows[a, b], 0.0
        moves[n + a, b] = -np.inf
    first = np.full(len(moves), -np.inf)
    first[:n], first[2 * n] = follows[n] + np.log(1 - gap), np.log(gap)
    graph, background = Graph.from_matrix(first, moves), labels.index(BACKGROUND)
    columns += [background] * (n + 1) + [len(labels) + i for i in range(len(bridges))]
    names = np.where(np.array(columns) < len(labels), columns, background)
    return replace(graph, columns=np.c_[columns], labels=names)


def adjoining(transcripts: Iterable[Sequence[str]]) -> list[str]:
    """The labels that directly follow themselves."""
    return sorted({a for each in transcripts for a, b in pairwise(each) if a == b != BACKGROUND})


def with_twin(graph: Graph, label: int) -> Graph:
    """Repeats of a label's one state alternate with a copy under a new label, so they show."""
    state, twin = int(np.argmax(graph.labels == label)), graph.n_states
    leaving = graph.sources == state
    return Graph(
        np.r_[graph.start, -np.inf],
        np.r_[graph.final, graph.final[state]],
        np.r_[graph.sources, np.full(leaving.sum(), twin)],
        np.r_[
            np.where(leaving & (graph.targets == state), twin, graph.targets),
            graph.targets[leaving],
        ],
        np.r_[graph.weights, graph.weights[leaving]],
        np.r_[graph.columns, graph.columns[[state]]],
        np.r_[graph.labels, graph.n_labels],
    )
