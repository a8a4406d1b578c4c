import numpy as np
import pytest

from hmmx import DataError
from hmmx.io.boxes import read_boxes

EXPECTED = [[10, 20, 40, 80], [np.nan] * 4, [12.5, 20, 42.5, 80]]


@pytest.mark.parametrize(
    "text",
    [
        "frame,left,top,right,bottom\n0,10,20,40,80\n2,12.5,20,42.5,80\n",
        "Frame;X;Y;Width;Height\n3;12,5;20;30;60\n1;10;20;30;60\n",
        "x1,y1,x2,y2\n10,20,40,80\n0,0,0,0\n12.5,20,42.5,80\n",
        "frame,x,y,w,h\n0,10,20,30,60\n1,,,,\n2,12.5,20,30,60\n",
        "1,7,10,20,30,60,1,-1,-1,-1\n3,7,12.5,20,30,60,1,-1,-1,-1\n",
    ],
)
def test_every_layout_gives_the_same_boxes(tmp_path, text):
    (tmp_path / "boxes.csv").write_text(text)
    np.testing.assert_array_equal(read_boxes(tmp_path / "boxes.csv", 3), EXPECTED)


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("frame,x,y,w,h\n7,1,2,3,4\n", "row 2: this is none of the video's 3 frames"),
        ("frame,x,y,w,h\n0,1,2,3,4\n0,5,6,7,8\n", "row 3: this frame already has a box"),
        ("frame,x,y,w,h\n0,1,2,,4\n", "lacks a value"),
        ("frame,x,y,w,h\n,1,2,3,4\n", "whole number"),
        ("frame,left,top,right,bottom\n0,50,50,20,20\n", "no area"),
        ("frame,x,y,w,h\n0,0.1,0.2,0.3,0.4\n", "in pixels"),
        ("frame,x,y\n0,1,2\n", "A box needs"),
        ("x,y,w,h\n1,2,3,4\n", "Add a column 'frame'"),
        ("10,20,30,60\n10,20,30,60\n10,20,30,60\n", "header"),
    ],
)
def test_a_wrong_file_names_the_cause(tmp_path, text, cause):
    (tmp_path / "boxes.csv").write_text(text)
    with pytest.raises(DataError, match=cause):
        read_boxes(tmp_path / "boxes.csv", 3)
