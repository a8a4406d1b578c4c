"""Emissions of symbols from a finite alphabet."""

from dataclasses import dataclass
from typing import Annotated, Self

import numpy as np
from annotated_types import Ge, Interval
from numpy.random import Generator
from numpy.typing import ArrayLike

from hmmx.arrays import Array, floats, integers, log
from hmmx.errors import DataError
from hmmx.inference.jit import kernel
from hmmx.modeling import parameters
from hmmx.modeling.emissions.base import Emission, draw, require_whole
from hmmx.modeling.estimation import normalised

MAX_SYMBOLS = 1_000_000
_COMMONEST = 32  # symbols that guide the first clustering
_CURE = "Number the symbols first, as transform=codebook with transform.symbols=true does."


@dataclass
class Categorical(Emission):
    """A distribution over the symbols 0, 1, 2, ... per state.

    It learns `probabilities_`, [K, symbols]. A symbol that training never showed is an error,
    unless `n_symbols` declares it.
    """

    n_symbols: Annotated[int, Interval(ge=1, le=MAX_SYMBOLS)] | None = None
    # Added to every count. None is 0.01 for a declared alphabet, and otherwise 0.
    pseudocount: Annotated[float, Ge(0)] | None = None

    @classmethod
    def from_params(cls, probabilities: ArrayLike, pseudocount: float = 0.0) -> Self:
        """From [K, symbols] probabilities. Training keeps their zeros."""
        table = parameters.distributions("symbol probabilities", probabilities, 2)
        self = cls(table.shape[1], pseudocount)
        parameters.check_settings(self)
        self.probabilities_, self.known_ = table, np.ones(table.shape[1], bool)
        return self

    def survey(self, x: Array) -> None:
        if hasattr(self, "probabilities_"):  # they fix the alphabet
            return
        self.known_: Array = np.ones(self.n_symbols or MAX_SYMBOLS, bool)
        symbols = self._symbols(x)
        if self.n_symbols is None:
            seen = np.bincount(symbols[symbols >= 0], minlength=1) > 0
            self.known_ = seen | bool(self.pseudocount)

    def init(self, x: Array, weights: Array, rng: Generator) -> None:
        self.probabilities_: Array = np.tile(self.known_ / len(self.known_), (weights.shape[1], 1))
        # EM never revives a symbol that the rough assignment kept from a state.
        self.update(x, weights + 0.1 * weights.mean(axis=1, keepdims=True))

    def update(self, x: Array, weights: Array) -> None:
        counts = np.zeros((len(self.known_), weights.shape[1]))
        _count(self._symbols(x), floats(weights), counts)
        default = 0.01 if self.n_symbols else 0.0
        counts += default if self.pseudocount is None else self.pseudocount
        old = getattr(self, "probabilities_", np.tile(self.known_, (weights.shape[1], 1)))
        self.probabilities_ = normalised(counts.T, old / old.sum(axis=1, keepdims=True))

    def log_prob(self, x: Array) -> Array:
        symbols = self._symbols(x)
        if len(symbols) < len(self.known_):
            out = log(self.probabilities_.T[symbols])
        else:
            out = log(self.probabilities_.T).take(symbols, axis=0)
        out[symbols < 0] = 0.0
        return out

    def coordinates(self, x: Array) -> Array:
        symbols, counts = np.unique(x, return_counts=True)
        commonest = symbols[np.argsort(-counts, kind="stable")[:_COMMONEST]]
        return np.where(np.isnan(x), np.nan, x == commonest)

    def sample(self, states: Array, rng: Generator) -> Array:
        return draw(self.probabilities_, states, rng)[:, None]

    def n_parameters(self) -> int:
        return int(np.count_nonzero(self.probabilities_)) - len(self.probabilities_)

    def locations(self) -> Array:
        return self.probabilities_ @ np.arange(len(self.known_))[:, None]

    def reorder(self, order: Array) -> None:
        self.probabilities_ = self.probabilities_[order]

    def _symbols(self, x: Array) -> Array:
        """The symbol of each row, and -1 where it is missing."""
        if x.shape[1] != 1:
            raise DataError(f"A frame must be one symbol, not {x.shape[1]} values. {_CURE}")
        require_whole(x, "Symbols", _CURE)
        if (largest := np.fmax.reduce(x, axis=None, initial=0)) >= MAX_SYMBOLS:
            raise DataError(f"Symbol {largest:.0f} is past the limit of {MAX_SYMBOLS:,}. {_CURE}")
        symbols = integers(np.fmax(x[:, 0], -1))
        known = np.append(self.known_, False).take(symbols, mode="clip") | (symbols < 0)
        if not known.all():
            raise DataError(
                f"The symbol {symbols[~known][0]} is not in the model's alphabet. Train with "
                f"n_symbols={max(symbols.max() + 1, len(self.known_))} or more to allow for it."
            )
        return symbols


@kernel
def _count(symbols: Array, weights: Array, counts: Array) -> None:
    for t in range(len(symbols)):
        if symbols[t] >= 0:
            for k in range(weights.shape[1]):
                counts[symbols[t], k] += weights[t, k]
