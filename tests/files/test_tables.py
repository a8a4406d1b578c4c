from pathlib import Path

import numpy as np
import pandas as pd
import pytest

from hmmx import DataError
from hmmx.io.columns import Layout
from hmmx.io.sequences import read_sequences
from hmmx.io.table import write_table
from hmmx_datasets.table import Table

CLEAN = """\
id,label,frame,x,y
a,marché,0,1.5,-2
a,marché,1,2.25,
b,saut,0,1003.5,4e-1
b,saut,1,4,5
"""
EXPECTED = [
    ("a", "marché", "[[1.5, -2.0], [2.25, nan]]"),
    ("b", "saut", "[[1003.5, 0.4], [4.0, 5.0]]"),
]
HEADER, *ROWS = CLEAN.splitlines()
SEMICOLONS = CLEAN.replace(",", ";").replace(".", ",")


def read(content, name="t.csv", **layout):
    if content is not None:
        Path(name).write_bytes(content if isinstance(content, bytes) else content.encode())
    samples = read_sequences(Path(name), Layout(**layout))
    return [(s.id, s.truth.label, str(s.streams["signal"].tolist())) for s in samples]


@pytest.mark.parametrize(
    "content",
    [
        CLEAN,
        SEMICOLONS,
        SEMICOLONS.replace("1003,5", "1.003,5"),
        SEMICOLONS.replace(";", "\t"),
        CLEAN.replace(",", "\t"),
        CLEAN.replace(",", " , "),
        CLEAN.replace("1003.5", '"1,003.5"'),
        CLEAN.replace("2.25,", "2.25,NA").replace("-2", "−2"),
        CLEAN.replace("\n", "\r\n").encode("utf-8-sig"),
        CLEAN.replace("\n", "\r"),
        CLEAN.encode("cp1252"),
        CLEAN.encode("utf-16"),
        CLEAN.replace(HEADER, " ID,Label ,FRAME,X,Y"),
        CLEAN.replace("\n", ",\n"),
        CLEAN.replace("\nb", "\n\n,,,,\nb"),
        CLEAN.replace("b,saut,1", "b,Saut,1"),
        f"Trial 3, by the lab\n\n{CLEAN}",
        f"Trial 3;;;;\n{SEMICOLONS}",
        SEMICOLONS.replace("1003,5", "1\u00a0003,5"),
        CLEAN.replace("é,1", "e\u0301,1"),
        f"{CLEAN}Total,,,1011,3\n",
        f"Trial 3, by Ann, in 2024, at home\n{CLEAN}",
        f"sep=;\n{SEMICOLONS}",
        "\n".join([HEADER, *reversed(ROWS)]),
        "\n".join([HEADER, *ROWS[:2], HEADER, *ROWS[2:]]),
        "\n".join(f"{i},{row}" for i, row in zip(["", *"0123"], [HEADER, *ROWS], strict=True)),
    ],
)
def test_a_table_as_people_save_it_reads_like_a_clean_one(content):
    assert read(content) == EXPECTED


def test_valid_utf8_is_never_taken_for_something_else():
    assert read("x\n−3.5\n") == [("t", None, "[[-3.5]]")]


def test_a_person_spelt_in_two_ways_is_one_group():
    read("id,group,x\na,Ann,1\na,ANN,2\nb,ann,3\nc,ann,4\nd,B,5\ne,b,6\n")
    assert [s.group for s in read_sequences(Path("t.csv"), Layout())] == ["ann"] * 3 + ["B", "b"]


def test_a_workbook_reads_like_a_clean_table():
    read(CLEAN)
    pd.read_csv("t.csv").to_excel("t.xlsx", index=False, startrow=2)
    assert read(None, "t.xlsx") == EXPECTED


def test_other_sheets_are_never_lost_in_silence(caplog):
    read(CLEAN)
    for name, second in (("notes", pd.DataFrame({"by": ["ann"]})), ("day2", pd.read_csv("t.csv"))):
        with pd.ExcelWriter(f"{name}.xlsx") as book:
            pd.read_csv("t.csv").to_excel(book, index=False)
            second.to_excel(book, sheet_name=name, index=False)
    assert read(None, "notes.xlsx") == EXPECTED
    assert "the sheet 'notes' is left out" in caplog.text
    with pytest.raises(DataError, match="goes on in the sheet 'day2'"):
        read(None, "day2.xlsx")


