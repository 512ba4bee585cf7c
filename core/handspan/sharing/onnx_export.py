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


def export_onnx(name: str | Path, out: Path) -> dict[str, Any]:
    """Writes the network, and the same description beside it as JSON, once onnxruntime agrees with torch."""
    os.environ["ORT_DISABLE_TELEMETRY"] = "1"
    try:
        import onnxruntime
        import onnxscript  # noqa: F401 (torch's exporter needs it)
    except ImportError as error:
        raise HandspanError('Exporting needs the onnx extra: pip install ".[onnx]".') from error
    folder = find_model(name)
    if taught_examples(folder):
        raise HandspanError("Taught signs are not part of the network; export the model that they were taught to.")
    model = Model.load(folder)
    whole, inputs = _Whole(model).eval(), _made_up_inputs(model, 5)
    about = {"labels": model.labels, "input": model.network.input_description, "outputs": _OUTPUTS}
    with torch.no_grad():  # on other inputs than the export sees, and another number of them
        expected = whole(inputs[2:])[0].numpy()
    proto = _exported(whole, inputs[:2])
    for key, value in about.items():
        proto.metadata_props.add(key=key, value=json.dumps(value, ensure_ascii=False))
    content = proto.SerializeToString()
    session = onnxruntime.InferenceSession(content, providers=["CPUExecutionProvider"])
    difference = float(np.abs(session.run(None, {"inputs": inputs[2:].numpy()})[0] - expected).max())
    if not difference < _TOLERANCE:
        raise HandspanError(f"The export differs from torch by {difference:.1e}, so it was not written.")
    file = out if out.suffix.lower() == ".onnx" else out / "model.onnx"
    file.parent.mkdir(parents=True, exist_ok=True)
    write_atomically(file, content)
    write_atomically(file.with_name(f"{file.name}.json"), json.dumps(about, ensure_ascii=False, indent=1).encode())
    return {"file": str(file), "difference": difference, **about}


def _exported(whole: nn.Module, inputs: Tensor) -> Any:
    logging.getLogger("torch.onnx").setLevel(logging.ERROR)
    with warnings.catch_warnings():
        warnings.simplefilter("ignore")  # about torch's own internals
        program = torch.onnx.export(
            whole,
            (inputs,),
            input_names=["inputs"],
            output_names=list(_OUTPUTS),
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
    signs = (Landmarks(random.random((len(times), *shape), np.float32), times) for _ in range(count))
    return torch.from_numpy(np.stack([model.network.prepare(sign) for sign in signs]))
