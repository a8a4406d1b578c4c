import cv2
import numpy as np
import pandas as pd
import pytest

from hmmx import DataError
from hmmx.io.video import Frames
from hmmx_trajectories.panning import RADIUS, PanningClip
from hmmx_trajectories.tracks import Tracks, track_video

CLIP = PanningClip(frames=40, pan=120)
VIDEO, TRUTH = Frames(list(CLIP)), CLIP.tracks()
BOXES = np.hstack([TRUTH[:, 0] - RADIUS, TRUTH[:, 0] + RADIUS + 1])


def error(points, frames, truth=TRUTH):
    return np.linalg.norm(truth[:, frames] - points, axis=2).max(axis=1).min()


def discs(paths):
    """A still camera before a blank wall."""
    frames = np.full((paths.shape[1], 120, 200, 3), 200, np.uint8)
    for path, colour in zip(paths, [(0, 0, 200), (200, 0, 0)], strict=False):
        for frame, point in zip(frames, path.tolist(), strict=True):
            cv2.circle(frame, point, 6, colour, -1)
    return frames


@pytest.mark.parametrize("boxes", [BOXES, None], ids=["colour", "moving"])
def test_pan_and_zoom_are_cancelled(boxes):
    tracks = track_video(VIDEO, boxes)
    assert len(tracks) == 3
    for points, frames in tracks:
        assert len(frames) >= 36 and error(points, frames) < 2


def test_objects_that_cross_keep_their_tracks():
    t = np.arange(40)
    paths = np.array([np.c_[20 + 4 * t, 20 + 2 * t], np.c_[20 + 4 * t, 100 - 2 * t]])
    tracks = track_video(Frames(discs(paths)))
    assert [(frames[0], frames[-1]) for _, frames in tracks] == [(0, 39)] * 2
    assert all(error(*track, paths) < 2 for track in tracks)


def test_a_hidden_object_leaves_a_gap_and_is_found_again():
    path = np.c_[20 + 4 * np.arange(40), np.full(40, 60)]
    frames = discs(path[None])
    frames[:, :, 80:120] = 90
    ((points, _),) = track_video(Frames(frames), np.array([[14, 54, 27, 67]]))
    assert np.isnan(points[18:23]).all()
    assert np.abs(points - path)[np.r_[:13, 28:40]].max() < 1


@pytest.mark.parametrize("boxes", [np.array([[14, 54, 27, 67]]), None], ids=["colour", "moving"])
def test_an_object_that_lingers_and_then_leaves_the_picture(boxes):
    path = np.c_[np.r_[[20] * 30, 20 + 9 * np.arange(22)], np.full(52, 60)]
    ((points, frames),) = track_video(Frames(discs(path[None])), boxes)
    known = np.isfinite(points[:, 0])
    assert known.sum() >= 49 and error(points[known], frames[known], path[None]) < 1


@pytest.fixture
def clip(tmp_path):
    (folder := tmp_path / "clips/race/lap").mkdir(parents=True)
    for t, frame in enumerate(VIDEO.frames[:20]):
        cv2.imwrite(str(folder / f"{t}.bmp"), frame)
    return folder


def test_a_run_on_video_writes_its_tracks(experiment, clip):
    box = ",".join(map(str, BOXES[0]))
    experiment("experiment=trajectories", f"data.path={clip}", f"data.box=[{box}]", "task=cluster")
    table = pd.read_csv("artifacts/tracks.csv")
    assert error(table[["x", "y"]].to_numpy(), table["frame"]) < 2


def test_a_table_gives_each_clip_its_boxes(clip, tmp_path):
    table = pd.DataFrame(BOXES[:2], columns=["left", "top", "right", "bottom"]).assign(clip="lap")
    table.to_csv(tmp_path / "boxes.csv", index=False)
    samples = Tracks(tmp_path / "clips", box=tmp_path / "boxes.csv").samples()
    assert [(s.id, s.truth.label) for s in samples] == [(f"race/lap/{i}", "race") for i in (1, 2)]
    with pytest.raises(DataError, match="left, top, right and bottom"):
        Tracks(clip, box=[100, 100, 20, 20]).samples()
