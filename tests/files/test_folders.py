from pathlib import Path

import pytest

from hmmx.io.folders import places


@pytest.mark.parametrize(
    ("files", "expected"),
    [
        ("train/up/a Test/up/b", [("up", "train"), ("up", "test")]),
        ("up/train/a up/test/b", [("up", "train"), ("up", "test")]),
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
