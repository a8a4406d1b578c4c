import tracemalloc
from dataclasses import replace

import numpy as np
import pytest
from numpy.random import default_rng
from numpy.testing import assert_allclose, assert_array_equal

from hmmx import Graph, HmmxError, NoPathError, Trellis, testing
from hmmx.arrays import log
from hmmx.inference.beam.pruning import prune
from hmmx.inference.problems import Hypotheses, Pruning, Search
from hmmx.streaming import drain
from hmmx_decoders.beam import Beam, Online

UNLIMITED = {"width": 10**6, "margin": np.inf}
ONLINE = [
    Online(),
    Online(lag=0),
    Online(lag=3, width=4),
    Online(urgency=0.05),
    Online(lag=5, margin=2.0, per_label=True),
]


class Walk(Search):
    """A trellis posed as a search."""

    pruning = Pruning(2000)

    def __init__(self, trellis):
        self.graph, self.frames = trellis.graph, trellis.scores
        self.n_labels = self.graph.n_labels

    def start(self, frame):
        states = np.arange(self.graph.n_states)
        return self._scored(states, self.graph.start, states, frame)

    def extend(self, hypotheses, frame):
        parents, arcs = np.nonzero(hypotheses.states[:, None] == self.graph.sources)
        scores = hypotheses.scores[parents] + self.graph.weights[arcs]
        return self._scored(self.graph.targets[arcs], scores, parents, frame)

    def final(self, hypotheses):
        return self.graph.final[hypotheses.states]

    def _scored(self, states, scores, parents, frame):
        scores = scores + frame[self.graph.columns[states]].sum(axis=1)
        return Hypotheses(states, scores, self.graph.labels[states], parents, states)


def words(seed, n_frames=150):
    """Three labels of three states each, joined in every way."""
    rng = default_rng(seed)
    labels = np.repeat(np.arange(3), 3)
    transitions = rng.normal(size=(9, 9)) - 4 * (labels[:, None] != labels)
    graph = replace(Graph.from_matrix(rng.normal(size=9), transitions), labels=labels)
    return Trellis(graph, rng.normal(size=(n_frames, 9)))


def left_right(n_states=4):
    """A chain that must be gone through to its end."""
    steps = log(np.eye(n_states) + np.eye(n_states, k=1))
    return Graph.from_matrix(log(np.eye(n_states)[0]), steps, log(np.eye(n_states)[-1]))


def by_the_book(trellis, width, lag=np.inf, urgency=0.0, guides=None):
    """Beam search and the commit rules, on whole paths. Also the leader's labels at each frame."""
    graph, decided_at, leaders = trellis.graph, [], []
    paths = {(s,): graph.start[s] for s in range(graph.n_states)}
    for t, frame in enumerate(trellis.scores):
        if t:
            best = {}
            for path, score in paths.items():
                for arc in np.flatnonzero(graph.sources == path[-1]):
                    state = graph.targets[arc]
                    option = score + graph.weights[arc], (*path, state)
                    best[state] = max(best.get(state, option), option)
            paths = {path: score for score, path in best.values()}
        paths = {path: score + frame[path[-1]] for path, score in paths.items()}
        ranked = sorted(paths, key=paths.get, reverse=True)[:width]
        labels = {path: tuple(graph.labels[list(path)]) for path in ranked}
        weights = np.exp([paths[path] - paths[ranked[0]] for path in ranked])
        shares = np.bincount([labels[path][-1] for path in ranked], weights / weights.sum())
        leader, forced = ranked[0], int(max(0, t + 1 - lag))
        if guides and forced:
            followers = (p for p in ranked if labels[p][t - lag] == guides[t][t - lag])
            leader = next(followers, leader)
        leaders.append(labels[leader])
        if urgency and 1 - shares.max() < urgency * (t + 1 - len(decided_at)):
            leader, forced = next(p for p in ranked if labels[p][-1] == shares.argmax()), t + 1
        paths = {p: paths[p] for p in ranked if labels[p][:forced] == labels[leader][:forced]}
        while len(decided_at) <= t and len({labels[p][len(decided_at)] for p in paths}) == 1:
            decided_at.append(t)
    return max(paths, key=paths.get), decided_at + [t] * (t + 1 - len(decided_at)), leaders


