"""examples/transformer.py, used from outside the package as a researcher would."""

import json
import os
import shutil
import subprocess
import sys

import pytest

from tests.support.made import handspan, json_lines, moving_dataset
from tests.support.recordings import ROOT


@pytest.fixture
def family_file(tmp_path):
    return shutil.copy(ROOT / "examples" / "transformer.py", tmp_path)


def test_a_family_named_in_a_study_trains_in_workers_and_is_needed_to_open_its_runs(tmp_path, home, family_file):
    moving_dataset()
    (tmp_path / "mine.toml").write_text(
        'families = ["transformer.py"]\ndata = "moving"\nfolds = 1\nseeds = 1\n'
        '[[variant]]\npreset = "transformer"\ndepth = 1\n'
    )
    (row,) = json_lines("study", tmp_path / "mine.toml")
    (run,) = (home / "runs").iterdir()
    assert row["accuracy"] > 0.7
    shutil.copy(family_file, run)  # code that comes with a model is never run
    refused = handspan("evaluate", run, "--data", "moving")
    assert (refused.returncode, "add --family transformer.py" in refused.stderr) == (1, True)
    (scored,) = json_lines("evaluate", run, "--data", "moving", "--family", family_file)
    assert scored["accuracy"] == row["accuracy"]


def test_an_installed_family_works_in_the_library_the_demo_the_dashboard_and_export(tmp_path, family_file):
    about = tmp_path / "my_signs-1.0.dist-info"
    about.mkdir()
    (about / "METADATA").write_text("Metadata-Version: 2.1\nName: my-signs\nVersion: 1.0\n")
    (about / "entry_points.txt").write_text("[handspan.families]\ntransformer = transformer\n")
    moving_dataset()
    paths = os.pathsep.join([str(tmp_path), str(ROOT), os.environ.get("PYTHONPATH", "")])
    script = [sys.executable, "-m", "tests.support.own_family_tour", tmp_path]
    seen = json.loads(subprocess.check_output(script, env=os.environ | {"PYTHONPATH": paths}).splitlines()[-1])
    assert seen == {"read": "down", "offered": True, "exported": True, "form": [64, 2]}
    assert "install my-signs" in handspan("recognize", "clip.mp4", "--model", "mine").stderr


def test_editing_a_family_gives_new_runs_and_a_broken_one_a_sentence(family_file):
    moving_dataset()
    command = ["train", "transformer", "--data", "moving", "--epochs", 1, "--family", family_file]
    first = json_lines(*command)[0]["run"]
    with open(family_file, "a") as file:  # noqa: PTH123
        file.write("FRAMES = 8\n")
    assert json_lines(*command)[0]["run"] != first
    with open(family_file, "a") as file:  # noqa: PTH123
        file.write("import nothing_like_this\n")
    broken = handspan(*command).stderr
    assert (broken.count("\n"), "transformer.py cannot be loaded" in broken) == (1, True)
