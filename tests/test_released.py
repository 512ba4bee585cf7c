"""What earlier releases stored must open, whole."""

import json
import shutil

import pytest

from handspan import Recognizer
from handspan.datasets import open_dataset
from handspan.datasets.examples import examples_from_json
from handspan.evaluation import evaluate
from handspan.models.catalog import published_models
from handspan.models.config import read_config
from handspan.models.publishing import publish
from handspan.networks.tasks import LetterDecoding
from handspan.sharing.archives import unpack
from handspan.studies.comparisons import Comparison
from handspan.studies.records import list_studies
from handspan.training.runs import list_runs, read_run
from handspan.training.trainer import execute_run


@pytest.fixture
def saved(real):
    return real.DATA.parent / "released" / "c5f1e6d"


@pytest.fixture
def workspace(saved, home):
    shutil.copytree(saved / "workspace", home, copy_function=shutil.copyfile)
    for folder in (home, *home.rglob("*")):
        folder.chmod(0o755)
    return home


def test_format_1_datasets_runs_and_studies_open(workspace):
    assert (len(open_dataset("stills")), len(open_dataset("clips"))) == (62, 12)
    runs = list_runs()
    assert [run.state for run in runs] == ["finished"] * 7
    for run in runs:
        result = evaluate(Recognizer(run.folder).classifier, run.config.open_dataset())
        assert result["accuracy"] == run.test["accuracy"] if run.test else result["split"] == "training data"
    studies, problems = list_studies()
    assert (sorted(len(Comparison(study, study.splits[0]).rows) for study in studies), problems) == ([2, 3], [])
    assert {"my-letters", "old-mlp", "old-words"} <= {folder.name for folder in published_models()}
    assert read_config(publish(workspace / "models" / "old-words", "again")).terms == "non-commercial"


def test_format_1_models_give_the_same_best_guesses(real, saved, workspace):
    rows = [json.loads(line) for line in (saved / "readings.jsonl").read_text("utf-8").splitlines()]
    readers = {name: Recognizer(name) for name in {row["model"] for row in rows}}
    found = [readers[row["model"]].recognize(real.DATA / row["file"]).top[0] for row in rows]
    assert [best for best, _ in found] == [row["best"] for row in rows]
    # The small C3D's confidence is left out: in the release itself, float32 tracking moves it from 0.09 to 0.35.
    gaps = [abs(p - row["p"]) for (_, p), row in zip(found, rows, strict=True) if "c3d" not in row["model"]]
    assert max(gaps) < 0.15


def test_format_1_archives_and_taught_signs_load(real, saved):
    assert len(open_dataset(unpack(saved / "stills.zip"))) == 62
    run = read_run(unpack(saved / "run.zip"))
    assert (run.state, run.folder.parent.name, len(run.config.open_dataset())) == ("finished", "runs", 62)
    mine = Recognizer()
    mine.classifier.teach(examples_from_json((saved / "my-signs.json").read_bytes()))
    assert mine.recognize(real.PHOTOS / "rahman" / "W" / "114.jpg").label == "hello"


def test_an_unfinished_format_1_run_finishes(workspace):
    folder = next((workspace / "runs").glob("mlp-*"))
    (folder / "result.json").unlink()
    assert execute_run(folder).tested_on == "unseen signers"


def test_no_threshold_of_a_saved_model_comes_from_a_default(workspace):
    folder = publish(workspace / "models" / "old-mlp", "again")
    for place in (folder, workspace / "models" / "old-mlp"):
        assert read_config(place).task.decoder.model_fields_set == set(LetterDecoding.model_fields)
