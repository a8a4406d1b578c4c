import numpy as np
import pytest
from numpy.testing import assert_allclose
from scipy import stats
from sklearn.naive_bayes import GaussianNB
from sklearn.svm import LinearSVC

from hmmx import (
    HMM,
    Autoregressive,
    Categorical,
    Classifier,
    ConfigError,
    DataError,
    Gaussian,
    GaussianMixture,
    Poisson,
    VonMises,
    testing,
)
from hmmx.inference import simd
from hmmx.inference.jit import kernel
from hmmx_chains.emissions import EMISSIONS

STICKY = [0.5, 0.5], [[0.95, 0.05], [0.05, 0.95]]
TILTED = np.array([[1, 0.8, 0.3], [0.8, 2, -0.4], [0.3, -0.4, 1]])


def fitted(emission, x, weights, steps=1):
    emission.survey(x)
    emission.init(x, weights, np.random.default_rng(0))
    for _ in range(steps):
        emission.update(x, weights)
    return emission


def agreement(found, states):
    return max(np.mean(found == states), np.mean(found != states))


@pytest.mark.parametrize("name", EMISSIONS)
def test_the_contract(name):
    counts = np.random.default_rng(0).poisson(3, (60, 1 if name == "categorical" else 3))
    testing.check_emission(EMISSIONS[name](), counts, n_states=3)


@pytest.mark.parametrize(
    "truth",
    [
        Gaussian.from_params([[0, 0, 0], [2, 1, 0]], [TILTED, 2 * np.eye(3)]),
        Gaussian.from_params([[0, 0], [0.1, 0]], [1, 9], "spherical"),
        GaussianMixture.from_params([[0.5, 0.5]] * 2, [[-4, 3], [0, 8]], np.ones((2, 2))),
        Categorical.from_params([[0.5, 0.05, 0.4, 0.05], [0.05, 0.4, 0.05, 0.5]]),
        Poisson.from_params([[1, 9], [5, 4]]),
        VonMises.from_params([20, 178], [3, 6], period=360),
    ],
    ids=repr,
)
def test_a_model_is_recovered_from_its_samples_despite_holes(truth):
    source = HMM.from_params(*STICKY, truth)
    x, states = source.sample(3000, 0)
    x = np.where(np.random.default_rng(1).random(x.shape) < 0.1, np.nan, x)
    model = HMM(2, type(truth)(**truth.get_params()), random_state=0).fit(x)
    assert np.diff(model.history_).min() > -1e-7
    assert 0 < model.score(x) - source.score(x) < 2 * model.n_parameters()
    assert agreement(model.predict(x), states) > 0.9


@pytest.mark.parametrize("covariance", ["full", "tied"])
def test_a_matrix_marginalises_every_pattern_of_holes(covariance):
    x, means = np.split(np.random.default_rng(0).normal(size=(10, 3)), [8])
    x[(np.arange(8)[:, None] >> np.arange(3)) % 2 == 1] = np.nan
    scores = Gaussian.from_params(means, TILTED, covariance).log_prob(x)
    for row, score in zip(x[:-1], scores, strict=False):
        has = ~np.isnan(row)
        marginal = stats.multivariate_normal(row[has], TILTED[has][:, has])
        assert_allclose(score, marginal.logpdf(means[:, has]))
    assert_allclose(scores[-1], 0, atol=1e-12)


@pytest.mark.parametrize("covariance", ["full", "tied"])
def test_holes_do_not_bias_a_covariance(covariance):
    x = np.random.default_rng(0).multivariate_normal([0, 0, 0], TILTED, 16000)
    x[x[:, 0] > 0.3, 1] = np.nan
    x[8000:] += 5
    emission = fitted(Gaussian(covariance), x, np.eye(2).repeat(8000, axis=0), steps=30)
    assert_allclose(emission.covariances_, [TILTED] * 2, atol=0.1)
    assert_allclose(emission.means_, [[0] * 3, [5] * 3], atol=0.07)


@pytest.mark.parametrize("covariance", ["full", "tied"])
def test_shrinkage_weakens_only_the_correlations(covariance):
    x = np.random.default_rng(0).multivariate_normal([0, 0, 0], TILTED, 50)
    emission = fitted(Gaussian(covariance, shrinkage=0.25), x, np.full((50, 2), 0.5), steps=3)
    plain = np.cov(x.T, bias=True)
    assert_allclose(emission.covariances_[1], 0.75 * plain + 0.25 * np.diag(plain.diagonal()))


def test_changed_means_take_effect():
    emission, x = Gaussian.from_params(np.eye(2, 3), TILTED, "tied"), np.ones((1, 3))
    before = emission.log_prob(x)
    emission.means_[:] = emission.means_[::-1].copy()
    assert_allclose(emission.log_prob(x), before[:, ::-1])


def test_distant_states_keep_their_digits():
    x = np.random.default_rng(0).normal(size=(200, 1)) + np.repeat([0, 1e5], 100)[:, None]
    emission = fitted(Gaussian(), x, np.eye(2).repeat(100, axis=0))
    assert_allclose(emission.variances_[:, 0], x.reshape(2, 100).var(axis=1), 1e-12)


