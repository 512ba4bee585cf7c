"""Training and scoring on a CUDA GPU. Once `karsl6` is imported with its crops, this needs no tracker or decoder."""

import time

import numpy as np
import torch

from benchmarks.common import dataset, report, trained
from handspan.datasets import fold_count, open_dataset
from handspan.models.inputs import sample_input
from handspan.models.model import Model


def _measure(name, data, split, fold=0):
    run = trained(name, data, split, fold)
    assert run.result["device"] == "cuda", "this benchmark needs a CUDA GPU"
    model = Model.load(run.folder, "cuda")
    inputs = torch.from_numpy(np.stack([sample_input(model.network, data, s) for s in data.samples[::97]]))
    timings = []
    for _ in range(20):
        started = time.perf_counter()
        model.score([inputs[:1].cuda()])  # ends on the CPU, so it has waited for the GPU
        timings.append(time.perf_counter() - started)
    apart = model.score([inputs.cuda()]).probabilities - Model.load(run.folder).score([inputs]).probabilities
    report(
        f"{name}, {data.name}, {split} {fold}, {torch.cuda.get_device_name()}",
        **{figure: run.test[figure] for figure in ("accuracy", "declined")},
        train_accuracy=run.history["accuracy"][-1],
        seconds=run.result["seconds"],
        ms=1000 * np.median(timings),
        differs_from_cpu=float(apart.abs().max()),
    )


def presets():
    for name in ("handshape", "mlp-batchnorm-one"):
        _measure(name, open_dataset(), "signer")
    for name in ("motion", "bilstm", "c3d-small"):
        _measure(name, dataset("karsl6"), "signer")


def full_c3d():
    data = dataset("karsl6")
    _measure("c3d", data, "official")
    for fold in range(fold_count(data.samples, "signer")):
        _measure("c3d", data, "signer", fold)
