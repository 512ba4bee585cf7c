"""The .tflite files inside the mediapipe wheel, compiled once and shared by every stream."""

import os
import sys
from dataclasses import dataclass, field
from functools import cache
from importlib.util import find_spec
from pathlib import Path

import cv2
import numpy as np
from numpy.typing import NDArray

from handspan.landmarks.fast.regions import Region
from handspan.landmarks.tracker import Pixels

# Importing OpenVINO's converter sends a usage event. It is optional, so make that import fail.
sys.modules.setdefault("openvino.tools.ovc", None)  # type: ignore[arg-type]
import openvino as ov  # noqa: E402
from openvino.preprocess import PrePostProcessor  # noqa: E402

# Crops are tiny, and parallelism comes from streams and worker processes.
cv2.setNumThreads(1)


@cache
def _core() -> ov.Core:
    return ov.Core()


def precision() -> str:
    native = "BF16" in _core().get_property("CPU", "OPTIMIZATION_CAPABILITIES")
    return "bf16" if native and not os.environ.get("HANDSPAN_FLOAT32") else "f32"


@dataclass
class Network:
    file: str
    size: int
    outputs: tuple[str, ...]  # the rest of the graph is cut off
    lowest: float = 0  # what black maps to; white is 1
    border: int = cv2.BORDER_REPLICATE
    # A compiled network serves one call at a time, so there are as many as calls have ever overlapped.
    _idle: list[ov.InferRequest] = field(default_factory=list)

    def __call__(self, pixels: Pixels, region: Region) -> list[NDArray[np.float32]]:
        try:
            request = self._idle.pop()
        except IndexError:
            request = self._compile()
        region.crop(pixels, request.get_input_tensor().data[0], self.border)
        request.infer(share_outputs=True)
        outputs = [tensor.data.flatten() for tensor in request.output_tensors]
        self._idle.append(request)
        return outputs

    def _compile(self) -> ov.InferRequest:
        package = find_spec("mediapipe")  # found, not imported: that takes a second
        assert package and package.origin
        whole = _core().read_model(Path(package.origin).parent / "modules" / self.file)
        kept = [whole.output(name).get_node() for name in self.outputs]
        steps = PrePostProcessor(ov.Model(kept, whole.get_parameters()))
        steps.input().tensor().set_element_type(ov.Type.u8)
        scaling = steps.input().preprocess().convert_element_type(ov.Type.f32).scale(255 / (1 - self.lowest))
        if self.lowest:
            scaling.mean(-self.lowest)
        settings = {"INFERENCE_NUM_THREADS": 1, "INFERENCE_PRECISION_HINT": precision(), "ENABLE_CPU_PINNING": False}
        return _core().compile_model(steps.build(), "CPU", settings).create_infer_request()


_FIRST_TWO = ("Identity", "Identity_1")
PALM = Network("palm_detection/palm_detection_full.tflite", 192, _FIRST_TWO, border=cv2.BORDER_CONSTANT)
HAND = Network("hand_landmark/hand_landmark_full.tflite", 224, (*_FIRST_TWO, "Identity_2"))
HAND_RECROP = Network("holistic_landmark/hand_recrop.tflite", 256, ("output_crop",))
PERSON = Network("pose_detection/pose_detection.tflite", 224, _FIRST_TWO, -1, cv2.BORDER_CONSTANT)
POSE = Network("pose_landmark/pose_landmark_full.tflite", 256, _FIRST_TWO)
FACE = Network("face_landmark/face_landmark.tflite", 192, ("conv2d_21", "conv2d_31"))