def test_ids_and_labels_on_first_rows_alone_classify_like_full_ones(experiment, table):
    rows = pd.read_csv(table)
    rows.loc[rows.frame > 0, ["id", "label", "group"]] = None
    rows.to_csv("merged.csv", index=False)
    found = []
    for path in (table, "merged.csv"):
        experiment("experiment=sequences", f"data.path={path}")
        found.append(Path("artifacts/predictions.csv").read_text())
    assert found[0] == found[1]
    with pytest.raises(DataError, match="Every label stands on a single frame"):
        experiment("experiment=continuous", "data.path=merged.csv")


def test_an_id_may_be_joined_from_columns():
    Path("t.csv").write_text("id,Trial,x\n" + "a,1,5\na,2,6\n" * 3)
    samples = read_sequences(Path("t.csv"), Layout({"id": "trial+id"}))
    assert [(s.id, s.streams["signal"].shape) for s in samples] == [
        ("1/a", (3, 1)),
        ("2/a", (3, 1)),
    ]


def test_a_label_is_the_same_with_a_decimal_zero():
    assert [label for _, label, _ in read("id,label,x\na,3,1\nb,3.0,2\nc,3,4\n")] == ["3"] * 3


def test_a_fault_far_down_a_long_table_names_its_row():
    with pytest.raises(DataError, match="row 60002: 'oops'"):
        read("x,y\n" + ",1\n" * 55_000 + "2,1\n" * 5000 + "oops,1\n")


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ("", "t.csv is empty"),
        ("id,trial,x\n" + "a,1,5\na,2,6\n" * 3, r"data.columns.id=trial\+id"),
        ("id,x\n" + "".join(f"{i},1\n" for i in range(30)), "every row has an id of its own"),
        ("id,x\nanna,1\nANNA,2\n", "row 3: the id 'ANNA' may be 'anna'"),
        ("Trial,x\n1,5\n1,6\n2,7\n2,8\n", "'trial' may tell sequences apart"),
        (HEADER, "no rows"),
        ("\n".join(["1.5,2.5", "3,4"]), "row 1: these are numbers"),
        (CLEAN.replace("2.25", "2.2.5"), "row 3: '2.2.5' under 'x' is not a number"),
        (CLEAN.replace("2.25", "oops"), "row 3: 'oops' under 'x'"),
        (CLEAN.replace("2.25", "1e999"), "row 3: '1e999' under 'x'"),
        (CLEAN.replace("2.25,", "2,25,7"), "row 3: there are more cells"),
        (CLEAN.replace("b,saut,1", "b,saut,0"), "row 5: this frame comes twice"),
        (CLEAN.replace("b,saut,1", ",saut,1"), "row 5: the id is empty"),
        (CLEAN.replace("x,y", "x,X"), "two columns are named 'x'"),
        ("id\tx\na\t1,234\na\t5\n", "row 2: the comma in '1,234' may mark decimals or thousands"),
        ("id,split,x\na,valid,1\n", "row 2: the split is 'valid'"),
        ("id,group,x\na,p,1\na,q,2\n", "row 3: the group changes"),
        ("Time(s),x\n1,1\n3,2\n2,5\n", "row 4: 'time.s.' goes back"),
        ("timestamp,x\n10:00:02,1\n10:00:01,2\n", "row 3: 'timestamp' goes back"),
        ("id,x\n1,a,1.5\n2,a,2.5\n", "row 2: these are numbers"),
        ("time,x\n1,1\n3,2\n2,5\n", "row 4: 'time' goes back"),
    ],
)
def test_what_is_unclear_names_the_row_and_the_cause(content, message):
    with pytest.raises(DataError, match=message):
        read(content)


def test_an_index_or_a_time_never_becomes_a_feature_unnoticed(caplog):
    rows = [f"{i},{0.04 * i},{i * i},{i % 3}" for i in range(20)]
    read("\n".join(["Index,Time (s),elapsed,x", *rows]))
    (sample,) = read_sequences(Path("t.csv"), Layout())
    assert sample.streams["columns"] == ("elapsed", "x")
    assert "'time_(s)' is left out" in caplog.text
    assert "'elapsed' is used, but it only ever rises" in caplog.text


