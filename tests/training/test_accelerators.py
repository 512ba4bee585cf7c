"""On a machine without an accelerator, `auto` is the CPU. These need no tracker, decoder or app library."""

from concurrent.futures import ThreadPoolExecutor

import pytest
import torch

from handspan.datasets import open_dataset
from handspan.models.inputs import Inputs
from handspan.models.model import Model
from handspan.networks import preset, varied
from handspan.studies.definitions import Definition, Plan
from handspan.studies.planning import create_study
from handspan.studies.running import run_study
from tests.support.made import moving_dataset, phrases_dataset, run, small_dataset

DEVICE = "cuda" if torch.cuda.is_available() else "mps" if torch.backends.mps.is_available() else "cpu"
needs_accelerator = pytest.mark.skipif(DEVICE == "cpu", reason="needs a GPU; other tests do this on the CPU")
SPELLER = {"reader_width": 32, "dilations": (1, 2, 4), "width": 32, "learning_rate": 0.01}


@pytest.mark.parametrize(
    ("name", "changes"),
    [
        ("handshape", {"epochs": 3}),
        ("mlp-batchnorm-all", {"epochs": 150}),
        ("motion", {"epochs": 3, "members": 1, "width": 32, "refit": False}),
        ("bilstm", {"epochs": 8, "depth": 1, "batch_size": 8}),
        pytest.param("dictionary", {"epochs": 20, "width": 48, "batch_size": 8}, marks=needs_accelerator),
        pytest.param("transfer", {"epochs": 3}, marks=needs_accelerator),
        pytest.param("spelling", {"epochs": 3, "streams": 120, **SPELLER}, marks=needs_accelerator),
    ],
)
def test_a_run_on_an_accelerator_learns_and_scores_the_same_on_the_cpu(name, changes):
    data = moving_dataset() if preset(name).task.input.kind == "clip" else small_dataset()
    finished = run(name, data, **changes)
    assert (finished.message, finished.result["device"]) == ("", DEVICE)
    assert finished.history["accuracy"][-1] > 0.6  # of three signs

    def probabilities(model):
        inputs = Inputs(model.network, open_dataset(data.name), data.samples, model.device)
        return model.score(inputs.in_batches()).probabilities

    here = probabilities(Model.load(finished.folder))
    with ThreadPoolExecutor() as pool:  # as a server's visitors would
        for there in pool.map(probabilities, [Model.load(finished.folder, DEVICE)] * 2):
            assert torch.allclose(there, here, atol=0.01)


@needs_accelerator
def test_phrases_are_learned_on_an_accelerator():
    data = phrases_dataset(["bl", "lb", "ybl", "by", "lyb", "yl"], {x: x for x in "BLY"})
    finished = run("spelling", data, "signer", epochs=5, streams=480, refit=False, validation_share=0, **SPELLER)
    assert (finished.message, finished.result["device"]) == ("", DEVICE)
    assert finished.test["character_error_rate"] < 0.3


@needs_accelerator
def test_a_study_sends_tiny_networks_to_cores_and_the_rest_to_the_accelerator():
    small_dataset()
    variants = [varied(preset("mlp-base"), epochs=3), varied(preset("spelling"), epochs=1, streams=24, **SPELLER)]
    study = run_study(create_study(Definition("placed", variants, plan=Plan(data="small", seeds=1))))
    assert [run.message for run in study.runs if run.state != "finished"] == []
    placed = {(run.config.recipe.name, run.result["device"]) for run in study.runs}
    assert placed == {("mlp-base", "cpu"), ("spelling", DEVICE)}
