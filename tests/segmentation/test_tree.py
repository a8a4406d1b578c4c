from itertools import islice, product

import numpy as np
import pytest
from numpy.testing import assert_allclose

from hmmx import NoPathError
from hmmx.inference.tree import Tree
from hmmx_decoders.exact import Posterior, Viterbi
from hmmx_segmentation.lattice import TEMPORAL, Lattice


def volume(rng, frames=2, rows=2, columns=2, flow=False):
    still = np.arange(rows * columns).reshape(rows, columns)
    return Lattice.stack(
        [
            Lattice.of_frame(
                rng.uniform(0, 60, (1, rows, columns)),
                rng.integers(-1, still.size, still.shape) if flow else still,
                rng.uniform(0, 900, still.shape),
            )
            for _ in range(frames)
        ]
    )


def tiny_tree(seed, forbidden):
    rng = np.random.default_rng(seed)
    lattice = volume(rng, flow=seed % 3 == 0)
    parent, link = next(lattice.spanning_trees(rng) if seed % 2 else lattice.random_trees(rng))

    def weights(*shape):
        return np.where(rng.random(shape) < forbidden, -np.inf, rng.normal(size=shape))

    scores = rng.normal(size=(8, 3)) * np.where(rng.random((8, 3)) < 0.2, 1000, 1)
    scores[rng.integers(8), rng.integers(3)] = -np.inf
    return Tree(parent, link // len(lattice), weights(3, 3, 3), weights(3), scores)


def enumerate_labellings(tree):
    n_nodes, n_states = tree.scores.shape
    states = np.array(list(product(range(n_states), repeat=n_nodes)))
    moves = tree.log_transitions[tree.edge_kind, states[:, tree.parent], states]
    steps = np.where(tree.parent < 0, tree.log_prior[states], moves)
    return states, (steps + tree.scores[np.arange(n_nodes), states]).sum(axis=1)


@pytest.mark.parametrize("forbidden", [0, 0.4])
@pytest.mark.parametrize("seed", range(20))
def test_both_decoders_and_the_e_step_equal_enumeration(seed, forbidden):
    tree = tiny_tree(seed, forbidden)
    states, scores = enumerate_labellings(tree)
    if scores.max() == -np.inf:
        for decoder in (Viterbi(), Posterior()):
            with pytest.raises(NoPathError):
                decoder([tree])
        return
    (best,), (soft,) = Viterbi()([tree]), Posterior()([tree])
    assert best.states.tolist() == states[scores.argmax()].tolist()
    assert best.score == pytest.approx(scores.max())
    total = np.logaddexp.reduce(scores)
    shares = np.exp(scores - total)
    assert soft.score == pytest.approx(total)
    assert_allclose(soft.posteriors, np.tensordot(shares, np.eye(3)[states], 1), atol=1e-9)
    counts = np.zeros((3, 3, 3))
    for node in np.flatnonzero(tree.parent >= 0):
        moves = states[:, tree.parent[node]], states[:, node]
        np.add.at(counts[tree.edge_kind[node]], moves, shares)
    assert_allclose(tree.expectations()[1], counts, atol=1e-9)
    assert tree.edge_counts(best.states).sum() == (tree.parent >= 0).sum()


def test_many_children_outweigh_a_score_that_underflows():
    scores = np.array([[0.0, -1000.0]] + [[-50.0, 0.0]] * 500)
    sticky = np.log([[[0.99, 0.01], [0.01, 0.99]]])
    star = Tree(np.array([-1] + [0] * 500), np.zeros(501, int), sticky, np.zeros(2), scores)
    assert star.posterior().posteriors[0, 1] == pytest.approx(1)
    assert star.posterior().score == pytest.approx(-1000 + 500 * np.log(0.99))


def test_ties_go_to_the_lowest_state():
    flat = np.zeros((1, 2, 2)), np.zeros(2), np.zeros((3, 2))
    assert not Tree(np.array([-1, 0, 0]), np.zeros(3, int), *flat).viterbi().states.any()


@pytest.mark.parametrize("parent", [[1, 0, -1], [-1, 1, 0], [-1, 0, 3]])
def test_parents_that_are_no_forest_are_refused(parent):
    flat = np.zeros((1, 2, 2)), np.zeros(2), np.zeros((3, 2))
    with pytest.raises(ValueError, match="cycle"):
        Tree(np.array(parent), np.zeros(3, int), *flat).viterbi()


def test_the_papers_volume_has_one_root_and_even_directions():
    rng = np.random.default_rng(0)
    lattice = volume(rng, 24, 30, 44)
    parent, link = next(lattice.random_trees(rng))
    assert (parent >= 0).sum() == 31_679
    assert_allclose(np.bincount(link // len(lattice)), 31_680 / 3, rtol=0.04)


def test_a_tree_and_its_duals_use_every_link():
    rng = np.random.default_rng(0)
    lattice = volume(rng, 3, 4, 5)
    used = {link for _, links in islice(lattice.random_trees(rng, True), 3) for link in links[1:]}
    assert used == set(np.flatnonzero(lattice.neighbours >= 0))


def test_a_spanning_tree_crosses_an_outline_once():
    look = np.zeros((1, 8, 8))
    look[:, 2:6, 2:6] = 200
    lattice = Lattice.stack([Lattice.of_frame(look, np.full((8, 8), -1), np.zeros((8, 8)))])
    parent, link = next(lattice.spanning_trees(np.random.default_rng(0)))
    child = np.flatnonzero(parent >= 0)
    assert len(child) == 63
    assert (link[child] // 64 != TEMPORAL).all()
    assert (look.ravel()[child] != look.ravel()[parent[child]]).sum() == 1
