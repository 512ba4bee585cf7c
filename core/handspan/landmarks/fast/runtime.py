"""OpenVINO, without its telemetry, on one thread."""

import os
import sys
from functools import cache

import numpy as np

# Importing OpenVINO's converter sends a usage event. It is optional, so make that import fail.
sys.modules.setdefault("openvino.tools.ovc", None)  # type: ignore[arg-type]
import openvino as ov  # noqa: E402
import openvino.opset13 as op  # noqa: E402
from openvino.preprocess import PrePostProcessor  # noqa: E402

__all__ = ["PrePostProcessor", "compiled", "core", "op", "ov", "precision", "wants_float32"]

# OpenVINO sets up its link to numpy when a tensor is first read, and two threads that do so at once deadlock.
np.asarray(ov.Tensor(ov.Type.u8, [1]).data)


@cache
def core() -> ov.Core:
    return ov.Core()


def wants_float32() -> bool:
    return bool(os.environ.get("HANDSPAN_FLOAT32"))


def precision() -> str:
    return (
        "bf16" if "BF16" in core().get_property("CPU", "OPTIMIZATION_CAPABILITIES") and not wants_float32() else "f32"
    )


def compiled(model: ov.Model, floats: str, **more: bool) -> ov.InferRequest:
    settings = {"INFERENCE_NUM_THREADS": 1, "INFERENCE_PRECISION_HINT": floats, "ENABLE_CPU_PINNING": False, **more}
    return core().compile_model(model, "CPU", settings).create_infer_request()
