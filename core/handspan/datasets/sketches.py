"""A few bytes for each sample, by which a near copy of it is recognised.

They are relative to the hand or body, so rounding, moving, scaling, turning or mirroring a copy does not hide it.
"""

from collections.abc import Iterable

import numpy as np

from handspan.landmarks import Landmarks
from handspan.landmarks.activity import body_frame
from handspan.landmarks.points import both_hands, is_present
from handspan.landmarks.skeleton import PALM, SHOULDERS

_FROM, _TO = (
    (0, 0, 0, 0, 0, 4, 4, 5, 4, 8, 8, 12, 16, 2, 6, 3),
    (4, 8, 12, 16, 20, 8, 12, 17, 20, 12, 17, 16, 20, 10, 18, 14),
)
_MEAN_SPAN = 64
# For clips: how many spans are kept, their mean, and the length of a shoulder width.
_CLIP_SPANS, _CLIP_MEAN_SPAN, _SHOULDER_WIDTH = 9, 26, 80


def sketches(signs: Iterable[Landmarks]) -> dict[str, np.ndarray]:
    """A row of uint8 for each, under "hands" or "clips"."""
    stills, clips = [], []
    for sign in signs:
        stills.append(sign.points[0]) if sign.scope == "hands" else clips.append(_clip_sketch(sign))
    rows = {"clips": np.stack(clips)} if clips else {}
    if stills:
        hands = both_hands(np.stack(stills))
        shapes = np.nan_to_num(_MEAN_SPAN * _spans(_as_complex(hands))[0])
        rows["hands"] = shapes.sum(1) / is_present(hands).sum(1, keepdims=True).clip(1)
    return {name: values.round().clip(0, 255).astype(np.uint8) for name, values in rows.items()}


def _as_complex(points: np.ndarray) -> np.ndarray:
    return points[..., 0] + 1j * points[..., 1]


def _spans(hands: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """(..., 21) -> (..., 16) distances within each hand, as multiples of their mean; and (..., 1), that mean."""
    spans = np.abs(hands[..., _FROM] - hands[..., _TO])
    size = spans.mean(-1, keepdims=True)
    return spans / (size + 1e-9), size


def _clip_sketch(clip: Landmarks) -> np.ndarray:
    """The hands' mean shape, size, place and direction, early and late in the sign.

    A hand counts for less the lower it is, and nothing is cut at a frame. So the frame rate, a lead-in, and whether a
    resting hand was found make little difference.
    """
    middle, width = body_frame(clip)
    across = np.nansum(np.diff(_as_complex(clip.pose[:, SHOULDERS])))
    tilt = np.angle(across * np.sign(across.real))
    hands = (_as_complex(both_hands(clip.points)) - _as_complex(middle)) / width * np.exp(-1j * tilt)
    shapes, size = _spans(hands)
    places = np.stack([hands[..., PALM].mean(-1), hands[..., 8], 1.5 * (hands[..., 9] - hands[..., 0])], -1)
    on_body = _SHOULDER_WIDTH * np.concatenate([4 * size, np.abs(places.real), places.imag + 1.75], -1)
    values = np.nan_to_num(np.concatenate([_CLIP_MEAN_SPAN * shapes[..., :_CLIP_SPANS], on_body], -1))

    depth = places[..., 0].imag  # (frames, 2 hands)
    seen = depth[np.isfinite(depth)]
    weights = np.nan_to_num(1 - depth + (np.percentile(seen, 5) if len(seen) else 0)).clip(0, 1) ** 2
    by_frame = weights.sum(1)
    late = (by_frame.cumsum() - by_frame / 2) / (by_frame.sum() + 1e-9)
    halves = np.stack([1 - late, late])
    return np.ravel(halves @ (weights[..., None] * values).sum(1) / (halves @ by_frame + 1e-9)[:, None])
