import json
import re
import shutil
import zipfile

import pytest
from typer.testing import CliRunner

from handspan import HandspanError
from handspan.datasets import dataset_names
from handspan.models.catalog import published_models
from handspan.sharing.archives import pack, unpack
from handspan.sharing.study_archives import pack_study
from handspan.studies.comparisons import Comparison
from handspan.studies.planning import create_study, definition_of
from handspan.studies.records import read_study
from handspan.studies.study_files import parse_definition
from handspan.training.runs import create_run, read_run
from handspan.training.trainer import execute_run
from handspan_apps.cli import app
from tests.support.made import run, small_dataset

SWEEP = """
data = "small"
seeds = 1
epochs = 2
[[variant]]
preset = "mlp-l2-first"
widths = [16]
[variant.sweep]
learning_rate = [0.001, 0.03]
"""


def trained(definition):
    folder = create_study(definition)
    for waiting in read_study(folder).runs:
        execute_run(waiting.folder, "cpu")
    return read_study(folder)


def command(*arguments):
    return CliRunner().invoke(app, [*map(str, arguments)], catch_exceptions=False).stdout


def test_a_packed_study_is_reproduced_elsewhere_and_exported(tmp_path, monkeypatch):
    small_dataset()
    original = trained(parse_definition(SWEEP, "rates"))
    assert "names its signers" in command("pack", original.name, tmp_path / "study.zip")
    monkeypatch.setenv("HANDSPAN_HOME", str(tmp_path / "elsewhere"))
    small_dataset(letters="CD")  # another dataset has its name there
    loaded = read_study(unpack(tmp_path / "study.zip"))
    again = trained(definition_of(loaded))
    assert (loaded.dataset, again.sweeps, again.claims) == ("small-2", original.sweeps, original.claims)
    losses = [
        [(row["name"], row["loss"]) for row in Comparison(study, "signer").rows] for study in (original, loaded, again)
    ]
    assert losses[0] == losses[1] == losses[2]

    lines = command("compare", loaded.name, "--score", "top1", "--export", tmp_path / "paper", "--json").splitlines()
    assert [(row["score"], row["tested_on"]) for row in map(json.loads, lines)] == [("top1", "unseen signers")] * 2
    assert (tmp_path / "paper" / "sweep1-learning_rate-signer.pdf").read_bytes().startswith(b"%PDF")
    assert "person 3" in (tmp_path / "paper" / "signers-signer.tex").read_text("utf-8")
    named = re.findall(r"{([^{]+\.(?:tex|pdf))}", (tmp_path / "paper" / "main.tex").read_text("utf-8"))
    assert {file.name for file in (tmp_path / "paper").glob("*.[tp][ed][xf]")} == {"main.tex", *named}
    methods = (tmp_path / "paper" / "methods.md").read_text("utf-8")
    assert all(part in methods for part in ("small-2", "3 folds, seed 0", "24 test samples", "PyTorch 2."))


def test_a_study_packed_without_data_names_nobody_and_opens_without_running_code(tmp_path, home):
    small_dataset()
    pack_study(trained(parse_definition(SWEEP, "rates")), tmp_path / "study.zip", with_data=False)
    with zipfile.ZipFile(tmp_path / "study.zip") as sent, zipfile.ZipFile(tmp_path / "odd.zip", "w") as odd:
        for name in sent.namelist():
            text = sent.read(name).decode()
            assert "rahman" not in text and str(tmp_path) not in text
            odd.writestr(name, text.replace('"family":"mlp"', '"family":"theirs"').replace('n":""', 'n":"theirs.py"'))
        odd.writestr("theirs.py", f"open({str(tmp_path / 'ran')!r}, 'w')")
    shutil.rmtree(home / "runs")
    loaded = read_study(unpack(tmp_path / "odd.zip"))
    assert len(Comparison(loaded, "signer").rows) == 2
    with pytest.raises(HandspanError, match="'theirs' is not installed"):
        create_study(definition_of(loaded))
    assert (list(tmp_path.rglob("theirs.py")), (tmp_path / "ran").exists()) == ([], False)
    assert dataset_names() == ["asl-photos", "small"]


def test_a_finished_run_loads_over_a_queued_one_and_stays_a_run_under_another_name(tmp_path):
    finished = run("mlp-base", small_dataset(), epochs=1)
    pack(finished.folder, tmp_path / "run.zip")
    with pytest.raises(HandspanError, match="already in the workspace"):
        unpack(tmp_path / "run.zip")
    shutil.rmtree(finished.folder)
    assert read_run(create_run(finished.config)).state == "queued"
    assert read_run(unpack(tmp_path / "run.zip")).test["loss"] == finished.test["loss"]
    assert unpack(tmp_path / "run.zip", "theirs").parent.name == "runs"
    assert "theirs" not in [folder.name for folder in published_models()]
