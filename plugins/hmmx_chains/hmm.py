"""An HMM per class."""

import copy
from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Annotated, Literal

import numpy as np
from annotated_types import Ge, Interval
from numpy.random import Generator

from hmmx import HMM, Decode, Emission, Graph, Model, Prediction, Sample, Streams, Trellis
from hmmx.progress import progress
from hmmx_chains.emissions import Gaussian


@dataclass
class Hmm(Model):
    """A hidden Markov model per class, trained by Baum-Welch."""

    n_states: Annotated[int, Interval(ge=1, le=1024)] = 5
    topology: Literal["ergodic", "left_right"] = "left_right"
    emission: Emission = field(default_factory=Gaussian)
    max_iter: Annotated[int, Ge(0)] = 15

    problem_type = Trellis

    def fit(self, train: Sequence[Sample], rng: Generator) -> None:
        emission = copy.deepcopy(self.emission)
        emission.survey(np.vstack([emission.rows(s.streams["features"]) for s in train]))
        self.labels_ = sorted({str(sample.truth.label) for sample in train})
        models = [
            HMM(self.n_states, emission, self.topology, self.max_iter, 1e-3, int(rng.integers(99)))
            for _ in self.labels_
        ]
        for label, hmm in zip(progress(self.labels_, "Classes"), models, strict=True):
            hmm.fit([s.streams["features"] for s in train if s.truth.label == label], surveyed=True)
        self.emissions_ = [hmm.emission_ for hmm in models]
        self.graph_ = Graph.union([hmm.graph() for hmm in models])

    def predict(self, streams: Streams, decode: Decode) -> Prediction:
        x = self.emission.rows(streams["features"])
        scores = np.hstack([emission.log_prob(x) for emission in self.emissions_])
        (decoding,) = decode([Trellis(self.graph_, scores)])
        return Prediction.from_scores(self.labels_, decoding.label_scores, decoding.decided_at)
