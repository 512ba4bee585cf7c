"""What the study pages say for each kind of data. Their flows are driven in a browser in test_dashboard.py."""

import pytest
from streamlit.testing.v1 import AppTest

from handspan import HandspanError
from handspan.studies import suggestions
from handspan.studies.planning import create_study
from handspan.studies.records import read_study
from handspan.studies.study_files import parse_definition
from handspan.training.trainer import execute_run
from handspan_apps.access import ACCESS
from handspan_apps.dashboard.views.variant_form import listed_values
from tests.support.made import moving_dataset, phrases_dataset, small_dataset

SPELLING = """
data = "phrases"
folds = 2
seeds = 1
epochs = 1
[[variant]]
preset = "spelling"
streams = 2
dilations = [1]
sweep = {reader_width = [8, 16]}
"""


def page(name):
    code = f"from handspan_apps.dashboard.views import {name}\n{name}.show()"
    shown = AppTest.from_string(code, default_timeout=120).run()
    assert not shown.exception
    return shown


def test_spelling_is_ranked_by_character_errors_and_inspected_by_letter(monkeypatch):
    monkeypatch.setattr(ACCESS, "is_public", False)
    phrases_dataset(["ab", "bal"], {letter: letter for letter in "ABL"})
    runs = [execute_run(run.folder) for run in read_study(create_study(parse_definition(SPELLING, "widths"))).runs]
    compare = page("compare")
    assert compare.selectbox[2].options == ["Character errors", "Exact words"]
    errors = compare.dataframe[1].value["c1"].tolist()
    expected = [50 * sum(run.test["character_error_rate"] for run in runs[first::2]) for first in (0, 1)]
    assert errors == pytest.approx(sorted(expected))
    inspect = page("inspect")
    assert [metric.label for metric in inspect.metric][:2] == ["Character errors", "Exact words"]
    assert "Letter confusions" in [heading.value for heading in inspect.subheader]
    assert page("train").selectbox[0].value.startswith("spelling reader_width=")


def test_each_dataset_is_offered_what_suits_it():
    stills, clips = small_dataset(), moving_dataset()
    phrases = phrases_dataset(["ab", "bal"], {letter: letter for letter in "ABL"})
    offered = [
        set(suggestions.presets_for(data)) & {"spelling", "handshape", "motion"} for data in (stills, clips, phrases)
    ]
    assert offered == [{"spelling", "handshape"}, {"motion"}, {"spelling"}]
    recommended = [suggestions.recommended(data, suggestions.presets_for(data))[0] for data in (clips, phrases)]
    assert recommended == ["transfer", "spelling"]


@pytest.mark.parametrize(
    ("text", "values"),
    [
        ("0.01, 1e-3,", [0.01, 0.001]),
        ("[64], [128, 64]", [[64], [128, 64]]),
        ("None, asl-dictionary", ["", "asl-dictionary"]),
        ("0,01; 0,001", None),
        ("0.1 0.2", None),
    ],
)
def test_a_sweeps_values_are_read_as_typed_or_refused(text, values):
    if values is None:
        with pytest.raises(HandspanError, match="not a list of values"):
            listed_values(text)
    else:
        assert listed_values(text) == values
