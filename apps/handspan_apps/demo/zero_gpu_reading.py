"""Reading an upload with a pixel model on ZeroGPU, which lends its GPU for a minute at a time.

Decoding and tracking stay on the CPU. A first pass only collects the crops of each sign, which go to the GPU in
batches. A second pass, with the landmarks of the first, writes the text from their scores.
"""

import hashlib
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass, field
from pathlib import Path

import numpy as np
import torch
from torch import Tensor

from handspan import Recognizer
from handspan.devices import choose_device
from handspan.landmarks import Points, Tracker
from handspan.landmarks.tracker import Problem
from handspan.media import Pixels
from handspan.models.model import Model, Outputs, Scores, run_network
from handspan.recognition.results import Reading
from handspan_apps.demo.gpu import on_gpu

_SIGNS_A_CALL = 128  # 77 MB of crops
_BATCH = 16


def read_with_borrowed_gpu(recognizer: Recognizer, file: Path, on_frame: Callable[[float], None]) -> Reading:
    model = _DeferredModel(recognizer.classifier.model, recognizer.folder)
    twin = _Replaying(recognizer, model)
    twin.recognize(file, on_frame)
    model.send_waiting()
    twin.rewind()
    return twin.recognize(file)


@on_gpu
def run_on_gpu(folder: Path, crops: np.ndarray) -> list[np.ndarray]:
    """Its arguments and result cross between processes, so it loads its own model."""
    network = Model.load(folder, choose_device()).network
    return [output.numpy() for output in run_network(network, torch.from_numpy(crops).split(_BATCH))]


@dataclass
class _DeferredModel:
    """Stands in for `model`. While it collects, it declines every sign, and keeps its crops for the GPU."""

    model: Model
    folder: Path
    is_collecting: bool = True
    _waiting: dict[bytes, np.ndarray] = field(default_factory=dict)
    _outputs: dict[bytes, Outputs] = field(default_factory=dict)

    def __getattr__(self, name: str) -> object:
        return getattr(self.model, name)

    def score(self, batches: Iterable[Tensor]) -> Scores:
        (crops,) = batches  # of one sign
        key = hashlib.sha256(crops.numpy().tobytes()).digest()
        if not self.is_collecting:
            # What the first pass declined may shift where a later sign is cut. Such a sign is read here.
            return self.model.judge(self._outputs[key]) if key in self._outputs else self.model.score([crops])
        self._waiting[key] = crops.numpy()
        if len(self._waiting) == _SIGNS_A_CALL:
            self.send_waiting()
        nothing = torch.zeros(1, len(self.model.labels))
        return Scores(nothing, nothing, torch.tensor([False]), torch.zeros(1, 1, 1))

    def send_waiting(self) -> None:
        if self._waiting:
            outputs = run_on_gpu(self.folder, np.concatenate(list(self._waiting.values())))
            for key, *row in zip(self._waiting, *outputs, strict=True):
                self._outputs[key] = Outputs(*(torch.tensor(value)[None] for value in row))
            self._waiting.clear()


class _Replaying(Recognizer):
    def __init__(self, recognizer: Recognizer, model: _DeferredModel) -> None:
        vars(self).update(vars(recognizer.fork()))
        self.classifier.model = self._model = model  # type: ignore[assignment]
        self._recorder = _Recorder(super()._open_tracker())

    def rewind(self) -> None:
        self._model.is_collecting, self._recorder.replay = False, iter(self._recorder.tracked)

    def _open_tracker(self) -> Tracker:
        return self._recorder


class _Recorder(Tracker):
    def __init__(self, tracker: Tracker) -> None:
        self.scope, self._tracker = tracker.scope, tracker
        self.tracked: list[tuple[Points, Problem | None]] = []
        self.replay: Iterator[tuple[Points, Problem | None]] | None = None

    def track(self, pixels: Pixels, time: float) -> Points:
        if not self.replay:
            self.tracked.append((self._tracker.track(pixels, time), self._tracker.problem))
        points, self.problem = next(self.replay) if self.replay else self.tracked[-1]
        return points

    def find(self, pixels: Pixels) -> Points:
        return self._tracker.find(pixels)

    def reset(self) -> None:
        self._tracker.reset()
