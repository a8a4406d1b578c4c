from functools import cache
from itertools import product

import numpy as np
import pytest
from numpy.random import default_rng
from numpy.testing import assert_allclose

from hmmx import Graph, Sample, Trellis, Truth, testing
from hmmx.inference.ensemble import Ensemble
from hmmx_decoders.exact import Posterior, Viterbi
from hmmx_trajectories.alignment import align_all, pack, unmatched, warp
from hmmx_trajectories.comparer import class_distances, thinned
from hmmx_trajectories.elastic import Dtw, Lcss
from hmmx_trajectories.quantised import Bhattacharyya, CurvatureHmm, HmmSvm


def fitted(model, streams):
    model.fit([Sample(str(i), s, Truth("a")) for i, s in enumerate(streams)], default_rng(0))
    return model


@pytest.mark.parametrize("model", [Dtw(), Lcss(), CurvatureHmm(), Bhattacharyya(), HmmSvm()])
def test_contract(model):
    testing.check_model(model, Viterbi())


def test_an_ensemble_equals_enumeration():
    rng = default_rng(0)
    start, transitions = np.log(rng.dirichlet([1] * 3, 70)), np.log(rng.dirichlet([1] * 3, (70, 3)))
    scores, bounds = rng.normal(size=(10, 3)) * rng.choice([1, 10, 1000], (10, 3)), [0, 1, 5, 10]
    problem = Ensemble(start, transitions, scores, np.array(bounds))
    best, total = problem.viterbi().label_scores, problem.posterior().label_scores
    for n, chain in product(range(3), (0, 1, 63, 64, 69)):
        graph = Graph.from_matrix(start[chain], transitions[chain])
        trellis = Trellis(graph, scores[bounds[n] : bounds[n + 1]])
        paths = [score for _, score in testing.enumerate_paths(trellis)]
        assert_allclose([best[n, chain], total[n, chain]], [max(paths), np.logaddexp.reduce(paths)])


@pytest.mark.parametrize("decoder", [Viterbi(), Posterior()])
def test_rabiners_distance_equals_that_of_plain_trellises(decoder):
    rng = default_rng(0)
    tracks = [{"turning": rng.normal(0, 0.3, n).cumsum()} for n in (2, 9, 40, 70)]
    model = fitted(CurvatureHmm(), tracks)
    positions = [model.positions(track) for track in tracks]

    def score(track, chain):
        graph = Graph.from_matrix(*map(np.log, model.chain(chain)))
        return decoder([Trellis(graph, model.log_emissions(track))])[0].score / len(track)

    one_way = np.array([[max(score(a, a) - score(a, b), 0) for b in positions] for a in positions])
    for others in (tracks, list(tracks)):
        distances = model.distances(tracks, others, decoder)
        assert_allclose(distances, (one_way + one_way.T) / 2, atol=1e-9)


def test_only_the_hmm_sees_order():
    runs, flicker = ({"turning": f([-1.0, 1.0], 20)} for f in (np.repeat, np.tile))
    hmm, histogram = (fitted(model, [runs, flicker]) for model in (CurvatureHmm(), Bhattacharyya()))
    assert hmm.distances([runs], [flicker], Viterbi()) > 1
    assert histogram.distances([runs], [flicker], None) < 1e-6
    left = {"turning": np.ones(5)}
    assert_allclose(histogram.distances([runs], [left], None), np.sqrt(1 - np.sqrt(0.5)))


def test_alignments_equal_their_definitions():
    rng = default_rng(0)
    sequences = [rng.normal(size=(rng.integers(1, 8), 2)) for _ in range(140)]
    warped, common = (align_all(f, sequences[:3], pack(sequences)) for f in (warp, unmatched))
    for row, column in product(range(3), range(140)):
        gaps = np.linalg.norm(sequences[row][:, None] - sequences[column], axis=2)

        @cache
        def cost(i, j, gaps=gaps):
            if not i or not j:
                return 0 if i == j else np.inf
            gap = gaps[i - 1, j - 1]
            return gap + min(cost(i - 1, j), cost(i, j - 1), cost(i - 1, j - 1) + gap)

        @cache
        def longest(i, j, gaps=gaps):
            if not i or not j:
                return 0
            matched = longest(i - 1, j - 1) + (gaps[i - 1, j - 1] <= 1)
            return max(longest(i - 1, j), longest(i, j - 1), matched)

        assert warped[row, column] == pytest.approx(cost(*gaps.shape) / sum(gaps.shape), 1e-5)
        assert common[row, column] == pytest.approx(1 - longest(*gaps.shape) / min(gaps.shape))


@pytest.mark.parametrize("model", [Dtw, Lcss])
def test_any_features_count_alike_whatever_their_units(model):
    plain = [default_rng(n).normal(size=(n, 3)).cumsum(axis=0) for n in (5, 30, 200)]
    plain[0][2, 1] = plain[1][:, 2] = np.nan
    tables = []
    for unit, offset in ((1, 0), (np.array([1e-4, 1, 1e5]), 1e4)):
        streams = [{"features": x * unit + offset} for x in plain]
        tables.append(fitted(model(), streams).distances(streams, streams, None))
    assert np.isfinite(tables).all()
    assert_allclose(*tables, atol=1e-4)


def test_links():
    distances, labels = np.array([[1.0, 3, 9, 11, 5]]), np.array(list("aaaab"))
    for link, expected in {"nearest": 1, "neighbours": 2, "average": 6}.items():
        assert class_distances(distances, labels, link)[1].tolist() == [[expected, 5]]


def test_thinning_keeps_rare_classes():
    samples = [Sample(str(i), {}, Truth("rare" if i < 2 else "common")) for i in range(500)]
    labels = [sample.truth.label for sample in thinned(samples, 10, default_rng(0))]
    assert (labels.count("rare"), len(labels)) == (2, 10)