def test_a_numbered_label_is_left_out_and_a_dead_sensor_is_missing(caplog):
    for name, code, y in (("up/1", 7, ""), ("up/2", 7, 0.5), ("down/1", 9, 0.25)):
        Path("set", name).parent.mkdir(parents=True, exist_ok=True)
        rows = "".join(f"{code},{x},{y},,{-x}\n" for x in (1.5, 0.5))
        Path("set", f"{name}.csv").write_text(f"class_id,x,y,spare,time_delta\n{rows}")
    samples = Table(path=Path("set")).samples()
    assert samples[1].streams["columns"] == ("x", "y", "time_delta")
    assert np.isnan(samples[1].streams["signal"][:, 1]).all()
    assert "'class_id' is left out: it is the label as a number" in caplog.text


def test_test_labels_have_no_say_in_the_columns():
    for label in ("up", "down"):
        rows = f"a,train,up,7,0.5\nb,train,down,9,1.5\nc,test,{label},7,2.5\n"
        Path("t.csv").write_text(f"id,split,label,code,x\n{rows}")
        assert Table(path=Path("t.csv")).samples()[0].streams["columns"] == ("x",)


def test_a_third_folder_beside_train_and_test_is_refused():
    for part in ("train", "val", "test"):
        Path("set", part, "up").mkdir(parents=True)
        Path("set", part, "up/1.csv").write_text("x\n1\n")
    with pytest.raises(DataError, match="val/up/1.csv lies beside train and test"):
        read_sequences(Path("set"), Layout())


def test_folders_give_labels_splits_and_groups():
    for name, text in {"train/up/ann_1": "x,y\n1,2", "test/down/bo_1": "y,x\n4,3"}.items():
        Path("set", name).parent.mkdir(parents=True)
        Path("set", f"{name}.csv").write_text(text)
    Path("set/README.txt").write_text("notes")
    samples = read_sequences(Path("set"), Layout(group_pattern="^[a-z]+"))
    assert [(s.truth.label, s.part, s.group) for s in samples] == [
        ("down", "test", "bo"),
        ("up", "train", "ann"),
    ]
    assert [s.streams["signal"].tolist() for s in samples] == [[[4, 3]], [[2, 1]]]


def test_arrays_and_ts_files():
    x = np.array([[[1, 2], [3, 4]], [[5, np.nan], [np.nan, np.nan]]])
    expected = [("0", "p", "[[1.0, 2.0], [3.0, 4.0]]"), ("1", "q", "[[5.0, nan]]")]
    np.savez("t.npz", X=x, y=["p", "q"])
    assert read(None, "t.npz") == expected
    assert read("#about\n@classLabel true p q\n@data\n1,3:2,4:p\n5:?:q\n", "t.ts") == expected
    np.save("t.npy", x[0])
    assert read(None, "t.npy") == [("t", None, expected[0][2])]
    with pytest.raises(DataError, match="row 3: its columns differ"):
        read("@classLabel true p\n@data\n1,3:2:p\n", "t.ts")
    np.save("t.npy", np.array([x[0], None], dtype=object))
    with pytest.raises(DataError, match="pickled"):
        read(None, "t.npy")


@pytest.mark.data("uea")
def test_the_ts_copy_of_the_vowels_equals_the_table(data_dir):
    table, ts = (
        read_sequences(data_dir / name, Layout())
        for name in ("tables/vowels.csv", "uea/JapaneseVowels")
    )
    assert [sample.part for sample in table] == [sample.part for sample in ts]
    for a, b in zip(table, ts, strict=True):
        np.testing.assert_allclose(a.streams["signal"], b.streams["signal"])


def test_exported_labels_stay_text():
    write_table([{"=a": "=SUM(A1)", "b": "@x", "c": "-1", "d": -1.5, "e": "+cmd"}], Path("t.csv"))
    assert Path("t.csv").read_text().split() == ["'=a,b,c,d,e", "'=SUM(A1),'@x,-1,-1.5,'+cmd"]
