import json
from dataclasses import replace

import pytest
from hypothesis import given
from hypothesis import strategies as st

from handspan import HandspanError
from handspan.studies.planning import create_study, plan_runs
from handspan.studies.records import read_study
from handspan.studies.study_files import parse_definition, read_definition
from tests.support.made import small_dataset

BASE = "[[variant]]\npreset = 'mlp-base'\n"


@given(
    st.sampled_from(["\n", "\r\n", "\r"]),
    st.sampled_from([str.lower, str.upper, str.title]),
    st.sampled_from(["NA", "001", "=1+1", "عريض"]),
)
def test_a_study_file_reads_the_same_however_it_is_typed(line_end, case, name):
    lines = [
        "# mine",
        f"{case('seeds')} = 2",
        "",
        f"[[{case('variant')}]]",
        f'{case("preset")} = "{case("mlp-base")}"',
        f'name = "{name}"',
        f"{case('l2')} = [0, 0.01]",
    ]
    definition = read_definition(line_end.join(lines).encode("utf-8-sig"), "mine.toml")
    assert (definition.plan.seeds, definition.variants[0].name, definition.variants[0].settings["l2"]) == (
        2,
        name,
        [0, 0.01],
    )


def test_a_datasets_name_keeps_its_letter_case():
    small_dataset("MySigns")
    definition = parse_definition('data = "MySigns"\nsplit = "Signer"\nvariants = ["mlp-base"]', "mine")
    assert read_study(create_study(definition)).dataset == "MySigns"


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("seeds = ", "not valid TOML"),
        ("seeds = 2", "at least one"),
        ("[[variant]]\nname = 'x'", "needs a preset"),
        ("seeds = 0\nvariants = ['mlp-base']", "seeds should be greater than 0"),
        ("families = ['mine.py']\nvariants = ['mlp-base']", "cannot load code"),
        ("[[variant]]\npreset = 'mlp-base'\nsweep = {epochs = 3}", "a list for each setting"),
        (f"[[variant]]\npreset = 'mlp-base'\nsweep = {{epochs = {[1] * 30}, momentum = {[0] * 30}}}", "limit of 500"),
        ("sedes = 2\nvariants = ['mlp-base']", "'sedes'"),
        (f"```toml\n{BASE}```", "line 1 is ```toml; remove the code fence"),
        (f"seeds\xa0= 2\n{BASE}", "no-break"),
        (f"{BASE}name = \u201cmine\u201d", "line 3 .* straight quotes"),
        (f'{BASE}init = "C:\\Users\\me"', "write a path with /"),
        (f"{BASE}augment = True", "true or false"),
        (f"{BASE}learning_rate = 0,001", "as in 0.001"),
        (f"{BASE}dropout = [.5]", "as in 0.001"),
        (f"{BASE}optimizer = adam", "put text in quotes"),
        (f"{BASE}epochs = 1\nepochs = 2\n", "line 4 is epochs = 2; cannot overwrite"),
        (f"{BASE}seeds = 2", "above the first"),
        (f"{BASE}lr = 0.1", "no setting called 'lr'.*widths.*learning_rate"),
        (BASE + BASE.replace("variant", "Variant"), "both variant and Variant"),
        (f"variants = ['handshape']\n{BASE}", "one or the other"),
    ],
)
def test_a_wrong_study_file_says_why(text, message):
    with pytest.raises(HandspanError, match=message):
        parse_definition(text, "mine")


def test_a_sweep_makes_a_variant_for_each_combination_and_init_is_a_setting_like_any_other(tmp_path):
    text = f"""[[variant]]
preset = "mlp-batchnorm-one"
name = "mine"
[variant.sweep]
init = ["", {json.dumps(str(tmp_path / "old" / "model.safetensors"))}]
Learning-Rate = [0.1, 1e-3]
"""
    definition = parse_definition(text, "mine")
    assert [(variant.name, bool(variant.init), variant.learning_rate) for variant in definition.variants] == [
        ("mine init=none learning_rate=0.1", False, 0.1),
        ("mine init=none learning_rate=0.001", False, 0.001),
        ("mine init=old/model.safetensors learning_rate=0.1", True, 0.1),
        ("mine init=old/model.safetensors learning_rate=0.001", True, 0.001),
    ]
    assert len(definition.sweeps[0].points) == 4


def test_a_variants_own_epochs_come_first_and_swept_ones_cannot_be_overridden():
    small_dataset()
    text = f"data = 'small'\nsplit = ['all']\nseeds = 1\nepochs = 5\n{BASE}{BASE}sweep = {{epochs = [7, 9]}}"
    definition = parse_definition(text, "mine")
    assert [config.recipe.epochs for config in plan_runs(definition)] == [5, 7, 9]
    with pytest.raises(HandspanError, match="sweeps epochs"):
        plan_runs(replace(definition, plan=definition.plan.model_copy(update={"epochs": 1})))


def test_a_file_that_is_not_utf8_is_refused_and_not_misread():
    with pytest.raises(HandspanError, match="save it as UTF-8"):
        read_definition(f"name = 'señal'\n{BASE}".encode("cp1252"), "mine.toml")
