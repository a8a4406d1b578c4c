"""Checks for any component. hmmx runs them on its own; run them on yours.

Each raises AssertionError with what went wrong.
"""

import copy
import tempfile
from collections.abc import Iterator, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any, TypeVar

import numpy as np
from numpy.random import Generator, default_rng
from numpy.testing import assert_allclose, assert_array_equal

from hmmx.arrays import Array
from hmmx.contracts import Dataset, Decoder, Feature, Model, Split
from hmmx.errors import HmmxError, NoPathError
from hmmx.inference.trellis import Graph, Trellis
from hmmx.io import archive
from hmmx.modeling.durations import Duration
from hmmx.modeling.emissions import Emission
from hmmx.samples import Prediction, Sample, Streams, Truth, labels_of
from hmmx.streaming import CONSTANT, drain, frames_of

Saved = TypeVar("Saved")


def toy_samples(per_class: int = 4, n_frames: int = 24, seed: int = 0) -> list[Sample]:
    """Noisy "rise", "fall" and "swing" curves, as a signal, as features and as a track."""
    rng, t = default_rng(seed), np.linspace(0, 1, n_frames)
    samples = []
    for label, y in {"rise": t**2, "fall": 1 - t**2, "swing": np.sin(7 * t)}.items():
        for i in range(per_class):
            x = np.column_stack([t, y]) + rng.normal(0, 0.02, (n_frames, 2))
            streams = {"signal": x, "features": x, "track": x, "columns": ("x", "y")}
            streams["turning"] = np.gradient(x[:, 1])
            streams["channels"] = {"x": [0], "y": [1]}
            samples.append(Sample(f"{label}{i}", streams, Truth(label=label), group=str(i)))
    return samples


def random_trellis(rng: Generator, n_states: int = 3, n_frames: int = 5) -> Trellis:
    """A small trellis with forbidden moves and outliers. It may have no path at all."""

    def weights(*shape: int) -> Array:
        return np.where(rng.random(shape) < 0.25, -np.inf, rng.normal(size=shape))

    graph = Graph.from_matrix(weights(n_states), weights(n_states, n_states), weights(n_states))
    scores = rng.normal(size=(n_frames, n_states))
    return Trellis(graph, scores * np.where(rng.random(scores.shape) < 0.2, 1000, 1))


def enumerate_paths(trellis: Trellis) -> Iterator[tuple[tuple[int, ...], float]]:
    """Every possible path and its score, by brute force."""
    graph = trellis.graph
    emitted = trellis.scores[:, graph.columns].sum(axis=2)

    def grow(path: tuple[int, ...], score: float) -> Iterator[tuple[tuple[int, ...], float]]:
        score += emitted[len(path) - 1, path[-1]]
        if len(path) == len(emitted):
            score += graph.final[path[-1]]
        if score == -np.inf:
            return
        if len(path) == len(emitted):
            yield path, score
            return
        for arc in np.flatnonzero(graph.sources == path[-1]):
            yield from grow((*path, int(graph.targets[arc])), score + graph.weights[arc])

    for state in range(graph.n_states):
        yield from grow((state,), graph.start[state])


def reloaded(component: Saved) -> Saved:
    """The component after a trip through a model file."""
    with tempfile.TemporaryDirectory() as folder:
        archive.save(component, Path(folder) / "component.hmmx")
        return archive.load(Path(folder) / "component.hmmx")


