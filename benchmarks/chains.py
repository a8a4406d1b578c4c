"""Chain models: the thesis's Tables 3.1, 3.3 and 3.5, Auslan, and decoding speed."""

from collections.abc import Callable
from dataclasses import replace
from functools import partial

import numpy as np
import pandas as pd

from benchmarks.runs import Sweep
from benchmarks.tables import Entry, markdown, page
from benchmarks.timing import seconds
from hmmx import Gaussian, Sample
from hmmx.experiment.evaluate import threads
from hmmx.inference.segments import Segments
from hmmx.modeling.durations import UniformDuration
from hmmx.modeling.graphs import chain
from hmmx_chains.base import ChainModel
from hmmx_chains.models import Chsmm, Hpahsmm
from hmmx_chains.simulators import EventStreams
from hmmx_decoders.exact import Viterbi

TRIALS = 10
_SEEDS = f"'seed=range({TRIALS})'"
_ERRORS = ["words", "deletions", "substitutions", "insertions"]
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
    with threads(1):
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
        "\n\nOn one thread, warm, the best of several runs, emission scores included. The "
        "HSMM has 8 states and durations to 50, on 20,000 frames of 12 dimensions. The streams are "
        "decoded by `decoder=viterbi` with factored inference."
    )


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
    ours = seconds(lambda: Segments(graph, stays, emission.log_prob(x)).viterbi(), 10)
    return 1000 * ours, 1000 * seconds(partial(peer.decode, x), 10)


def _fps(kind: Callable[..., ChainModel], n_channels: int) -> float:
    samples: dict[str | None, list[Sample]] = {"train": [], "test": []}
    for sample in EventStreams(n_channels=n_channels).samples():
        streams = {**sample.streams, "features": sample.streams["signal"]}
        samples[sample.part].append(replace(sample, streams=streams))
    model, tested = kind(max_iter=5), samples["test"][:10]
    model.goal_ = "segments"
    model.fit(samples["train"], np.random.default_rng(0))
    taken = seconds(lambda: [model.predict(sample.streams, Viterbi()) for sample in tested], 2)
    return sum(sample.n_frames for sample in tested) / taken


def studies() -> str:
    return page(
        "# Chain models",
        "## Table 3.1: coupled events",
        f"Accuracy: the mean and standard deviation of {TRIALS} trials. All durations are learned.",
        _coupled_events(),
        "## Table 3.3: event streams",
        f"Word accuracy: the mean and standard deviation of {TRIALS} trials, and the counts of "
        "them all. Training sees only transcripts. The thesis gave its models the true durations.",
        _words(
            f"experiment=event_streams {_SEEDS}",
            {"hpahsmm": "0.831", "hspahmm": "0.637", "pahmm": "0.048", "generator": ""},
        ),
        "## Table 3.5: continuous sign language",
        "The published figures are for the thesis's own recordings, with 10 words where "
        "`boston` has 112, so only their order compares.",
        _words(
            "experiment=boston model.emission.floor=0.2",  # it sets that for its own model alone
            {"chsmm": "0.833", "hpahsmm": "0.786", "hspahmm": "0.675", "pahmm": "0.183"},
        ),
    )


def _coupled_events() -> str:
    published = {
        "chsmm": "0.974 and 0.908 with the true durations; 0.910 and 0.848 with learned ones",
        "pahmm": "0.709 and 0.693",
        "chmm": "0.708 and 0.615",
        "generator": "",
    }
    sweep = Sweep(
        f"experiment=coupled_events model={','.join(published)} model.topology=ergodic "
        f"data.durations=uniform,gaussian {_SEEDS}"
    )
    cells = sweep.jobs.groupby(["model", "data.durations"]).accuracy.agg(_spread)
    rows = [
        (f"`{model}`", cells[model, "uniform"], cells[model, "gaussian"], figures)
        for model, figures in published.items()
    ]
    return sweep.above(("model", "uniform durations", "Gaussian durations", "published"), rows)


def _words(arguments: str, published: dict[str, str]) -> str:
    sweep = Sweep(f"{arguments} model={','.join(published)}")
    rows = [
        (f"`{m}`", _spread(jobs.word_accuracy), *map(round, jobs[_ERRORS].sum()), published[m])
        for m, jobs in sweep.jobs.groupby("model", sort=False)
    ]
    return sweep.above(("model", "word_accuracy", *_ERRORS, "published"), rows)


def _spread(values: pd.Series) -> str:
    return f"{values.mean():.3f}" + (f" ± {values.std():.3f}" if len(values) > 1 else "")
