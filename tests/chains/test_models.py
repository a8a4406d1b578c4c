"""The models as users meet them: any emission, any decoder, and awkward tables."""

from dataclasses import replace

import numpy as np
import pytest

from hmmx import ConfigError, DataError, MismatchError, Sample, Segment, Truth, testing
from hmmx.samples import BACKGROUND, labels_of
from hmmx_chains.durations import DURATIONS
from hmmx_chains.emissions import EMISSIONS
from hmmx_chains.models import MODELS, Chsmm, Fhmm, Hmm, Hpahsmm, Hsmm, Pahmm, Pahsmm
from hmmx_decoders.beam import Beam, Online
from hmmx_decoders.exact import Posterior, Viterbi

every_model = pytest.mark.parametrize("kind", MODELS.values(), ids=MODELS)
SHAPES = {"sit": [(3, 0), (0, 3)], "stand": [(0, -3), (-3, 0)], "wave": [(3, 3), (-3, 3)]}


def recording(words, rng, gap=6):
    means, segments = [(0, 0)] * gap, []
    for word in words:
        body = np.repeat(SHAPES[word], rng.integers(5, 8, 2), axis=0).tolist()
        segments.append(Segment(len(means), len(means) + len(body), word))
        means += body + [(0, 0)] * gap
    streams = {"features": rng.normal(means, 0.4), "channels": {"x": [0], "y": [1]}}
    return Sample("-".join(words), streams, Truth(segments=segments))


def recordings(count=5, gap=6, seed=0):
    rng = np.random.default_rng(seed)
    return [recording(rng.permutation(list(SHAPES)).tolist(), rng, gap) for _ in range(count)]


def fitted(model, samples, goal="segments"):
    model.goal_ = goal
    model.fit(samples, np.random.default_rng(0))
    return model


def words(segments):
    return [segment.label for segment in segments if segment.label != BACKGROUND]


def said(model, sample, decoder=Viterbi()):  # noqa: B008
    return words(model.predict(sample.streams, decoder).segments)


@every_model
def test_clips_under_every_decoder(kind):
    samples = testing.toy_samples()
    testing.check_model(kind(max_iter=2), Viterbi(), samples)
    model = fitted(kind(max_iter=2), samples, "label")
    for decoder in (Viterbi(), Posterior(), Beam(), Online()):
        for sample in samples[::4]:
            assert model.predict(sample.streams, decoder).label == sample.truth.label


@every_model
def test_streams_under_every_decoder(kind):
    model, (sample,) = kind(n_states=2, max_iter=2), recordings(1, seed=1)
    model.goal_ = "segments"
    testing.check_model(model, Online(), recordings(3))
    fitted(model, recordings())
    for decoder in (Viterbi(), Posterior(), Beam(), Online()):
        assert said(model, sample, decoder) == words(sample.truth.segments)


