"""What the points are: their names, the bones between them, and which swap in a mirror."""

import numpy as np

from handspan.landmarks.points import FACE, HAND_POINTS, LEFT_HAND, POSE, RIGHT_HAND

WRIST, INDEX_KNUCKLE, MIDDLE_KNUCKLE, RING_KNUCKLE, LITTLE_KNUCKLE = 0, 5, 9, 13, 17
FINGERS = {
    "thumb": (1, 2, 3, 4),
    "index finger": (5, 6, 7, 8),
    "middle finger": (9, 10, 11, 12),
    "ring finger": (13, 14, 15, 16),
    "little finger": (17, 18, 19, 20),
}
FINGERTIPS = tuple(joints[-1] for joints in FINGERS.values())
_, INDEX_TIP, _, _, LITTLE_TIP = FINGERTIPS
PALM = (WRIST, INDEX_KNUCKLE, MIDDLE_KNUCKLE, RING_KNUCKLE, LITTLE_KNUCKLE)
# Lines to draw, each a run of points.
HAND_LINES = ((*PALM, WRIST), (WRIST, *FINGERS["thumb"]), *list(FINGERS.values())[1:])

# Within the pose group; pairs are (left, right).
NOSE = 0
SHOULDERS, ELBOWS, WRISTS, HIPS = (11, 12), (13, 14), (15, 16), (23, 24)
POSE_LINES = ((15, 13, 11, 12, 14, 16),)
_POSE_MIRROR = (0, 4, 5, 6, 1, 2, 3, *(i + 1 if i % 2 else i - 1 for i in range(7, 33)))

# Face mesh indices of the lips, eyes, brows and oval.
_FACE_MIDLINE = (0, 10, 13, 14, 17, 152)
# fmt: off
_FACE_PAIRS = {
    7: 249, 21: 251, 33: 263, 37: 267, 39: 269, 40: 270, 46: 276, 52: 282, 53: 283, 54: 284, 55: 285, 58: 288,
    61: 291, 63: 293, 65: 295, 66: 296, 67: 297, 70: 300, 78: 308, 80: 310, 81: 311, 82: 312, 84: 314,
    87: 317, 88: 318, 91: 321, 93: 323, 95: 324, 103: 332, 105: 334, 107: 336, 109: 338, 127: 356, 132: 361,
    133: 362, 136: 365, 144: 373, 145: 374, 146: 375, 148: 377, 149: 378, 150: 379, 153: 380, 154: 381,
    155: 382, 157: 384, 158: 385, 159: 386, 160: 387, 161: 388, 162: 389, 163: 390, 172: 397, 173: 398,
    176: 400, 178: 402, 181: 405, 185: 409, 191: 415, 234: 454, 246: 466,
}
# fmt: on
FACE_MESH_INDICES = tuple(sorted((*_FACE_MIDLINE, *_FACE_PAIRS, *_FACE_PAIRS.values())))
# Within a whole frame.
UPPER_LIP, *INNER_EYES = (FACE.start + FACE_MESH_INDICES.index(index) for index in (0, 133, 362))
_FACE_OPPOSITES = _FACE_PAIRS | {right: left for left, right in _FACE_PAIRS.items()}

# points[MIRROR_ORDER] with x negated is what a tracker finds in the mirrored picture.
MIRROR_ORDER = np.concatenate(
    [
        RIGHT_HAND.start + np.arange(HAND_POINTS),
        LEFT_HAND.start + np.arange(HAND_POINTS),
        POSE.start + np.array(_POSE_MIRROR),
        [FACE.start + FACE_MESH_INDICES.index(_FACE_OPPOSITES.get(i, i)) for i in FACE_MESH_INDICES],
    ]
)

# Every line of a whole frame, as indices into it.
LINES = tuple(
    tuple(group.start + point for point in line)
    for group, lines in ((LEFT_HAND, HAND_LINES), (RIGHT_HAND, HAND_LINES), (POSE, POSE_LINES))
    for line in lines
)

_PAIRED_JOINTS = ("SHOULDER", "ELBOW", "WRIST", "PINKY", "INDEX", "THUMB", "HIP", "KNEE", "ANKLE", "HEEL", "FOOT_INDEX")
POSE_NAMES = (
    "NOSE",
    *(f"{side}_EYE{part}" for side in ("LEFT", "RIGHT") for part in ("_INNER", "", "_OUTER")),
    *("LEFT_EAR", "RIGHT_EAR", "MOUTH_LEFT", "MOUTH_RIGHT"),
    *(f"{side}_{joint}" for joint in _PAIRED_JOINTS for side in ("LEFT", "RIGHT")),
)
