"""When hands are signing rather than resting. Training trims clips, and recognition cuts streams, by this one rule."""

import numpy as np
from numpy.typing import NDArray

from handspan.landmarks.points import POSE, Landmarks, Points, both_hands, is_present
from handspan.landmarks.skeleton import INNER_EYES, NOSE, PALM, SHOULDERS, UPPER_LIP, WRISTS

# A palm further below the shoulders than this many shoulder widths is at rest.
_REST_DEPTH = 1.25
_RAISED_WRIST_DEPTH = 0.9
# A hand is moving if it goes this many shoulder widths in this long.
_LEAST_MOTION, MOTION_SECONDS = 0.05, 0.2
# How much of the stillness before and after the movement belongs to a sign.
LEAD_IN_SECONDS, FOLLOW_SECONDS = 0.3, 0.1
# With no body in view, a shoulder width is taken to be this many hand sizes.
_HANDS_PER_SHOULDER_WIDTH = 2.2


def hand_size(hand: Points) -> Points:
    """(..., 21, channels) -> (...): the diagonal of its bounding box."""
    return np.linalg.norm(np.ptp(hand[..., :2], axis=-2), axis=-1)


def palms(points: Points) -> Points:
    """(..., points, channels) -> (..., 2 hands, xy)"""
    return both_hands(points)[..., PALM, :2].mean(-2)


def body_frame(landmarks: Landmarks) -> tuple[Points, float]:
    """The point between the shoulders, and their width: medians over the clip."""
    shoulders = landmarks.pose[:, SHOULDERS, :2] if landmarks.scope == "body" else np.empty((0, 2, 2), np.float32)
    shoulders = shoulders[~np.isnan(shoulders).any((1, 2))]
    if len(shoulders):
        width = np.median(np.linalg.norm(shoulders[:, 0] - shoulders[:, 1], axis=-1))
        return np.median(shoulders.mean(1), 0), max(float(width), 1e-3)
    hands = both_hands(landmarks.points)
    hands = hands[is_present(hands)]
    if not len(hands):
        return np.zeros(2, np.float32), 1.0
    return np.median(hands[:, 0, :2], 0), max(_HANDS_PER_SHOULDER_WIDTH * float(np.median(hand_size(hands))), 1e-3)


def noses(points: Points) -> Points:
    """(..., 203, channels) -> (..., xy). From the face, if found: the pose's own may be as low as the mouth."""
    eyes, lip = points[..., INNER_EYES, :2].mean(-2), points[..., UPPER_LIP, :2]
    return np.where(np.isnan(lip), points[..., POSE.start + NOSE, :2], 0.35 * eyes + 0.65 * lip)


def _shoulder_width(points: Points) -> Points:
    left, right = (points[..., POSE.start + shoulder, :2] for shoulder in SHOULDERS)
    return np.asarray(np.linalg.norm(left - right, axis=-1))


def raised_hands(points: Points) -> NDArray[np.bool_]:
    """(..., 203, channels) -> (..., 2). With no body to compare it with, any hand in view is raised."""
    rest_line = points[..., POSE, 1][..., SHOULDERS].mean(-1) + _REST_DEPTH * _shoulder_width(points)
    return is_present(both_hands(points)) & ~(palms(points)[..., 1] > rest_line[..., None])


def raised_wrists(points: Points) -> NDArray[np.bool_]:
    """(..., 203, channels) -> (..., 2): by the pose alone, which still follows an arm when its hand is lost."""
    wrists = points[..., POSE, :][..., WRISTS, :]
    line = points[..., POSE, 1][..., SHOULDERS].mean(-1) + _RAISED_WRIST_DEPTH * _shoulder_width(points)
    return (wrists[..., 3] > 0.5) & (wrists[..., 1] < np.minimum(line, 1)[..., None])


def have_moved(now: Points, before: Points) -> NDArray[np.bool_]:
    """(..., 203, channels) -> (...): whether a raised hand has moved, or risen, since `MOTION_SECONDS` ago."""
    raised, hands = raised_hands(now), both_hands(now)
    # The upper quartile of a hand's points: fingers alone can make a sign, but one jittering point cannot.
    shifts = np.sort(np.linalg.norm((hands - both_hands(before))[..., :2], axis=-1))[..., 15]
    width = _shoulder_width(now)[..., None]
    width = np.where(np.isnan(width), _HANDS_PER_SHOULDER_WIDTH * hand_size(hands), width)
    has_risen = raised.any(-1) & ~raised_hands(before).any(-1)
    return np.asarray((raised & (shifts > _LEAST_MOTION * width)).any(-1) | has_risen)


def signing_part(landmarks: Landmarks) -> Landmarks:
    """From the first raised hand to the last, less all but a moment of any stillness at either end."""
    times, points = landmarks.times, landmarks.points
    raised = raised_hands(points).any(-1)
    moved = times[have_moved(points, points[np.searchsorted(times, times - MOTION_SECONDS)])]
    lively = (
        raised & (times >= moved[0] - LEAD_IN_SECONDS) & (times <= moved[-1] + FOLLOW_SECONDS) if len(moved) else raised
    )
    for active in (lively, raised, landmarks.has_hand):
        if len(frames := np.flatnonzero(active)) > 1:
            return landmarks[frames[0] : frames[-1] + 1]
    return landmarks


def frames_at(times: NDArray[np.floating], shares: NDArray[np.floating]) -> NDArray[np.intp]:
    """The frames nearest to these shares (0 to 1) of a clip's duration."""
    wanted = times[0] + shares * (times[-1] - times[0])
    return np.searchsorted((times[1:] + times[:-1]) / 2, wanted)


def prominence(hands: Points) -> Points:
    """(2, 21, channels) -> (2,): the signing hand tends to be the higher and nearer. A missing one scores least."""
    sizes = hand_size(hands)
    unit = max(float(np.nan_to_num(sizes).max()), 1e-9)
    return np.nan_to_num((sizes - hands[:, PALM, 1].mean(-1)) / unit, nan=-np.inf, neginf=-np.inf)


def hands_by_prominence(points: Points) -> Points:
    """One frame -> (2, 21, channels), the signing hand first."""
    hands = both_hands(points)
    return hands[np.argsort(-prominence(hands), kind="stable")]


def are_together(points: Points) -> bool:
    """Whether one frame has two hands close enough to be making one shape."""
    if not is_present(both_hands(points)).all():
        return False
    left, right = palms(points)
    return bool(np.linalg.norm(left - right) < 1.6 * hand_size(both_hands(points)).max())
