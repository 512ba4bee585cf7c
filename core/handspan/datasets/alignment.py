"""Making recordings of a sign comparable: one body, one size of hand, and matching moments.

A track is (moments, left and right, 21, xyz) on the standard body, with NaN throughout for an unused hand.
"""

import numpy as np
from scipy.spatial.distance import cdist

from handspan.datasets.references import STANDARD_NOSE, STANDARD_PALM, Reference
from handspan.landmarks import Landmarks, Points
from handspan.landmarks.activity import (
    are_together,
    body_frame,
    hands_by_prominence,
    noses,
    raised_hands,
    signing_part,
)
from handspan.landmarks.points import both_hands, is_present
from handspan.landmarks.skeleton import FINGERTIPS, INDEX_KNUCKLE, LITTLE_KNUCKLE, PALM, WRIST

MOMENTS = 32
_FREE_MOMENTS = 5  # at either end, that a match may leave out
_UNEVEN_PACE = 0.05  # the cost of a moment at which one recording waits for the other
_LEAST_USE = 0.3  # a hand that is raised for less of the time than this, beside the other, is no part of the sign
_RESTING_PALMS = np.array([(0.5, 1.0), (-0.5, 1.0)])
_PLACE_WEIGHT, _SHAPE_WEIGHT, _VELOCITY_WEIGHT = 1.5, 0.33, 6.0


def standardised(landmarks: Landmarks, hands: int = 2) -> Reference:
    """One recording as a track. Of a still, at most `hands` are kept."""
    if landmarks.scope == "hands":
        return Reference(_standard_still(landmarks.points[0], hands), 0, 1)
    sign = signing_part(landmarks)
    centre, width = body_frame(sign)
    track = (np.nan_to_num(both_hands(sign.points)[..., :3]) - (*centre, 0)) / width
    is_raised = raised_hands(sign.points)
    is_raised = is_raised if is_raised.any() else is_present(both_hands(sign.points))
    heights = track[:, :, PALM, 1].mean(-1)
    # A sign made at the face belongs to the face, however long the signer's neck is.
    nose = noses(sign.points)
    if len(nose := nose[~np.isnan(nose[:, 0])]):
        shift = np.subtract(STANDARD_NOSE, (np.median(nose, 0) - centre) / width)
        track[..., :2] += np.interp(heights, (-0.3, 0.3), (1, 0))[..., None, None] * shift
    # Lifting the hands from rest, and putting them back, is left out.
    highest = np.where(is_raised, heights, np.inf).min(1)
    kept = np.flatnonzero(highest <= max(0.55, np.median(highest[np.isfinite(highest)]) + 0.3))
    is_raised[: kept[0]] = is_raised[kept[-1] + 1 :] = False
    moments = np.linspace(sign.times[kept[0]], sign.times[kept[-1]], MOMENTS)
    result = np.full((MOMENTS, *track.shape[1:]), np.nan, np.float32)
    for side in np.flatnonzero(is_raised.sum(0) >= _LEAST_USE * is_raised.sum(0).max()):
        seen = np.flatnonzero(is_raised[:, side])
        result[:, side] = between(track[seen, side], np.interp(moments, sign.times[seen], np.arange(len(seen))))
    return Reference(result, max(float(moments[-1] - moments[0]), 0.1), 1)


def _standard_still(points: Points, hands: int) -> Points:
    is_pair = hands == 2 and are_together(points)
    pair = (both_hands(points) if is_pair else hands_by_prominence(points)[::-1])[..., :3].copy()
    pair[..., 2] = np.nan_to_num(pair[..., 2])
    if not is_pair:
        pair[0] = np.nan
    track = ((pair - pair[1, WRIST]) * STANDARD_PALM / palm_length(pair[1]))[None]
    track = mirrored(track) if is_left_handed(track) else track
    # A hand that faces or points away from the body was photographed from the signer's own side.
    pointing = track[0, 1, PALM[1:], 0].mean() / STANDARD_PALM
    is_from_behind = not is_pair and pointing + _facing(track[0, 1])[0] < -0.5
    return track * np.array([-1, 1, -1], np.float32) if is_from_behind else track


