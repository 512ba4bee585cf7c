"""examples/transformer.py, used from outside the package as a researcher would."""

import json
import os
import shutil
import subprocess
import sys
from contextlib import ExitStack, contextmanager
from pathlib import Path
from unittest import mock

import pytest
from streamlit.testing.v1 import AppTest
from typer.testing import CliRunner

from handspan import HandspanError
from handspan.models.publishing import publish
from handspan.networks import presets, registry
from handspan.sharing.onnx_export import export_onnx
from handspan_apps.cli import app
from handspan_apps.demo.model_cache import ModelCache
from handspan_apps.spaces_staging import stage
from tests.support.made import PATHS, hands_of, moving_dataset, moving_sign, run
from tests.support.recordings import ROOT, played


@pytest.fixture
def family_file(tmp_path):
    return Path(shutil.copy(ROOT / "examples" / "transformer.py", tmp_path))


@contextmanager
def as_a_new_process():
    """It looks for families afresh, and those that it loads are forgotten after it."""
    presets()  # ours stay
    with ExitStack() as stack:
        for table in (registry._families, registry._presets, registry.origins, os.environ):
            stack.enter_context(mock.patch.dict(table))
        for cached in (registry._load_installed, registry._load_file, registry.code_version):
            cached.cache_clear()
        stack.callback(sys.modules.pop, "transformer", None)
        yield


def command(*arguments):
    with as_a_new_process():
        return json.loads(CliRunner().invoke(app, [*map(str, arguments), "--json"], catch_exceptions=False).stdout)


def test_a_family_named_in_a_study_trains_in_workers_and_is_needed_to_open_its_runs(tmp_path, home, family_file):
    moving_dataset()
    (tmp_path / "mine.toml").write_text(
        'families = ["transformer.py"]\ndata = "moving"\nfolds = 1\nseeds = 1\n'
        '[[variant]]\npreset = "transformer"\ndepth = 1\n'
    )
    row = command("study", tmp_path / "mine.toml")
    (folder,) = (home / "runs").iterdir()
    assert row["accuracy"] > 0.7
    shutil.copy(family_file, folder)  # code that comes with a model is never run
    with pytest.raises(HandspanError, match=r"add --family transformer\.py"):
        command("evaluate", folder, "--data", "moving")
    assert command("evaluate", folder, "--data", "moving", "--family", family_file)["accuracy"] == row["accuracy"]
    with pytest.raises(HandspanError, match=r"add --family transformer\.py"):
        command("space", tmp_path / "space", "--model", folder)
    command("space", tmp_path / "space", "--model", folder, "--family", family_file)
    family_file.unlink()
    code = f"import app, handspan; print(handspan.__file__, *handspan.Recognizer({folder.name!r}).labels)"
    there = subprocess.check_output([sys.executable, "-c", code], cwd=tmp_path / "space", text=True).split()
    assert (Path(there[0]).is_relative_to(tmp_path / "space"), there[1:]) == (True, sorted(PATHS))


def test_an_installed_family_works_in_the_library_the_demo_the_dashboard_and_export(tmp_path, family_file):
    about = tmp_path / "my_signs-1.0.dist-info"
    about.mkdir()
    needs = "".join(f"Requires-Dist: {name}\n" for name in ("handspan>=0.2", "einops", "pytest; extra == 'dev'"))
    (about / "METADATA").write_text(f"Metadata-Version: 2.1\nName: my-signs\nVersion: 1.0\n{needs}")
    (about / "entry_points.txt").write_text("[handspan.families]\ntransformer = transformer\n")
    with as_a_new_process(), mock.patch("sys.path", [str(tmp_path), *sys.path]):
        publish(run("transformer", moving_dataset(), "all", validation_share=0).folder, "mine")
        models = ModelCache("mine", "cpu", None, is_public=True)
        assert "mine" in models.configs()
        assert played(models.recognizer("mine"), moving_sign(hands_of("B")[0], PATHS["down"])).text == "down"
        assert export_onnx("mine", tmp_path)["labels"] == list(PATHS)
        code = "from handspan_apps.dashboard.views import variant_form\nvariant_form.ask(['transformer'])"
        form = AppTest.from_string(code, default_timeout=120).run()
        assert [field.value for field in form.number_input if field.label in ("Width", "Depth")] == [64, 2]
        stage(space := tmp_path / "space", ["mine"], docker=True)
    assert {file.name for file in (space / "families").iterdir()} == {"transformer.py", "load-transformer.py"}
    assert 'HANDSPAN_FAMILIES="/app/families/load-transformer.py"' in (space / "Dockerfile").read_text()
    assert (space / "requirements.txt").read_text() == (ROOT / "requirements.txt").read_text() + "einops\n"
    with pytest.raises(HandspanError, match="install my-signs"):
        command("recognize", "clip.mp4", "--model", "mine")


def test_editing_a_family_gives_new_runs_and_a_broken_one_a_sentence(family_file):
    def trained_with(line):
        family_file.write_text(f"{family_file.read_text()}{line}\n")
        return command("train", "transformer", "--data", "moving", "--epochs", 1, "--family", family_file)["run"]

    moving_dataset()
    assert trained_with("") != trained_with("FRAMES = 8")
    with pytest.raises(HandspanError, match=r"\A.*transformer\.py cannot be loaded.*\Z"):
        trained_with("import nothing_like_this")
