"""The HMM as users meet it: inputs, settings, files, plots and errors."""

import pickle
import subprocess
import sys
import tracemalloc

import numpy as np
import pandas as pd
import pytest
from matplotlib.figure import Figure
from numpy.testing import assert_allclose, assert_array_equal
from sklearn.base import clone
from sklearn.model_selection import GridSearchCV
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

from hmmx import HMM, Categorical, ConfigError, DataError, Gaussian, GaussianMixture

EVEN = [0.5, 0.5]
MOVES = [[0.9, 0.1], [0.2, 0.8]]


@pytest.fixture
def source():
    return HMM.from_params(EVEN, MOVES, Gaussian.from_params([[0, 9], [6, 0]], 1), random_state=0)


@pytest.fixture
def x(source):
    return source.sample(300)[0].round()


def test_one_sequence_in_any_form(source, x):
    table = pd.DataFrame(x, columns=["a", "b"])
    frozen = x.copy()
    frozen.flags.writeable = False
    for form in (
        x.astype("f4"),
        x.astype(int),
        x.astype(">f8"),
        np.asfortranarray(x),
        frozen,
        table,
    ):
        assert_array_equal(source.predict_proba(form), source.predict_proba(x))
    narrow = HMM(2, random_state=0).fit(x[:, 0])
    for form in (x[:, :1], list(x[:, 0]), tuple(x[:, 0]), table["a"], iter(x[:, 0])):
        assert_array_equal(narrow.predict(form), narrow.predict(x[:, 0]))


def test_a_list_in_is_a_list_out(source, x):
    parts = np.split(x, 3)
    expected = [source.predict(part) for part in parts]
    boxed = pd.Series(parts, index=[7, 8, 9])
    for form in (parts, np.stack(parts), [p.tolist() for p in parts], boxed, iter(parts)):
        paths = source.predict(form)
        assert isinstance(paths, list)
        assert_array_equal(paths, expected)
    assert_allclose(source.score_sequences(parts), [source.score(part) for part in parts])


def test_every_kind_of_missing_value(source, x):
    holed = x.copy()
    holed[5, 1] = np.nan
    nullable = pd.DataFrame(holed).astype("Int64")
    masked = np.ma.array(x, mask=np.isnan(holed))
    for form in (nullable, masked, [np.where(np.isnan(holed), None, x).tolist()]):
        assert source.score(form) == source.score(holed)


def test_columns_are_matched_by_name(x):
    table = pd.DataFrame(x, columns=["a", "b"])
    model = HMM(2, random_state=0).fit(table)
    assert model.score(table[["b", "a"]]) == model.score(x)
    with pytest.raises(DataError, match="columns"):
        model.score(table.rename(columns={"b": "c"}))


def test_fitting_changes_neither_the_data_nor_the_settings(source, x):
    before = x.copy()
    first = source.fit(x).history_
    assert_array_equal(x, before)
    assert source.emission.means_.tolist() == [[0, 9], [6, 0]]
    assert source.fit(x).history_ == clone(source).fit(x).history_ == first


def test_changed_parameters_take_effect(source, x):
    before = source.score(x)
    source.transitions_[:] = 0.5
    assert source.score(x) == HMM.from_params(EVEN, [EVEN, EVEN], source.emission).score(x) < before
    source.transitions_ = np.eye(3)
    with pytest.raises(ConfigError, match="does not fit"):
        source.score(x)


def test_a_warm_start_goes_on(x):
    whole = HMM(3, max_iter=4, tol=None, n_init=1, random_state=0).fit(x)
    halves = clone(whole).set_params(max_iter=2, warm_start=True).fit(x).fit(x)
    assert_allclose(halves.history_, whole.history_[2:])
    with pytest.raises(ConfigError, match="warm start"):
        halves.set_params(n_states=2).fit(x)


def test_scikit_learn_can_drive_it(x):
    model = HMM(2, GaussianMixture(), random_state=0).set_params(emission__n_components=3).fit(x)
    copy = clone(model)
    assert copy.get_params()["emission__n_components"] == 3
    assert not hasattr(copy, "emission_")
    search = GridSearchCV(HMM(random_state=0), {"n_states": [1, 2]}, cv=2).fit(x)
    assert search.best_params_ == {"n_states": 2}
    assert len(make_pipeline(StandardScaler(), HMM(2)).fit(x).predict(x)) == len(x)


