"""The speed of `hmmx.HMM` beside hmmlearn's, through the public API of each."""

import subprocess
import sys
import tracemalloc
from functools import partial

import numpy as np
from hmmlearn.hmm import GMMHMM, GaussianHMM
from threadpoolctl import threadpool_limits

from benchmarks.tables import markdown
from benchmarks.timing import seconds
from hmmx import HMM, Gaussian, GaussianMixture

COLUMNS, FRAMES = 12, 100_000
TARGETS = {4: 4, 16: 7, 64: 7}  # times hmmlearn's speed, by the number of states
OPERATIONS = {
    "likelihood": "score",
    "Viterbi": "predict",
    "posteriors": "predict_proba",
    "EM iteration": "fit",
}
ONE_STEP = {"max_iter": 1, "tol": None, "n_jobs": 1}
PEER = {"implementation": "scaling", "init_params": "", "n_iter": 1}
SMALL_FIT = "import hmmx, numpy; hmmx.HMM(3).fit(numpy.random.default_rng(0).normal(size=(300, 2)))"


def sticky(n_states: int, rng: np.random.Generator) -> tuple[np.ndarray, np.ndarray]:
    moves = 0.8 * np.eye(n_states) + 0.2 * rng.dirichlet(np.ones(n_states), n_states)
    return np.full(n_states, 1 / n_states), moves


def gaussian_model(n_states: int, left_right: bool = False) -> HMM:
    rng = np.random.default_rng(n_states)
    start, moves = sticky(n_states, rng)
    if left_right:
        start, leave = np.eye(n_states)[0], min(n_states / 100, 0.5)
        moves = (1 - leave) * np.eye(n_states) + leave * np.eye(n_states, k=1)
        moves[-1, -1] = 1
    shape = (n_states, COLUMNS)
    emission = Gaussian.from_params(rng.normal(size=shape), rng.uniform(0.5, 2, shape))
    return HMM.from_params(start, moves, emission, random_state=0, **ONE_STEP)


def peer_of(model: HMM) -> GaussianHMM | GMMHMM:
    emission, n_states = model.emission, len(model.start)
    if isinstance(emission, GaussianMixture):
        peer = GMMHMM(n_states, emission.n_components, **PEER)
        peer.weights_ = emission.weights_.copy()
        peer._init = lambda x, lengths: _without_clustering(peer, x)
    else:
        peer = GaussianHMM(n_states, **PEER)
    peer.startprob_, peer.transmat_ = model.start.copy(), model.topology.copy()
    peer.means_, peer.covars_ = emission.means_.copy(), emission.variances_.copy()
    return peer


def _without_clustering(peer: GMMHMM, x: np.ndarray) -> None:
    """GMMHMM runs k-means even when it is given every parameter; that is no part of an EM step."""
    peer.n_features = x.shape[1]


def ragged(model: HMM) -> list[np.ndarray]:
    rng = np.random.default_rng(0)
    return [model.sample(length, rng)[0] for length in rng.integers(50, 151, 1000)]


def race(model: HMM, sequences: list[np.ndarray], method: str) -> tuple[float, float]:
    """Our seconds and hmmlearn's, each on its own form of the input."""
    ours = seconds(partial(getattr(model, method), sequences))
    joined, lengths = np.vstack(sequences), [len(each) for each in sequences]

    def theirs() -> None:
        getattr(peer_of(model), method)(joined, lengths)

    first = seconds(theirs, 1)
    return ours, min(first, seconds(theirs, 1)) if first < 0.3 else first


def row(model: HMM, name: str, sequences: list[np.ndarray], target: str) -> list[object]:
    races = [race(model, sequences, method) for method in OPERATIONS.values()]
    cells = [f"{b / a:.1f}× ({a * 1e3:.1f} / {b * 1e3:.0f})" for a, b in races]
    return [len(model.start), name, *cells, target]


def against_hmmlearn() -> str:
    rows = []
    for n_states, target in TARGETS.items():
        model = gaussian_model(n_states)
        long, batch = [model.sample(FRAMES)[0]], ragged(model)
        rows.append(row(model, "1 × 100,000", long, f"{target}×"))
        rows.append(row(model, "1,000 × 50 to 150", batch, f"{target}×"))
    model = gaussian_model(16, left_right=True)
    rows.append(row(model, "1,000 × 50 to 150, left-right", ragged(model), "none"))
    return markdown(["States", "Sequences × frames", *OPERATIONS, "Target"], rows)


def mixture() -> list[object]:
    rng, shape = np.random.default_rng(0), (8, 5, COLUMNS)
    weights = rng.dirichlet(np.full(5, 5.0), 8)
    emission = GaussianMixture.from_params(weights, rng.normal(size=shape), np.ones(shape))
    model = HMM.from_params(*sticky(8, rng), emission, **ONE_STEP)
    ours, theirs = race(model, [model.sample(FRAMES, 0)[0]], "fit")
    measured = f"{theirs / ours:.1f}× hmmlearn ({ours * 1e3:.0f} / {theirs * 1e3:.0f} ms)"
    return ["A mixture EM iteration: 8 states, 5 components, 100,000 frames", measured, "10×"]


def all_cores() -> list[object]:
    model = gaussian_model(64)
    work = partial(model.predict_proba, ragged(model))
    one, expected = seconds(work, 3), np.vstack(work())
    model.set_params(n_jobs=None)
    same = "the same bits" if np.array_equal(np.vstack(work()), expected) else "OTHER RESULTS"
    measured = f"{one / seconds(work, 3):.2f}× one thread, {same}"
    return ["Posteriors of the batch at 64 states on all cores", measured, "faster, and the same"]


def start_up() -> list[list[object]]:
    def process(code: str) -> str:
        run = partial(subprocess.run, [sys.executable, "-c", code], check=True)
        return f"{seconds(run, 2):.2f} s"

    return [
        ["A new process that imports hmmx", process("import hmmx"), "1 s"],
        ["A new process that fits 3 states to 300 frames", process(SMALL_FIT), "3 s"],
    ]


def growth() -> list[list[object]]:
    model, rows = gaussian_model(16), []
    x = model.sample(10 * FRAMES)[0]
    for name, method in OPERATIONS.items():
        short, long = (seconds(partial(getattr(model, method), x[:n]), 3) for n in (FRAMES, len(x)))
        rows.append([f"1,000,000 frames over 100,000: {name}", f"{long / short:.1f}×", "12×"])
    rng = np.random.default_rng(0)
    narrow = HMM.from_params(*sticky(16, rng), Gaussian.from_params(np.arange(16), 1.0))
    x = rng.normal(8, 4, 10_000_000)
    tracemalloc.start()
    narrow.score(x)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    name = "Peak memory for the likelihood of 10,000,000 frames, 16 states"
    return [*rows, [name, f"{peak / 1e6:.1f} MB", "not frames × states (1,280 MB)"]]


def speed() -> str:
    with threadpool_limits(1):
        races, mixed = against_hmmlearn(), mixture()
    others = [mixed, all_cores(), *start_up(), *growth()]
    return "\n\n".join(
        [
            "Times hmmlearn's speed, with milliseconds for hmmx / hmmlearn in brackets. Both get "
            "the same parameters and float64 data drawn from them, through their public methods, "
            'warm and on one thread; hmmlearn has `implementation="scaling"`. Emissions are '
            "diagonal Gaussians in 12 dimensions. An EM iteration is a whole `fit` of one step. "
            "Each time is the best of five for hmmx, and of two for hmmlearn, or its one run if "
            "that takes over 0.3 s.",
            races,
            markdown(["Measure", "Measured", "Target"], others),
        ]
    )
