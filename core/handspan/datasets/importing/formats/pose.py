"""A clip that MediaPipe has tracked already, as a .pose file."""

import struct
from pathlib import Path

import numpy as np

from handspan.errors import HandspanError
from handspan.landmarks.points import FACE, HAND_POINTS, LEFT_HAND, POSE, RIGHT_HAND, Landmarks, no_points
from handspan.landmarks.skeleton import FACE_MESH_INDICES, POSE_NAMES

_HANDS = {"LEFT_HAND_LANDMARKS": LEFT_HAND.start, "RIGHT_HAND_LANDMARKS": RIGHT_HAND.start}
_PLACES = {
    **{("POSE_LANDMARKS", name): point for point, name in enumerate(POSE_NAMES, POSE.start)},
    **{("FACE_LANDMARKS", str(index)): point for point, index in enumerate(FACE_MESH_INDICES, FACE.start)},
}


def read_clip(path: Path) -> Landmarks:
    try:
        from pose_format import Pose
    except ImportError as error:
        raise HandspanError('Reading .pose files needs the pose extra: pip install ".[pose]".') from error
    try:
        pose = Pose.read(path.read_bytes())
        values, confidence = np.asarray(pose.body.data)[:, 0], np.asarray(pose.body.confidence)[:, 0]
        size = pose.header.dimensions
        # x and y are pixels, while z stays in MediaPipe's picture widths.
        values = values * np.array([1, 1, size.width])[: values.shape[-1]] / size.height
    except (struct.error, ValueError, IndexError, TypeError, NotImplementedError, EOFError) as error:
        raise HandspanError("The .pose file is damaged or cut short.") from error
    points = np.repeat(no_points("body")[None], len(values), 0)
    columns = [(group, *point) for group in pose.header.components for point in enumerate(group.points)]
    for column, (group, index, name) in enumerate(columns):
        is_hand = group.name in _HANDS and len(group.points) == HAND_POINTS
        if (place := _HANDS[group.name] + index if is_hand else _PLACES.get((group.name, name))) is not None:
            seen = confidence[:, column] > 0
            points[seen, place] = 0
            points[seen, place, : values.shape[-1]] = values[seen, column]
            points[seen, place, 3] = confidence[seen, column]
    return Landmarks(points, np.arange(len(points), dtype=np.float32) / np.float32(pose.body.fps or 30))
