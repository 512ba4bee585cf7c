import io
import tempfile
from pathlib import Path

import numpy as np
import openpyxl
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from handspan import HandspanError
from handspan.datasets import open_dataset
from handspan.datasets.importing import import_sources
from handspan.datasets.importing.entries import Entry
from tests.support.made import hand, hands_of, run
from tests.support.sources import HEADER, as_text, found_in, rows_of, write

LABELS = ["NA", "001", "=1+1", "باء", 'a, "b"; c']
HANDS = np.stack([hand(letter) for letter in "ABCLY"]).round(4)
ROWS = [[label, *(f"{x:.4f}" for x in points.ravel())] for label, points in zip(LABELS, HANDS, strict=True)]


def read(content, name="table.csv"):
    with tempfile.TemporaryDirectory() as folder:
        Path(folder, name).write_bytes(content if isinstance(content, bytes) else content.encode())
        return found_in(Path(folder, name))


def assert_is_the_table(found):
    assert [entry.label for entry in found] == LABELS
    assert np.allclose([entry.landmarks.right_hand[0, :, :2] for entry in found], HANDS)


@given(
    separator=st.sampled_from(",;\t|"),
    line_end=st.sampled_from(["\n", "\r\n", "\r"]),
    case=st.sampled_from([str.lower, str.upper, str.title]),
    has=st.fixed_dictionaries(
        dict.fromkeys(["decimal commas", "mark", "header", "title", "gaps", "label last"], st.booleans())
    ),
)
def test_a_table_reads_the_same_however_it_was_saved(separator, line_end, case, has):
    rows = [[row[0], *(x.replace(".", ",") for x in row[1:])] for row in ROWS] if has["decimal commas"] else ROWS
    rows = [[*map(case, HEADER)], *rows] if has["header"] else rows
    rows = [[*row[1:], row[0]] for row in rows] if has["label last"] else rows
    rows = [[], *rows[:2], [""] * 43, *rows[2:], []] if has["gaps"] else rows
    rows = [["Hands, 2026"], *rows] if has["title"] else rows
    assert_is_the_table(read("\ufeff" * has["mark"] + as_text(rows, separator, line_end)))


@given(
    st.permutations(range(43)),
    st.sampled_from(["{axis}{n}", "{axis}_{n}", "{n}_{axis}", "landmark_{n}_{axis}", "lm{n}.{axis}", "lm{n}{axis}"]),
)
def test_named_columns_may_come_in_any_order(order, style):
    header = ["Letter", *(style.format(axis=axis, n=point + 1) for point in range(21) for axis in "xy")]
    assert_is_the_table(read(as_text([[row[i] for i in order] for row in (header, *ROWS)])))


@settings(max_examples=200)
@given(st.binary(max_size=300) | st.text('",;\n\r 0.-A', max_size=6).map(str.encode), st.integers(0, 1700))
def test_damage_never_crashes_the_reader_or_moves_a_label(junk, place):
    content = as_text([HEADER, *ROWS]).encode()
    found = read(content[:place] + junk + content[place:])
    assert found
    damaged = content[:place].count(b"\n") - 1  # only that row's label may differ from the one that it was given
    for entry in (entry for entry in found if isinstance(entry, Entry)):
        row = np.isclose(entry.landmarks.right_hand[0, :, :2], HANDS).sum((1, 2)).argmax()
        assert entry.label == LABELS[row] or row == damaged


def test_a_workbook_and_a_pandas_header_are_read():
    book = openpyxl.Workbook()
    book.active.append(["A cover sheet"])
    book.active = book.create_sheet()
    for row in (["Title"], HEADER, *([row[0], *map(float, row[1:])] for row in ROWS)):
        book.active.append(row)
    book.active["A5"].data_type = "s"
    book.save(content := io.BytesIO())
    *rows, cover = read(content.getvalue(), "table.xlsx")
    assert_is_the_table(rows)
    assert cover.source.endswith("sheet Sheet")
    assert_is_the_table(read(as_text([["", "label", *range(42)], *([i, *row] for i, row in enumerate(ROWS))])))


