"""Chain models: the thesis's Tables 3.1, 3.3 and 3.5, Auslan, and decoding speed."""

import time
from collections.abc import Callable
from dataclasses import replace
from functools import partial

import numpy as np

from benchmarks.measure import Entry, markdown, measure
from hmmx import Gaussian, Sample
from hmmx.inference.segments import Segments
from hmmx.inference.threads import thread_limit
from hmmx.modeling.durations import UniformDuration
from hmmx.modeling.graphs import chain
from hmmx_chains.base import ChainModel
from hmmx_chains.models import Chsmm, Hpahsmm
from hmmx_chains.simulators import EventStreams
from hmmx_decoders.exact import Viterbi

TRIALS = 10
_BOSTON = ("model.emission.floor=0.2",)  # the experiment has it only for its own model
_ERRORS = ("Words", "Deletions", "Substitutions", "Insertions")
_DAYS = "days 1 to 6 against 7 to 9"

LEADERBOARD = [
    Entry(
        "auslan", "pahmm, a channel per hand", "experiment=auslan", _DAYS, "accuracy", 0.92, "0.818"
    ),
    Entry("auslan", "hmm", "experiment=auslan model=hmm", _DAYS, "accuracy", 0.85, "0.818"),
    Entry(
        "vowels",
        "hmm",
        "experiment=sequences data.path=${data_dir}/tables/vowels.csv",
        "its own train and test",
        target=0.96,
        published="0.98 to 1.00",
    ),
    Entry(
        "coupled_events",
        "chsmm",
        "experiment=coupled_events",
        "one trial, uniform durations",
        target=0.97,
        published="0.974 with the true durations",
    ),
    Entry(
        "event_streams",
        "hpahsmm",
        "experiment=event_streams",
        "one trial, transcripts alone",
        "word_accuracy",
        0.83,
        published="0.831 with the true durations",
    ),
]


def speed() -> str:
    with thread_limit(1):
        ours, theirs = _hsmm_against_hmmlearn()
        coupled, two, four = _fps(Chsmm, 2), _fps(Hpahsmm, 2), _fps(Hpahsmm, 4)
    rows = [
        (
            "HSMM Viterbi beside hmmlearn's plain HMM",
            f"{ours:.1f} ms, {theirs:.1f} ms",
            "no longer",
        ),
        ("`chsmm` on `event_streams`", f"{coupled:,.0f} fps", "1,000"),
        ("`hpahsmm` on `event_streams`", f"{two:,.0f} fps", "1,000"),
        ("`hpahsmm`, four channels against two", f"{two / four:.1f} times the cost", "3 at most"),
    ]
    return markdown(("Chain models", "Measured", "Target"), rows) + (
        "\n\nCPU time on one thread, warm, the best of several runs, emission scores included. The "
        "HSMM has 8 states and durations to 50, on 20,000 frames of 12 dimensions. The streams are "
        "decoded by `decoder=viterbi` with factored inference."
    )


def _seconds(work: Callable[[], object], repeats: int) -> float:
    times = []
    for _ in range(repeats + 1):
        began = time.process_time()
        work()
        times.append(time.process_time() - began)
    return min(times[1:])


def _hsmm_against_hmmlearn() -> tuple[float, float]:
    from hmmlearn.hmm import GaussianHMM

    rng = np.random.default_rng(0)
    means = rng.normal(size=(8, 12))
    x = rng.normal(means[np.repeat(rng.integers(8, size=800), 25)])
    peer = GaussianHMM(8, implementation="scaling")
    peer.startprob_, peer.transmat_ = np.full(8, 1 / 8), 0.96 * np.eye(8) + 0.005
    peer.means_, peer.covars_ = means, np.ones((8, 12))
    emission, graph = Gaussian.from_params(means, 1.0), chain(8, "ergodic")
    stays = UniformDuration(outliers=0).stays([25.5] * 8, [14.5] * 8)
    assert stays.sizes.min() == 50
    ours = _seconds(lambda: Segments(graph, stays, emission.log_prob(x)).viterbi(), 10)
    return 1000 * ours, 1000 * _seconds(partial(peer.decode, x), 10)