def _facing(hand: Points) -> Points:
    """The way that the palm faces, if this is a right hand."""
    normal = np.cross(hand[INDEX_KNUCKLE] - hand[WRIST], hand[LITTLE_KNUCKLE] - hand[WRIST])
    return normal / np.linalg.norm(normal).clip(1e-9)


def palm_length(hands: Points) -> Points:
    """(..., 21, xyz) -> (...)"""
    return np.linalg.norm(hands[..., PALM[1:], :] - hands[..., :1, :], axis=-1).mean(-1).clip(1e-6)


def between(frames: np.ndarray, positions: np.ndarray) -> np.ndarray:
    """Frames at fractional `positions`."""
    before = np.floor(positions).astype(int)
    share = (positions - before).reshape(-1, *[1] * (frames.ndim - 1))
    return frames[before] * (1 - share) + frames[np.minimum(before + 1, len(frames) - 1)] * share


def mirrored(track: Points) -> Points:
    """As a signer of the other hand would make it. A still's lone hand stays in the right hand's place."""
    is_lone_still = len(track) == 1 and not is_present(track[0, 0])
    return (track if is_lone_still else track[:, ::-1]) * np.array([-1, 1, 1], np.float32)


def is_left_handed(track: Points) -> bool:
    used = is_present(track[0])
    if len(track) > 1:
        if not used.all():
            return bool(used[0])
        travel = np.linalg.norm(np.diff(track[..., :2], axis=0), axis=-1).mean(-1).sum(0)
        lead = travel - 2 * track[..., 1].mean((0, 2))
        return bool(lead[0] > lead[1])
    # Fingers bend towards the palm's side. With no depth to show that, the palm is taken to face the camera.
    hand, facing = track[0, 1] - track[0, 1, WRIST], _facing(track[0, 1])
    return bool((hand[FINGERTIPS, :].sum(0) @ facing or -facing[2]) < 0)


def features(track: Points) -> np.ndarray:
    """(moments, size), in which distance means a difference that a signer would notice."""
    flat = track[..., :2]
    palms = flat[:, :, PALM].mean(2)
    shapes = (flat[:, :, [WRIST, INDEX_KNUCKLE, LITTLE_KNUCKLE, *FINGERTIPS]] - palms[:, :, None]) / palm_length(
        track
    ).mean(0)[:, None, None]
    parts = [_SHAPE_WEIGHT * np.nan_to_num(shapes)]
    if len(track) > 1:
        palms = np.where(np.isnan(palms), _RESTING_PALMS, palms)
        parts += [_PLACE_WEIGHT * palms, _VELOCITY_WEIGHT * np.gradient(palms, axis=0)]
    else:
        parts.append(_PLACE_WEIGHT * np.nan_to_num(palms[:, 0] - palms[:, 1]))
    size = np.sqrt(is_present(track[0]).sum())
    return np.concatenate([part.reshape(len(track), -1) for part in parts], 1) / size


def warped(templates: np.ndarray, others: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Dynamic time warping of every pair of (tracks, moments, size) features.

    Returns their distances, (templates, others), and for each moment of a template the other's that matches it.
    """
    moments = templates.shape[1]
    costs = cdist(np.concatenate(templates), np.concatenate(others))
    costs = costs.reshape(len(templates), moments, len(others), moments).transpose(1, 0, 2, 3)
    total = np.where(np.arange(moments) <= _FREE_MOMENTS, costs[0], np.inf)
    steps = []
    for cost in costs[1:]:
        options = np.full((3, *total.shape), np.inf)  # the other waits, keeps pace, or skips a moment
        options[0], options[1, ..., 1:] = total + _UNEVEN_PACE, total[..., :-1]
        options[2, ..., 2:] = total[..., :-2] + _UNEVEN_PACE
        steps.append(options.argmin(0))
        total = options.min(0) + cost
    total[..., : max(0, moments - 1 - _FREE_MOMENTS)] = np.inf
    path = [total.argmin(-1)[..., None]]
    for step in reversed(steps):
        path.append(path[-1] - np.take_along_axis(step, path[-1], -1))
    return total.min(-1) / moments, np.concatenate(path[::-1], -1)