def test_a_total_row_is_skipped_but_a_sign_called_total_is_not():
    *rows, total = read(as_text([HEADER, *ROWS, ["Total", *HANDS.sum(0).ravel()]]))
    assert_is_the_table(rows)
    assert "total or mean" in total.reason
    assert read(as_text([HEADER, *ROWS, ["Total", *ROWS[0][1:]]]))[-1].label == "Total"


def test_two_hands_keep_their_places_and_zeros_are_no_hand():
    both, one = read(as_text([["A", *ROWS[0][1:], *ROWS[1][1:]], ["B", *[0] * 42, *ROWS[1][1:]]]))
    assert np.allclose(both.landmarks.points[0, :, :2], HANDS[:2].reshape(42, 2))
    assert np.isnan(one.landmarks.left_hand).all()


@pytest.mark.parametrize(
    ("bad", "reason"),
    [
        ([*ROWS[1][:7], "n/a", *ROWS[1][8:]], "'n/a' is not a coordinate"),
        (ROWS[1][:30], "coordinate is missing"),
        ([*ROWS[1][:7], "0", "5", *ROWS[1][8:]], "has 44 cells"),
        (["", *ROWS[1][1:]], "label is empty"),
        (ROWS[0], "exact duplicate"),
    ],
)
def test_a_bad_row_is_reported_by_number_and_the_rest_are_kept(tmp_path, bad, reason):
    (tmp_path / "t.csv").write_text(as_text([HEADER, ROWS[0], bad, ROWS[2]]), "utf-8")
    report = import_sources([tmp_path / "t.csv"], "t")
    assert report.added == 2
    assert [("row 3" in source, reason in why) for source, why in report.skipped] == [(True, True)]


@pytest.mark.parametrize(
    ("content", "message"),
    [
        (as_text([HEADER, *ROWS]).encode("utf-16"), "not UTF-8"),
        (as_text([HEADER, *rows_of("AB" * 150), *rows_of("é")]).encode("cp1252"), "Line 302 is not UTF-8"),
        (f'{as_text([HEADER, *rows_of("AB" * 20)])}"{as_text(rows_of("CL"))}'.encode(), "Line 42 opens a quot"),
        (f'{as_text(rows_of("AB"))}"{as_text(rows_of("CL" * 300))}'.encode(), "Line 3 opens a quot"),
        (f'{as_text(rows_of("AB"))}"{as_text(rows_of("C"))}"{as_text(rows_of("LY"))}'.encode(), "Line 3 opens"),
        (as_text([HEADER, *ROWS, HEADER[::-1], ROWS[0][::-1]]).encode(), "Row 7 starts another table"),
        (as_text([row[1:] for row in (HEADER, *ROWS)]).encode(), "no label column"),
        (as_text([[*row, "1"] for row in ROWS]).encode(), "44 columns and no header"),
    ],
)
def test_an_unusable_table_names_the_cause_and_leaves_no_dataset(tmp_path, content, message):
    (tmp_path / "t.csv").write_bytes(content)
    with pytest.raises(HandspanError, match=message):
        import_sources([tmp_path / "t.csv"], "t")
    with pytest.raises(HandspanError, match="no dataset"):
        open_dataset("t")


def test_every_sheet_of_a_workbook_is_a_table(tmp_path):
    book = openpyxl.Workbook()
    for sheet, signer, letters in ((book.active, "ann", "ABC"), (book.create_sheet(), "bo", "LY")):
        for row in (["signer", *HEADER], *([signer, *row] for row in rows_of(letters, len(signer) * 9))):
            sheet.append(row)
    book.save(tmp_path / "two.xlsx")
    report = import_sources([tmp_path / "two.xlsx"], "two")
    assert (report.added, report.signers, report.skipped) == (5, {"ann": 3, "bo": 2}, [])


