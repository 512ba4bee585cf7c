"""Training and scoring on a CUDA GPU. Once `karsl6` is imported with its crops, this needs no tracker or decoder."""

import tempfile
import time
from itertools import cycle
from pathlib import Path

import numpy as np
import torch

from benchmarks.common import dataset, report, trained, workspace_at
from handspan.datasets import DatasetWriter, fold_count, open_dataset
from handspan.models.inputs import sample_input
from handspan.models.model import Model
from handspan.networks import preset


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
        **{figure: run.test[figure] for figure in ("top1", "accuracy", "declined")},
        train_accuracy=run.history["accuracy"][-1],
        seconds=run.result["seconds"],
        ms=1000 * np.median(timings),
        differs_from_cpu=float(apart.abs().max()),
    )


def presets(names="handshape,mlp-batchnorm-one,motion,bilstm,c3d-small,transfer"):
    for name in names.split(","):
        _measure(name, dataset("karsl6") if preset(name).task.input.kind == "clip" else open_dataset(), "signer")


def full_c3d():
    data = dataset("karsl6")
    for fold in range(fold_count(data.samples, "signer")):
        _measure("c3d", data, "signer", fold)
    _measure("c3d", data, "official")


def dictionary_sized(clips=10_930, signs=2000):
    """Time only: `karsl6`'s clips, repeated to the size of `wlasl2000`, cost what the real ones do."""
    six = dataset("karsl6")
    repeated = cycle([six.landmarks(sample) for sample in six.samples[::8]])
    with tempfile.TemporaryDirectory() as home, workspace_at(Path(home)):
        with DatasetWriter("sized", "clip") as writer:
            for number in range(int(clips)):
                writer.add(next(repeated), f"sign {number % signs}", f"{number:08x}", "external", f"p{number // signs}")
        run = trained("dictionary", open_dataset("sized"), "all")
    report(f"dictionary, {clips} clips, {run.result['environment']['hardware']}", seconds=run.result["seconds"])
