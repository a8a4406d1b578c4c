"""Inference against enumeration of every path."""

from itertools import product

import numpy as np
import pytest
from hypothesis import assume, given, settings
from hypothesis import strategies as st
from numpy.testing import assert_allclose
from scipy.special import logsumexp, softmax
from scipy.stats import norm

from hmmx import HMM, Categorical, Gaussian, NoPathError
from hmmx.arrays import log
from hmmx.inference import solvers
from hmmx.inference.dense import LEAST_TRANSITION


@st.composite
def distributions(draw, *shape):
    weight = st.one_of(st.floats(0.05, 1), st.sampled_from([0, 0, 1e-30, 1e-120, 1e-300]))
    size = int(np.prod(shape))
    rows = np.reshape(draw(st.lists(weight, min_size=size, max_size=size)), (-1, shape[-1]))
    rows[np.arange(len(rows)), rows.argmax(axis=1)] = 1.0
    return (rows / rows.sum(axis=1, keepdims=True)).reshape(shape)


@st.composite
def problems(draw):
    order = draw(st.sampled_from([1, 1, 2]))
    n = draw(st.integers(1, 5 if order == 1 else 3))
    start, moves = draw(distributions(n)), draw(distributions(*[n] * (order + 1)))
    if order == 1 and draw(st.booleans()):
        moves = np.triu(moves) + 0.1 * np.eye(n)
        moves /= moves.sum(axis=1, keepdims=True)
    value = st.one_of(st.floats(-3, 3), st.sampled_from([20.0, -50.0, 1000.0]))
    means = draw(st.lists(value, min_size=n, max_size=n))
    sequence = st.lists(st.one_of(value, st.just(np.nan)), min_size=1, max_size=4)
    sequences = [np.array(each) for each in draw(st.lists(sequence, min_size=1, max_size=3))]
    model = HMM.from_params(start, moves, Gaussian.from_params(means, 1.0), max_iter=1, tol=None)
    return model, sequences


def enumerated(model, x):
    """Every path, and its log probability together with the frames."""
    paths = np.array(list(product(range(len(model.start_)), repeat=len(x))))
    emitted = np.nan_to_num(norm.logpdf(x[:, None], model.emission_.means_[:, 0]))
    scores = log(model.start_)[paths[:, 0]] + emitted[np.arange(len(x)), paths].sum(axis=1)
    for t in range(1, len(x)):
        table = model.transitions_ if t >= model.order else model.first_transitions_
        scores += log(table)[tuple(paths[:, t + 1 - table.ndim : t + 1].T)]
    return paths, scores


def marginals(model, x):
    paths, scores = enumerated(model, x)
    return np.tensordot(softmax(scores), np.eye(len(model.start_))[paths], 1)


@settings(max_examples=150)
@given(problems())
def test_inference_equals_enumeration(problem):
    model, sequences = problem
    totals, best = model.score_sequences(sequences), model.predict(sequences)
    posteriors, filtered = model.predict_proba(sequences), model.filter(sequences)
    for n, x in enumerate(sequences):
        _, scores = enumerated(model, x)
        assert_allclose(totals[n], logsumexp(scores), 1e-12, 1e-9)
        assert_allclose(model.decode(x)[0], scores.max(), 1e-12, 1e-9)
        assert_allclose(model.score(x, best[n]), scores.max(), 1e-12, 1e-9)
        assert_allclose(posteriors[n], marginals(model, x), atol=1e-9)
        so_far = [marginals(model, x[: t + 1])[-1] for t in range(len(x))]
        assert_allclose(filtered[n], so_far, atol=1e-9)


@settings(max_examples=100)
@given(problems())
def test_baum_welch_counts_equal_enumeration(problem):
    model, sequences = problem
    sequences[0][0] = 0.5  # not everything may be missing
    counts, allowed = np.zeros_like(model.transitions_), model.transitions_ > 0
    start = np.mean([marginals(model, x)[0] for x in sequences], axis=0)
    for x in sequences:
        paths, scores = enumerated(model, x)
        for t in range(model.order, len(x)):
            np.add.at(counts, tuple(paths[:, t - model.order : t + 1].T), softmax(scores))
    model.fit(sequences)
    used = counts.sum(axis=-1) > 1e-6
    expected = counts[used] / counts[used].sum(axis=-1, keepdims=True)
    assert_allclose(model.transitions_[used], expected, atol=1e-9)
    assert_allclose(model.start_, start, atol=1e-9)
    assert np.array_equal(model.transitions_ > 0, allowed)


