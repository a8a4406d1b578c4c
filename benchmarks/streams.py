"""Continuous recognition on real recordings, and the decoders that prune."""

import pickle
import shlex
from dataclasses import replace
from functools import partial

import numpy as np

from benchmarks.runs import Sweep
from benchmarks.tables import Entry, markdown, page
from benchmarks.timing import seconds
from hmmx import Graph, Trellis
from hmmx.modeling.durations import UniformDuration
from hmmx.modeling.grammar import bigram
from hmmx.modeling.graphs import chain, funnel, loop, product, with_durations
from hmmx_decoders.beam import Beam, Online
from hmmx_decoders.exact import Viterbi

_GESTURES = "${data_dir}/gesture_phase"
_AS_TABLES = shlex.join(
    [f"data.path={_GESTURES}", "data.columns.label=phase", "data.group_pattern=^."]
)
_HALVES, _PEOPLE = "odd against even people", "leave one person out"

LEADERBOARD = [
    Entry(
        "utkinect, continuous",
        "hsmm",
        "experiment=utkinect",
        _HALVES,
        "accuracy",
        0.78,
        "hmmlearn 0.634, random forest 0.709",
    ),
    Entry(
        "utkinect, continuous",
        "hsmm",
        "experiment=utkinect",
        _HALVES,
        "f1_at_50",
        0.70,
        "hmmlearn 0.527, random forest 0.117",
    ),
    Entry("utkinect, continuous", "hsmm, online", "experiment=utkinect decoder=online", _HALVES),
    Entry(
        "utkinect, segments",
        "hmm",
        "experiment=utkinect_segments",
        _PEOPLE,
        baseline="hmmlearn 0.935",
    ),
    Entry("gesture_phase", "hsmm", "experiment=gesture_phase", _PEOPLE, "accuracy", 0.58, "0.49"),
    Entry("gesture_phase", "hsmm", "experiment=gesture_phase", _PEOPLE, "f1_at_50", 0.40, "0.29"),
    Entry(
        "gesture_phase",
        "defaults for a user's table",
        f"experiment=continuous {_AS_TABLES}",
        _PEOPLE,
        baseline="0.49",
    ),
    Entry(
        "boston",
        "hsmm",
        "experiment=boston",
        "own split, no test boundaries",
        "word_accuracy",
        0.45,
        "hmmlearn 0.522 with the boundaries given",
    ),
]

_SHOWN = ("accuracy", "f1_at_50", "word_accuracy", "latency_frames")


def studies() -> str:
    online = "experiment=utkinect decoder=online"
    return page(
        "# Continuous recognition and online decoding",
        "These sets were seen during development. `accuracy` is of frames. Latency is the mean "
        "wait in frames, with the two frames that the features look ahead. After a sweep, "
        "`hmmx compare` draws the scores against it.",
        "## Online against Viterbi on UTKinect",
        "The target is to stay within 0.03 of Viterbi's accuracy at a latency of 10 or less.",
        Sweep("experiment=utkinect decoder=viterbi,online").table(*_SHOWN),
        "## A fixed lag",
        Sweep(f"{online} decoder.lag=0,2,4,8,16,32").table(*_SHOWN),
        "## Equation 4.6",
        "With this rule the thesis reports a mean latency of 1.84 frames on its own gestures.",
        Sweep(f"{online} decoder.urgency=0.03,0.01,0.003").table(*_SHOWN),
        "## Training without boundaries on Boston",
        Sweep("experiment=boston task.supervision=segments,transcripts").table(*_SHOWN),
    )


def speed() -> str:
    stays = UniformDuration(outliers=0).stays([11] * 5, [5.5] * 5)
    hand = with_durations(chain(5), stays)
    word = funnel(product([hand, replace(hand, columns=hand.columns + 5)]))
    graph = loop([word] * 5, *bigram("abcde"))
    t, scores = np.arange(2000), np.random.default_rng(0).normal(size=(2000, 50))
    for channel in (0, 5):
        scores[t, t // 55 % 5 * 10 + t // 11 % 5 + channel] += 2
    decoders = {
        "viterbi": Viterbi(),
        "beam": Beam(),
        "beam, width 200": Beam(200),
        "online": Online(),
    }
    rows = []
    for name, decoder in decoders.items():
        decode = partial(decoder, [Trellis(graph, scores)])
        (decoding,), fps = decode(), len(scores) / seconds(decode, 1)
        rows.append([name, f"{fps:,.0f}", f"{decoding.score:.1f}"])
    return "\n\n".join(
        [
            f"Decoding {len(scores):,} frames on a two-channel semi-Markov graph of "
            f"{graph.n_states:,} states, on one thread.",
            markdown(["decoder", "frames a second", "score of the path"], rows),
            "The size of an online stream whose survivors never agree, when it is pickled. "
            "The target is that it stays constant over a million frames.",
            markdown(["frames pushed", "kB"], _held()),
        ]
    )


def _held() -> list[list[str]]:
    """Two labels that explain every frame equally well. A lag of 50 keeps forcing commits."""
    graph = Graph.from_matrix(np.zeros(2), np.log([[0.9, 0.1], [0.1, 0.9]]))
    stream, frame, rows = Online(lag=50).stream(Trellis(graph, np.empty((0, 2)))), np.zeros(2), []
    for pushed in range(1, 10**6 + 1):
        stream.push(frame)
        if pushed in (10**4, 10**5, 10**6):
            rows.append([f"{pushed:,}", f"{len(pickle.dumps(stream)) / 1000:.0f}"])
    return rows
