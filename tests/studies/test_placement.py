"""Which device a study's runs get. None of this needs a GPU."""

import os
import time

import pytest
import torch

from handspan.networks import preset
from handspan.studies import placement
from handspan.studies.definitions import Definition, Plan
from handspan.studies.estimates import estimate_seconds
from handspan.studies.placement import place
from handspan.studies.planning import plan_runs
from handspan.workers import run_tasks
from tests.support.made import small_dataset


@pytest.fixture
def two_gpus(monkeypatch):
    monkeypatch.setattr(torch.cuda, "is_available", lambda: True)
    monkeypatch.setattr(torch.cuda, "device_count", lambda: 2)
    monkeypatch.setattr(placement, "core_count", lambda: 64)
    monkeypatch.setenv("CUDA_VISIBLE_DEVICES", "3,5")


@pytest.mark.parametrize(
    ("name", "device", "expected"),
    [
        ("mlp-base", "auto", ("cpu", 64, ())),
        ("mlp-base", "cuda", ("cuda", 8, ("3", "5"))),
        ("bilstm", "auto", ("auto", 8, ("3", "5"))),
        ("bilstm", "cuda:1", ("cuda:1", 4, ())),
        ("bilstm", "cpu", ("cpu", 64, ())),
        ("c3d", "auto", ("auto", 2, ("3", "5"))),
        ("c3d", "cpu", ("cpu", 1, ())),
    ],
)
def test_tiny_networks_stay_on_cores_and_few_runs_share_a_gpu(two_gpus, name, device, expected):
    found = place(preset(name), device)
    assert (found.device, found.jobs(), found.gpus) == expected


def test_each_worker_sees_one_gpu_and_those_on_cores_see_none(two_gpus, tmp_path):
    on_gpus, on_cores = place(preset("bilstm"), "auto"), place(preset("mlp-base"), "auto")

    def seen(number):
        on_gpus.take_device()
        own = os.environ["CUDA_VISIBLE_DEVICES"]
        (tmp_path / f"{number}.here").touch()
        while len(list(tmp_path.glob("*.here"))) < 2:  # or one worker might take both
            time.sleep(0.05)
        on_cores.take_device()
        return own, os.environ["CUDA_VISIBLE_DEVICES"]

    assert sorted(found for _, found in run_tasks(seen, [1, 2], jobs=2)) == [("3", ""), ("5", "")]


def test_time_is_estimated_on_zero_gpu_where_torch_reports_a_gpu_that_is_not_there(two_gpus, monkeypatch):
    """The `spaces` package patches torch like this, and itself imports only with a CUDA build."""

    def refuse(*_):
        raise RuntimeError("CUDA must not be initialized in the main process")

    monkeypatch.setenv("SPACES_ZERO_GPU", "true")
    monkeypatch.setattr(torch.accelerator, "current_accelerator", lambda **_: torch.device("cuda"))
    monkeypatch.setattr(torch.accelerator, "current_stream", refuse)
    with pytest.raises(RuntimeError, match="main process"):
        torch.optim.Adam([torch.zeros(1)]).step()  # even on the CPU
    small_dataset()
    assert estimate_seconds(plan_runs(Definition("s", [preset("mlp-l2-first")], plan=Plan(data="small")))) > 4
