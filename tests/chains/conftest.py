import numpy as np
import pytest

from hmmx.inference.stays import Stays


@pytest.fixture
def random_stays():
    def make(rng, n_states, forbidden=0.15):
        tables = rng.normal(-1, 1, (2, n_states, 3))
        tables[rng.random(tables.shape) < forbidden] = -np.inf
        return Stays(*tables, rng.integers(1, 4, n_states))

    return make
