"""A model as ONNX: prepared inputs in, calibrated probabilities and whether the sign is known out."""

import json
import logging
import os
import warnings
from pathlib import Path
from typing import Any

import numpy as np
import torch
from torch import Tensor, nn

from handspan.datasets.pixels import CROPS, SIZE
from handspan.errors import HandspanError
from handspan.landmarks import Landmarks
from handspan.landmarks.points import no_points
from handspan.models.catalog import find_model, taught_examples
from handspan.models.model import Model, network_outputs
from handspan.networks.spelling import Spelling
from handspan.networks.spelling_reader import Reader
from handspan.storage import write_atomically

_TOLERANCE = 1e-3
_OUTPUTS = {
    "probabilities": "(batch, labels), calibrated; low for an unfamiliar sign, and equal for words that share a sign",
    "is_known": "(batch,): false where the sign should be declined",
}


class _Whole(nn.Module):
    def __init__(self, model: Model) -> None:
        super().__init__()
        self.network, self._model = model.network, model

    def forward(self, inputs: Tensor) -> tuple[Tensor, Tensor]:
        scores = self._model.judge(network_outputs(self.network, inputs))
        return scores.probabilities, scores.is_known


class _Speller(nn.Module):
    def __init__(self, reader: Reader) -> None:
        super().__init__()
        self.reader = reader

    def forward(self, inputs: Tensor) -> tuple[Tensor]:
        return (self.reader.probabilities(self.reader.encode(self.reader.both_views(inputs))),)


def export_onnx(name: str | Path, out: Path) -> dict[str, Any]:
    """Writes the network, and a spelling reader beside it if there is one. Each has its description as JSON too."""
    os.environ["ORT_DISABLE_TELEMETRY"] = "1"
    try:
        import onnxruntime  # noqa: F401
        import onnxscript  # noqa: F401 (torch's exporter needs it)
    except ImportError as error:
        raise HandspanError('Exporting needs the onnx extra: pip install ".[onnx]".') from error
    folder = find_model(name)
    if taught_examples(folder):
        raise HandspanError("Taught signs are not part of the network; export the model that they were taught to.")
    model, file = Model.load(folder), out if out.suffix.lower() == ".onnx" else out / "model.onnx"
    about = {"labels": model.labels, "input": model.network.input_description, "outputs": _OUTPUTS}
    report = _write(_Whole(model), _made_up_inputs(model, 5), about, file)
    if isinstance(network := model.network, Spelling) and model.config.task.decoder.name == "spelling":
        about = {
            "labels": model.config.labels,
            "input": f"(steps, {network.hands}, 21, 2): each hand that it reads, {network.settings.rate} times a "
            "second, and zeros while one is out of view; y down, and equal units on both axes.",
            "outputs": {"probabilities": "(steps, labels + 4): after the labels come space, rest, again and blank"},
        }
        steps = _made_up_inputs(model, 5).repeat_interleave(30, 0)
        report["spelling"] = _write(_Speller(network.reader), steps, about, file.with_suffix(".spelling.onnx"))
    return report


def _write(module: nn.Module, inputs: Tensor, about: dict[str, Any], file: Path) -> dict[str, Any]:
    """Only if onnxruntime agrees with torch, on other inputs than the export saw, and another number of them."""
    import onnxruntime

    seen, unseen = inputs.tensor_split([len(inputs) * 2 // 5])
    with torch.no_grad():
        expected = module.eval()(unseen)[0].numpy()
    proto = _exported(module, seen, list(about["outputs"]))
    for key, value in about.items():
        proto.metadata_props.add(key=key, value=json.dumps(value, ensure_ascii=False))
    content = proto.SerializeToString()
    session = onnxruntime.InferenceSession(content, providers=["CPUExecutionProvider"])
    difference = float(np.abs(session.run(None, {"inputs": unseen.numpy()})[0] - expected).max())
    if not difference < _TOLERANCE:
        raise HandspanError(f"The export differs from torch by {difference:.1e}, so it was not written.")
    file.parent.mkdir(parents=True, exist_ok=True)
    write_atomically(file, content)
    write_atomically(file.with_name(f"{file.name}.json"), json.dumps(about, ensure_ascii=False, indent=1).encode())
    return {"file": str(file), "difference": difference, **about}


def _exported(module: nn.Module, inputs: Tensor, outputs: list[str]) -> Any:
    logging.getLogger("torch.onnx").setLevel(logging.ERROR)
    with warnings.catch_warnings():
        warnings.simplefilter("ignore")  # about torch's own internals
        program = torch.onnx.export(
            module,
            (inputs,),
            input_names=["inputs"],
            output_names=outputs,
            dynamic_shapes=({0: torch.export.Dim("batch")},),
            dynamo=True,
            verbose=False,
        )
    assert program
    for node in program.model.graph:
        node.metadata_props.clear()  # stack traces, with this machine's paths
    return program.model_proto


def _made_up_inputs(model: Model, count: int) -> Tensor:
    random = np.random.default_rng(0)
    if model.config.task.input.pixels:
        return torch.from_numpy(random.integers(256, size=(count, CROPS, SIZE, SIZE, 3), dtype=np.uint8))
    shape = no_points(model.config.task.input.points).shape
    times = np.linspace(0, 1, 20, dtype=np.float32)
    signs = [Landmarks(random.random((len(times), *shape), np.float32), times) for _ in range(count)]
    signs[-1].left_hand[:] = np.nan
    return torch.from_numpy(np.stack([model.network.prepare(sign) for sign in signs]))