def test_invisible_marks_and_wide_letters_make_no_new_sign_or_signer(tmp_path):
    rows = [
        [name, *row] for name, row in zip(["bo", "ｂｏ", "\ufeffbo"], rows_of(["A", "A\u200b", "A\0"]), strict=True)
    ]
    report = import_sources([write(tmp_path, {"t.csv": as_text([["signer", *HEADER], *rows])}) / "t.csv"], "t")
    assert (report.signs, report.signers) == ({"A": 3}, {"bo": 3})


def test_a_bad_first_row_is_no_header_and_a_note_may_have_two_lines():
    *rest, bad = read(as_text([[*ROWS[0][:5], "?", *ROWS[0][6:]], *ROWS]))
    assert_is_the_table(rest)
    assert bad.reason == "'?' is not a coordinate."
    assert_is_the_table(read(as_text([[*HEADER, "note"], *([*row, "dim,\nbut fine"] for row in ROWS)])))


@pytest.mark.parametrize(
    ("names", "classes", "expected"),
    [
        ("A\nB\nC\nD", [0, 1, 2], "A B C"),
        ("label\r\nA\r\nB\r\nC\r\n", [0, 1, 2], "A B C"),
        ("Class name\nyes\nno\nhi", [1, 2, 3], "yes no hi"),
        ("Buchstabe\nA\nB\nC", [0, 1, 2], "A B C"),
        ("name\nyes\nno", [0, 1, 2], "name yes no"),
        ("A\n\nB\nC\nD", [0, 2, 3], "A B C"),
        ("label\nA\n\nB\nC", [0, 2, 3], "A B C"),
        ("\n\nA\nB\nC", [0, 1, 2], "A B C"),
        ("\n\nA\nB\nC", [2, 3, 4], "A B C"),
        ("A\r\r\nB\r\r\nC\r\r\n", [0, 1, 2], "A B C"),
        ("A\nB\nC", [1, 2, 3], "A B C"),
        ("A,B,C", [0, 1, 2], "A B C"),
        ("1\n2\n3", [0, 1, 2], "1 2 3"),
        ("id;name\n7;C\n3;A\n5;B", [3, 5, 7], "A B C"),
        ("name,id\nB,1\nA,0\nC,2", [0, 1, 2], "A B C"),
        ("0 yes\n1 no\n2 hi", [0, 1, 2], "yes no hi"),
        ("1. yes\n2. no\n3. hi", [1, 2, 3], "yes no hi"),
        ("1 - yes\n2 - no\n3 - hi", [1, 2, 3], "yes no hi"),
        ("no: 1\nyes: 0\nhi: 2", [0, 1, 2], "yes no hi"),
        ("0\nyes\nno\nhi", [0, 1, 2], "yes no hi"),
        ("0\n1\n2\n3", [0, 1, 2], "0 1 2"),
        ("gesture_name\nyes\nno\nhi\nbye", [0, 1, 2], "yes no hi"),
        (",id,label\n0,1,yes\n1,2,no\n2,3,hi", [1, 2, 3], "yes no hi"),
        ("id,count,name,note\n0,10,yes,x\n1,12,no,y\n2,9,hi,z", [0, 1, 2], "yes no hi"),
        (",id,label\n0,1,yes\n1,2,no\n2,3,hi\n3,4,bye", [1, 2, 3], "one column that numbers"),
        ("1,yes\n2,no\n3,hi", [0, 1, 2], "numbers classes 0 to 2"),
        ("A\nB\nC\nD", [1, 2, 3], "at 0, at 1 or under"),
        ("Gebärde\nja\nnein\nhallo", [0, 1, 2], "or under a heading"),
        ("Our signs\n\nlabel\nyes\n\nno\nhi", [0, 1, 2], "yes no hi"),
        ("# Exported today\nsep=,\nnote,label\nx,yes\ny,no\nz,hi", [0, 1, 2], "yes no hi"),
        ("Our signs\n\nyes\nno\nhi", [0, 1, 2], "lists 4 for classes"),
        ("A\nB", [0, 1, 2], "lists 2 for classes 0 to 2"),
        ("A\nB\né".encode("cp1252"), [0, 1, 2], "Line 3 is not UTF-8"),
    ],
)
def test_class_numbers_get_the_right_names_or_none(tmp_path, names, classes, expected):
    rows = [[number, *row[1:]] for number, row in zip(classes, ROWS, strict=False)]
    write(tmp_path / "in", {"keypoint.csv": as_text(rows), "labels.csv": names})
    for source in (tmp_path / "in", tmp_path / "in" / "keypoint.csv"):
        if len(expected.split()) == 3:
            assert [entry.label for entry in found_in(source)] == expected.split()
        else:
            with pytest.raises(HandspanError, match=expected):
                import_sources([source], "t")


