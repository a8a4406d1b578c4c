"""Inputs that break other HMM libraries, under default settings."""

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy.special import logsumexp
from scipy.stats import norm

from hmmx import HMM, Categorical, DataError, Gaussian, GaussianMixture

EVEN = [0.5, 0.5]
COVARIANCES = ["diag", "full", "tied", "spherical"]


def levels(values, lengths, seed=0):
    states = np.repeat(np.arange(len(values)), lengths)
    return np.take(values, states) + np.random.default_rng(seed).normal(size=len(states)), states


def assert_valid(model, x):
    assert_allclose(model.start_.sum(), 1)
    assert_allclose(model.transitions_.sum(axis=1), 1)
    assert np.isfinite([model.emission_.means_, model.emission_.variances_]).all()
    assert np.isfinite(model.score(x))
    assert_allclose(model.predict_proba(x).sum(axis=1), 1)


@pytest.mark.parametrize("seed", range(10))
def test_a_state_that_is_never_left(seed):
    x = [0, 0.1, -0.1, 0, 0.1, 50]
    model = HMM(2, random_state=seed).fit(x)
    assert_valid(model, x)
    assert model.predict(x).tolist() == [0, 0, 0, 0, 0, 1]


@pytest.mark.parametrize("covariance", COVARIANCES)
def test_a_state_that_gets_no_frames(covariance):
    x, _ = levels([0], 100)
    variances = [[1.0]] if covariance in ("full", "tied") else 1.0
    emission = Gaussian.from_params([0, 1000], variances, covariance)
    model = HMM.from_params(EVEN, [EVEN, EVEN], emission).fit(x)
    assert_valid(model, x)
    assert_allclose(model.emission_.means_[:, 0], [x.mean(), 1000])


@pytest.mark.parametrize("seed", range(20))
def test_a_mixture_on_a_constant_stretch(seed):
    x = np.r_[np.zeros(30), levels([5], 30, seed)[0]]
    model = HMM(2, GaussianMixture(n_components=2), random_state=seed).fit(x)
    assert_valid(model, x)
    assert model.predict(x).tolist() == [0] * 30 + [1] * 30


@pytest.mark.parametrize("covariance", ["full", "tied"])
def test_collinear_columns(covariance):
    x, states = levels([0, 8], 80)
    for scale in (1, 1e6):
        both = np.column_stack([x, 2 * x]) * scale
        model = HMM(2, Gaussian(covariance), random_state=0).fit(both)
        assert_array_equal(model.predict(both), states)


@pytest.mark.parametrize("emission", [*map(Gaussian, COVARIANCES), GaussianMixture()], ids=repr)
@pytest.mark.parametrize(("scale", "offset"), [(1e-3, 0), (1, 1e9), (1e-30, 0), (1e30, 0)])
def test_units_and_offsets_change_nothing(emission, scale, offset):
    x = np.column_stack([levels([0, 2.5, 0, 2.5], 60, seed)[0] for seed in (0, 1)])
    plain = HMM(2, emission, random_state=0).fit(x)
    moved = HMM(2, emission, random_state=0).fit(x * scale + offset)
    assert_array_equal(moved.predict(x * scale + offset), plain.predict(x))
    assert_allclose(moved.emission_.variances_ / scale**2, plain.emission_.variances_, 1e-4)


@pytest.mark.parametrize("lengths", [100, [400, 15, 15]])
def test_every_seed_finds_three_levels(lengths):
    for seed in range(20):
        x, _ = levels([0, 6, 12], lengths, seed)
        means = HMM(3, random_state=seed).fit(x).emission_.means_
        assert_allclose(means[:, 0], [0, 6, 12], atol=1)


def test_levels_are_found_beside_columns_of_noise():
    for seed in range(5):
        rng = np.random.default_rng(seed)
        x = rng.normal(size=(500, 3)) + np.outer(rng.integers(3, size=500), [6, 0, 0])
        means = HMM(3, random_state=seed).fit(x).emission_.means_
        assert_allclose(means[:, 0], [0, 6, 12], atol=0.5)


@pytest.mark.parametrize("covariance", ["diag", "full"])
def test_no_state_collapses_on_a_rounded_value(covariance):
    for seed in range(8):
        x, states = levels([0, 2, 0, 2], 150, seed)
        model = HMM(2, Gaussian(covariance), random_state=seed).fit(x.round())
        assert np.mean(model.predict(x.round()) == states % 2) > 0.95


def test_exact_levels_are_not_taken_for_rounding():
    x = np.r_[np.zeros(300), 1, np.zeros(300), np.repeat([1, 2], 300)]
    assert_array_equal(HMM(3, random_state=0).fit(x).predict(x), x)


def test_forbidden_moves_stay_forbidden():
    x, _ = levels([0, 5, 10, 0, 5], 20)
    moves = np.array([[0.5, 0.5, 0], [0, 0.5, 0.5], [0, 0, 1]])
    by_hand = HMM(3)
    by_hand.transitions_ = moves
    given = HMM.from_params([1, 0, 0], moves, Gaussian.from_params([0, 5, 10], 1))
    for model in (given, by_hand, HMM(3, topology="left_right"), HMM(topology=moves > 0)):
        model.set_params(random_state=0, pseudocount=1).fit(x)
        assert_array_equal(model.transitions_ > 0, moves > 0)
    assert given.start_.tolist() == [1, 0, 0]