@given(problems())
def test_every_solver_agrees_with_the_graph(problem):
    model, (x, *_) = problem
    assume(model.order == 1)
    n, chain = len(model.start_), (model.start_, model.transitions_)
    frames = solvers.Frames(x[:, None], np.array([0, len(x)]), model.emission_.log_prob)

    def results(solver):
        table, counts = np.empty((len(x), n + -n % 4)), np.zeros((n, n))
        return solver.smooth(frames, table, counts), table, counts

    expected = results(solvers.GraphSolver(lambda: (model.graph(), np.flatnonzero(chain[1]))))
    for solver in (solvers.BandedSolver(*chain), solvers.ScaledSolver(*chain)):
        if (found := results(solver))[0] is None:
            assert isinstance(solver, solvers.ScaledSolver)
            assert model.transitions_.min() < LEAST_TRANSITION
            continue
        for actual, wanted in zip(found, expected, strict=True):
            assert_allclose(actual, wanted, 1e-12, 1e-9)


def test_the_weather_and_the_seaweed():
    """The course notes print sunny, sunny, rainy, rainy, which is not the best path."""
    moves = [[0.5, 0.375, 0.125], [0.25, 0.125, 0.625], [0.25, 0.375, 0.375]]
    seaweed = [[0.6, 0.2, 0.15, 0.05], [0.25, 0.25, 0.25, 0.25], [0.05, 0.1, 0.35, 0.5]]
    model = HMM.from_params([1 / 3] * 3, moves, Categorical.from_params(seaweed))
    seen = [0, 1, 3, 3]  # dry, dryish, soggy, soggy
    score, path = model.decode(seen)
    assert path.tolist() == [0, 1, 2, 2]  # sunny, cloudy, rainy, rainy
    assert np.exp(score) == pytest.approx(0.0010986328125, rel=1e-12)
    assert np.exp(model.score(seen)) == pytest.approx(0.004574137369791667, rel=1e-12)
    assert np.exp(model.score(seen, [0, 0, 2, 2])) == pytest.approx(0.000234375, rel=1e-12)


def test_ties_go_to_the_lowest_state():
    model = HMM.from_params([0.2] * 5, np.full((5, 5), 0.2), Gaussian.from_params([0] * 5, 1))
    assert not model.predict([0.3, -1, 2]).any()


def test_a_vast_outlier_does_not_blur_what_follows():
    moves = [[0.9, 0.1], [0.1, 0.9]]
    model = HMM.from_params([0.5, 0.5], moves, Gaussian.from_params([0, 3], 1))
    x = [0, 0, 1e12, 3, 3, 0, 0, 0, 3, 3]
    for decoder in ("viterbi", "posterior"):
        assert model.predict(x, decoder=decoder).tolist() == [0, 0, 1, 1, 1, 0, 0, 0, 1, 1]


@pytest.mark.parametrize("method", ["score", "predict", "predict_proba", "filter", "fit"])
@pytest.mark.parametrize("moves", [[[0, 1], [1, 0]], [[0, 1], [0, 1]], [[[0, 1], [1, 0]]] * 2])
def test_an_impossible_sequence_raises(method, moves):
    model = HMM.from_params([1, 0], moves, Categorical.from_params(np.eye(2)))
    with pytest.raises(NoPathError):
        getattr(model, method)([[0, 1], [0, 0, 1]])


@pytest.mark.parametrize("shape", ["dense", "holes", "left_right", "second"])
def test_blocks_and_threads_change_nothing(shape, monkeypatch):
    rng = np.random.default_rng(0)
    moves = rng.random((6,) * (3 if shape == "second" else 2))
    moves *= {"holes": rng.random((6, 6)) < 0.5, "left_right": np.tri(6).T}.get(shape, 1)
    moves = (moves + np.eye(6)) / (moves + np.eye(6)).sum(axis=-1, keepdims=True)
    emission = Gaussian.from_params(12 * rng.normal(size=6), 1)
    model = HMM.from_params(np.eye(6)[0], moves, emission, max_iter=1, tol=None)
    data = [model.sample(length, rng)[0] for length in [1, 255, 2, 900, 256, 40, 600]]

    def results(n_jobs):
        fitted = HMM(**model.get_params(deep=False) | {"n_jobs": n_jobs}).fit(data)
        tables = [fitted.predict(data), fitted.filter(data), fitted.predict_proba(data)]
        return [fitted.transitions_, fitted.score_sequences(data), *map(np.concatenate, tables)]

    whole = results(1)
    monkeypatch.setattr(solvers, "CELLS", 1)
    for expected, one, three in zip(whole, results(1), results(3), strict=True):
        assert_allclose(one, expected, 1e-10, 1e-10)
        assert np.array_equal(one, three)
