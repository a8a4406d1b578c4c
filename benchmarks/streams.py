"""Continuous recognition on real recordings, and the decoders that prune."""

import pickle
import shlex
import time
from collections.abc import Callable, Sequence
from dataclasses import replace
from functools import cache

import numpy as np

from benchmarks.measure import Entry, markdown, measure
from hmmx import Graph, Outcome, Sample, Trellis
from hmmx.experiment.api import plan
from hmmx.experiment.evaluate import load_samples
from hmmx.experiment.timing import Bench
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

_SHOWN = {"accuracy": ".3f", "f1_at_50": ".3f", "word_accuracy": ".3f", "latency_frames": ".1f"}


@cache
def _utkinect() -> list[tuple[Bench, Sequence[Sample]]]:
    """Each fold's fitted pipeline and test samples. No decoder has a part in the fit."""
    chosen = plan("experiment=utkinect")
    rng = np.random.default_rng(chosen.options.seed)
    folds = chosen.pipeline.task.folds(load_samples(chosen), chosen.split, rng)
    return [(Bench(chosen.pipeline, chosen.options.seed).fit(f.train), f.test) for f in folds]


def _decoded(*overrides: str) -> dict[str, float]:
    """What `measure` gives for another decoder on UTKinect, without fitting again."""
    pipeline, outcomes = plan(*overrides).pipeline, []
    for fitted, test in _utkinect():
        fitted.pipeline.decoder = pipeline.decoder
        outcomes += [Outcome(sample, fitted.predict(sample.without_truth())) for sample in test]
    return pipeline.task.score(outcomes) | fitted.metrics(outcomes)


def _sweep(
    fixed: str, key: str, values: str, run: Callable[..., dict[str, float]] = _decoded
) -> str:
    """A sweep's command, and its table."""
    rows = []
    for value in values.split(","):
        metrics = run(*fixed.split(), f"{key}={value}")
        rows.append([value, *(format(metrics[name], form) for name, form in _SHOWN.items())])
    return f"    hmmx -m {fixed} {key}={values}\n\n{markdown([key, *_SHOWN], rows)}"


def studies() -> str:
    return "\n\n".join(
        [
            "# Continuous recognition and online decoding",
            "Written by `python -m benchmarks.streams`. These sets were seen during development. "
            "`accuracy` is of frames. Latency is the mean wait in frames, with the two frames that "
            "the features look ahead. After a sweep, `hmmx compare` draws the scores against it.",
            "## Online against Viterbi on UTKinect",
            "The target is to stay within 0.03 of Viterbi's accuracy at a latency of 10 or less.",
            _sweep("experiment=utkinect", "decoder", "viterbi,online"),
            "## A fixed lag",
            _sweep("experiment=utkinect decoder=online", "decoder.lag", "0,2,4,8,16,32"),
            "## Equation 4.6",
            "With this rule the thesis reports a mean latency of 1.84 frames on its own gestures.",
            _sweep("experiment=utkinect decoder=online", "decoder.urgency", "0.03,0.01,0.003"),
            "## Training without boundaries on Boston",
            _sweep("experiment=boston", "task.supervision", "segments,transcripts", measure),
        ]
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
        decoder([Trellis(graph, scores[:10])])
        began = time.process_time()
        (decoding,) = decoder([Trellis(graph, scores)])
        fps = len(scores) / (time.process_time() - began)
        rows.append([name, f"{fps:,.0f}", f"{decoding.score:.1f}"])
    return "\n\n".join(
        [
            f"Decoding {len(scores):,} frames on a two-channel semi-Markov graph of "
            f"{graph.n_states:,} states, by the processor time of one thread.",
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


if __name__ == "__main__":
    print(studies())