def _fps(kind: Callable[..., ChainModel], n_channels: int) -> float:
    samples: dict[str | None, list[Sample]] = {"train": [], "test": []}
    for sample in EventStreams(n_channels=n_channels).samples():
        streams = {**sample.streams, "features": sample.streams["signal"]}
        samples[sample.part].append(replace(sample, streams=streams))
    model, tested = kind(max_iter=5), samples["test"][:10]
    model.goal_ = "segments"
    model.fit(samples["train"], np.random.default_rng(0))
    seconds = _seconds(lambda: [model.predict(sample.streams, Viterbi()) for sample in tested], 1)
    return sum(sample.n_frames for sample in tested) / seconds


def studies() -> str:
    return "\n\n".join(["# Chain models", *table_3_1(), *table_3_3(), *table_3_5()]) + "\n"


def table_3_1() -> list[str]:
    published = {
        "chsmm": "0.974 and 0.908 with the true durations; 0.910 and 0.848 with learned ones",
        "pahmm": "0.709 and 0.693",
        "chmm": "0.708 and 0.615",
        "generator": "",
    }
    rows = []
    for model, figures in published.items():
        chosen = [f"model={model}", *(["model.topology=ergodic"] if model != "generator" else [])]
        cells = [
            _spread(
                _trials("experiment=coupled_events", f"data.durations={kind}", *chosen), "accuracy"
            )
            for kind in ("uniform", "gaussian")
        ]
        rows.append((f"`{model}`", *cells, figures))
    return [
        "## Table 3.1: coupled events",
        f"    hmmx -m experiment=coupled_events model={','.join(published)} model.topology=ergodic "
        f"data.durations=uniform,gaussian 'seed=range({TRIALS})'",
        f"Accuracy: the mean and standard deviation of {TRIALS} trials. All durations are learned.",
        markdown(("Model", "Uniform durations", "Gaussian durations", "Published"), rows),
    ]


def table_3_3() -> list[str]:
    published = {"hpahsmm": "0.831", "hspahmm": "0.637", "pahmm": "0.048", "generator": ""}
    rows = []
    for model, figure in published.items():
        found = _trials("experiment=event_streams", f"model={model}")
        rows.append((f"`{model}`", _spread(found, "word_accuracy"), *_errors(found), figure))
    return [
        "## Table 3.3: event streams",
        f"    hmmx -m experiment=event_streams model={','.join(published)} 'seed=range({TRIALS})'",
        f"Word accuracy: the mean and standard deviation of {TRIALS} trials, and the counts of "
        "them all. Training sees only transcripts. The thesis gave its models the true durations.",
        markdown(("Model", "Word accuracy", *_ERRORS, "Published"), rows),
    ]


def table_3_5() -> list[str]:
    published = {"chsmm": "0.833", "hpahsmm": "0.786", "hspahmm": "0.675", "pahmm": "0.183"}
    rows = []
    for model, figure in published.items():
        found = measure("experiment=boston", f"model={model}", *_BOSTON)
        rows.append((f"`{model}`", f"{found['word_accuracy']:.3f}", *_errors([found]), figure))
    return [
        "## Table 3.5: continuous sign language",
        f"    hmmx -m experiment=boston model={','.join(published)} {' '.join(_BOSTON)}",
        "The published figures are for the thesis's own recordings, with 10 words where "
        "`boston` has 112, so only their order compares.",
        markdown(("Model", "Word accuracy", *_ERRORS, "Published"), rows),
    ]


def _trials(*overrides: str) -> list[dict[str, float]]:
    return [measure(*overrides, f"seed={seed}") for seed in range(TRIALS)]


def _spread(runs: list[dict[str, float]], metric: str) -> str:
    values = [run[metric] for run in runs]
    return f"{np.mean(values):.3f} ± {np.std(values, ddof=1):.3f}"


def _errors(runs: list[dict[str, float]]) -> list[int]:
    return [round(sum(run[name.lower()] for run in runs)) for name in _ERRORS]
