"""The .tflite files inside the mediapipe wheel, compiled once and shared by every stream."""

from dataclasses import dataclass, field
from importlib.util import find_spec
from pathlib import Path
from threading import Lock

import cv2
import numpy as np
from numpy.typing import NDArray

from handspan.landmarks.fast import quantizing
from handspan.landmarks.fast.picture import Exposure, Picture
from handspan.landmarks.fast.regions import Region
from handspan.landmarks.fast.runtime import PrePostProcessor, compiled, core, ov, precision, wants_float32

# Crops are tiny, and parallelism comes from streams and worker processes.
cv2.setNumThreads(1)

_Compiled = tuple[ov.InferRequest, np.ndarray, list[np.ndarray]]  # with its input and outputs


@dataclass
class Network:
    file: str
    size: int
    outputs: tuple[str, ...]  # the rest of the graph is cut off
    lowest: float = 0  # what black maps to; white is 1
    is_detector: bool = False
    ranges: Path | None = None  # of its channels, if it may run in integers
    # A compiled network serves one call at a time, so there are as many as calls have ever overlapped.
    _idle: list[_Compiled] = field(default_factory=list)
    _compiling: Lock = field(default_factory=Lock)

    def __call__(self, picture: Picture, region: Region, exposure: Exposure) -> list[NDArray[np.float32]]:
        request, crop, outputs = self._take()
        picture.show(region, exposure, crop, self.is_detector)
        request.infer(share_outputs=True)
        copies = [output.flatten() for output in outputs]
        self._idle.append((request, crop, outputs))
        return copies

    def prepare(self) -> None:
        with self._compiling:
            if not self._idle:
                self._idle.append(self._compile())

    def _take(self) -> _Compiled:
        while True:
            try:
                return self._idle.pop()
            except IndexError:
                self.prepare()

    def model(self) -> ov.Model:
        """In floats, taking a crop's bytes."""
        package = find_spec("mediapipe")  # found, not imported: that takes a second
        assert package and package.origin
        whole = core().read_model(Path(package.origin).parent / "modules" / self.file)
        kept = [whole.output(name).get_node() for name in self.outputs]
        steps = PrePostProcessor(ov.Model(kept, whole.get_parameters()))
        steps.input().tensor().set_element_type(ov.Type.u8)
        scaling = steps.input().preprocess().convert_element_type(ov.Type.f32).scale(255 / (1 - self.lowest))
        if self.lowest:
            scaling.mean(-self.lowest)
        return steps.build()

    def _compile(self) -> _Compiled:
        model, floats = self.model(), precision()
        if self.ranges and not wants_float32() and quantizing.has_exact_integer_kernels():
            quantizing.quantize(model, np.load(self.ranges))
            floats = "f32"
        request = compiled(model, floats)
        return request, request.get_input_tensor().data[0], [tensor.data for tensor in request.output_tensors]


_FIRST_TWO = ("Identity", "Identity_1")
PALM = Network("palm_detection/palm_detection_full.tflite", 192, _FIRST_TWO, is_detector=True)
HAND = Network(
    "hand_landmark/hand_landmark_full.tflite",
    224,
    (*_FIRST_TWO, "Identity_2"),
    ranges=Path(__file__).with_name("hand_ranges.npy"),  # written by `python -m benchmarks tracking.calibrate`
)
HAND_RECROP = Network("holistic_landmark/hand_recrop.tflite", 256, ("output_crop",))
PERSON = Network("pose_detection/pose_detection.tflite", 224, _FIRST_TWO, -1, is_detector=True)
POSE = Network("pose_landmark/pose_landmark_full.tflite", 256, _FIRST_TWO)
FACES = Network("face_detection/face_detection_full_range_sparse.tflite", 192, _FIRST_TWO, -1, is_detector=True)
FACE = Network("face_landmark/face_landmark.tflite", 192, ("conv2d_21", "conv2d_31"))
# In the order in which a tracker first needs them.
OF_SCOPE = {"hands": (FACES, PALM, HAND), "body": (FACES, PERSON, POSE, HAND_RECROP, HAND, FACE, PALM)}
