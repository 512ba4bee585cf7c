"""A few bytes for each sample, by which a near copy of it is recognised.

They are distances within the hand, so rounding, moving, scaling, turning or mirroring a copy does not hide it.
"""

from collections.abc import Iterable

import numpy as np

from handspan.landmarks import Landmarks, Points, Scope
from handspan.landmarks.activity import signing_part
from handspan.landmarks.points import both_hands, is_present

# The root mean square difference under which two are one sample. Different people's signs lie further apart.
NEAR: dict[Scope, float] = {"hands": 1.0, "body": 2.2}
_FROM, _TO = (
    (0, 0, 0, 0, 0, 4, 4, 5, 4, 8, 8, 12, 16, 2, 6, 3),
    (4, 8, 12, 16, 20, 8, 12, 17, 20, 12, 17, 16, 20, 10, 18, 14),
)
_MEAN_SPAN = 64
_CLIP_PARTS, _CLIP_SPANS = 4, 8


def sketches(signs: Iterable[Landmarks]) -> dict[Scope, np.ndarray]:
    """A row of uint8 for each, with stills apart from clips."""
    stills, clips = [], []
    for sign in signs:
        if sign.scope == "hands":
            stills.append(sign.points[0])
        else:
            sign = signing_part(sign)
            spans = _spans(sign.points[sign.has_hand] if sign.has_hand.any() else sign.points)[:, :_CLIP_SPANS]
            clips.append(spans.repeat(_CLIP_PARTS, 0).reshape(_CLIP_PARTS, -1, _CLIP_SPANS).mean(1).ravel())
    rows: dict[Scope, np.ndarray] = {"hands": _spans(np.stack(stills))} if stills else {}
    rows |= {"body": np.stack(clips)} if clips else {}
    return {scope: values.round().clip(0, 255).astype(np.uint8) for scope, values in rows.items()}


def _spans(frames: Points) -> np.ndarray:
    """(frames, points, channels) -> (frames, 16), averaged over the hands that are there."""
    hands = both_hands(frames)[..., :2]
    spans = np.linalg.norm(hands[:, :, _FROM] - hands[:, :, _TO], axis=-1)
    spans = np.nan_to_num(_MEAN_SPAN * spans / (spans.mean(-1, keepdims=True) + 1e-9))
    return spans.sum(1) / is_present(hands).sum(1, keepdims=True).clip(1)
