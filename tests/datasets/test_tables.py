import csv
import io
import tempfile
from pathlib import Path

import numpy as np
import openpyxl
import pytest
from hypothesis import given
from hypothesis import strategies as st

from handspan import HandspanError
from handspan.datasets import open_dataset
from handspan.datasets.importing import import_sources
from handspan.datasets.importing.entries import Entry
from handspan.datasets.importing.layouts import Hints, read_source
from tests.support.made import hand

LABELS = ["NA", "001", "=1+1", "باء", 'a, "b"; c']
HANDS = np.stack([hand(letter) for letter in "ABCLY"]).round(4)
HEADER = ["label", *(f"{axis}{point}" for point in range(21) for axis in "xy")]
ROWS = [[label, *(f"{x:.4f}" for x in points.ravel())] for label, points in zip(LABELS, HANDS, strict=True)]


def as_text(rows, separator=",", line_end="\n"):
    csv.writer(text := io.StringIO(), delimiter=separator, lineterminator=line_end).writerows(rows)
    return text.getvalue()


def read(content, name="table.csv"):
    with tempfile.TemporaryDirectory() as folder:
        Path(folder, name).write_bytes(content if isinstance(content, bytes) else content.encode())
        return list(read_source(Path(folder, name), Hints()))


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


@given(st.binary(max_size=300), st.integers(0, 1500))
def test_damage_never_crashes_the_reader_or_moves_a_label(junk, place):
    content = as_text([HEADER, *ROWS]).encode()
    found = read(content[:place] + junk + content[place:])
    assert found
    assert all(entry.landmarks.has_hand.all() for entry in found if isinstance(entry, Entry))


def test_a_workbook_and_a_pandas_header_are_read():
    book = openpyxl.Workbook()
    book.active.append(["A cover sheet"])
    book.active = book.create_sheet()
    for row in (["Title"], HEADER, *([row[0], *map(float, row[1:])] for row in ROWS)):
        book.active.append(row)
    book.active["A5"].data_type = "s"
    book.save(content := io.BytesIO())
    assert_is_the_table(read(content.getvalue(), "table.xlsx"))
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
