from dataclasses import replace
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

from hmmx import DataError, Sample, Segment, Truth
from hmmx.io.segments import SegmentTable
from hmmx_datasets.table import Table

EXPECTED = [Segment(10, 30, "sit"), Segment(30, 75, "stand")]


@pytest.fixture
def read(tmp_path):
    def truths(text, ids=("day/a", "b"), rate=10, **settings):
        (tmp_path / "truth.csv").write_text(text.replace("|", "\n"))
        samples = [Sample(name, {"signal": np.zeros((100, 1))}, fps=rate) for name in ids]
        table = SegmentTable(segments=tmp_path / "truth.csv", **settings)
        return [sample.truth for sample in table.with_segments(samples)]

    return truths


@pytest.mark.parametrize(
    "text",
    [
        "id,start,end,label|day/a,10,30,sit|day/a,30,75,stand",
        "id,start,end,label|a,30,75,stand|a,0,10,background|a,10,32,sit",
        "id,start,end,label|a,10,29,sit|a,30,74,stand",
        "id,start,end,label|a,1,3,sit|a,3,7.5,stand",
        "id,start,end,label|Day/A,10,30,sit|DAY/a,30,75,stand",
        "id,start,duration,label|a,10,20,sit|a,30,45,stand",
        "Video,Action,Start Frame,End Frame|a.mp4,sit,10,30|day\\a.mp4,stand,30,75",
        "file;Onset (s);Offset (s);behavior|a;1;3;sit|a;3;7,5;stand",
        "id,start,stop,label|a,0:01,00:00:03,sit|a,0:03,0:07.5,stand",
    ],
)
def test_forms_of_one_table(read, text):
    assert read(text) == [Truth(segments=EXPECTED), Truth()]


def test_labels_in_another_case_are_one_and_their_segments_stay_apart(read):
    rows = "a,0,10,Background|a,10,30,sit|a,30,75,Sit|b,0,50,sit"
    assert read(f"id,start,end,label|{rows}")[0].segments == [(10, 30, "sit"), (30, 75, "sit")]
    assert read("id,transcript|a,sit SIT|b,sit")[0].transcript == ["sit", "sit"]


def test_a_lone_recording_needs_no_id_and_takes_its_rate_from_the_settings(read):
    truths = read("start,end,label|1.0,3,sit|3,7.5,stand", ["a"], rate=None, fps=10)
    assert truths == [Truth(segments=EXPECTED)]


def test_whole_seconds_are_not_taken_for_frames(read):
    text = "id,start,end,label|a,1,3,sit|a,3,11,stand"
    with pytest.raises(DataError, match="segment_unit"):
        read(text)
    assert read(text, segment_unit="seconds")[0].segments[1] == Segment(30, 100, "stand")
    assert read(text, segment_unit="frames")[0].segments[1] == Segment(3, 11, "stand")


@pytest.mark.parametrize("text", ["id,transcript|b,up up  down", "id,word|b,up|b,up|b,down"])
def test_transcripts(read, text):
    assert read(text)[1] == Truth(transcript=["up", "up", "down"])


def test_a_folder_holds_a_table_per_recording(tmp_path):
    (tmp_path / "a.csv").write_text("start,end,label\n10,30,sit\n30,75,stand\n")
    samples = [Sample(name, {"signal": np.zeros((100, 1))}) for name in "ba"]
    assert SegmentTable(segments=tmp_path).with_segments(samples)[1].truth.segments == EXPECTED


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("id,start,end,label|c,10,30,sit", "row 2: no recording is called 'c'"),
        ("start,end,label|10,30,sit", "needs a column 'id'"),
        ("id,first,last,label|a,10,30,sit", "Segments need id, start"),
        ("id,start,label|a,10,sit", "column 'end'"),
        ("id,start,end,label|a,10,30,sit|a,40,,sit", "row 3: the start or the end is empty"),
        ("id,start,end,label|a,10,30,sit|a,40,50,", "row 3: 'label' is empty"),
        ("id,start,end,label|a,30,20,sit", "before the start"),
        ("id,start,end,label|a,10,3000,sit", "frame 3000 of 100"),
        ("id,start,end,label|a,10,60,sit|a,20,30,wave", "row 3: 'wave' overlaps 'sit' of row 2"),
    ],
)
def test_mistakes_are_named(read, text, message):
    with pytest.raises(DataError, match=message):
        read(text)


def test_seconds_need_a_rate(read):
    with pytest.raises(DataError, match="data.fps"):
        read("id,start,end,label|a,1.5,3,sit", rate=None)


@pytest.mark.parametrize(
    ("column", "clock", "segment", "settings"),
    [
        ("frame", lambda t: t, "start_frame,end_frame|60,80", {}),
        ("Frame", lambda t: t + 500, "start_frame,end_frame|560,580", {}),
        ("time", lambda t: t / 25, "start (s),end (s)|2.4,3.2", {}),
        ("time", lambda t: 2 + t / 25, "Begin Time - ss.msec,End Time - ss.msec|4.4,5.2", {}),
        ("timestamp", lambda t: 1.7e9 + t / 25, "t_start,t_end|2.4,3.2", {}),
        ("time", lambda t: t / 25, "start (s),end (s)|2.4,3.2", {"observations": ["x"]}),
        ("time_ms", lambda t: 40 * t, "start_ms,end_ms|2400,3200", {"fps": 25}),
    ],
)
def test_segments_follow_the_recordings_own_clock(column, clock, segment, settings):
    t = np.r_[0:20, 50:100]  # thirty rows were dropped
    pd.DataFrame({column: clock(t), "x": np.sin(t)}).to_csv("r.csv", index=False)
    Path("s.csv").write_text(segment.replace("|", ",label\n") + ",wave\n")
    table = Table(path=Path("r.csv"), segments=Path("s.csv"), **settings)
    (sample,) = table.samples()
    assert sample.truth.segments == [(30, 50, "wave")]
    assert set(sample.streams) == {"signal", "columns"}
    if column.startswith("time"):
        with pytest.raises(DataError, match="data.fps=30, but the time"):
            replace(table, fps=30).samples()


def test_rounded_times_agree_with_their_rate():
    t = np.arange(240)
    pd.DataFrame({"time": (t / 60).round(2), "x": np.sin(t)}).to_csv("r.csv", index=False)
    Path("s.csv").write_text("start (s),end (s),label\n1,2.5,wave\n")
    for fps in (None, 60):
        (sample,) = Table(path=Path("r.csv"), segments=Path("s.csv"), fps=fps).samples()
        assert sample.truth.segments == [(60, 150, "wave")]
        assert sample.fps == pytest.approx(60, rel=0.01)


def test_plain_numbers_beside_a_frame_column_with_gaps_need_their_unit():
    pd.DataFrame({"frame": np.r_[0:20, 50:100], "x": 0.5}).to_csv("r.csv", index=False)
    Path("s.csv").write_text("start,end,label\n55,65,wave\n")
    table = Table(path=Path("r.csv"), segments=Path("s.csv"))
    with pytest.raises(DataError, match="segment_unit=rows"):
        table.samples()
    for unit, start in (("rows", 55), ("frames", 25)):
        assert replace(table, segment_unit=unit).samples()[0].truth.segments[0].start == start


def test_a_transcript_may_have_commas(read):
    assert read('id,transcript|a,"sit, stand; sit"')[0].transcript == ["sit", "stand", "sit"]
