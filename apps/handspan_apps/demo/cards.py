"""Signs as the page shows them: JSON with a figure for each way to make one."""

from typing import Any

import numpy as np

from handspan.datasets.references import Reference
from handspan.landmarks import Landmarks
from handspan.landmarks.skeleton import FINGERTIPS
from handspan.learning.signs import Signs
from handspan.recognition.results import Guess
from handspan_apps.drawing import Figure, figure, hands_figure, reference_figure

Card = dict[str, Any]

_MATCHES = 10
_STROKES_A_SECOND = 1.0


def card(signs: Signs, label: str) -> Card:
    variants = [
        {"figure": sign_figure(signs, label, variant), "recordings": variant.recordings}
        for variant in signs.variants(label)
    ]
    return {"label": label, "same_sign": signs.same_sign(label), "variants": variants}


def own_card(label: str, variants: list[Reference]) -> Card:
    drawn = [{"figure": reference_figure(variant), "recordings": variant.recordings} for variant in variants]
    return {"label": label, "same_sign": [], "variants": drawn}


def sign_figure(signs: Signs, label: str, reference: Reference) -> Figure:
    if label not in signs.recognizer.task.decoder.stroke_starts:
        return reference_figure(reference)
    hands, seconds = signs.spelled([label], _STROKES_A_SECOND)
    # The stroke is drawn by the finger that stands out.
    reaches = np.linalg.norm(hands[0, 1, FINGERTIPS, :] - hands[0, 1, 0], axis=-1)
    return hands_figure(hands, seconds) | {"trail": FINGERTIPS[int(reaches.argmax())]}


def look_up(signs: Signs, sign: Landmarks, guess: Guess) -> dict[str, Any]:
    matches = [card(signs, match.label) | {"confidence": round(match.confidence, 4)} for match in guess.best(_MATCHES)]
    return {"replay": figure(sign), "matches": matches, "is_known": guess.is_known}
