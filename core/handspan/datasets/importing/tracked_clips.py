"""Clips that other tools have already tracked: Google's parquet files and .pose files."""

import struct
from pathlib import Path

import numpy as np

from handspan.errors import HandspanError
from handspan.landmarks.points import FACE, LEFT_HAND, POSE, RIGHT_HAND, Landmarks, Points, no_points
from handspan.landmarks.skeleton import FACE_MESH_INDICES, POSE_NAMES

PARQUET_FPS = 30
_PARQUET_GROUPS = {"left_hand": LEFT_HAND, "right_hand": RIGHT_HAND, "pose": POSE, "face": FACE}
# Google's name and number for each point that we keep, and its place in our layout.
PARQUET_POINTS = {
    (name, index): place.start + offset
    for name, place in _PARQUET_GROUPS.items()
    for offset, index in enumerate(FACE_MESH_INDICES if place == FACE else range(place.stop - place.start))
}
# From cheek to cheek over brow to chin, the median of WLASL's signers.
_FACE_PROPORTION = 0.81
_CHEEKS, _BROW_AND_CHIN = ([FACE.start + FACE_MESH_INDICES.index(i) for i in pair] for pair in ((234, 454), (10, 152)))


def _blank(frames: int) -> Points:
    return np.repeat(no_points("body")[None], frames, 0)


def read_parquet(path: Path) -> Landmarks:
    import pyarrow
    import pyarrow.parquet

    try:
        with path.open("rb") as file:
            table = pyarrow.parquet.read_table(file, columns=["frame", "type", "landmark_index", "x", "y", "z"])
    except pyarrow.ArrowException as error:
        raise HandspanError(
            "The file is damaged, or lacks the columns frame, type, landmark_index, x, y, z."
        ) from error
    frame, group, index, *axes = (column.to_numpy() for column in table.columns)
    numbers, rows = np.unique(frame, return_inverse=True)
    values = np.stack([*axes, np.where(np.isnan(axes[0]), np.nan, 1)], -1)
    points = _blank(len(numbers))
    for name, place in _PARQUET_GROUPS.items():
        kept = np.array(FACE_MESH_INDICES) if place == FACE else np.arange(place.stop - place.start)
        chosen = (group == name) & np.isin(index, kept)
        points[rows[chosen], place.start + np.searchsorted(kept, index[chosen])] = values[chosen]
    points[..., :3:2] *= _aspect(points)
    return Landmarks(points, ((numbers - numbers[:1]) / PARQUET_FPS).astype(np.float32))


def in_picture_heights(landmarks: Landmarks) -> Landmarks:
    """From thousandths of the picture's height, or from fractions of an upright phone picture's sides."""
    is_in_thousandths = np.nanmax(np.abs(landmarks.points[..., 1])) > 20
    aspect = _aspect(landmarks.points, 9 / 16)
    scale = (1e-3, 1e-3, 1e-3, 1) if is_in_thousandths else (aspect, 1, aspect, 1)
    return Landmarks(landmarks.points * np.array(scale, np.float32), landmarks.times)


def _aspect(points: Points, usual: float = 1) -> float:
    """The files hold fractions of a picture whose shape they omit, so infer it from the face."""
    width = np.abs(np.diff(points[:, _CHEEKS, 0])).ravel()
    height = np.abs(np.diff(points[:, _BROW_AND_CHIN, 1])).ravel()
    seen = width > 0
    return float(_FACE_PROPORTION * np.median(height[seen] / width[seen])) if seen.any() else usual


def read_pose(path: Path) -> Landmarks:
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
    points, offset = _blank(len(values)), 0
    for component in pose.header.components:
        for column, place in _pose_places(component.name, component.points):
            seen = confidence[:, offset + column] > 0
            points[seen, place] = 0
            points[seen, place, : values.shape[-1]] = values[seen, offset + column]
            points[seen, place, 3] = confidence[seen, offset + column]
        offset += len(component.points)
    return Landmarks(points, np.arange(len(points), dtype=np.float32) / np.float32(pose.body.fps or PARQUET_FPS))


def _pose_places(component: str, names: list[str]) -> list[tuple[int, int]]:
    """(column in the component, point in our layout) for the points that we keep."""
    hands = {"LEFT_HAND_LANDMARKS": LEFT_HAND, "RIGHT_HAND_LANDMARKS": RIGHT_HAND}
    if component in hands and len(names) == LEFT_HAND.stop:
        return [(column, hands[component].start + column) for column in range(len(names))]
    start, known = {
        "POSE_LANDMARKS": (POSE.start, POSE_NAMES),
        "FACE_LANDMARKS": (FACE.start, tuple(map(str, FACE_MESH_INDICES))),
    }.get(component, (0, ()))
    return [(column, start + known.index(name)) for column, name in enumerate(names) if name in known]