@pytest.mark.parametrize("order", [1, 2])
def test_pickles_and_model_files(x, order, tmp_path):
    model = HMM(emission=GaussianMixture(), order=order, random_state=np.random.default_rng(0))
    model.fit(x, np.where(x[:, 0] > 3, "é", "low")).save("model.hmmx")
    for copy in (pickle.loads(pickle.dumps(model)), HMM.load(tmp_path / "model.hmmx")):
        assert copy.score(x) == model.score(x)
        assert_array_equal(copy.predict(x), model.predict(x))


def test_states_may_have_any_names(source):
    x, states = source.sample(200)
    for names in (["walk", "run"], [1, 2], [True, False], [10.0, -3.0]):
        labels = pd.Series(np.take(names, states))
        model = HMM().fit([x[:50], x[50:]], [labels[:50], labels[50:]])
        assert model.classes_.tolist() == sorted(names)
        assert_array_equal(model.predict(x), labels)
    assert HMM(3).fit(x, states).transitions_.shape == (3, 3)


def test_viterbi_training_ends_on_its_own_path(source):
    x, _ = source.sample(300)
    model = HMM(3, training="viterbi", tol=0, random_state=0).fit(x)
    counted = HMM(3).fit(x, model.predict(x))
    assert model.converged_
    assert np.diff(model.history_).min() > -1e-9
    assert_allclose(model.emission_.means_, counted.emission_.means_)
    assert_allclose(model.transitions_, counted.transitions_, atol=1e-12)


def test_second_order_learns_what_first_order_cannot():
    moves = np.array([[[0.03, 0.97]] * 2, [[0.97, 0.03]] * 2])  # mostly 0, 0, 1, 1, 0, 0, ...
    truth = HMM.from_params([[0, 1], [0, 0]], moves, Gaussian.from_params([0, 2.5], 1))
    x, states = truth.sample(1500, 0)
    assert states[:2].tolist() == [0, 1]
    first, second = (HMM(2, order=order, random_state=0).fit(x) for order in (1, 2))
    for model in (second, HMM(order=2).fit(x, states)):
        assert_allclose(model.transitions_, moves, atol=0.03)
    assert second.n_parameters() == 1 + 2 + 4 + 4
    assert second.bic(x) < first.bic(x) - 300
    assert_allclose(truth.stationary_distribution(), EVEN)


@pytest.mark.parametrize("seed", range(5))
def test_a_cycle_is_found_whatever_the_clusters_are_called(seed):
    ring = 0.8 * np.eye(5) + 0.2 * np.roll(np.eye(5), 1, axis=1)
    truth = HMM.from_params(np.eye(5)[0], ring, Gaussian.from_params([0, 18, 6, 24, 12], 1))
    model = HMM(topology=ring > 0, start=truth.start_, random_state=seed)
    model.fit(truth.sample(500, seed)[0])
    assert_allclose(model.emission_.means_, truth.emission_.means_, atol=0.5)


def test_bic_picks_the_number_of_states(source):
    x, _ = source.sample(400)
    assert min((1, 2, 3), key=lambda n: HMM(n, random_state=0).fit(x).bic(x)) == 2


@pytest.mark.parametrize("moves", [np.full((16, 16), 1 / 16), np.triu(np.ones((16, 16)))])
def test_the_likelihood_needs_no_table(moves):
    moves = moves / moves.sum(axis=1, keepdims=True)
    model = HMM.from_params(moves[0], moves, Gaussian.from_params(np.arange(16), 1))
    x = np.zeros(200_000)
    model.score(x[:9])
    tracemalloc.start()
    model.score(x)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < len(x) * 16 * 8 / 5


def test_the_library_loads_no_heavy_package():
    code = "import sys, hmmx; hmmx.HMM(); print(*sys.modules)"
    loaded = subprocess.run(
        [sys.executable, "-c", code], capture_output=True, text=True, check=True
    )
    assert not {"hydra", "mlflow", "cv2", "sklearn", "pandas", "matplotlib"} & {
        *loaded.stdout.split()
    }