@every_model
def test_awkward_clips(kind):
    """One example a class, down to one frame, with a constant column and holes."""
    rng = np.random.default_rng(0)

    def clip(level, n_frames):
        x = np.c_[rng.normal(level, 0.1, n_frames), np.ones(n_frames), np.full(n_frames, np.nan)]
        x[1::4, 0] = np.nan
        return {"features": x}

    train = [Sample(str(n), clip(5 * i, n), Truth(str(i))) for i, n in enumerate((1, 3, 30))]
    for goal in ("label", "segments"):
        model = fitted(kind(max_iter=2), train, goal)
        for level, n_frames in ((10, 1), (5, 2), (0, 300), (10, 300)):
            found = model.predict(clip(level, n_frames), Viterbi())
            assert np.isfinite(found.score)
            labels = {found.label} if goal == "label" else set(words(found.segments))
            assert labels == {str(level // 5)}


@pytest.mark.parametrize("kind", [Hmm, Hsmm, Hpahsmm, Chsmm])
@pytest.mark.parametrize("training", ["em", "viterbi"])
def test_transcripts_alone_give_the_boundaries(kind, training):
    train = [replace(s, truth=Truth(transcript=words(s.truth.segments))) for s in recordings(6)]
    model = fitted(kind(n_states=2, training=training, background_states=1, max_iter=6), train)
    (sample,) = recordings(1, seed=1)
    found = labels_of(model.predict(sample.streams, Viterbi()).segments, sample.n_frames)
    assert np.mean(found == labels_of(sample.truth.segments, sample.n_frames)) > 0.9


@pytest.mark.parametrize("name", EMISSIONS)
def test_any_emission_streams(name):
    def coded(sample):
        x = sample.streams["features"]
        whole = name in ("categorical", "poisson")
        x = np.rint(x / 3).clip(-1, 1) * 4 + 4 if whole else x / 2
        return replace(sample, streams={**sample.streams, "features": x})

    samples, model = list(map(coded, recordings())), Pahsmm(2, emission=EMISSIONS[name](), scale=1)
    model.goal_, model.max_iter = "segments", 2
    testing.check_model(model, Online(), samples)
    assert said(fitted(model, samples), samples[0]) == words(samples[0].truth.segments)


@pytest.mark.parametrize("name", DURATIONS)
def test_durations_are_distributions_with_the_mean_seen(name):
    stays = DURATIONS[name]().fit_lengths([[1, 1], [8, 10, 12] * 5, [300, 500]])
    lengths = np.arange(1, 6000)
    pmf = np.exp(stays.log_probability(np.arange(3)[:, None], lengths))
    np.testing.assert_allclose(pmf.sum(axis=1), 1, 1e-6)
    np.testing.assert_allclose(pmf @ lengths, [1, 10, 400], 0.05)
    assert np.isfinite(stays.log_probability([0, 1, 2], 10**6)).all()


def test_the_literal_sigmoid_is_as_short_as_in_the_thesis():
    stays, lengths = DURATIONS["sigmoid"](literal=True).stays([20]), np.arange(1, 200)
    assert np.exp(stays.log_probability(0, lengths)) @ lengths == pytest.approx(9.9, abs=0.1)


@pytest.mark.parametrize("kind", [Hmm, Hpahsmm])
@pytest.mark.parametrize("transition_states", [False, True])
def test_the_grammar_sees_through_background(kind, transition_states):
    rng, settings = np.random.default_rng(1), {"transition_states": transition_states}
    model = fitted(kind(2, grammar={"stand": ["sit"]}, scale=1, **settings), recordings(8))
    assert said(model, recording(["sit", "stand"], rng, gap=40)) == ["sit", "stand"]
    for order in (["wave", "stand"], ["stand"]):
        found = ["START", *said(model, recording(order, rng))]
        assert all(a == "sit" for a, b in zip(found, found[1:], strict=False) if b == "stand")


def test_a_transition_state_learns_what_lies_between_two_labels():
    samples = recordings(12)
    for sample in samples:
        first, second = sample.truth.segments[:2]
        sample.streams["features"][first.end : second.start] += 9 * (first.label == "sit")
    plain, bridged = (
        fitted(Hmm(2, background_states=1, transition_states=on), samples) for on in (False, True)
    )
    totals = [sum(m.predict(s.streams, Viterbi()).score for s in samples) for m in (plain, bridged)]
    assert totals[1] > totals[0]


@pytest.mark.parametrize("gap", [0, 6])
def test_repeats_are_counted(gap):
    rng = np.random.default_rng(0)
    model = fitted(Hsmm(2), [recording(["sit", "sit", "wave"], rng, gap) for _ in range(3)])
    sample = recording(["sit"] * 3, rng, gap=0)
    assert said(model, sample) == said(model, sample, Online()) == ["sit"] * 3


def test_clips_teach_streams():
    rng = np.random.default_rng(0)
    clips = [replace(recording([word], rng, 0), truth=Truth(word)) for word in [*SHAPES] * 2]
    (sample,) = recordings(1, gap=0)
    assert said(fitted(Hsmm(), clips), sample) == words(sample.truth.segments)


@pytest.mark.parametrize("kind", [Hmm, Hsmm, Pahmm])
def test_discovery_finds_the_regimes(kind):
    rng, order = np.random.default_rng(0), [0, 1, 2, 1, 0, 2, 0]
    x = rng.normal(np.repeat(np.array([(0, 0), (4, 0), (0, 4)])[order], 60, axis=0))
    model = fitted(kind(), [Sample("x", {"features": x})])
    assert said(model, Sample("x", {"features": x})) == [f"pattern_{k + 1}" for k in order]


def test_moves_and_holds_shape_a_word():
    rng = np.random.default_rng(0)
    path = np.r_[np.zeros(4), np.linspace(0, 5, 18), np.full(14, 5.0)][:, None]
    clips = [Sample(str(i), {"features": rng.normal(path, 0.01)}, Truth("I")) for i in range(4)]
    model = fitted(Hsmm(words={"I": "H-p0CH M-strToward H-CH"}), clips, "label")
    states = model.problem(model.scores(clips[0].streams["features"])).viterbi().states
    np.testing.assert_allclose(np.bincount(states), [5, 17, 14], atol=2)
    model = Chsmm(2, words={"sit": {"x": "HMH", "y": "HM"}, "wave": "H M H"}, max_iter=2)
    model.goal_ = "segments"
    testing.check_model(model, Online(), recordings())


def test_a_product_too_large_to_build_still_streams():
    def widened(sample):
        channels = {str(c): [c % 2] for c in range(8)}
        return replace(sample, streams={**sample.streams, "channels": channels})

    samples, model = list(map(widened, recordings(3))), Pahsmm(2, max_iter=2, background_states=1)
    model.goal_ = "segments"
    testing.check_model(model, Online(width=30), samples)
    assert fitted(model, samples).network_.size[0] > model.max_states
    assert said(model, samples[0], Online(width=30)) == words(samples[0].truth.segments)


def test_approximation_is_declared():
    samples = testing.toy_samples()

    def details(model):
        return fitted(model, samples, "label").predict(samples[0].streams, Viterbi()).details

    assert details(Chsmm(max_iter=1)) == {"inference": "approximate"}
    assert details(Chsmm(max_iter=1, inference="exact")) == details(Pahsmm(max_iter=1)) == {}


def test_refusals_name_the_cause():
    samples = recordings()
    with pytest.raises(ConfigError, match=r"take [\d,]+ states.*inference=factored"):
        fitted(Pahsmm(inference="exact", max_states=100), samples)
    with pytest.raises(ConfigError, match="3,125 joint states"):
        Fhmm(n_states=5, n_chains=5)
    with pytest.raises(ConfigError, match="Did you mean 'stand'"):
        fitted(Hmm(grammar={"stnad": ["sit"]}), samples)
    with pytest.raises(ConfigError, match="moves and holds"):
        fitted(Hmm(words={"sit": "HXH"}), samples)
    one = {"features": np.zeros((2, 1))}
    with pytest.raises(MismatchError, match="One column"):
        fitted(Pahmm(), [Sample("a", one, Truth("a"))])
    with pytest.raises(DataError, match="3 words but only 2 frames"):
        fitted(Hmm(), [Sample("a", one, Truth(transcript=["a", "b", "c"]))])
