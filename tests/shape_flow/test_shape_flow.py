import cv2
import numpy as np
import pandas as pd
import pytest
from numpy.random import default_rng
from numpy.testing import assert_allclose, assert_array_equal

from hmmx import ConfigError, DataError, Sample, Truth, testing
from hmmx.experiment.api import plan
from hmmx.io.cache import Cache
from hmmx.io.video import Excerpt, Frames, write_video
from hmmx.streaming import frames_of
from hmmx_decoders.beam import Beam, Online
from hmmx_pose import body
from hmmx_pose.definitions import read_actions
from hmmx_pose.shape_flow import templates
from hmmx_pose.shape_flow.actor import Actor, draw_solids
from hmmx_pose.shape_flow.events import Events
from hmmx_pose.shape_flow.feature import ShapeFlow, unpack
from hmmx_pose.shape_flow.matching import FRACTION, Evidence, hausdorff
from hmmx_pose.shape_flow.model import SfdCrf
from hmmx_pose.shape_flow.motions import EVERYDAY, read_motions
from hmmx_pose.shape_flow.multiview import Multiview

ACTIONS = {action.label: action for action in read_actions(EVERYDAY)}


def film(*labels, pan=80, height=80, rest=8):
    """One actor who does these actions in turn before a plain wall."""
    rng, light = default_rng(0), np.array([0, -0.6, 0.8])
    actor, frames, reached = Actor.drawn(rng), [], np.zeros(3)
    for label in labels:
        times = np.arange(-rest, ACTIONS[label].frames.sum() + 1)
        joints = body.joints_of(ACTIONS[label].poses(times)) + reached
        reached = joints[-1, body.PELVIS] * (1, 0, 1)
        for limbs in body.cylinders(joints) @ body.camera(pan).T * height + (70, 105, 0):
            frames.append(np.full((120, 140, 3), 235, np.uint8))
            draw_solids(frames[-1], limbs, actor.radii * height, actor.cloth, light)
    return Frames(frames)


def seen(video, **streams):
    return {"video": video, **streams, **ShapeFlow()({"video": video})}


@pytest.fixture(scope="module")
def fitted():
    model = SfdCrf()
    model.fit([], default_rng(0))
    return model


def test_feature_contract():
    testing.check_feature(ShapeFlow(), [Sample("a", {"video": Frames(list(film("point"))[8:14])})])


def test_flow_lands_in_its_own_channel():
    texture = cv2.resize(default_rng(0).integers(0, 255, (8, 8, 3), np.uint8), (30, 30))
    frames = np.zeros((2, 80, 80, 3), np.uint8)
    frames[0, 30:60, 20:50], frames[1, 28:58, 23:53] = texture, texture
    _, channels = unpack(list(frames_of(seen(Frames(frames))))[1])
    assert_allclose(channels[18:25, 15:23].mean(axis=(0, 1)), [3, 0, 0, 2], atol=0.4)


def test_hausdorff_equals_the_ranked_distance_from_template_to_image():
    rng = default_rng(0)
    frame = list(frames_of(seen(Frames(list(film("point"))[:1]))))[0]
    edges, evidence = unpack(frame)[0], Evidence.of(frame, 25)
    for height in (30.0, 60.0):
        outline = np.column_stack([rng.uniform(-0.3, 0.3, (48, 2)), rng.integers(6, size=48)])
        nearest = [
            np.abs(np.argwhere(edges >> int(o) & 1) - np.rint([60 + height * y, 70 + height * x]))
            .sum(axis=1)
            .min()
            for x, y, o in outline
        ]
        found = hausdorff(
            evidence.distances,
            outline.astype(np.float32),
            70.0,
            60.0,
            height,
            np.empty(32, np.int32),
        )
        assert abs(found - np.quantile(nearest, FRACTION, method="inverted_cdf")) <= 0.5


def test_events_follow_only_a_like_pose():
    events = Events(read_motions(EVERYDAY, {}))
    ends = np.flatnonzero(events.done == 1)
    following = {
        label: {events.labels[motion] for motion in np.flatnonzero(row >= 0)}
        for label, row in zip(events.labels, events.successors[ends], strict=True)
    }
    assert following["sit_on_chair"] == {"stand_from_chair"}
    assert following["sit_on_ground"] == {"stand_from_ground"}
    assert following["point"] == {"sit_on_ground", "sit_on_chair", "pick_up", "point"}
    assert (events.successors[~events.resting] == -1).all()


@pytest.mark.parametrize("decoder", [Beam(), Online()])
@pytest.mark.parametrize(("label", "pan"), [("pick_up", 80), ("sit_on_chair", 285)])
def test_it_finds_the_action_the_view_and_the_actor(fitted, decoder, label, pan):
    prediction = fitted.predict(seen(film(label, pan=pan)), decoder)
    assert prediction.label == label
    assert min(abs(prediction.details["pan"] - side) for side in (pan, (180 - pan) % 360)) <= 30
    assert np.median(prediction.tables["tracks"]["height"]) == pytest.approx(80, rel=0.15)
    drawn, actor = prediction.overlays[-5].mask, film(label, pan=pan).frames[-5].min(axis=2) < 225
    assert (drawn & actor).sum() / (drawn | actor).sum() > 0.5


def test_a_box_chooses_among_actors(fitted):
    left, right = film("sit_on_chair", rest=12).frames, film("pick_up", rest=0).frames
    video = Frames([np.hstack(pair) for pair in zip(left, right, strict=True)])
    boxes = np.full((len(video), 4), np.nan)
    for shift, label in ((0, "sit_on_chair"), (140, "pick_up")):
        boxes[2] = 60 + shift, 24, 80 + shift, 106
        assert fitted.predict(seen(video, boxes=boxes), Beam()).label == label