@pytest.mark.parametrize("values", [[0, 5, 10], [10, 0, 5], [0, 6, 0]])
@pytest.mark.parametrize("lengths", [20, [4, 4, 70], [60, 5, 8]])
def test_every_seed_respects_time_order(values, lengths):
    for seed in range(20 if lengths == 20 else 3):
        data = [levels(values, lengths, 5 * seed + n)[0] for n in range(5)]
        model = HMM(3, topology="left_right", random_state=seed).fit(data)
        assert_allclose(model.emission_.means_[:, 0], values, atol=0.8)


def test_missing_values_are_marginalised():
    moves = np.array([[0.8, 0.2], [0.3, 0.7]])
    model = HMM.from_params(EVEN, moves, Gaussian.from_params([0, 3], 1))
    expected = 0.5 * norm.pdf(0, [0, 3]) @ moves @ moves @ norm.pdf(3, [0, 3])
    assert_allclose(model.score([0, np.nan, 3]), np.log(expected))
    wide = HMM.from_params(EVEN, moves, Gaussian.from_params([[0, 7], [3, 9]], 1))
    assert_allclose(wide.score(np.array([[0, np.nan], [3, np.nan]])), model.score([0, 3]))
    assert_valid(HMM(2, random_state=0).fit([0, np.nan, 3]), [0, np.nan, 3])


def test_levels_are_found_when_most_frames_are_missing():
    x, _ = levels([0, 6, 60], 200)
    x[np.random.default_rng(1).random(len(x)) < 0.7] = np.nan
    assert_allclose(HMM(3, random_state=0).fit(x).emission_.means_[:, 0], [0, 6, 60], atol=0.5)


def test_the_order_of_states_does_not_depend_on_the_seed():
    x, states = levels([4, -4, 4], 40)
    for seed in range(10):
        assert_array_equal(HMM(2, random_state=seed).fit(x).predict(x), states != 1)


def test_labels_as_the_second_argument():
    x, states = [5.0, 7.0, 0.0, 1.0, 2.0, 6.0], [0, 0, 1, 1, 1, 0]
    model = HMM(2).fit(x, states)
    assert_allclose(model.emission_.means_[:, 0], [6, 1])
    assert_allclose(model.transitions_, [[1 / 2, 1 / 2], [1 / 3, 2 / 3]])
    assert model.predict(x).tolist() == states
    for method in (model.fit, model.score):
        with pytest.raises(DataError, match="np.split"):
            method(x, [3, 3])


@pytest.mark.parametrize("topology", ["ergodic", "left_right"])
@pytest.mark.parametrize("order", [1, 2])
def test_tiny_ragged_sequences(topology, order):
    data = [[0.0, 0.1, 5.0], [0.2, 5.1], [0.1]]
    model = HMM(2, topology=topology, order=order, random_state=0).fit(data)
    assert [path.tolist() for path in model.predict(data)] == [[0, 0, 1], [0, 1], [0]]


@pytest.mark.parametrize("far", [20, 50])
def test_a_path_that_falls_far_behind_and_wins(far):
    model = HMM.from_params([1, 0], [EVEN, [0, 1]], Gaussian.from_params([0, far], 1))
    x = [0, far, 0, 0, 0]
    expected = 4 * np.log(0.5) + norm.logpdf(x).sum()
    assert_allclose(model.score(x), expected, 1e-12)
    assert far != 20 or round(expected, 3) == -207.367
    assert_allclose(model.predict_proba(x), [[1, 0]] * 5, atol=1e-12)
    assert not model.predict(x).any()


def test_an_outlier_that_underflows():
    model, x = HMM.from_params(EVEN, [EVEN, EVEN], Gaussian.from_params([0, 3], 1)), [0, 45, 0]
    expected = logsumexp(norm.logpdf(np.c_[x], [0, 3]), axis=1, b=0.5).sum()
    assert_allclose(model.score(x), expected, 1e-12)


def test_a_symbol_that_training_never_showed():
    train = [0, 0, 1, 1, 0, 1]
    model = HMM(2, Categorical(), random_state=0).fit(train)
    for method in (model.score, model.predict, model.predict_proba):
        with pytest.raises(DataError, match="symbol 2"):
            method([0, 2, 1])
    with pytest.raises(DataError, match="symbol 1"):
        HMM(2, Categorical(), random_state=0).fit([0, 2, 2, 0]).score([0, 1])
    declared = HMM(2, Categorical(n_symbols=3), random_state=0).fit(train)
    assert -20 < declared.score([0, 2, 1]) < 0


def test_running_out_of_iterations_is_not_convergence():
    x, _ = levels([0, 1, 2], 60)
    for settings in ({"max_iter": 1}, {"max_iter": 2}, {"max_iter": 30, "tol": None}):
        model = HMM(3, random_state=0, **settings).fit(x)
        assert model.converged_ is False
        assert len(model.history_) == settings["max_iter"]
    assert HMM(3, random_state=0).fit(x).converged_ is True


@pytest.mark.parametrize("emission", [*map(Gaussian, COVARIANCES), GaussianMixture()], ids=repr)
def test_degenerate_data(emission):
    x, states = levels([0, 8], 50)
    for constant in (0, 0.1, 1e9 / 7, np.nan):
        wide = np.column_stack([np.full(len(x), constant), x])
        assert_array_equal(HMM(2, emission, random_state=0).fit(wide).predict(wide), states)
    for few in ([1.0] * 9, [0.0, 1.0] * 5, [3.0]):
        assert_valid(HMM(5, emission, random_state=0).fit(few), few)
