"""Agreement with hmmlearn, whose priors are switched off, to 1e-9."""

import numpy as np
import pytest
from hmmlearn import hmm as peers
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_allclose, assert_array_equal

from hmmx import HMM, Categorical, Gaussian, GaussianMixture, Poisson

FIXED = {"init_params": "", "n_iter": 3, "tol": -np.inf}
COLUMNS = 3


def gaussians(kind, n, rng):
    means, roots = 2 * rng.normal(size=(n, COLUMNS)), rng.normal(size=(n, COLUMNS, 8))
    full = roots @ roots.mT / 8
    spread = {"diag": full.diagonal(0, 1, 2), "spherical": full[:, 0, 0], "tied": full[0]}
    peer = peers.GaussianHMM(n, kind, covars_prior=0, covars_weight=0, **FIXED)
    peer.means_, peer.covars_ = means.copy(), spread.get(kind, full).copy()
    return Gaussian.from_params(means, spread.get(kind, full), kind), peer


def symbols(_, n, rng):
    peer = peers.CategoricalHMM(n, n_features=5, **FIXED)
    peer.emissionprob_ = rng.dirichlet(np.full(5, 2.0), n)
    return Categorical.from_params(peer.emissionprob_), peer


def counts(_, n, rng):
    peer = peers.PoissonHMM(n, **FIXED)
    peer.lambdas_ = rng.uniform(1, 12, (n, COLUMNS))
    return Poisson.from_params(peer.lambdas_), peer


def mixtures(_, n, rng):
    peer, shape = peers.GMMHMM(n, 2, **FIXED | {"n_iter": 1}), (n, 2, COLUMNS)
    peer.weights_ = rng.dirichlet([5, 5], n)
    peer.means_, peer.covars_ = rng.normal(size=shape), rng.uniform(0.5, 2, shape)
    return GaussianMixture.from_params(peer.weights_, peer.means_, peer.covars_), peer


KINDS = dict.fromkeys(["diag", "spherical", "full", "tied"], gaussians)
KINDS |= {"categorical": symbols, "poisson": counts, "mixture": mixtures}


def pair(kind, n, seed, left_right=False):
    rng = np.random.default_rng(seed)
    emission, peer = KINDS[kind](kind, n, rng)
    moves = rng.uniform(0.3, 1, (n, n)) * (np.tri(n).T if left_right else 1)
    peer.startprob_, peer.transmat_ = rng.dirichlet(np.full(n, 5.0)), moves / moves.sum(1)[:, None]
    model = HMM.from_params(peer.startprob_, peer.transmat_, emission, tol=None)
    data = [model.sample(length, rng)[0] for length in rng.integers(1, 120, 10)]
    return model, peer, data, (np.vstack(data), [len(each) for each in data])


@given(st.sampled_from(list(KINDS)), st.integers(1, 18), st.integers(0, 999), st.booleans())
def test_inference(kind, n, seed, left_right):
    model, peer, data, joined = pair(kind, n, seed, left_right)
    assert_allclose(model.score(data), peer.score(*joined), 1e-12)
    assert_allclose(np.vstack(model.predict_proba(data)), peer.predict_proba(*joined), atol=1e-9)
    score, paths = model.decode(data)
    assert_allclose(score, peer.decode(*joined)[0], 1e-12)
    if kind != "categorical":  # where paths tie, rounding decides
        assert_array_equal(np.hstack(paths), peer.predict(*joined))


@pytest.mark.parametrize("n", [1, 3, 8])
@pytest.mark.parametrize("kind", KINDS)
def test_training(kind, n):
    model, peer, data, joined = pair(kind, n, seed=n)
    before = getattr(peer, "means_", np.zeros(0)).copy()
    model.set_params(max_iter=peer.n_iter).fit(data)
    peer.fit(*joined)
    ours = model.emission_
    compared = [(model.start_, peer.startprob_), (model.transitions_, peer.transmat_)]
    compared.append((model.history_, list(peer.monitor_.history)))
    if kind == "mixture":  # hmmlearn takes the variances around the means of the step before
        compared += [(ours.weights_, peer.weights_), (ours.means_, peer.means_)]
        compared.append((ours.variances_ + (ours.means_ - before) ** 2, peer.covars_))
    elif kind == "categorical":
        compared.append((ours.probabilities_, peer.emissionprob_))
    elif kind == "poisson":
        compared.append((ours.rates_, peer.lambdas_))
    else:
        matrices = peer.covars_[:: COLUMNS if len(peer.covars_) > n else 1]
        compared += [
            (ours.means_, peer.means_),
            (ours.covariances_, matrices),
        ]
    for actual, expected in compared:
        assert_allclose(actual, expected, 1e-9, 1e-9)


@pytest.mark.parametrize("kind", [kind for kind in KINDS if kind != "mixture"])
def test_information_criteria(kind):
    model, peer, data, joined = pair(kind, 3, seed=0)
    peer.score(*joined)  # it learns the number of columns from this
    assert_allclose(
        [model.aic(data), model.bic(data)], [peer.aic(*joined), peer.bic(*joined)], 1e-9
    )
    assert_allclose(model.stationary_distribution(), peer.get_stationary_distribution(), 1e-9)