@pytest.mark.parametrize("decoder", [Beam(), Online()])
def test_it_finds_segments(fitted, monkeypatch, decoder):
    monkeypatch.setattr(fitted, "goal_", "segments")
    order = ["sit_on_chair", "stand_from_chair", "pick_up"]
    segments = fitted.predict(seen(film(*order)), decoder).segments
    actions = [segment for segment in segments if segment.label != "background"]
    assert [segment.label for segment in actions] == order
    assert_allclose([s[:2] for s in actions], [(8, 41), (49, 80), (88, 133)], atol=6)


def test_a_clip_without_an_actor_is_background(fitted):
    prediction = fitted.predict(seen(Frames(np.zeros((5, 60, 60, 3), np.uint8))), Beam())
    assert (prediction.label, prediction.details["pan"]) == ("background", None)


def test_a_wide_beam_finds_the_best_of_all_paths(tmp_path):
    (tmp_path / "two.yaml").write_text(
        "nod: {primitives: [{frames: 3, rotate: {torso: {forward: 20}}}]}\n"
        "lift: {primitives: [{frames: 3, rotate: {left_arm: {forward: 60}}}]}"
    )
    model = SfdCrf(tmp_path / "two.yaml")
    model.fit([], default_rng(0))
    boxes = np.array([[60, 24, 80, 106], *[[np.nan] * 4] * 2])
    frames = list(frames_of(seen(Frames(film("pick_up", rest=0).frames[:3]), boxes=boxes)))
    search = model.search(frames)
    best = np.full(2, -np.inf)

    def follow(paths, rest):
        if not rest:
            return np.maximum.at(best, paths.labels, paths.scores + search.final(paths))
        for row in np.flatnonzero(paths.states["pose"] >= 0):  # alone, so that none is merged
            follow(search.extend(paths.take([row]), rest[0]), rest[1:])
        return None

    follow(search.start(frames[0]), frames[1:])
    (decoding,) = Beam(width=10**6, margin=np.inf)([search])
    assert_allclose(decoding.label_scores, best, atol=0.05)
    assert (decoding.label_scores <= best + 1e-9).all()


@pytest.mark.parametrize("goal", ["label", "segments"])
def test_model_contract(goal):
    model = SfdCrf({"point": EVERYDAY})
    model.goal_ = goal
    testing.check_model(model, Online(), [Sample("a", seen(Frames(film("point").frames[5:20])))])


def test_training_labels_need_templates():
    with pytest.raises(DataError, match="nothing for dance"):
        SfdCrf().fit([Sample("a", {"video": [0]}, Truth("dance"))], default_rng(0))


def test_templates_are_cached_by_content(write_bvh, tmp_path, monkeypatch):
    motions = read_motions(write_bvh(), {})
    with Cache(tmp_path / "cache", 1e9).in_use():
        first = templates.Renderer(15.0)(motions)
        monkeypatch.setattr(templates, "_outlines", None)
        assert_array_equal(templates.Renderer(15.0)(motions).flows, first.flows)
        with pytest.raises(TypeError):
            templates.Renderer(30.0)(motions)


def test_a_saved_model_needs_no_capture(experiment, write_bvh, tmp_path):
    write_video(film("point"), tmp_path / "clips/kick/a.webm")
    capture = write_bvh()
    overrides = ["experiment=mocap", f"data.path={tmp_path / 'clips'}", "videos=1"]
    with pytest.raises(ConfigError, match="frame"):
        experiment(*overrides, f"model.motions={{kick:{{file:{capture},frame:[1,9]}}}}")
    result = experiment(*overrides, f"model.motions={{kick:{{file:{capture},frames:[1,20]}}}}")
    assert (tmp_path / "artifacts/overlays/kick_a.webm").exists()
    assert "pan" in pd.read_csv(tmp_path / "artifacts/predictions.csv")
    capture.unlink()
    assert testing.reloaded(result.model).model.predict(seen(film("point")), Beam()).label == "kick"


def test_multiview_repeats_and_avoids_the_pans_of_templates():
    samples = Multiview().samples()
    assert len(samples) == 96 and all(5 <= s.streams["video"].pan % 30 <= 25 for s in samples)
    video = samples[3].streams["video"]
    assert_array_equal(list(video), list(Multiview(tilt=0).samples()[3].streams["video"]))
    assert len(list(video)) == len(video)


def test_multiview_accuracy(experiment):
    overrides = "data.tilt=15", "data.actors=1", "model.tilt=15", "videos=0"
    assert experiment("experiment=multiview", *overrides).metrics["accuracy"] > 0.6


@pytest.mark.data("weizmann")
@pytest.mark.data("mocap")
def test_real_capture_recognises_real_video():
    pipeline = plan("experiment=weizmann_shape_flow").pipeline.fit([], default_rng(0))
    clips = [sample for sample in pipeline.data.samples() if sample.group == "denis"]
    excerpts = [seen(Excerpt(clip.streams["video"], 0, 40)) for clip in clips]
    labels = [pipeline.model.predict(streams, Beam()).label for streams in excerpts]
    assert sum(a == clip.truth.label for a, clip in zip(labels, clips, strict=True)) >= 5


def test_the_descriptors_serve_a_chain_model(experiment):
    result = experiment("feature=shape_flow", "data.actors=3", "data.frames=16", "videos=0")
    assert result.metrics["accuracy"] > 0.5
