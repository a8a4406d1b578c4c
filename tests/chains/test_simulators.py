from collections import Counter

import numpy as np
import pytest

from hmmx_chains.simulators import CoupledEvents, EventStreams


@pytest.mark.parametrize("durations", ["uniform", "gaussian"])
def test_coupled_events_has_the_sizes_of_the_thesis(durations):
    samples = CoupledEvents(durations=durations).samples()
    assert set(Counter((s.truth.label, s.part) for s in samples).values()) == {20}
    signals = np.array([sample.streams["signal"] for sample in samples])
    assert signals.shape == (200, 100, 6)
    assert signals.var() == pytest.approx(1 / 4 + 1 / 12, abs=0.02)


def test_event_streams_train_on_transcripts_alone():
    samples = EventStreams().samples()
    train = [sample for sample in samples if sample.part == "train"]
    assert all(sample.truth.segments is None for sample in train)
    assert min(Counter(w for s in train for w in s.truth.transcript).values()) >= 10
    assert min(Counter(w for s in samples for w in s.truth.transcript).values()) >= 30
    assert {len(sample.truth.transcript) for sample in samples} == {2, 3, 4, 5}
    lengths = [end - start for s in samples for start, end, _ in s.truth.segments or ()]
    assert np.mean(lengths) == pytest.approx(62.5, abs=3)


def test_the_experiments_are_learned(experiment):
    streams, clips = "experiment=event_streams", "experiment=coupled_events"
    assert experiment(streams, "model=generator").metrics["word_accuracy"] > 0.95
    assert experiment(streams, "model.max_iter=8").metrics["word_accuracy"] > 0.75
    assert experiment(clips, "model.max_iter=3").metrics["accuracy"] > 0.9
    assert experiment(clips, "model=generator", "data.longest=4").metrics["accuracy"] > 0.9


@pytest.mark.data("tables")
def test_vowels(experiment, data_dir):
    found = experiment("experiment=sequences", f"data.path={data_dir}/tables/vowels.csv")
    assert found.metrics["accuracy"] > 0.96
