from pathlib import Path

import cv2
import numpy as np
import pandas as pd
import pytest
from PIL import Image

from hmmx import DataError, Prediction, Sample, Truth
from hmmx.io.masks import MaskFiles, list_masks, number_objects, read_codes, write_mask
from hmmx.io.video import open_video, write_video
from hmmx.samples import Outcome
from hmmx_segmentation.datasets import MaskedVideo
from hmmx_segmentation.metrics import boundary_f, jaccard
from hmmx_segmentation.segment import SegmentObjects
from hmmx_segmentation.shapes import Scene

SCENE = Scene(6, 2, 121, 91)
OWN = "experiment=segmentation", "videos=0"


@pytest.fixture(autouse=True)
def clip(tmp_path):
    """The scene in DAVIS layout, with its frames numbered from 1."""
    frames, masks = tmp_path / "set/JPEGImages/a", tmp_path / "set/Annotations/a"
    frames.mkdir(parents=True)
    for t, frame in enumerate(SCENE):
        cv2.imwrite(str(frames / f"f{t + 1}.png"), frame)
        write_mask(SCENE.mask(t), masks / f"f{t + 1}.png")
    write_mask(SCENE.mask(0), tmp_path / "first.png")
    return frames


def test_without_truth_everything_is_written(experiment, clip):
    result = experiment("experiment=segmentation", f"data.path={clip}", "data.mask=first.png")
    assert not {"accuracy", "jaccard", "boundary_f"} & set(result.metrics)
    last = np.asarray(Image.open("artifacts/masks/a/f6.png"))
    assert jaccard(last == 2, SCENE.mask(5) == 2) > 0.8
    assert len(open_video(Path("artifacts/overlays/a.webm"))) == 6
    cutout = list(open_video(Path("artifacts/cutouts/a.webm")))[5][:91, :121]
    assert cutout[last == 0].mean() > 245 and cutout[last > 0].mean() < 200
    track = pd.read_csv("artifacts/tracks/a.csv").set_index(["id", "frame"]).loc[2, 5]
    assert [track.y, track.x] == pytest.approx(np.argwhere(last == 2).mean(axis=0), abs=0.01)
    assert pd.read_csv("artifacts/predictions.csv")["predicted"].tolist() == [1, 2]


def test_a_davis_layout_is_scored_without_its_marked_and_last_frames(experiment):
    assert experiment(*OWN, "data.path=set", "data.marked=[0,3]").metrics["jaccard"] > 0.8
    assert set(pd.read_csv("artifacts/scores/a.csv")["frame"]) == {1, 2, 4}


def test_a_few_masks_in_davis_layout_are_all_marks(tmp_path):
    for name in ("f1", "f3", "f4", "f6"):
        (tmp_path / f"set/Annotations/a/{name}.png").unlink()
    (sample,) = MaskedVideo(tmp_path / "set").samples()
    assert list(sample.streams["marks"]) == [1, 4] and sample.truth.masks is None


def test_masks_find_their_frames(clip, tmp_path):
    write_video(SCENE, tmp_path / "v.webm")
    for name in ("mask_2", "mask_5"):
        write_mask(SCENE.mask(0), tmp_path / f"some/{name}.png")
        write_mask(SCENE.mask(0), tmp_path / f"v_masks/{name}.png")

    def marked(*arguments):
        return list(MaskedVideo(*arguments).samples()[0].streams["marks"])

    assert marked(clip, tmp_path / "set/Annotations/a/f3.png") == [2]
    assert marked(clip, tmp_path / "first.png", 4) == [4]
    assert marked(clip, tmp_path / "some") == [1, 4]
    assert marked(tmp_path / "v.webm") == [2, 5]


def test_a_mask_among_the_frames_is_no_frame(clip):
    write_mask(SCENE.mask(0), clip / "mask.png")
    (sample,) = MaskedVideo(clip, clip / "mask.png").samples()
    assert sample.n_frames == 6 and list(sample.streams["marks"]) == [0]


@pytest.mark.parametrize("background", [False, True])
def test_scribbles_segment_one_image(experiment, clip, background):
    truth, strokes = SCENE.mask(0), np.zeros((91, 121, 3), np.uint8)
    for number, colour in ((1, (0, 0, 255)), (2, (255, 0, 0))):
        y, x = np.argwhere(truth == number).mean(axis=0).astype(int).tolist()
        cv2.line(strokes, (x - 6, y - 3), (x + 6, y + 3), colour, 2)
    if background:
        cv2.rectangle(strokes, (3, 12), (117, 78), (255, 255, 255), 2)
    cv2.imwrite("strokes.png", strokes)
    experiment(*OWN, f"data.path={clip}/f1.png", "data.mask=strokes.png", "data.scribbles=true")
    mask = number_objects(read_codes(Path("artifacts/masks/f1/f1.png")))
    assert min(jaccard(mask == number, truth == number) for number in (1, 2)) > 0.7


@pytest.mark.parametrize(
    ("name", "mask", "message"),
    [
        ("small.png", SCENE.mask(0)[:50], "small.png is 121×50, but the frames are 121×91"),
        ("blank.png", SCENE.mask(0) * 0, "blank.png is empty"),
        ("full.png", SCENE.mask(0) * 0 + 1, "full.png has no background"),
        ("late/9.png", SCENE.mask(0), "a ends early: it has 6 frames, but .*9.png"),
    ],
)
def test_a_bad_mask_is_named_with_the_cause(name, mask, message, clip, tmp_path):
    write_mask(mask, tmp_path / name)
    with pytest.raises(DataError, match=message):
        MaskedVideo(clip, tmp_path / Path(name).parts[0]).samples()


def test_a_truncated_video_is_named(tmp_path):
    scene, path = Scene(40, 1, 64, 48), tmp_path / "cut.webm"
    write_video(scene, path)
    write_mask(scene.mask(0), tmp_path / "cut_mask.png")
    path.write_bytes(path.read_bytes()[: path.stat().st_size // 2])
    with pytest.raises(DataError, match="cut.webm is damaged"):
        MaskedVideo(path).samples()


def test_empty_masks_agree_only_with_each_other():
    empty, some = SCENE.mask(0) > 9, SCENE.mask(0) > 0
    assert jaccard(empty, empty) == boundary_f(empty, empty) == boundary_f(some, some) == 1
    assert jaccard(empty, some) == boundary_f(empty, some) == boundary_f(some, empty) == 0


@pytest.mark.data("metric-check")
def test_the_metrics_are_the_official_ones(data_dir):
    truth = MaskFiles(dict(enumerate(list_masks(data_dir / "metric-check/truth"))))
    masks = [
        number_objects(read_codes(path)) for path in list_masks(data_dir / "metric-check/predicted")
    ]
    sample = Sample("clip", {"marks": {0: truth[0]}}, Truth(masks=truth))
    metrics = SegmentObjects().score([Outcome(sample, Prediction(masks=masks))])
    assert (metrics["jaccard"], metrics["boundary_f"]) == pytest.approx((0.9430, 0.9741), abs=5e-5)


@pytest.mark.data("davis")
def test_a_real_clip(experiment):
    metrics = experiment("experiment=davis", "data.clips=[rollerblade]", "videos=0").metrics
    assert metrics["jaccard"] > 0.75
