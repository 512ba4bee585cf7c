"""MediaPipe's results as Points, for apps that track on the device. MediaPipe itself is never imported."""

from collections.abc import Iterator, Mapping, Sequence
from numbers import Real
from typing import Any

import numpy as np

from handspan.errors import HandspanError
from handspan.landmarks.points import FACE, HANDS, LEFT_HAND, POSE, RIGHT_HAND, Points, Scope, is_present, no_points
from handspan.landmarks.skeleton import FACE_MESH_INDICES, MIRROR_ORDER

# Each field under its Python name, then under JavaScript's.
_SOLUTIONS_HANDS = ("multi_hand_landmarks", "multiHandLandmarks")
_SOLUTIONS_SIDES = ("multi_handedness", "multiHandedness")
_TASKS_HANDS = ("hand_landmarks", "landmarks")
_TASKS_SIDES = ("handedness", "handednesses")
_HOLISTIC = (
    (LEFT_HAND, "hand", ("left_hand_landmarks", "leftHandLandmarks")),
    (RIGHT_HAND, "hand", ("right_hand_landmarks", "rightHandLandmarks")),
    (POSE, "pose", ("pose_landmarks", "poseLandmarks")),
    (FACE, "face", ("face_landmarks", "faceLandmarks")),
)
# The JavaScript Holistic solution leaves out whatever it did not find, which may leave only its picture.
_FIELDS = (*_SOLUTIONS_HANDS, *_TASKS_HANDS, *(name for *_, names in _HOLISTIC for name in names), "image")
_POINT_COUNTS = {"hand": (21,), "pose": (33,), "face": (468, 478)}  # the longer mesh adds the irises
# In picture widths and heights. A pose's feet lie well outside a close view, but pixels lie further still.
_FARTHEST = {"hand": 4, "pose": 20, "face": 4}
_WIDEST = 100


def from_mediapipe(result: Any, aspect: float, mirrored: bool = False, scope: Scope = "hands") -> Points:
    """One frame's result of Hands, Holistic, HandLandmarker, GestureRecognizer or HolisticLandmarker: Python's
    object, or JavaScript's as parsed JSON.

    `aspect` is the picture's width divided by its height. `mirrored` says that MediaPipe was shown a mirror image;
    the points are then turned back. Whatever `result` lacks of `scope` is missing, and a third hand is left out.
    """
    if isinstance(aspect, bool) or not isinstance(aspect, Real) or not 1 / _WIDEST <= float(aspect) <= _WIDEST:
        raise HandspanError("The aspect ratio must be the picture's width divided by its height, such as 1.333.")
    if not isinstance(mirrored, bool | np.bool_):
        raise HandspanError("Whether the picture was mirrored must be true or false.")
    if not _is_result(result):
        raise HandspanError(
            "This is not a result of MediaPipe's hand or holistic tracking: it has no `landmarks`, "
            "`multiHandLandmarks` or `leftHandLandmarks`, nor their Python names."
        )
    points = no_points("body")
    for group, part, names in _HOLISTIC:
        if (scope == "body" or part == "hand") and (found := _first_list(_field(result, names))):
            points[group] = _rows(found, part)
    for hand, is_left in _named_hands(result):
        # Both hands may be given the same name.
        slots = (LEFT_HAND, RIGHT_HAND) if is_left else (RIGHT_HAND, LEFT_HAND)
        if free := next((slot for slot in slots if not is_present(points[slot])), None):
            points[free] = _rows(hand, "hand")
    if mirrored:
        points = points[MIRROR_ORDER]
        points[:, 0] = 1 - points[:, 0]
    points[:, 0:3:2] *= aspect  # z has the unit of x
    return points[HANDS] if scope == "hands" else points


def _is_result(result: Any) -> bool:
    if isinstance(result, Mapping):
        return not result or any(name in result for name in _FIELDS)
    return any(hasattr(result, name) for name in _FIELDS)


def _field(holder: Any, names: tuple[str, ...]) -> Any:
    for name in names:
        value = holder.get(name) if isinstance(holder, Mapping) else getattr(holder, name, None)
        if value is not None:
            return value
    return None


def _listed(value: Any) -> Sequence[Any]:
    """Python's Solutions wrap each list in a protocol buffer."""
    if not isinstance(value, list):
        wrapped = _field(value, ("landmark", "classification"))
        value = value if wrapped is None else wrapped
    if value is not None and (isinstance(value, str) or not isinstance(value, Sequence)):
        raise HandspanError("MediaPipe's landmarks come in lists, and these do not.")
    return value or []


def _first_list(value: Any) -> Sequence[Any]:
    """JavaScript's HolisticLandmarker has a list for each person."""
    listed = _listed(value)
    return listed[0] if listed and isinstance(listed[0], list) else listed


def _named_hands(result: Any) -> Iterator[tuple[Sequence[Any], bool]]:
    """Each hand, and whether it is a left one in the picture as it is. Solutions name it for the mirror image."""
    for hand_names, side_names, left in (
        (_SOLUTIONS_HANDS, _SOLUTIONS_SIDES, "Right"),
        (_TASKS_HANDS, _TASKS_SIDES, "Left"),
    ):
        sides = _listed(_field(result, side_names))
        for index, hand in enumerate(_listed(_field(result, hand_names))[:2]):
            yield _listed(hand), index < len(sides) and _side_name(sides[index]) == left


def _side_name(side: Any) -> str:
    names = ("label", "category_name", "categoryName")
    name = _field(side, names) or next((_field(best, names) for best in _listed(side)), None)
    if name not in ("Left", "Right"):
        raise HandspanError("A hand's handedness must be named Left or Right, as MediaPipe names it.")
    return str(name)


def _rows(found: Sequence[Any], part: str) -> Points:
    if len(found) not in _POINT_COUNTS[part]:
        counts = " or ".join(map(str, _POINT_COUNTS[part]))
        raise HandspanError(f"A {part} has {counts} landmarks, and this one has {len(found)}.")
    if part == "face":
        found = [found[index] for index in FACE_MESH_INDICES]
    not_numbers = f"Each landmark of a {part} needs numbers for x and y."
    try:
        if isinstance(found[0], Mapping):
            values = [(p["x"], p["y"], p.get("z") or 0, p.get("visibility")) for p in found]
        else:
            values = [(p.x, p.y, p.z or 0, p.visibility) for p in found]
        rows = np.array(values, np.float64)
    except (KeyError, AttributeError, TypeError, ValueError, OverflowError) as error:
        raise HandspanError(not_numbers) from error
    if rows.ndim != 2 or not np.isfinite(rows[:, :3]).all():
        raise HandspanError(not_numbers)
    if np.abs(rows[:, :3]).max() > _FARTHEST[part]:
        raise HandspanError("Landmarks must be fractions of the picture's width and height, not pixels.")
    # Only the pose network estimates visibility, and some releases of Tasks report 0 for every point.
    has_visibility = part == "pose" and (rows[:, 3] > 0).any()
    rows[:, 3] = np.nan_to_num(rows[:, 3], nan=1).clip(0, 1) if has_visibility else 1
    return rows.astype(np.float32)