def test_small_components_are_dropped():
    x = np.r_[np.random.default_rng(0).normal(size=95), 50, 51, 52, 53, 54][:, None]
    assert fitted(GaussianMixture(2), x, np.ones((100, 1))).weights_.min() == pytest.approx(0.05)
    assert fitted(GaussianMixture(2, min_size=10), x, np.ones((100, 1))).weights_.min() == 0


@pytest.mark.parametrize("kappa", [0.1, 2, 500])
def test_von_mises_equals_scipy(kappa):
    x = np.random.default_rng(0).vonmises(3.1, kappa, (500, 1))
    emission = fitted(VonMises(), x, np.ones((500, 1)))
    concentration, mean, _ = stats.vonmises.fit(x[:, 0], fscale=1)
    assert_allclose(
        [emission.concentrations_, emission.means_], [[[concentration]], [[mean]]], 1e-8
    )
    assert_allclose(emission.log_prob(x), stats.vonmises.logpdf(x, concentration, mean), 1e-7, 1e-8)


def test_autoregression_is_least_squares():
    emission, series = Autoregressive(lags=2), np.random.default_rng(0).normal(size=(99, 1))
    rows = emission.rows(series.cumsum(axis=0))[2:]
    fitted(emission, rows, np.ones((len(rows), 1)))
    design = np.column_stack([rows[:, 1:], np.ones(len(rows))])
    solution = np.linalg.lstsq(design, rows[:, 0])[0]
    assert_allclose(np.r_[emission.coefficients_[0, 0], emission.intercepts_[0]], solution)
    residuals = rows[:, 0] - design @ solution
    assert_allclose(emission.log_prob(rows)[:, 0], stats.norm.logpdf(residuals, 0, residuals.std()))


def test_autoregression_tells_states_apart_by_their_dynamics():
    states, x = np.arange(1500) // 75 % 2, np.random.default_rng(0).normal(size=1500)
    for t in range(1, len(x)):
        x[t] += (0.8, -0.8)[states[t]] * x[t - 1]
    model = HMM(2, Autoregressive(), random_state=0).fit(x)
    assert agreement(model.predict(x), states) > 0.95
    again = HMM(2, Autoregressive()).fit(*model.sample(3000))
    for each in (model, again):
        assert_allclose(np.sort(each.emission_.coefficients_.ravel()), [-0.8, 0.8], atol=0.07)


def test_a_classifier_scores_posterior_over_prior():
    x, states = HMM.from_params(*STICKY, Gaussian.from_params([[0, 0], [2, 2]], 1)).sample(400, 0)
    hybrid, plain = (HMM(2, e).fit(x, states) for e in (Classifier(GaussianNB()), Gaussian()))
    assert_allclose(hybrid.predict_proba(x), plain.predict_proba(x), atol=1e-4)
    holed = np.array([[np.nan, np.nan], [2.5, np.nan], [np.nan, -0.5]])
    scores = hybrid.emission_.log_prob(holed)
    assert not scores[0].any()
    assert scores[1:].argmax(axis=1).tolist() == [1, 0]


@pytest.mark.parametrize("estimator", ["LogisticRegression", "KNeighborsClassifier", LinearSVC()])
def test_classifiers_learn_without_labels(estimator):
    x, states = HMM.from_params(*STICKY, Gaussian.from_params([[0, 0], [3, 3]], 1)).sample(200, 0)
    model = HMM(2, Classifier(estimator), max_iter=4, n_init=1, random_state=0).fit(x)
    assert agreement(model.predict(x), states) > 0.95


@pytest.mark.parametrize("name", ["os.system", "builtins.eval", "Pipeline", "LinearRegression"])
def test_only_scikit_learn_classifiers_can_be_named(name):
    with pytest.raises(ConfigError, match="no classifier of that name"):
        HMM(2, Classifier(name)).fit([0.0, 1.0, 5.0, 6.0])


@pytest.mark.parametrize(
    ("emission", "x", "cause"),
    [
        (Categorical(), [0, 1.5], "1.5"),
        (Categorical(), [0, -1], "-1"),
        (Categorical(), [0, 10**12], "limit"),
        (Categorical(), np.zeros((3, 2)), "one symbol"),
        (Categorical(2), [0, 2], "symbol 2"),
        (Poisson(), [3, 0.5], "whole numbers"),
        (Gaussian(), [0, 1e200], "too large"),
    ],
)
def test_values_that_an_emission_cannot_take(emission, x, cause):
    with pytest.raises(DataError, match=cause):
        HMM(2, emission).fit(x)


def test_the_vector_exponential_and_logarithm():
    @kernel
    def apply(powers, logarithms):
        for row in range(len(powers)):
            simd.store(powers, row, 0, simd.exp(simd.load(powers, row, 0)))
            simd.store(logarithms, row, 0, simd.log(simd.load(logarithms, row, 0)))

    x = np.r_[np.linspace(-499, 700, 39996), 0, -501, -np.inf, np.nan].reshape(-1, 4)
    y = np.geomspace(1, 1e4, x.size).reshape(-1, 4)
    expected = np.where(x > -500, np.exp(x), 0), np.log(y)
    apply(x, y)
    assert_allclose([x, y], expected, 1e-15)