def test_plots(x):
    labels = np.where(x[:, 0] > 3, "$\\bad$", "low")
    model, figure = HMM().fit(pd.DataFrame(x, columns=["a", "b"]), labels), Figure()
    signal, matrix, diagram, curve, pairs = figure.subplots(1, 5)
    assert model.plot_states(x, signal) is signal
    assert_array_equal(signal.lines[1].get_ydata(), x[:, 1])
    assert len(np.unique(signal.images[0].get_array()[0], axis=0)) == 2
    assert_allclose(model.plot_transitions(matrix).images[0].get_array(), model.transitions_)
    texts = {text.get_text() for text in model.plot_diagram(diagram).texts}
    assert texts == {*labels, *(f"{p:.2g}" for p in model.transitions_.ravel())}
    assert list(model.plot_history(curve).lines[0].get_ydata()) == model.history_
    assert HMM(order=2).fit(x, labels).plot_transitions(pairs).images[0].get_array().shape == (4, 2)
    figure.savefig("plots.png")


@pytest.mark.parametrize(
    ("data", "cause"),
    [
        ([], "no sequences"),
        ([np.zeros((3, 2)), np.zeros((0, 2))], "Sequence 1 is empty"),
        ([np.zeros((3, 2)), np.zeros((3, 3))], "different numbers of columns"),
        ([[0.0, 1.0], [2.0, 3.0, np.inf]], "Frame 2 of sequence 1 is infinite"),
        (["a", "b"], "not an array of real numbers"),
        (pd.DataFrame({"x": [1.0], "name": ["a"]}), "text columns"),
        (np.array([1j, 2]), "complex"),
        (np.zeros((2, 2, 2, 2)), r"\[frames, values\]"),
        ("data.csv", "not a str"),
        (None, "not a NoneType"),
        ([np.nan, np.nan], "Every value is missing"),
    ],
)
def test_bad_data(data, cause):
    with pytest.raises(DataError, match=cause):
        HMM().fit(data)


@pytest.mark.parametrize(
    ("settings", "states", "cause"),
    [
        ({}, [0, np.nan, 1], "missing"),
        ({}, ["a", None, "b"], "missing"),
        ({"n_states": 2}, [0, 1, 2], "2 states, but there are 3 labels"),
        ({"topology": "left_right"}, [0, 1, 0], "from 1 to 0"),
        ({"topology": "left_right"}, [1, 1, 0], "begins in state 1"),
    ],
)
def test_bad_states(settings, states, cause):
    with pytest.raises(DataError, match=cause):
        HMM(**settings).fit([0.0, 1.0, 2.0], states)


@pytest.mark.parametrize(
    ("build", "cause"),
    [
        (lambda: HMM(0), "n_states=0"),
        (lambda: HMM(2.5), "n_states=2.5"),
        (lambda: HMM(10**6), "up to 4096"),
        (lambda: HMM(2, "diag"), "emission='diag'"),
        (lambda: HMM(2, Gaussian("diagonal")), "'diag', 'full'"),
        (lambda: HMM(topology="leftright"), "Did you mean 'left_right'"),
        (lambda: HMM(3, topology=MOVES), "shape"),
        (lambda: HMM(topology=[[1, 1], [0, 0]]), "out of every state"),
        (lambda: HMM(order=3), "order=3"),
        (lambda: HMM(random_state="x"), "not a seed"),
        (lambda: HMM(3, Gaussian.from_params([0, 1], 1)), "3 states, the emission 2"),
        (lambda: HMM().predict([0.0]), "Call fit"),
        (
            lambda: HMM.from_params([0.5, 0.6], MOVES, Gaussian.from_params([0, 1], 1)),
            "sums to 1.1",
        ),
        (lambda: HMM.from_params(EVEN, np.transpose(MOVES), Gaussian()), "each row"),
        (lambda: HMM.from_params(EVEN, MOVES, Gaussian()), "Gaussian.from_params"),
        (lambda: Gaussian.from_params([0, 1], [1, 0]), "above zero"),
        (lambda: Gaussian.from_params([0, 1], [1, 1, 1]), "shape"),
        (lambda: Gaussian.from_params([[0, 1]], [[[1, 2], [2, 1]]]), "positive definite"),
        (lambda: Categorical.from_params([[1.5, -0.5]]), "-0.5"),
    ],
)
def test_bad_settings(build, cause):
    with pytest.raises(ConfigError, match=cause):
        build().fit([0.0, 1.0, 2.0])


def test_habits_from_hmmlearn_are_not_silently_ignored(source, x):
    with pytest.raises(DataError, match="frames of 2 values"):
        source.score(x.T)
    with pytest.raises(ConfigError, match="transmat_"):
        source.transmat_ = np.eye(2)
