import struct
from pathlib import Path

import av
import cv2
import numpy as np
import pytest

from hmmx import DataError
from hmmx.io import video as videos
from hmmx.io.keypoints import LIMB_JOINTS
from hmmx.io.masks import write_mask
from hmmx.io.video import open_video, write_video
from hmmx.vision.foreground import foreground
from hmmx_datasets.demo import ACTIONS, Demo, Figure
from hmmx_datasets.kth import Kth
from hmmx_datasets.videos import Videos
from hmmx_datasets.weizmann import Weizmann, WeizmannContinuous

CODECS = {"mp4": "mp4v", "mov": "mp4v", "avi": "MJPG", "mkv": "mp4v", "webm": "VP80"}


def record(path, frames, fps=25):
    path = Path(path)
    path.parent.mkdir(parents=True, exist_ok=True)
    codec = cv2.VideoWriter.fourcc(*CODECS[path.suffix[1:].lower()])
    writer = cv2.VideoWriter(str(path), codec, fps, frames[0].shape[1::-1])
    for frame in frames:
        writer.write(frame)
    writer.release()
    return path


@pytest.fixture(scope="module")
def noise():
    return list(np.random.default_rng(0).integers(0, 255, (50, 48, 64, 3), np.uint8))


@pytest.mark.parametrize("suffix", CODECS)
def test_a_video_is_whole_or_an_error(suffix, noise):
    path = record(f"clip é.{suffix}", noise, fps=30)
    video = open_video(path)
    assert (len(video), len(list(video)), video.size, round(video.fps)) == (50, 50, (64, 48), 30)
    content = path.read_bytes()
    path.write_bytes(content[: len(content) // 2])
    with pytest.raises(DataError, match=f"clip é.{suffix} is damaged"):
        list(open_video(path))


@pytest.mark.parametrize("suffix", CODECS)
def test_a_hole_in_the_middle_never_gives_a_shorter_clip(suffix, noise):
    path = record(f"clip.{suffix}", noise)
    content = bytearray(path.read_bytes())
    fifth = len(content) // 5
    content[2 * fifth : 3 * fifth] = bytes(fifth)
    path.write_bytes(content)
    with pytest.raises(DataError, match="damaged"):
        list(open_video(path))


@pytest.mark.parametrize(
    ("name", "times", "audio", "count"),
    [
        ("trimmed.mp4", range(-10, 20), 0, 20),
        ("varying.mkv", [0, 1, 2, 10, 11, 40], 0, 6),
        ("dropped.avi", [0, 1, 2, 10, 11, 40], 0, 6),
        ("talkative.mkv", range(20), 3, 20),
    ],
)
def test_sound_files_that_overstate_their_length_are_read(noise, name, times, audio, count):
    with av.open(name, "w") as file:
        video = file.add_stream("mpeg4", 25, width=64, height=48)
        sound = file.add_stream("pcm_s16le", 8000, layout="mono") if audio else None
        for time, image in zip(times, noise, strict=False):
            frame = av.VideoFrame.from_ndarray(image, "bgr24")
            frame.pts = time
            file.mux(video.encode(frame))
        file.mux(video.encode())
        if sound:
            silence = np.zeros((1, 8000 * audio), np.int16)
            frame = av.AudioFrame.from_ndarray(silence, "s16", "mono")
            frame.sample_rate = 8000
            file.mux(sound.encode(frame) + sound.encode())
    assert len(open_video(Path(name))) == count


def test_a_phones_rotation_is_applied():
    frame = np.zeros((48, 64, 3), np.uint8)
    frame[:, :16] = 255
    content = bytearray(record("phone.mp4", [frame] * 3).read_bytes())
    at = content.index(b"tkhd") + 44
    content[at : at + 36] = struct.pack(">9i", 0, 1 << 16, 0, -(1 << 16), 0, 0, 0, 0, 1 << 30)
    Path("phone.mp4").write_bytes(content)
    upright = next(iter(open_video(Path("phone.mp4"))))
    assert upright.shape == (64, 48, 3)
    assert upright[:12].mean() > 200


def test_frames_come_in_natural_order_among_stray_files():
    Path("clip").mkdir()
    for name in (".DS_Store", "Thumbs.db", "._2.png"):
        Path("clip", name).write_text("junk")
    for i in (10, 2, 1):
        cv2.imwrite(f"clip/{i}.png", np.full((5, 7), i, np.uint8))
    assert [frame[0, 0, 0] for frame in open_video(Path("clip"))] == [1, 2, 10]
    cv2.imwrite("clip/11.png", np.zeros((6, 7), np.uint8))
    with pytest.raises(DataError, match="11.png is not the size"):
        list(open_video(Path("clip")))


def test_a_truncated_frame_is_an_error(noise):
    content = cv2.imencode(".jpg", noise[0])[1].tobytes()
    Path("1.jpg").write_bytes(content[: len(content) // 2])
    with pytest.raises(DataError, match="1.jpg is damaged"):
        list(open_video(Path()))


def test_odd_sizes_are_kept():
    write_video([np.zeros((31, 45, 3), np.uint8)] * 2, Path("odd.webm"))
    assert open_video(Path("odd.webm")).size == (45, 31)


def test_oversized_frames_are_refused(noise, monkeypatch):
    monkeypatch.setattr(videos, "MAX_PIXELS", 1000)
    with pytest.raises(DataError, match="64×48; the limit"):
        open_video(record("big.avi", noise[:2]))


def test_a_folder_of_mixed_clips_is_learned(experiment):
    for i, sample in enumerate(Demo(actors=3, frames=30).samples()):
        scale, suffix = (1, 2, 1.5)[i % 3], ("mp4", "AVI", "mkv")[i % 3]
        frames = [cv2.resize(f, None, fx=scale, fy=scale) for f in sample.streams["video"]]
        step = 1 + i % 2
        record(f"set/{sample.truth.label}/{sample.id}.{suffix}", frames[::step], 25 / step)
    Path("set/walk/Thumbs.db").write_text("junk")
    samples = Videos(Path("set"), group_pattern=r"actor(\d)").samples()
    assert (samples[0].id, samples[0].truth.label, samples[0].group) == (
        "jack/actor0_jack",
        "jack",
        "0",
    )
    assert experiment("data=videos", "data.path=set").metrics["accuracy"] >= 0.8


def test_an_actor_who_never_leaves_the_spot_is_found_whole():
    frames = list(Figure(ACTIONS["wave"], actor=0, take=1, n_frames=30))
    truth = np.array(frames).max(axis=3) < 115
    found = np.array(list(foreground(frames)))
    assert (found & truth).sum() / truth.sum() > 0.95
    assert (found & truth).sum() / found.sum() > 0.6


@pytest.mark.data("weizmann")
def test_weizmann(data_dir):
    root = data_dir / "weizmann"
    samples = Weizmann(root).samples()
    assert (len(samples), len(Weizmann(root, masks=False).samples())) == (93, 90)
    assert (len({s.truth.label for s in samples}), len({s.group for s in samples})) == (10, 9)
    joined = WeizmannContinuous(root).samples()[0]
    assert len(joined.truth.segments) == 10
    assert joined.truth.segments[-1].end == joined.n_frames


@pytest.mark.data("kth")
def test_kth_ranges_count_from_one_and_include_their_end(data_dir):
    samples = {sample.id: sample for sample in Kth(data_dir / "kth").samples()}
    line = next(
        line
        for line in (data_dir / "kth/00sequences.txt").read_text().splitlines()
        if line.startswith("person25_boxing_d4")
    )
    first, last = map(int, line.split()[2].strip(",").split("-"))
    sample = samples["person25_boxing_d4_1"]
    assert (sample.n_frames, sample.part) == (last - first + 1, "train")


def test_clips_take_masks_boxes_keypoints_and_segments_by_name(noise):
    record("clips/wave/ann.avi", noise[:3])
    for t in range(3):
        write_mask(np.eye(48, 64, t), Path(f"masks/ann/{t}.png"))
    Path("tables/wave").mkdir(parents=True)
    Path("tables/wave/ann.csv").write_text("frame,x,y,w,h\n1,2,3,10,20\n")
    Path("ann.csv").write_text("frame,joint,x,y\n" + "".join(f"0,{j},5,6\n" for j in LIMB_JOINTS))
    Path("truth.csv").write_text("id,start_frame,end_frame,label\nann.avi,1,3,up\n")
    data = Videos(
        Path("clips"), None, Path("masks"), Path("tables"), Path(), segments=Path("truth.csv")
    )
    (sample,) = data.samples()
    assert sample.streams["mask"][2, 0, 2]
    assert sample.streams["boxes"][1].tolist() == [2, 3, 12, 23]
    assert sample.truth.joints["left_wrist"].tolist() == [[5, 6]]
    assert list(sample.truth.segments) == [(1, 3, "up")]
    record("clips/wave/bo.avi", noise[:3])
    with pytest.raises(DataError, match="masks has nothing for the clip 'wave/bo'"):
        data.samples()


def test_a_lone_labelled_video_is_cross_validated_in_stretches(experiment):
    labels = ["wave", "jump"] * 5
    clips = [Figure(ACTIONS[label], 0, 1, 20) for label in labels]
    record("day.avi", [frame for clip in clips for frame in clip])
    rows = [f"{20 * i},{20 * i + 20},{label}\n" for i, label in enumerate(labels)]
    Path("day.csv").write_text("start_frame,end_frame,label\n" + "".join(rows))
    overrides = "task=recognize", "data.path=day.avi", "data.segments=day.csv", "videos=1"
    assert experiment("experiment=actions", *overrides).metrics["accuracy"] > 0.8
    assert list(Path("artifacts/overlays").iterdir())


def test_clips_of_one_name_never_share_a_table_of_boxes():
    for shade, name in enumerate(("clips/wave/anna", "clips/bend/anna", "new/anna")):
        write_video([np.full((32, 32, 3), 80 * shade, np.uint8)] * 2, Path(f"{name}.webm"))
    Path("boxes").mkdir()
    Path("boxes/anna.csv").write_text("frame,left,top,right,bottom\n0,2,2,9,9\n")
    clips = Videos(Path("clips"), boxes=Path("boxes"))
    with pytest.raises(DataError, match="anna.csv may be for"):
        clips.samples()
    Path("clips/bend/anna.webm").unlink()
    assert "boxes" in clips.samples()[0].streams
    with pytest.raises(DataError, match="or for new/anna.webm"):
        clips.read(Path("new"))
