"""The hidden Markov model as an estimator."""

import copy
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field
from os import PathLike
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any, Literal, Self

import numpy as np
from annotated_types import Ge
from numpy.typing import ArrayLike

from hmmx.arrays import Array
from hmmx.component import Component
from hmmx.errors import ConfigError, DataError, suggest
from hmmx.inference.threads import job_limit
from hmmx.inference.trellis import Graph
from hmmx.modeling import parameters
from hmmx.modeling.emissions import Emission, Gaussian
from hmmx.modeling.estimator import plots, training
from hmmx.modeling.estimator.inputs import Inputs, classes_of, states_of
from hmmx.modeling.estimator.markov import Markov
from hmmx.modeling.estimator.recursions import Recursions

if TYPE_CHECKING:
    from matplotlib.axes import Axes

Sequences = Any
"""One sequence, [T, D] or [T], or a list of them. NaN is a missing value."""

# hmmlearn's parameters: set on an HMM, they would be silently ignored.
_FOREIGN = {"startprob_", "transmat_", "means_", "covars_", "emissionprob_", "lambdas_"}
_FOREIGN_SETTINGS = {
    "n_components": "n_states",
    "n_iter": "max_iter",
    "covariance_type": "emission",
}


@dataclass(eq=False)
class HMM(Component):
    """A hidden Markov model of first or second order.

    It learns `start_` [K], `transitions_` [from, to] and `emission_`. In second order
    `transitions_` is [before, from, to], and `first_transitions_` holds a sequence's first move.
    `history_` has the log score that each iteration began with, and `converged_` says whether it
    settled. Methods that are given a list of sequences return a list.
    """

    n_states: Annotated[int, Ge(1)] | None = None  # None: what the other inputs imply, or else 2
    emission: Emission = field(default_factory=Gaussian)  # training starts from its parameters
    topology: Any = "ergodic"  # "left_right", or a matrix whose zeros forbid moves
    start: Any = None  # probabilities whose zeros forbid a first state
    order: Literal[1, 2] = 1
    training: Literal["baum_welch", "viterbi"] = "baum_welch"
    max_iter: Annotated[int, Ge(0)] = 200
    tol: Annotated[float, Ge(0)] | None = 1e-5  # the least gain per frame; None: never stop early
    n_init: Annotated[int, Ge(1)] = 5  # starts to try
    pseudocount: Annotated[float, Ge(0)] = 0.0  # added to the count of every allowed move
    warm_start: bool = False  # `fit` goes on from the present parameters
    n_jobs: Annotated[int, Ge(1)] | Literal[-1] | None = None  # threads; None or -1: every core
    random_state: Any = None

    classes_: Array | None = field(default=None, init=False, repr=False)  # the states' labels
    columns_: list[str] | None = field(default=None, init=False, repr=False)  # of a DataFrame

    @classmethod
    def from_params(
        cls, start: ArrayLike, transitions: ArrayLike, emission: Emission, **settings: Any
    ) -> Self:
        """A model that is ready for use. `fit` starts from these parameters and keeps their zeros.

        [K, K, K] transitions make it second order; `start` may then be the [K, K] joint
        probabilities of the first two states.
        """
        matrix = parameters.finite("transitions", transitions)
        order: Literal[1, 2] = 2 if matrix.ndim == 3 else 1
        parameters.distributions("transitions", matrix, order + 1)
        start = parameters.finite("start probabilities", start)
        self = cls(len(matrix), emission, matrix, start, order).set_params(**settings)
        parameters.check_settings(self)
        if not emission.has_parameters:
            raise ConfigError(f"Build the emission with {type(emission).__name__}.from_params.")
        if (table := emission.locations()) is not None and len(table) != len(matrix):
            raise ConfigError(f"The chain has {len(matrix)} states, the emission {len(table)}.")
        self._keep(Markov.of(matrix, start, len(matrix), self.order), copy.deepcopy(emission))
        return self

    def fit(self, sequences: Sequences, states: Sequences = None) -> Self:
        """Learn from the sequences, and from the state of every frame if `states` is given."""
        parameters.check_settings(self)
        parameters.check_settings(self.emission)
        warm = hasattr(self, "emission_") and (self.warm_start or not hasattr(self, "history_"))
        emission = copy.deepcopy(self.emission_ if warm else self.emission)
        inputs = Inputs.of(sequences, emission, self.columns_ if warm else None)
        if np.isnan(inputs.x[0]).all() and np.isnan(inputs.x).all():
            raise DataError("Every value is missing, so there is nothing to learn from.")
        labels = None if states is None else inputs.labels(states)
        if warm:
            chain, classes = self._chain(), self.classes_
            if (self.n_states or chain.n_states, self.order) != (chain.n_states, chain.order):
                raise ConfigError("A warm start cannot change n_states or order. Switch it off.")
        else:
            classes = None if labels is None else classes_of(labels, self._implied_states())
            chain = self._first_chain(classes)
        expect = training.viterbi if self.training == "viterbi" else training.baum_welch
        climber = training.Climber(chain, emission, inputs, expect, self.pseudocount)
        with job_limit(self.n_jobs):
            path = None if labels is None else states_of(labels, classes, chain.n_states)
            rng = parameters.generator(self.random_state)
            climber = training.train(climber, path, self.n_init, self.max_iter, self.tol, rng)
        self._keep(climber.chain, climber.emission)
        self.history_, self.converged_ = climber.history, climber.converged
        self.classes_, self.columns_ = classes, inputs.columns
        return self

    def score(self, sequences: Sequences, states: Sequences = None) -> float:
        """The total log-likelihood; with `states`, that of the frames and those states together."""
        if states is None:
            return float(self.score_sequences(sequences).sum())
        with self._solving(sequences) as (inputs, model):
            path = states_of(inputs.labels(states), self.classes_, len(self.start_))
            return model.rescore(path)

    def score_sequences(self, sequences: Sequences) -> Array:
        """The log-likelihood of each sequence."""
        with self._solving(sequences) as (_, model):
            return model.likelihoods()

    def predict(
        self, sequences: Sequences, *, decoder: Literal["viterbi", "posterior"] = "viterbi"
    ) -> Any:
        """The likeliest path, or with "posterior" the likeliest state of each frame."""
        return self.decode(sequences, decoder=decoder)[1]

    def decode(
        self, sequences: Sequences, *, decoder: Literal["viterbi", "posterior"] = "viterbi"
    ) -> tuple[float, Any]:
        """The log probability of the best path (for "posterior", of all paths), and the states."""
        if decoder not in (names := ("viterbi", "posterior")):
            raise ConfigError(f"There is no decoder '{decoder}'. {suggest(str(decoder), names)}")
        with self._solving(sequences) as (inputs, model):
            if decoder == "viterbi":
                totals, path = model.viterbi()
            else:
                totals, posteriors, _ = model.smooth(count=False)
                path = posteriors.argmax(axis=1)
        return float(totals.sum()), inputs.split(self._named(path))

    def predict_proba(self, sequences: Sequences) -> Any:
        """[T, K] state probabilities given the whole sequence."""
        with self._solving(sequences) as (inputs, model):
            return inputs.split(model.smooth(count=False)[1])

    def filter(self, sequences: Sequences) -> Any:
        """[T, K] state probabilities given the frames up to each one."""
        with self._solving(sequences) as (inputs, model):
            return inputs.split(model.filter()[1])

    def sample(self, n_frames: int, random_state: Any = None) -> tuple[Array, Array]:
        """A [T, D] sequence and the states that emitted it."""
        if not (isinstance(n_frames, int | np.integer) and n_frames >= 1):
            raise ConfigError(f"The number of frames must be a whole number from 1: {n_frames}.")
        rng = parameters.generator(self.random_state if random_state is None else random_state)
        states = self._chain().sample(n_frames, rng)
        return self.emission_.sample(states, rng), self._named(states)

    def n_parameters(self) -> int:
        """The number of free parameters. Forbidden moves are none."""
        return self._chain().n_parameters() + self.emission_.n_parameters()

    def aic(self, sequences: Sequences) -> float:
        """Akaike's information criterion. Lower is better."""
        return 2 * self.n_parameters() - 2 * self.score(sequences)

    def bic(self, sequences: Sequences) -> float:
        """The Bayesian information criterion. Lower is better."""
        with self._solving(sequences) as (inputs, model):
            return float(
                self.n_parameters() * np.log(len(inputs.x)) - 2 * model.likelihoods().sum()
            )

    def stationary_distribution(self) -> Array:
        """The share of time spent in each state in the long run."""
        return self._chain().stationary()

    def graph(self) -> Graph:
        """The chain as a graph for a `Trellis`, with the states as its columns and labels."""
        return self._chain().unrolled[0]

    def plot_states(self, sequence: Sequences, ax: "Axes | None" = None) -> "Axes":
        """One sequence, over its decoded states."""
        with self._solving(sequence) as (inputs, model):
            if len(inputs.bounds) > 2:
                raise DataError("Plot one sequence at a time.")
            signal = inputs.x[:, : inputs.x.shape[1] // (self.emission_.context + 1)]
            return plots.states(signal, inputs.columns, model.viterbi()[1], self._names(), ax)

    def plot_transitions(self, ax: "Axes | None" = None) -> "Axes":
        """The transition matrix; in second order, with a row for each pair of states."""
        return plots.matrix(self._chain(), self._names(), ax)

    def plot_diagram(self, ax: "Axes | None" = None) -> "Axes":
        """The states as circles and the likely moves as arrows."""
        return plots.diagram(self._chain(), self._names(), ax)

    def plot_history(self, ax: "Axes | None" = None) -> "Axes":
        """The learning curve."""
        self._chain()
        return plots.history(self.history_, ax)

    def save(self, path: str | PathLike[str]) -> None:
        """Write a model file. Unlike a pickle, reading it runs no code."""
        from hmmx.io import archive

        saved = copy.copy(self)
        if not isinstance(self.random_state, int | np.integer):  # only a seed can be written
            saved.random_state = None
        archive.save(saved, Path(path))

    @classmethod
    def load(cls, path: str | PathLike[str]) -> Self:
        from hmmx.io import archive

        if not isinstance(model := archive.load(Path(path)), cls):
            raise DataError(f"{path} holds no HMM. Open an experiment's model with hmmx.load.")
        return model

    def __getstate__(self) -> dict[str, Any]:
        return {name: value for name, value in vars(self).items() if name != "_kept"}

    def __setattr__(self, name: str, value: Any) -> None:
        if name in _FOREIGN:
            raise ConfigError(f"An HMM has no {name}. Give parameters to HMM.from_params.")
        if name in _FOREIGN_SETTINGS:
            raise ConfigError(f"An HMM has no {name}. Set {_FOREIGN_SETTINGS[name]}.")
        super().__setattr__(name, value)

    def __sklearn_tags__(self) -> Any:
        from sklearn.utils import InputTags, Tags, TargetTags

        return Tags("density_estimator", TargetTags(False), input_tags=InputTags(allow_nan=True))

    def _implied_states(self) -> int | None:
        if self.n_states is None and not isinstance(self.topology, str):
            return len(np.atleast_1d(parameters.finite("topology", self.topology)))
        table = self.emission.locations() if self.emission.has_parameters else None
        return self.n_states or (None if table is None else len(table))

    def _first_chain(self, classes: Array | None) -> Markov:
        topology, start = self.topology, self.start
        if not hasattr(self, "emission_"):  # never fitted, so these were set by hand
            topology, start = (
                getattr(self, "transitions_", topology),
                getattr(self, "start_", start),
            )
        n_states = self._implied_states() or (2 if classes is None else len(classes))
        return Markov.of(topology, start, n_states, self.order)

    def _keep(self, chain: Markov, emission: Emission) -> None:
        self.start_, self.transitions_, self.emission_ = chain.start, chain.moves, emission
        if chain.order == 2:
            self.first_transitions_, self.transitions_ = chain.moves[0], chain.moves[1:]
        self.history_, self.converged_ = [], False

    def _chain(self) -> Markov:
        """The chain as the attributes have it now, since users and model files can set them."""
        if not hasattr(self, "emission_"):
            raise ConfigError("The model has no parameters yet. Call fit, or use HMM.from_params.")
        moves = self.transitions_
        if np.ndim(moves) == 3:
            moves = np.concatenate([[self.first_transitions_], moves])
        kept = getattr(self, "_kept", None)  # its solvers take longer to build than a short run
        if not (
            kept and np.array_equal(kept.start, self.start_) and np.array_equal(kept.moves, moves)
        ):
            kept = self._kept = Markov.checked(self.start_, moves)
        return kept

    @contextmanager
    def _solving(self, sequences: Sequences) -> Iterator[tuple[Inputs, Recursions]]:
        chain = self._chain()
        inputs = Inputs.of(sequences, self.emission_, self.columns_)
        with job_limit(self.n_jobs):
            yield inputs, Recursions(chain, self.emission_, inputs.x, inputs.bounds)

    def _named(self, states: Array) -> Array:
        return states if self.classes_ is None else self.classes_[states]

    def _names(self) -> list[str]:
        return [str(name) for name in self._named(np.arange(self._chain().n_states))]
