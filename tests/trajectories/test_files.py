import numpy as np
import pytest
from numpy.testing import assert_array_equal

from hmmx import ConfigError, DataError
from hmmx.io.tracks import read_tracks

NAN = np.nan


@pytest.fixture
def read(tmp_path):
    def read(text, **settings):
        (tmp_path / "tracks.csv").write_text(text)
        return {sample.id: sample for sample in read_tracks(tmp_path / "tracks.csv", **settings)}

    return read


def test_a_table_is_sorted_by_frame_and_keeps_its_gaps(read):
    tracks = read(
        "id,frame,y,x,speed,label\na,5,4,3,0,in\nb,0,9,9,0,out\na,1,2,1,0,in\na,6,,7,0,in"
    )
    assert_array_equal(tracks["a"].streams["track"], [[1, 2], [3, 4], [NAN, NAN]])
    assert_array_equal(tracks["a"].streams["time"], [1, 5, 6])
    assert [(s.truth.label, s.n_frames) for s in tracks.values()] == [("in", 3), ("out", 1)]


def test_columns_under_other_names(read):
    tracks = read("Track ID;t;X (px);Y (px);anomaly\n7;0,5;1;2;yes\n7;0,75;3;4;yes\n8;0;1;1;no")
    assert_array_equal(tracks["7"].streams["time"], [0.5, 0.75])
    assert [sample.truth.anomalous for sample in tracks.values()] == [True, False]
    (track,) = read("east,north,x\n1,2,0\n3,4,0", columns={"x": "East", "y": "north"}).values()
    assert_array_equal(track.streams["track"], [[1, 2], [3, 4]])


def test_mot_boxes_give_their_centres(read):
    tracks = read(
        "1,1,10,20,4,6,1,-1,-1,-1\n1,2,0,0,2,2,1,-1,-1,-1\n4.0,1.0,12,20,4,6,1,-1,-1,-1\n"
    )
    assert_array_equal(tracks["1"].streams["track"], [[12, 23], [14, 23]])
    assert_array_equal(tracks["1"].streams["time"], [1, 4])
    assert list(tracks) == ["1", "2"]


def test_deeplabcut_points_of_low_likelihood_are_missing(read, caplog):
    text = (
        "scorer,n,n,n,n,n,n\nindividuals,a,a,a,b,b,b\nbodyparts,nose,nose,nose,nose,nose,nose\n"
        "coords,x,y,likelihood,x,y,likelihood\n0,1,2,0.99,5,5,0.1\n1,3,4,0.5,,,\n"
    )
    tracks = read(text)
    assert_array_equal(tracks["a/nose"].streams["track"], [[1, 2], [NAN, NAN]])
    assert np.isnan(tracks["b/nose"].streams["track"]).all() and "b/nose" in caplog.text
    assert_array_equal(read(text, min_likelihood=0.4)["a/nose"].streams["track"], [[1, 2], [3, 4]])


def test_folders_give_labels(tmp_path):
    for label in ("left", "right"):
        (tmp_path / "set" / label).mkdir(parents=True)
        (tmp_path / "set" / label / "one.csv").write_text("x,y\n1,2\n3,4\n")
    assert [sample.truth.label for sample in read_tracks(tmp_path / "set")] == ["left", "right"]


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("id,a,b\n1,2,3", "data.columns.x="),
        ("id,x,y\n1,2,three", "row 2.*three"),
        ("id,x,y\n1,,\n", "no point"),
        ("1,-1,10,20,4,6,1\n", "belongs to no track"),
        ("1,1,10,20,-4,6\n", "needs a header"),
        ("t,x,y\n1,0,0\n0,1,1", "row 3.*goes back"),
        ("x,y,anomalous\n1,2,maybe", "row 2.*anomalous"),
    ],
)
def test_bad_files_name_the_cause(read, text, cause):
    with pytest.raises(DataError, match=cause):
        read(text)


def test_an_unknown_role_is_refused(read):
    with pytest.raises(ConfigError, match="columns.z"):
        read("x,y\n1,2", columns={"z": "x"})


@pytest.mark.data("tracks")
def test_real_tracker_files(data_dir):
    assert len(read_tracks(data_dir / "tracks/TUD-Campus/gt.txt")) == 8
    parts = read_tracks(data_dir / "tracks/deeplabcut-mouse.csv")
    missing = {sample.id: np.isnan(sample.streams["track"][:, 0]).sum() for sample in parts}
    assert (len(missing), missing["nose"], missing["tl"]) == (25, 355, 0)


def test_a_row_number_is_no_track_and_minus_one_is_no_place(tmp_path):
    rows = [f"{i},{i // 15},{i},{i}" if i != 3 else "3,0,-1,-1" for i in range(30)]
    (tmp_path / "t.csv").write_text("\n".join(["ID,TRACK_ID,x,y", *rows]))
    first, _ = read_tracks(tmp_path / "t.csv")
    assert np.isnan(first.streams["track"]).any(axis=1).tolist() == [t == 3 for t in range(15)]
