"""Stays, the counter graph and the segment kernels, against enumeration."""

from itertools import groupby

import numpy as np
import pytest
from numpy.testing import assert_allclose

from hmmx.arrays import ranges
from hmmx.errors import NoPathError
from hmmx.inference.segments import Segments
from hmmx.inference.stays import Stays
from hmmx.inference.trellis import Graph
from hmmx.modeling.durations import EmpiricalDuration, GaussianDuration
from hmmx.testing import enumerate_paths, random_trellis


def problems(random_stays, count=150):
    rng = np.random.default_rng(0)
    for _ in range(count):
        n = int(rng.integers(1, 4))
        trellis = random_trellis(rng, n, int(rng.integers(1, 7)))
        scores = np.where(rng.random(trellis.scores.shape) < 0.05, -np.inf, trellis.scores)
        yield Segments(trellis.graph, random_stays(rng, n), scores, bool(rng.integers(2)))


def segmentations(problem, begin=0, before=None):
    """Every (states, score), straight from the definition of a semi-Markov chain."""
    graph, n_frames = problem.graph, len(problem.scores)
    entries = graph.start
    if before is not None:
        entries = np.full(graph.n_states, -np.inf)
        entries[graph.targets[graph.sources == before]] = graph.weights[graph.sources == before]
    for state in np.flatnonzero(entries > -np.inf):
        for end in range(begin + 1, n_frames + 1):
            stay, leave = problem.stays.hazards(state, np.arange(1, end - begin + 1))
            score = entries[state] + stay[:-1].sum() + problem.scores[begin:end, state].sum()
            run = [state] * (end - begin)
            if end == n_frames:
                yield run, score + graph.final[state] + (0 if problem.censored else leave[-1])
            elif score + leave[-1] > -np.inf:
                for rest, more in segmentations(problem, end, state):
                    yield run + rest, score + leave[-1] + more


def test_segments_and_counters_equal_enumeration(random_stays):
    solved = 0
    for problem in problems(random_stays):
        found = [(path, score) for path, score in segmentations(problem) if score > -np.inf]
        if not found:
            for solve in (problem.viterbi, problem.posterior, problem.unfold().viterbi):
                with pytest.raises(NoPathError):
                    solve()
            continue
        paths, scores = map(np.array, zip(*found, strict=True))
        total = np.logaddexp.reduce(scores)
        marginals = np.tensordot(np.exp(scores - total), np.eye(problem.graph.n_states)[paths], 1)
        for form in (problem, problem.unfold()):
            best = form.viterbi()
            assert_allclose(best.score, scores.max(), 1e-9)
            assert_allclose(scores[(paths == best.labels).all(axis=1)].max(), best.score, 1e-9)
            assert_allclose(form.posterior().score, total, 1e-9)
        assert_allclose(problem.posterior().posteriors, marginals, 1e-7, 1e-9)
        hard = problem.usage([0, len(problem.scores)], best_only=True)
        assert_allclose(hard.ends.max(), scores.max(), 1e-9)
        assert set(hard.occupied.ravel()) <= {0.0, 1.0}
        solved += 1
    assert solved > 50


def test_counts_equal_enumeration(random_stays):
    rng = np.random.default_rng(1)
    moves = np.where(np.eye(3), -np.inf, rng.normal(size=(3, 3)))
    graph, stays = Graph.from_matrix(np.zeros(3), moves), random_stays(rng, 3, forbidden=0)
    problem = Segments(graph, stays, rng.normal(size=(7, 3)))
    usage, owners = problem.usage([0, 7]), ranges(stays.sizes)[0]
    arcs, lengths, excess = np.zeros((3, 3)), np.zeros_like(usage.lengths), np.zeros(3)
    for path, score in enumerate_paths(problem.unfold()):
        weight = np.exp(score - np.logaddexp.reduce(usage.ends[0]))
        runs = [(state, len(list(run))) for state, run in groupby(owners[list(path)])]
        for i, (state, length) in enumerate(runs):
            lengths[int(i == len(runs) - 1), state, min(length, stays.sizes[state]) - 1] += weight
            excess[state] += weight * max(length - stays.sizes[state], 0)
            arcs[runs[i - 1][0], state] += weight * (i > 0)
    assert_allclose(usage.arcs, arcs[graph.sources, graph.targets])
    assert_allclose(usage.lengths, lengths, atol=1e-12)
    assert_allclose(usage.excess, excess, atol=1e-12)


@pytest.mark.parametrize(
    "change",
    [{"targets": [0, 2]}, {"sources": [-1, 0]}, {"columns": [[0], [-1]]}, {"final": [0.0]}],
)
def test_a_graph_checks_its_indices(change):
    graph = Graph.from_matrix([0, 0], [[-np.inf, 0], [0, -np.inf]])
    with pytest.raises(ValueError, match="graph"):
        Graph.from_state(graph.state() | change)


def test_stays_check_their_sizes():
    with pytest.raises(ValueError, match="sizes"):
        Stays(np.zeros((1, 2)), np.zeros((1, 2)), [3])


@pytest.mark.parametrize("family", [GaussianDuration, EmpiricalDuration])
@pytest.mark.parametrize(
    "lengths",
    [[2] * 30 + [5] * 10 + [100] * 5, [1] * 20 + [2] * 10 + [12] * 3, [1], [2] * 19 + [3]],
)
def test_bells_keep_the_mean_of_skewed_stays(family, lengths):
    stays = family(outliers=0, max_frames=1000).fit_lengths([lengths])
    ages = np.arange(1, stays.sizes[0] + 1)
    mean = np.exp(stays.log_probability(0, ages)) @ ages
    assert mean == pytest.approx(np.mean(lengths), rel=0.03)
