"""Every model finds its parameters again in its own samples, and explains them best."""

from dataclasses import replace

import numpy as np
import pytest
from numpy.testing import assert_allclose

from hmmx import Gaussian, Graph, Sample, Trellis, Truth
from hmmx.modeling.units.chains import Tally, _lasting
from hmmx.modeling.units.levels import Batch
from hmmx.modeling.units.network import Network
from hmmx_chains import models
from hmmx_decoders.exact import Posterior

FLAT = {"n_states": 3, "topology": "ergodic"}
LAYERED = {"n_states": 2, "parent_topology": "ergodic"}
CASES = [
    *(kind(**FLAT) for kind in (models.Hmm2, models.Hsmm, models.Vthmm)),
    *(kind(**FLAT) for kind in (models.Pahmm, models.Pahsmm, models.Chmm, models.Chsmm)),
    models.Fhmm(n_states=2),
    *(kind(**LAYERED) for kind in (models.Hhmm, models.Shsmm, models.Hpahsmm, models.Hspahmm)),
    models.Hmhsmm(**LAYERED, channels="pooled"),
]


def true_network(design, rng):
    """A unit of this design, with distinct states and lopsided moves."""
    n_channels = 1 if design.channels == "pooled" else 2
    rows = [rng.normal(size=(400, 2)) for _ in range(n_channels)]
    emission = Gaussian()
    emission.survey(rows[0])
    plan = replace(design, parent_topology="left_right")  # long examples, so that no state is lost
    unit = plan.build(Batch(rows, np.array([0, 400])), [emission] * n_channels, rng)
    if design.parents:
        unit.chain = type(unit.chain).create(2, "ergodic", 0, "open")
    for b, block in enumerate(unit.blocks):
        for c, chain in enumerate(block.chains):
            k = np.arange(chain.graph.n_columns)
            block.emissions[c] = Gaussian.from_params(np.c_[4.0 * k, 8.0 * b + 4 * (k % 2)], 0.25)
            scramble(chain, 3 + 2 * np.roll(k, c), rng)
        if block.factors is not None:
            block.factors[[0, 1], [1, 0]] = 1 + 8 * np.eye(len(k))
        if block.clock:
            block.clock.stays = block.clock.duration.stays([14 + 6 * b], [1.5])
    return Network(Graph.from_matrix([0], [[-np.inf]]), [unit], censored=True)


def scramble(chain, means, rng):
    own = getattr(chain, "plain", chain)
    graph = own.graph
    loops = graph.columns[graph.sources, 0] == graph.columns[graph.targets, 0]
    arcs = rng.choice([1, 4], len(loops)) * np.where(loops, 6, 1) * (own.prior.weights > -np.inf)
    if type(chain).__name__ == "SecondOrderChain":
        arcs = rng.choice([1, 1, 20], len(loops))
    exits = 4.0 * (np.exp(graph.final) > 0.01)
    lengths = np.zeros((2, *own.stays.stay.shape))
    own.update(Tally(np.exp(graph.start), 1e6 * arcs, 1e6 * exits, lengths, 0 * exits))
    if own.duration:
        stays = own.duration.stays(means, np.full(len(means), 0.8))
        own.stays = _lasting(stays, own.graph, own.open)
    if own is not chain:  # short stays lead to the next state, long ones to the one before
        moves = np.zeros((3, 12, 3))
        for state, age in np.ndindex(3, 12):
            moves[state, age, (state + (1 if age < means[state] - 1 else 2)) % 3] = 100
        chain._unroll(own, moves)


def draw(network, count, n_frames, rng):
    """Samples of the exact graph's paths of this length, drawn from the last frame back."""
    graph = network.exact
    forward = np.exp(Trellis(graph, np.zeros((n_frames, graph.n_columns))).forward()[0])
    matrix = np.zeros((graph.n_states, graph.n_states))
    np.add.at(matrix, (graph.targets, graph.sources), np.exp(graph.weights))
    odds, paths = np.tile(np.exp(graph.final), (count, 1)), []
    for row in forward[::-1]:
        sums = np.cumsum(odds * row, axis=1)
        paths.append((sums < rng.random((count, 1)) * sums[:, -1:]).sum(axis=1))
        odds = matrix[paths[-1]]
    signals = rng.normal(means_of(network)[graph.columns[np.array(paths[::-1]).T]], 0.5)
    channels = {"channels": {"a": [0, 1], "b": [2, 3]}} if signals.shape[2] == 2 else {}
    return [
        Sample(str(i), {"features": x.reshape(n_frames, -1), **channels}, Truth("only"))
        for i, x in enumerate(signals)
    ]


def means_of(network):
    by_channel = zip(*(block.emissions for block in network.blocks), strict=True)
    return np.vstack([emission.means_ for channel in by_channel for emission in channel])


def dynamics(network, names):
    """Over a long run, how often each state follows each other, with the states renumbered."""
    graph = network.exact
    found = Trellis(graph, np.zeros((200, graph.n_columns))).expectations()
    own = names[graph.columns]
    moves = np.zeros((names.size, names.size))
    for c in range(own.shape[1]):
        np.add.at(moves, (own[graph.sources, c], own[graph.targets, c]), found.arc_counts)
    return moves / moves.sum(axis=1, keepdims=True)


def held_out(model, samples):
    return np.mean([model.predict(sample.streams, Posterior()).score for sample in samples])


@pytest.mark.parametrize("model", CASES, ids=lambda model: type(model).__name__)
def test_recovery(model):
    rng = np.random.default_rng(0)
    model = replace(model, emission=Gaussian(), inference="exact")
    true = true_network(model.design(), rng)
    train, test = draw(true, 12, 150, rng), draw(true, 20, 150, rng)
    model.fit(train, rng)

    expected, found = means_of(true), means_of(model.network_)
    channel = np.searchsorted(true.offsets[:, -1], np.arange(len(found)), side="right")
    gaps = np.abs(found[:, None] - expected).max(axis=2) + 100 * (channel[:, None] != channel)
    names = gaps.argmin(axis=1)
    assert sorted(names) == list(range(len(found)))
    assert gaps.min(axis=1).max() < 0.2
    assert_allclose(dynamics(model.network_, names), dynamics(true, np.sort(names)), atol=0.1)

    # What the tables above leave out, such as spreads and couplings, shows in the likelihood.
    graph, rows = true.exact, [model._batch(s.streams["features"]).rows for s in test]
    best = np.mean([Trellis(graph, true.scores(x)).posterior().score for x in rows])
    learned = held_out(model, test)
    assert learned > best - 0.05 * 150

    n_joint = len(np.unique(graph.columns, axis=0))
    plain = models.Hmm(n_joint, "ergodic", Gaussian())
    plain.fit(train, rng)
    assert learned > held_out(plain, test)