def check_decoder(decoder: Decoder, exact: bool = True, trials: int = 40) -> None:
    """Compare with enumeration on random trellises. Pass `exact=False` for one that prunes."""
    rng = default_rng(0)
    for _ in range(trials):
        trellis = random_trellis(rng, int(rng.integers(1, 5)), int(rng.integers(1, 6)))
        paths = dict(enumerate_paths(trellis))
        try:
            (decoding,) = decoder([trellis])
        except NoPathError:
            assert not (paths and exact), "It raised NoPathError, but there is a path."
            continue
        assert paths, "There is no path, so it must raise NoPathError."
        scores = np.array(list(paths.values()))
        if decoding.posteriors is not None:
            total = np.logaddexp.reduce(scores)
            visits = np.eye(trellis.graph.n_states)[np.array(list(paths))]
            marginals = np.tensordot(np.exp(scores - total), visits, 1)
            assert_allclose(decoding.score, total, 1e-9, 1e-9, err_msg="The total is wrong.")
            assert_allclose(decoding.posteriors, marginals, 1e-7, 1e-9)
            continue
        own = trellis.rescore(decoding.states)
        assert_allclose(decoding.score, own, 1e-9, 1e-9, err_msg="That is not its path's score.")
        if exact:
            assert_allclose(own, scores.max(), 1e-9, 1e-9, err_msg="That is not the best path.")
        if type(decoder).stream is not Decoder.stream:
            _check_commits(decoder, trellis, trellis.graph.labels[decoding.states])


def _check_commits(decoder: Decoder, trellis: Trellis, labels: Array) -> None:
    try:
        stream = decoder.stream(replace(trellis, scores=trellis.scores[:0]))
    except HmmxError:
        return
    commits = [(commit.frame, commit.label) for commit in drain(stream, trellis.scores)]
    assert commits == list(enumerate(labels)), "Streamed commits differ from the batch result."


