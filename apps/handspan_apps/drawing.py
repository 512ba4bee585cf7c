"""Skeletons as SVG, for the demo and the dashboard. A clip plays by itself."""

import numpy as np

from handspan.landmarks import Landmarks, Points
from handspan.landmarks.activity import frames_at
from handspan.landmarks.points import FACE, HAND_POINTS, HANDS, POSE, is_present
from handspan.landmarks.skeleton import FINGERS, INDEX_KNUCKLE, LINES, LITTLE_KNUCKLE, NOSE, SHOULDERS

# Palm, then thumb to little finger; static/skeleton.js has the same.
_COLOURS = ("#94a3b8", "#f97316", "#14b8a6", "#3b82f6", "#a855f7", "#ec4899")
_SIZE = 200
_MOST_FRAMES = 30
# Which fingertip draws each stroke, and its path from there.
_STROKES = {
    "J": (FINGERS["little finger"][-1], "m{1}16 0 v95 q0 30 {0}30 30 q{0}18 0 {0}24 -16"),
    "Z": (FINGERS["index finger"][-1], "m{0}20 0 h{0}46 l{1}46 44 h{0}46"),
}


def skeleton_svg(
    landmarks: Landmarks, *, mirrored: bool = False, face_right: bool = False, stroke: str | None = None
) -> str:
    """`face_right` turns a lone hand so that a chart of several people's hands looks like one person's."""
    frames = landmarks.points[np.unique(frames_at(landmarks.times, np.linspace(0, 1, _MOST_FRAMES))), : FACE.start, :2]
    start = 0 if is_present(frames[0, :HAND_POINTS]) else HAND_POINTS
    thumb_side = frames[0, start + INDEX_KNUCKLE, 0] - frames[0, start + LITTLE_KNUCKLE, 0]
    if mirrored or (face_right and landmarks.scope == "hands" and thumb_side < 0):
        frames[..., 0], thumb_side = -frames[..., 0], -thumb_side
    has_body = landmarks.scope == "body" and not np.isnan(frames[:, POSE][:, SHOULDERS]).all()
    shown = frames[:, [*range(HANDS.stop), *(POSE.start + np.array([NOSE, *SHOULDERS]) if has_body else ())]].reshape(
        -1, 2
    )
    low, high = np.nanmin(shown, 0), np.nanmax(shown, 0)
    frames = (frames - (low + high) / 2) * _SIZE * (0.7 if has_body else 0.84) / max(
        (high - low).max(), 1e-9
    ) + _SIZE / 2
    seconds = max(0.6, float(landmarks.times[-1] - landmarks.times[0]))
    parts = _lines(frames, 2.2 if has_body else 6, seconds)
    if has_body:
        parts = _head(frames) + parts
    if stroke in _STROKES:
        tip, path = _STROKES[stroke]
        x, y = frames[0, start + tip]
        signs = ("", "-") if thumb_side > 0 else ("-", "")
        dotted = 'stroke="currentColor" stroke-width="3" stroke-dasharray="2 7"'
        parts += f'<path d="M{x:.0f} {y:.0f} {path.format(*signs)}" {dotted}/>'
    return _svg(f"0 0 {_SIZE} {_SIZE}", parts)


def overlay_svg(points: Points, aspect: float) -> str:
    """To lay over the picture that the points came from."""
    return _svg(f"0 0 {1000 * aspect:.0f} 1000", _lines(points[None, :, :2] * 1000, 9, 0))


def _svg(box: str, content: str) -> str:
    style = 'fill="none" stroke-linecap="round" stroke-linejoin="round" role="img" aria-label="Skeleton"'
    return f'<svg xmlns="http://www.w3.org/2000/svg" viewBox="{box}" {style}>{content}</svg>'


def _lines(frames: np.ndarray, width: float, seconds: float) -> str:
    parts = []
    for index, line in enumerate(LINES):
        if max(line) >= frames.shape[1] or np.isnan(frames[:, line]).all():
            continue
        paths = [
            "M0 0" if np.isnan(xy).any() else "M" + " ".join(f"{x:.0f} {y:.0f}" for x, y in xy)
            for xy in frames[:, line]
        ]
        timing = f'dur="{seconds:.2f}s" calcMode="discrete" repeatCount="indefinite"'
        playing = f'<animate attributeName="d" values="{";".join(paths)}" {timing}/>' if len(paths) > 1 else ""
        part = index % len(_COLOURS)
        style = f'stroke="{_COLOURS[part]}" stroke-width="{width}" data-finger="{["palm", *FINGERS][part]}"'
        parts.append(f'<path d="{paths[len(paths) // 2]}" {style}>{playing}</path>')
    return "".join(parts)


def _head(frames: np.ndarray) -> str:
    pose = frames[:, POSE]
    if np.isnan(pose[:, NOSE]).all():
        return ""
    x, y = np.nanmedian(pose[:, NOSE], 0)
    radius = 0.28 * np.nanmedian(np.linalg.norm(pose[:, SHOULDERS[0]] - pose[:, SHOULDERS[1]], axis=-1))
    return f'<circle cx="{x:.0f}" cy="{y:.0f}" r="{radius:.0f}" stroke="{_COLOURS[0]}" stroke-width="2.2"/>'