@pytest.mark.parametrize("decoder", [Beam(**UNLIMITED), Online(**UNLIMITED)])
def test_unlimited_search_equals_enumeration(decoder):
    testing.check_decoder(decoder, trials=150)


@pytest.mark.parametrize("decoder", [Beam(), Beam(width=1), Beam(margin=0.5), *ONLINE])
def test_pruned_search_returns_a_path_and_its_score(decoder):
    testing.check_decoder(decoder, exact=False, trials=150)


def test_an_unlimited_beam_breaks_ties_as_viterbi_does():
    for seed in range(10):
        trellis = words(seed)
        graph = replace(trellis.graph, start=np.zeros(9), weights=trellis.graph.weights.round())
        trellis = Trellis(graph, trellis.scores.round())
        (decoding,), exact = Beam(**UNLIMITED)([trellis]), trellis.viterbi()
        assert_array_equal(decoding.states, exact.states)
        assert_array_equal(decoding.label_scores, exact.label_scores)


@pytest.mark.parametrize("posed", [lambda trellis: trellis, Walk])
@pytest.mark.parametrize(
    "settings",
    [{"width": 9}, {"width": 3}, {"width": 9, "lag": 0}, {"width": 5, "lag": 4}]
    + [{"width": 9, "urgency": 0.04}, {"width": 6, "urgency": 0.02, "lag": 6}],
)
def test_paths_and_commit_times_follow_the_rules(posed, settings):
    decoder = Online(**settings) if len(settings) > 1 else Beam(**settings)
    for seed in range(3):
        trellis = words(seed, 100)
        (decoding,) = decoder([posed(trellis)])
        guided = posed is not Walk and set(settings) == {"width", "lag"}
        guides = by_the_book(trellis, settings["width"])[2] if guided else None
        states, decided_at, _ = by_the_book(trellis, **settings, guides=guides)
        assert_array_equal(decoding.states, states)
        assert_array_equal(decoding.decided_at, decided_at)
        assert_allclose(decoding.score, trellis.rescore(decoding.states))


def test_pruning_keeps_the_best_of_each_group():
    rng = default_rng(0)
    for _ in range(300):
        scores = rng.choice([-np.inf, np.nan, *range(8)], rng.integers(0, 40))
        labels, width = rng.integers(3, size=len(scores)), int(rng.integers(1, 12))
        n_groups, margin = int(rng.choice([1, 3])), rng.choice([0.0, 3.0, np.inf])
        expected = []
        for group in range(n_groups):
            rows = np.flatnonzero((labels % n_groups == group) & (scores > -np.inf))
            rows = rows[np.argsort(-scores[rows], kind="stable")][:width]
            expected += [row for row in rows if scores[row] >= scores[rows[0]] - margin]
        assert prune(scores, labels, n_groups, width, margin)[0].tolist() == sorted(expected)


@pytest.mark.parametrize("posed", [lambda trellis: trellis, Walk])
@pytest.mark.parametrize("decoder", ONLINE)
def test_a_stream_commits_what_and_when_the_batch_says(decoder, posed):
    trellis = words(1)
    (decoding,) = decoder([posed(trellis)])
    stream = decoder.stream(posed(replace(trellis, scores=trellis.scores[:0])))
    timed = [(t, commit) for t, frame in enumerate(trellis.scores) for commit in stream.push(frame)]
    timed += [(len(trellis.scores) - 1, commit) for commit in stream.finish()]
    assert [commit.frame for _, commit in timed] == list(range(len(trellis.scores)))
    assert_array_equal([commit.label for _, commit in timed], decoding.labels)
    assert_array_equal([trellis.graph.labels[c.state] for _, c in timed], decoding.labels)
    assert_array_equal([t for t, _ in timed], decoding.decided_at)
    assert stream.finish() == []


@pytest.mark.parametrize("decoder", ONLINE)
def test_later_frames_change_no_commit(decoder):
    trellis = words(2)
    other = replace(trellis, scores=np.vstack([trellis.scores[:80], words(3).scores[80:]]))
    first, second = decoder([trellis, other])
    final = first.decided_at < 80
    assert final.sum() > 50
    assert_array_equal(first.labels[final], second.labels[final])


