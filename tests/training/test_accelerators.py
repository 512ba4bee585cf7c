"""On a machine without an accelerator, `auto` is the CPU. These need no tracker, decoder or app library."""

import pytest
import torch

from handspan.datasets import open_dataset
from handspan.models.inputs import Inputs
from handspan.models.model import Model
from tests.support.made import moving_dataset, run, small_dataset

DEVICE = "cuda" if torch.cuda.is_available() else "mps" if torch.backends.mps.is_available() else "cpu"


@pytest.mark.parametrize(
    ("name", "changes"),
    [
        ("handshape", {"epochs": 3}),
        ("mlp-batchnorm-all", {"epochs": 150}),
        ("motion", {"epochs": 3, "members": 1, "width": 32, "refit": False}),
        ("bilstm", {"epochs": 8, "depth": 1, "batch_size": 8}),
    ],
)
def test_a_run_on_an_accelerator_learns_and_scores_the_same_on_the_cpu(name, changes):
    data = moving_dataset() if name in ("motion", "bilstm") else small_dataset()
    finished = run(name, data, **changes)
    assert (finished.message, finished.result["device"]) == ("", DEVICE)
    assert finished.history["accuracy"][-1] > 0.6  # of three signs
    there, here = (
        model.score(Inputs(model.network, open_dataset(data.name), data.samples, model.device).in_batches())
        for model in (Model.load(finished.folder, DEVICE), Model.load(finished.folder))
    )
    assert torch.allclose(there.probabilities, here.probabilities, atol=0.01)
