"""Products of channels: the exact graph against enumeration, and the other forms against it."""

from dataclasses import replace
from itertools import product as combinations

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal

from hmmx import Graph, NoPathError, Trellis
from hmmx.inference.beam import beam_search
from hmmx.inference.factored import Factored
from hmmx.inference.problems import Pruning
from hmmx.inference.stays import Stays
from hmmx.modeling.units.chains import Chain
from hmmx.modeling.units.levels import Block, Level
from hmmx.modeling.units.network import Network


def random_network(rng, random_stays, coupled=False):
    timed, clocked, censored, open_ended = rng.random(4) < 0.5
    n_channels = int(rng.integers(1 + coupled, 3))

    def chain(n, timed, open_ended=False):
        moves = np.where(np.eye(n) * timed, -np.inf, rng.normal(size=(n, n)))
        graph = Graph.from_matrix(rng.normal(size=n), moves, rng.normal(size=n))
        stays = random_stays(rng, n, 0.05) if timed else Stays.single(n)
        return Chain(graph, graph, stays, open=open_ended)

    def block():
        chains = [chain(2, timed, open_ended and clocked) for _ in range(n_channels)]
        factors = np.exp(rng.normal(size=(2, 2, 2, 2))) if coupled else None
        if coupled:
            factors[[0, 1], [0, 1]] = 1
        return Block(chains, [], factors, chain(1, True) if clocked or n_channels == 1 else None)

    units = [block(), Level(chain(2, False), [block(), block()])]
    return Network(chain(2, False).graph, units, bool(censored))


def cases(random_stays, count, coupled=False):
    rng = np.random.default_rng(0)
    for _ in range(count):
        network = random_network(rng, random_stays, coupled)
        scores = rng.normal(0, 2, (rng.integers(1, 8), network.offsets[-1, -1]))
        try:
            yield network, scores, Trellis(network.exact, scores).viterbi()
        except NoPathError:
            with pytest.raises(NoPathError):
                network.problem(scores).viterbi()


def test_factored_equals_exact_without_coupling(random_stays):
    for network, scores, best in cases(random_stays, 60):
        problem, exact = network.problem(scores), Trellis(network.exact, scores).posterior()
        assert problem.exact
        assert_allclose(problem.viterbi().label_scores, best.label_scores)
        assert_array_equal(problem.viterbi().labels, best.labels)
        summed = problem.posterior()
        assert_allclose(summed.label_scores, exact.label_scores)
        by_label = summed.posteriors @ np.eye(2)[network.top.labels]
        assert_allclose(by_label, exact.posteriors @ np.eye(2)[network.exact.labels], atol=1e-5)


@pytest.mark.parametrize("coupled", [False, True])
def test_an_unlimited_beam_equals_exact(random_stays, coupled):
    for network, scores, best in cases(random_stays, 30, coupled):
        found = beam_search(Factored(network.factors, scores).unfold(), Pruning(10**6))
        assert_allclose(found.score, best.score)
        assert_array_equal(found.labels, best.labels)


def test_coupled_factors_are_exact_once_the_states_are_clear(random_stays):
    rng, gaps = np.random.default_rng(1), []
    for network, scores, _ in cases(random_stays, 30, coupled=True):
        assert not network.problem(scores).exact
        exact = Trellis(network.exact, scores).posterior().score
        gaps.append(abs(network.problem(scores).posterior().score - exact) / len(scores))
        clear = scores.copy()
        pairs = clear.reshape(len(scores), -1, 2)
        pairs -= 1000 * np.eye(2)[rng.integers(2, size=pairs.shape[:2])]
        exact = Trellis(network.exact, clear).viterbi().score
        if exact > -500:
            assert_allclose(network.problem(clear).viterbi().score, exact)
    assert np.mean(gaps) < 0.05


def test_pruned_beginnings_say_so_and_never_overstate(random_stays):
    for network, scores, best in cases(random_stays, 20):
        problem = network.problem(scores, width=3)
        assert problem.exact == (len(scores) <= 3)
        assert problem.viterbi().score <= best.score + 1e-9


def test_the_coupled_product_equals_enumeration():
    rng, n_frames = np.random.default_rng(0), 4
    moves = rng.dirichlet(np.ones(2), (2, 2))
    factors = np.ones((2, 2, 2, 2))
    factors[[0, 1], [1, 0]] = rng.random((2, 2, 2))
    graphs = [Graph.from_matrix(np.log([0.5, 0.5]), np.log(own)) for own in moves]
    block = Block(
        [Chain(graph, graph, Stays.single(2), open=True) for graph in graphs], [], factors
    )
    scores, found = rng.normal(size=(n_frames, 4)), []
    for path in combinations(combinations(range(2), repeat=2), repeat=n_frames):
        score = np.log(0.25) + sum(scores[t, a] + scores[t, 2 + b] for t, (a, b) in enumerate(path))
        for (before, after), c in combinations(zip(path, path[1:], strict=False), range(2)):
            odds = moves[c, before[c]] * factors[c, 1 - c, before[1 - c]]
            score += np.log(odds[after[c]] / odds.sum())
        found.append(score)
    trellis = Trellis(Network(Graph.from_matrix([0], [[-np.inf]]), [block]).exact, scores)
    assert_allclose(trellis.viterbi().score, max(found))
    assert_allclose(trellis.posterior().score, np.logaddexp.reduce(found))
    assert_allclose(replace(trellis, scores=0 * scores).posterior().score, 0, atol=1e-12)