def check_emission(emission: Emission, sequence: Array, n_states: int = 2) -> None:
    """Fit it to one [T, D] sequence, also with a missing value, and save and load it."""
    emission = copy.deepcopy(emission)
    x = emission.rows(sequence)
    weights = np.eye(n_states)[np.arange(len(x)) * n_states // len(x)]
    emission.survey(x)
    emission.init(x, weights, default_rng(0))
    emission.update(x, weights)
    scores = emission.log_prob(x)
    assert scores.shape == weights.shape, f"log_prob must be [N, K], not {scores.shape}."
    assert np.isfinite(scores.max(axis=1)).all(), "A training frame is impossible."
    assert_array_equal(reloaded(emission).log_prob(x), scores, "It differs after loading.")
    holed = np.array(sequence, dtype=float)
    holed[-1, 0] = np.nan
    assert not np.isnan(emission.log_prob(emission.rows(holed))).any(), "NaN must mean missing."


def check_duration(duration: Duration) -> None:
    """Its stays are distributions that follow the lengths which it is shown."""
    lengths = [[3, 4, 5, 4], [18, 20, 22, 20]]
    stays = duration.fit_lengths(lengths)
    for state, own in enumerate(lengths):
        counters = np.minimum(np.arange(5000), stays.sizes[state] - 1)
        reached = np.r_[0, np.cumsum(stays.stay[state, counters][:-1])]
        shares = np.exp(reached + stays.leave[state, counters])
        assert_allclose(shares.sum(), 1, 1e-6, err_msg="The durations do not sum to one.")
        mean = shares @ np.arange(1, 5001)
        assert 0.4 < mean / np.mean(own) < 2, f"Stays of {own} gave a mean of {mean:.1f}."
    assert_array_equal(reloaded(duration).fit_lengths(lengths).leave, stays.leave)


def check_dataset(dataset: Dataset) -> None:
    """Its samples have distinct ids, hold what it declares, and are the same each time."""
    from hmmx.io.digest import digest

    samples = dataset.samples()
    assert len({sample.id for sample in samples}) == len(samples) > 0, "Ids must be distinct."
    assert set(dataset.gives) <= set(samples[0].streams), f"It declares {dataset.gives}."
    assert digest(reloaded(dataset).samples()) == digest(samples), "Its samples do not repeat."


def check_split(split: Split, samples: Sequence[Sample] | None = None) -> None:
    """No fold trains on what it tests, and the same seed gives the same folds."""
    samples = samples or toy_samples()
    folds = split.folds(samples, default_rng(0))
    assert folds, "It gave no folds."
    assert folds == split.folds(samples, default_rng(0)), "The same seed gave other folds."
    for fold in folds:
        tested = {sample.id for sample in fold.test}
        assert tested, "A fold tests nothing."
        assert tested.isdisjoint(s.id for s in fold.train), "A fold trains on what it tests."


def check_experiment(*overrides: str) -> dict[str, float]:
    """A whole experiment runs, and its saved model predicts the same. Returns the metrics."""
    from hmmx.experiment.api import plan
    from hmmx.experiment.evaluate import evaluate, load_samples
    from hmmx.experiment.predictor import Predictor

    with tempfile.TemporaryDirectory() as folder:
        chosen = plan("videos=0", f"runs_dir={folder}", *overrides)
        samples = load_samples(chosen)
        result = evaluate(chosen, samples, Path(folder, "artifacts"))
    tables = [Predictor(m).predict(samples[:6]) for m in (result.model, reloaded(result.model))]
    assert tables[0].equals(tables[1]), "It predicts differently after loading."
    return result.metrics


def check_feature(feature: Feature, samples: Sequence[Sample] | None = None) -> None:
    """It gives what it declares, repeats, survives saving, and streams as it runs in batch."""
    samples = samples or toy_samples()
    first, second = copy.deepcopy(feature), copy.deepcopy(feature)
    first.fit(samples, default_rng(0))
    second.fit(samples, default_rng(0))
    streams = samples[0].streams
    output = first(streams)
    assert set(first.gives) <= set(output), f"It declares {first.gives} but gave {list(output)}."
    _assert_same(second(streams), output, "The same seed gave another result.")
    _assert_same(reloaded(first)(streams), output, "It differs after loading.")
    if first.lookahead is not None:
        frames = list(drain(first.stream(), frames_of(streams)))
        for name in set(first.gives) - set(CONSTANT):
            streamed = [frame[name] for frame in frames]
            _assert_same(streamed, list(output[name]), "Streaming differs from batch.")


def check_model(
    model: Model, decoder: Decoder | None, samples: Sequence[Sample] | None = None
) -> None:
    """For its `goal_`, it answers, repeats, survives saving, and streams as it runs in batch.

    The samples hold the streams that the model needs.
    """
    samples = samples or toy_samples()
    first, second = copy.deepcopy(model), copy.deepcopy(model)
    first.fit(samples, default_rng(0))
    second.fit(samples, default_rng(0))
    decode: Any = decoder
    streams = samples[0].streams
    prediction = first.predict(streams, decode)
    assert getattr(prediction, model.goal_, 0) is not None, f"It gave no {model.goal_}."
    assert_same_prediction(second.predict(streams, decode), prediction, "The same seed differs.")
    assert_same_prediction(reloaded(first).predict(streams, decode), prediction, "Loading differs.")
    if decoder and prediction.segments is not None:
        _check_streamed(
            first, decoder, streams, labels_of(prediction.segments, samples[0].n_frames)
        )


def _check_streamed(model: Model, decoder: Decoder, streams: Streams, labels: Array) -> None:
    try:
        stream = model.stream(decoder.stream)
    except HmmxError:
        return
    segments = list(drain(stream, frames_of(streams)))
    assert_array_equal(labels_of(segments, len(labels)), labels, "Streaming differs from batch.")


def assert_same_prediction(a: Prediction, b: Prediction, message: str = "") -> None:
    assert (a.label, a.segments) == (b.label, b.segments), message
    for name in ("score", "scores", "masks", "joints", "decided_at"):
        _assert_same(getattr(a, name), getattr(b, name), message)


def _assert_same(a: Any, b: Any, message: str) -> None:
    if isinstance(a, dict):
        assert a.keys() == b.keys(), message
        for key in a:
            _assert_same(a[key], b[key], message)
    elif isinstance(a, np.ndarray | float) and np.asarray(a).dtype.kind == "f":
        assert_allclose(a, b, 1e-6, 1e-9, err_msg=message)
    elif hasattr(a, "__iter__") and not isinstance(a, np.ndarray | str):
        for left, right in zip(a, b, strict=True):
            _assert_same(left, right, message)
    else:
        assert np.array_equal(a, b), message
