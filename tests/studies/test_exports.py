"""Tables and figures as files for a paper."""

import csv
import io
import re
from xml.etree import ElementTree

import pytest
from hypothesis import given
from hypothesis import strategies as st

from handspan.networks import completed, preset
from handspan.studies import reports
from handspan.studies.comparisons import Comparison
from handspan.studies.latex import latex_document, latex_table, latex_text
from handspan.studies.tables import Column, Table
from handspan.studies.typesetting import wrapped
from handspan_apps.figures import of_studies
from handspan_apps.figures.printing import printed
from tests.support.results import scored_run, study_with


def against_base(name):
    scores = {"base": [0.5, 0.7, 0.9, 0.6], name: [0.55, 0.66, 0.93, 0.58]}
    return Comparison(study_with(scored_run(v, x, fold) for v in scores for fold, x in enumerate(scores[v])), "signer")


def svg_texts(figure):
    return [*ElementTree.fromstring(printed(figure, "svg")).itertext()]


def test_names_stay_text_in_every_export():
    name = r"=1+1 $a$ <b>|50%_\x"
    comparison = against_base(name)
    table = reports.differences_table(comparison, "base")
    escaped = r"=1+1 \$a\$ \textless{}b\textgreater{}\textbar{}50\%\_\textbackslash{}x"
    assert f"{escaped} & +0.5 ($-$6.2 to +7.2)" in latex_table(table)
    assert r"| =1+1 \$a\$ \<b\>\|50%\_\\x | +0.5 (-6.2 to +7.2) |" in table.markdown()
    for content in (table.csv(), reports.runs_csv(comparison.study)):
        assert list(csv.reader(io.StringIO(content.decode("utf-8-sig"))))[-1][0] == f"'{name}"
    assert name in svg_texts(of_studies.differences(comparison, "base"))


def test_only_a_minus_becomes_one_and_no_characters_merge():
    assert latex_text("depth-1 --- (-2, 1e-05) !`") == r"depth-1 -\/-\/- ($-$2, 1e-05) !\textasciigrave{}"


def test_only_the_right_to_left_words_are_turned():
    turned = r"\mbox{\textdir TRT جهاز \mbox{\textdir TLT 12} تنفسي}"
    assert latex_text("than جهاز 12 تنفسي (2)") == f"than {turned} (2)"


@given(st.text("ab _-/=", max_size=60), st.integers(1, 20))
def test_wrapping_loses_nothing(text, width):
    assert "".join(wrapped(text, width)).replace(" ", "") == text.replace(" ", "")


def test_a_long_name_is_broken_between_its_settings():
    lines = ["mine learning_rate=0.001", "weight_decay=0.0001 augment=yes"]
    comparison = against_base(" ".join(lines))
    latex = latex_table(reports.leaderboard_table(comparison))
    assert r"\makecell[tl]{mine learning\_rate=0.001\\\quad weight" in latex
    assert {*lines} <= {*svg_texts(of_studies.scores_by_split([comparison]))}


def test_a_large_table_is_cut_into_pages_that_hold_every_cell_once():
    columns = [Column("Sign"), *(Column(f"variant {number}", ".0f") for number in range(30))]
    rows = [[f"sign{row}", *range(1000 + 30 * row, 1030 + 30 * row)] for row in range(100)]
    latex = latex_table(Table("signs", "Many.", columns, rows))
    assert sorted(map(int, re.findall(r"& (\d{4})\b", latex))) == [*range(1000, 4000)]
    pages = [re.findall(r"sign\d.*", page) for page in latex.split(r"\clearpage")]
    assert all(len(page) < 42 and all(line.count("&") <= 12 for line in page) for page in pages)
    assert latex.count(r"\label") == 1


@pytest.mark.parametrize(
    ("label", "program", "line"),
    [
        ("señal", "pdflatex", r"\usepackage[T1]{fontenc}"),
        ("Привет", "lualatex", r"\babelfont{rm}{Noto Serif}"),
        ("سلام", "lualatex", r"\babelprovide[import,onchar=ids fonts]{arabic}"),
    ],
)
def test_a_table_and_its_document_ask_for_what_its_labels_need(label, program, line):
    table = latex_table(Table("signs", "", [Column("Sign")], [[label]]))
    document = latex_document({"signs.tex": table}, []).splitlines()
    assert (document[0], line in document, f"%   {line}" in table) == (f"% !TeX program = {program}", True, True)


def test_the_csv_has_every_setting():
    row = next(csv.DictReader(io.StringIO(reports.runs_csv(study_with([scored_run("a", 0.5)])).decode("utf-8-sig"))))
    recipe = completed(preset("mlp-base"))
    assert {*recipe.settings, *type(recipe).model_fields} - row.keys() == {"name", "settings", "task"}
    assert (row["widths"], row["learning_rate"], row["top1"]) == ("[512, 256, 128, 64]", "0.01", "0.5")