def test_one_list_names_the_classes_of_all_the_tables_beside_and_below_it(tmp_path):
    tables = {"ann/t.csv": as_text(rows_of([0, 1, 2])), "bo/t.csv": as_text(rows_of([1, 2]))}
    found = found_in(write(tmp_path, tables | {"labels.txt": "sign 1\nsign 2\nsign 3"}))
    assert [entry.label for entry in found] == ["sign 1", "sign 2", "sign 3", "sign 2", "sign 3"]


def test_handedness_is_no_sign_and_a_missing_value_no_signer(tmp_path):
    rows = [[*said, *row] for said, row in zip([["A", "n/a"], ["B", "Nan"]], rows_of(["Left", "Right"]), strict=True)]
    report = import_sources([write(tmp_path, {"t.csv": as_text([["sign", "signer", *HEADER], *rows])})], "t")
    assert (report.signs, report.signers) == ({"A": 1, "B": 1}, {"": 1, "Nan": 1})
    assert [entry.label for entry in read(as_text([HEADER, *rows_of(["left", "right"])]))] == ["left", "right"]


@pytest.mark.parametrize(
    ("letters", "options", "signs", "note"),
    [("Iiı", {}, "Iiı", ""), ("AaB", {}, "AB", "Merged a into A"), ("AaB", {"keep_case": True}, "AaB", "")],
)
def test_a_merge_of_letter_case_is_reported_and_spares_turkish(tmp_path, letters, options, signs, note):
    write(tmp_path, {"t.csv": as_text(rows_of(letters))})
    report = import_sources([tmp_path / "t.csv"], "t", **options)
    assert set(open_dataset("t").labels) == set(signs)
    assert [line[:15] for line in report.notes if "Merged" in line] == [note] * bool(note)
    assert import_sources([tmp_path / "t.csv"], "t").changes == []


def test_signs_that_differ_only_in_case_are_scored_apart(tmp_path):
    rows = [[label, *points.ravel()] for label, letter in zip("Iiı", "ABL", strict=True) for points in hands_of(letter)]
    import_sources([write(tmp_path, {"t.csv": as_text(rows)}) / "t.csv"], "t")
    assert run("handshape", open_dataset("t"), epochs=6).test["accuracy"] > 0.9


def test_real_tables(real):
    names = (real.FORMATS / "kinivi" / "keypoint_classifier_label.csv").read_text("utf-8-sig").splitlines()
    first_class = int((real.FORMATS / "kinivi" / "keypoint.csv").read_text().split(",")[0])
    for name, source in (("folder", "kinivi"), ("file", "kinivi/keypoint.csv")):
        assert import_sources([real.FORMATS / source], name).skipped == []
        assert open_dataset(name).samples[0].label == names[first_class] == "Hello"
    import_sources([real.FORMATS / "xyz-table"], "xyz")
    dataset = open_dataset("xyz")
    assert dataset.landmarks(dataset.samples[0]).right_hand[0, 1, :3] == pytest.approx(
        [-0.0568, -0.0224, -0.0298], abs=1e-4
    )
