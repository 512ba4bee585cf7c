"""References: how each sign looks on a standard body, for a learner to copy. `averaging` makes them."""

import json
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass
from pathlib import Path

import numpy as np
from safetensors import SafetensorError, safe_open
from safetensors.numpy import save

from handspan.errors import HandspanError
from handspan.landmarks import Landmarks, Points
from handspan.landmarks.points import HAND_POINTS, POSE, both_hands, is_present, no_points
from handspan.landmarks.skeleton import NOSE, SHOULDERS
from handspan.storage import FORMAT, write_atomically

# The standard body, in shoulder widths from between the shoulders, as someone facing it sees it.
STANDARD_NOSE = (0.0, -0.58)
STANDARD_PALM = 0.26  # from the wrist to the knuckles

# Steps to a shoulder width: of a wrist's place, and of a joint's offset from its wrist, which takes one byte.
_WRIST_STEPS, _JOINT_STEPS = 1000, 180


@dataclass(frozen=True)
class Reference:
    hands: Points  # (frames, left and right, 21, xyz) on the standard body, NaN for an unused hand. The right leads.
    seconds: float  # 0 for a handshape
    recordings: int  # how many it is the average of

    @property
    def landmarks(self) -> Landmarks:
        """As a tracker would find it."""
        points = np.stack([no_points("body" if self.seconds else "hands")] * len(self.hands))
        both_hands(points)[..., :3] = self.hands
        both_hands(points)[is_present(self.hands), :, 3] = 1
        if self.seconds:
            body = [(*STANDARD_NOSE, 0, 1), (0.5, 0, 0, 1), (-0.5, 0, 0, 1)]
            points[:, POSE.start + np.array([NOSE, *SHOULDERS])] = body
        return Landmarks(points, np.linspace(0, self.seconds, len(points), dtype=np.float32))


# Each sign's variants, the commonest first.
References = Mapping[str, list[Reference]]


def write_references(path: Path, references: References) -> None:
    index: dict[str, list[tuple[int, int, list[bool], float, int]]] = {}
    rows, start = [], 0
    for label, variants in references.items():
        for variant in variants:
            used = is_present(variant.hands[0])
            entry = start, len(variant.hands), used.tolist(), round(variant.seconds, 2), variant.recordings
            index.setdefault(label, []).append(entry)
            rows.append(variant.hands[:, used].reshape(-1, HAND_POINTS, 3))
            start += len(rows[-1])
    hands = np.concatenate(rows)
    tensors: dict[str, np.ndarray] = {
        "wrists": np.round(hands[:, :1] * _WRIST_STEPS).astype(np.int16),
        "joints": np.round((hands[:, 1:] - hands[:, :1]) * _JOINT_STEPS).clip(-127, 127).astype(np.int8),
    }
    header = json.dumps({"format": FORMAT, "signs": index}, ensure_ascii=False, separators=(",", ":"))
    write_atomically(path, save(tensors, {"index": header}))


class ReferenceFile(References):
    """A sign is unpacked when it is asked for, so thousands open at once."""

    def __init__(self, path: Path) -> None:
        try:
            with safe_open(path, "numpy") as file:
                self._index = json.loads(file.metadata()["index"])["signs"]
                self._wrists, self._joints = file.get_tensor("wrists"), file.get_tensor("joints")
        except (OSError, SafetensorError, ValueError, KeyError, TypeError) as error:
            raise HandspanError(f"{path} is damaged.") from error

    def __getitem__(self, label: str) -> list[Reference]:
        return [self._unpacked(*entry) for entry in self._index[label]]

    def __contains__(self, label: object) -> bool:
        return label in self._index

    def __iter__(self) -> Iterator[str]:
        return iter(self._index)

    def __len__(self) -> int:
        return len(self._index)

    def _unpacked(self, start: int, frames: int, used: Iterable[bool], seconds: float, recordings: int) -> Reference:
        sides = np.flatnonzero(list(used))
        rows = slice(start, start + frames * len(sides))
        offsets = np.pad(self._joints[rows], ((0, 0), (1, 0), (0, 0))) / _JOINT_STEPS
        hands = np.full((frames, 2, HAND_POINTS, 3), np.nan, np.float32)
        hands[:, sides] = (self._wrists[rows] / _WRIST_STEPS + offsets).reshape(frames, -1, HAND_POINTS, 3)
        return Reference(hands, seconds, recordings)