@pytest.mark.parametrize(("posed", "n_frames"), [(lambda trellis: trellis, 3000), (Walk, 1000)])
def test_memory_is_constant_though_the_survivors_never_agree(posed, n_frames):
    # Two worlds that explain everything equally well, each with labels of its own.
    world = Graph.from_matrix(np.zeros(2), np.zeros((2, 2)))
    graph = replace(Graph.union([world, world]), labels=np.arange(4))
    stream = Online(lag=50).stream(posed(Trellis(graph, np.zeros((0, 4)))))
    frames = np.tile(default_rng(0).normal(size=(n_frames, 2)), 2)
    stream.push(frames[0])
    tracemalloc.start()
    held = []
    for _ in range(2):
        assert sum(len(stream.push(frame)) for frame in frames) >= n_frames - 50
        held.append(tracemalloc.get_traced_memory()[0])
    tracemalloc.stop()
    assert held[1] - held[0] < 8 * n_frames


def test_a_lag_does_not_lock_the_label_in_where_a_change_pays_slowly():
    graph = Graph.from_matrix([0, 0], [[0, -5], [-5, 0]])
    scores = np.repeat([[0.3, 0], [0, 0.3]], 100, axis=0)
    (decoding,) = Online(lag=4)([Trellis(graph, scores)])
    assert decoding.labels[:100].max() == 0 and decoding.labels[120:].min() == 1


def test_a_clip_is_not_forced_by_default_and_is_final_when_one_class_is_left():
    graph = Graph.union([left_right(2), left_right(2)])
    scores = np.repeat([[1.0, 1, 0, 0], [0, 0, 3, 3]], 20, axis=0)
    (patient,), (hasty,) = (d([Trellis(graph, scores)]) for d in (Online(), Online(margin=4.5)))
    assert patient.label_scores.argmax() == 1
    assert hasty.label_scores.tolist() == [20, -np.inf]
    assert_array_equal(hasty.decided_at, np.maximum(np.arange(40), 4))
    (fair,) = Online(width=2, margin=4.5, per_label=True)([Trellis(graph, scores)])
    assert fair.label_scores.tolist() == [20, 60]


@pytest.mark.parametrize("decoder", [Beam(width=1), Online(width=1), Online(lag=0, margin=0.1)])
def test_a_narrow_beam_still_finishes(decoder):
    graph = Graph.union([left_right(), left_right()])
    trellis = Trellis(graph, np.tile([0.0, -5, -5, -5, -1, -6, -6, -6], (12, 1)))
    (decoding,) = decoder([trellis])
    assert decoding.score == trellis.rescore(decoding.states) == -15
    (searched,) = decoder([Walk(trellis)])
    assert searched.label_scores.argmax() == 0


@pytest.mark.parametrize("posed", [lambda trellis: trellis, Walk])
def test_a_commit_into_a_dead_end_does_not_end_the_stream(posed):
    graph = Graph.from_matrix([0, 0], [[0, 0], [-np.inf, -np.inf]])
    trellis = Trellis(graph, np.array([[0.0, -1], [-1, 0], [0, -1], [0, -1]]))
    commits = drain(Online(lag=0).stream(posed(trellis)), trellis.scores)
    (decoding,) = Online(lag=0)([posed(trellis)])
    assert [commit.label for commit in commits] == decoding.labels.tolist() == [0, 1, 0, 0]
    assert decoding.score == -np.inf


@pytest.mark.parametrize("decoder", [Beam(), Online()])
@pytest.mark.parametrize("posed", [lambda trellis: trellis, Walk])
@pytest.mark.parametrize("n_frames", [0, 3])
def test_an_impossible_sequence_is_refused(decoder, posed, n_frames):
    with pytest.raises(NoPathError):
        decoder([posed(Trellis(left_right(), np.zeros((n_frames, 4))))])


def test_a_stream_refuses_a_frame_of_the_wrong_size_and_beam_does_not_stream():
    with pytest.raises(HmmxError, match="row of 9 scores"):
        Online().stream(words(0)).push(np.zeros(4))
    with pytest.raises(HmmxError, match="decoder=online"):
        Beam().stream(words(0))
