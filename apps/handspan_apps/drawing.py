"""What the pages draw. A figure is JSON, which static/figure.js plays as solid hands on a body."""

from typing import Any

import numpy as np

from handspan.datasets.alignment import palm_length
from handspan.datasets.references import STANDARD_NOSE, Reference
from handspan.landmarks import Landmarks, Points
from handspan.landmarks.activity import body_frame, frames_at, noses
from handspan.landmarks.points import both_hands, is_present
from handspan.landmarks.skeleton import LINES, WRIST

Figure = dict[str, Any]

# Palm, then thumb to little finger; static/skeleton.js has the same.
_COLOURS = ("#94a3b8", "#f97316", "#14b8a6", "#3b82f6", "#a855f7", "#ec4899")
_MOST_FRAMES = 48
# For landmarks that have no depth, in palm lengths: each joint is nearer than the last, and the thumb nearest.
_LIKELY_DEPTHS = -np.array([0, 0.1, 0.25, 0.4, 0.5, *[0.05, 0.25, 0.35, 0.4] * 4])


def hands_figure(hands: Points, seconds: float = 0, nose: Any = None) -> Figure:
    """`hands` is (frames, left and right, 21, xyz), evenly spaced in time. Without a `nose` there is no body."""
    whole = np.nan_to_num(hands * 1000).round().astype(int).reshape(len(hands), 2, -1).tolist()
    frames = [
        [hand if is_there else None for hand, is_there in zip(pair, present, strict=True)]
        for pair, present in zip(whole, is_present(hands).tolist(), strict=True)
    ]
    return {"frames": frames, "seconds": round(seconds, 2), "nose": nose}


def reference_figure(reference: Reference) -> Figure:
    return hands_figure(reference.hands, reference.seconds, STANDARD_NOSE if reference.seconds else None)


def figure(landmarks: Landmarks) -> Figure:
    """A recording as it was made, with its gaps."""
    centre, width = body_frame(landmarks)
    shown = landmarks[frames_at(landmarks.times, np.linspace(0, 1, min(len(landmarks), _MOST_FRAMES)))]
    hands = both_hands(shown.points)[..., :3].copy()
    if not np.nan_to_num(hands[..., 2]).any():
        hands[..., 2] = 0
        hands[..., 2] = _LIKELY_DEPTHS * palm_length(hands)[..., None]
    hands[..., :2] -= centre
    hands[..., 2] -= hands[..., WRIST, None, 2]
    found = noses(shown.points) if landmarks.scope == "body" else np.empty((0, 2), np.float32)
    found = found[~np.isnan(found[:, 0])]
    nose = ((np.median(found, 0) - centre) / width).astype(float).round(3).tolist() if len(found) else None
    return hands_figure(hands / width, float(landmarks.times[-1] - landmarks.times[0]), nose)


def overlay_svg(points: Points, aspect: float) -> str:
    """A skeleton, to lay over the picture that the points came from."""
    paths = "".join(
        f'<path d="M{" ".join(f"{1000 * value:.0f}" for value in points[line, :2].flat)}" '
        f'stroke="{_COLOURS[index % len(_COLOURS)]}"/>'
        for index, line in enumerate(LINES)
        if max(line) < len(points) and not np.isnan(points[line, :2]).any()
    )
    style = 'fill="none" stroke-width="9" stroke-linecap="round" stroke-linejoin="round" aria-hidden="true"'
    return f'<svg xmlns="http://www.w3.org/2000/svg" viewBox="0 0 {1000 * aspect:.0f} 1000" {style}>{paths}</svg>'
