from pathlib import Path

import pytest

from hmmx.io.folders import places
from hmmx.io.tracks import read_tracks


@pytest.mark.parametrize(
    ("files", "expected"),
    [
        ("train/up/a Test/up/b", [("up", "train"), ("up", "test")]),
        ("up/train/a up/test/b", [("up", "train"), ("up", "test")]),
        ("Training/up/a val/up/b", [("up", "train"), ("up", "test")]),
        ("valid/a invalid/b", [("valid", None), ("invalid", None)]),
        ("a_TRAIN a_TEST", [(None, "train"), (None, "test")]),
        ("train/up/a train/down/b", [("up", None), ("down", None)]),
        ("train/a bus/b", [("train", None), ("bus", None)]),
        ("up/speed_test up/b", [("up", None), ("up", None)]),
        ("test/a up/b", [(None, None), ("up", None)]),
    ],
)
def test_folders_give_labels_and_parts(files, expected):
    found = places([Path("root", f"{name}.mp4") for name in files.split()], Path("root"))
    assert [(place.label, place.part) for place in found] == expected
    assert [place.name for place in found] == files.split()


@pytest.mark.parametrize(("files", "groups"), [("up/a up/b down/c down/d", 4), ("up/a down/c", 0)])
def test_the_tracks_of_one_file_are_a_group_if_its_label_has_other_files(files, groups):
    for name in files.split():
        Path("set", name).parent.mkdir(parents=True, exist_ok=True)
        Path("set", f"{name}.csv").write_text("id,x,y\nnose,1,2\nnose,2,3\near,1,3\near,2,4\n")
    assert len({sample.group for sample in read_tracks(Path("set"))} - {None}) == groups
