"""A few labelled examples as one JSON file: what a visitor has taught, or what a model shows as targets."""

import base64
import json
from collections.abc import Iterable
from typing import NamedTuple

import numpy as np

from handspan.datasets.store import SCOPES, frame_type
from handspan.errors import HandspanError
from handspan.labels import checked_label
from handspan.landmarks import Landmarks
from handspan.storage import FORMAT

TAUGHT_MARK = "handspan-examples"
_KINDS = {scope: kind for kind, scope in SCOPES.items()}


class Example(NamedTuple):
    label: str
    landmarks: Landmarks


def examples_to_json(examples: Iterable[Example]) -> str:
    rows = []
    for label, landmarks in examples:
        kind = _KINDS[landmarks.scope]
        frames = np.empty(len(landmarks), frame_type(kind))
        frames["time"], frames["points"] = landmarks.times - landmarks.times[0], landmarks.points
        rows.append({"label": label, "kind": kind, "frames": base64.b64encode(frames.tobytes()).decode()})
    return json.dumps({"format": FORMAT, "type": TAUGHT_MARK, "examples": rows}, ensure_ascii=False)


def examples_from_json(text: str | bytes) -> list[Example]:
    examples = []
    try:
        content = json.loads(text)
        if content["format"] > FORMAT:
            raise HandspanError("These signs were saved by a newer Handspan; upgrade to open them.")
        for row in content["examples"]:
            frames = np.frombuffer(base64.b64decode(row["frames"]), frame_type(row["kind"]))
            landmarks = Landmarks(frames["points"].copy(), frames["time"].copy())
            is_sound = (np.abs(np.nan_to_num(landmarks.points)) < 1e6).all() and np.isfinite(landmarks.times).all()
            if not (is_sound and landmarks.has_hand.any()):
                raise ValueError
            examples.append(Example(checked_label(row["label"]), landmarks))
    except (ValueError, KeyError, TypeError, AttributeError, RecursionError) as error:
        raise HandspanError("This is not a file of taught signs, or it is damaged.") from error
    return examples
