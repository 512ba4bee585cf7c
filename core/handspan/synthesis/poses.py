"""Hands as joint angles and a turn of the palm, so that they can be blended and seen from another side.

Here y is up and z points at the camera. Every hand becomes a right hand, whose thumb is on the side of positive x
when it is upright with its palm to the camera. Lengths are in palm lengths.
"""

from typing import NamedTuple

import numpy as np
from scipy.spatial.transform import Rotation

from handspan.landmarks.points import HAND_POINTS
from handspan.landmarks.skeleton import FINGERS, FINGERTIPS, INDEX_KNUCKLE, INDEX_TIP, LITTLE_KNUCKLE, PALM, WRIST

Angles = tuple[float, float, float]  # twist, tip and lean, as `turn` takes them
LENGTH, SPREAD, BEND = range(3)
_PICTURE_TO_SPACE = np.array([1, -1, -1], np.float32)
# From the palm's bone outwards. A fingertip can curl through more than half a turn, but hardly bends back.
_LEAST_BENDS = np.radians([[-180, -150, -150, -150], *[[-180, -110, -70, -50]] * 4])
# A tracker's depths are too shallow: at about this many times, a bone best keeps its length from letter to letter.
DEEPENED = np.array([1, 1, 1.6], np.float32)
_MOST_REFERENCES, _NEAREST_REFERENCES = 96, 3


class Poses(NamedTuple):
    bones: np.ndarray  # (hands, 5 fingers, 4 bones, length + spread + bend), against the palm
    turns: np.ndarray  # (hands, 4): quaternions

    def at(self, indices: np.ndarray) -> "Poses":
        return Poses(self.bones[indices], self.turns[indices])


def joined(*parts: Poses) -> Poses:
    return Poses(*(np.concatenate(column) for column in zip(*parts, strict=True)))


def turn(angles: np.ndarray) -> Rotation:
    """(..., 3) in degrees: a twist of the palm to the thumb's side, a tip forward, and a lean to that side."""
    return Rotation.from_euler("yxz", angles * (1, 1, -1), degrees=True)


def poses_of(hands: np.ndarray, is_left: bool | None = None) -> Poses:
    """From (hands, 21, xyz) as a tracker gives them. Left hands are mirrored; unless told, it judges by their looks."""
    points = _centred(hands) * _PICTURE_TO_SPACE
    points[_looks_left(points) if is_left is None else np.full(len(points), is_left), :, 0] *= -1
    # Fingers curl to the palm's front. A tracker is often unsure which way that faces: the picture is the same.
    points[(points @ _palm_axes(points))[:, FINGERTIPS, 2].sum(1) < 0, :, 2] *= -1
    axes = _palm_axes(points)
    chains = (points @ axes)[:, [(WRIST, *joints) for joints in FINGERS.values()]]
    x, y, z = np.moveaxis(np.diff(chains, axis=2), -1, 0)
    lengths = np.sqrt(x * x + y * y + z * z)
    palms = lengths[:, 1:, 0].mean(1)[:, None, None] + 1e-9
    bends = (np.arctan2(z, y) - _LEAST_BENDS) % (2 * np.pi) + _LEAST_BENDS
    bones = np.stack([lengths / palms, np.arctan2(x, np.hypot(y, z)), bends], -1)
    return Poses(bones.astype(np.float32), Rotation.from_matrix(axes).as_quat())


def seen(poses: Poses) -> np.ndarray:
    """(hands, 21, xyz) around the wrist, as a tracker gives them."""
    length, spread, bend = np.moveaxis(poses.bones, -1, 0)
    along = length * np.cos(spread)
    bones = np.stack([length * np.sin(spread), along * np.cos(bend), along * np.sin(bend)], -1)
    camera = Rotation.from_quat(poses.turns).as_matrix().astype(np.float32) * _PICTURE_TO_SPACE[:, None]
    points = np.zeros((len(bones), HAND_POINTS, 3), np.float32)
    points[:, 1:] = bones.cumsum(2).reshape(len(bones), -1, 3) @ camera.transpose(0, 2, 1)
    return points


def uprightness(turns: np.ndarray) -> np.ndarray:
    """The cosine of each palm's tilt."""
    x, _, z, _ = turns.T
    return np.asarray(1 - 2 * (x * x + z * z))


def has_depth(hands: np.ndarray) -> np.ndarray:
    return np.asarray(np.ptp(hands[..., 2], axis=-1) > 0)


def with_depth(hands: np.ndarray, references: np.ndarray) -> np.ndarray:
    """Tables often lack z. Each hand takes the depth of the references that can be turned to look most like it."""
    flat = _centred(hands)[..., :2]
    solid = _centred(references[:: 1 + len(references) // _MOST_REFERENCES])
    cameras = np.linalg.pinv(solid) @ flat[:, None]  # (hands, references, xyz, xy)
    across, down = cameras[..., 0], cameras[..., 1]
    scale = (_norm(across) + _norm(down)) / 2
    across = across / _norm(across)
    down = down - across * (across * down).sum(-1, keepdims=True)
    down = down / _norm(down)
    away = np.cross(across, down)
    # A mirror image fits as well as a view from behind does. The hand was seen from the same side as the reference.
    away *= np.where(away[..., 2:] < 0, -1, 1)
    views = solid @ (np.stack([across, down, away], -1) * scale[..., None])
    misfit = np.square(views[..., :2] - flat[:, None]).sum((2, 3))
    nearest = np.argsort(misfit, 1)[:, :_NEAREST_REFERENCES, None]
    size = np.ptp(hands[..., :2], axis=1).sum(1) / (np.ptp(flat, axis=1).sum(1) + 1e-9)
    return np.dstack([hands[..., :2], size[:, None] * np.take_along_axis(views[..., 2], nearest, 1).mean(1)])


def _looks_left(points: np.ndarray) -> np.ndarray:
    """An upright right hand has its thumb towards positive x, and one on its side points that way."""
    along = points[:, PALM[1:], :2].mean(1) - points[:, WRIST, :2]
    along = along / _norm(along)
    aside = points[..., 0] * along[:, 1:] - points[..., 1] * along[:, :1]
    thumb_side = aside[:, FINGERS["thumb"]].mean(1) + aside[:, INDEX_KNUCKLE] - aside[:, LITTLE_KNUCKLE]
    upright = along[:, 1].clip(0) ** 4
    pointing = points[:, INDEX_TIP, 0] - points[:, WRIST, 0]
    return np.asarray(upright * (thumb_side + aside[:, FINGERTIPS].mean(1)) + (1 - upright) * pointing / 2 < 0)


def _centred(hands: np.ndarray) -> np.ndarray:
    points = hands - hands[:, PALM].mean(1, keepdims=True)
    return points / (np.abs(points[..., :2]).max((1, 2), keepdims=True) + 1e-9)


def _palm_axes(points: np.ndarray) -> np.ndarray:
    """(hands, xyz, 3): as columns, towards the index finger's side, towards the knuckles, and their cross product."""
    # The small constants give axes even to a hand whose points all lie on one line.
    along = points[:, PALM[1:]].mean(1) - points[:, WRIST] + (0, 1e-6, 0)
    along = along / _norm(along)
    out = np.cross(points[:, INDEX_KNUCKLE] - points[:, LITTLE_KNUCKLE] + (1e-6, 0, 1e-7), along)
    out = out / _norm(out)
    return np.stack([np.cross(along, out), along, out], -1)


def _norm(vectors: np.ndarray) -> np.ndarray:
    return np.linalg.norm(vectors, axis=-1, keepdims=True) + 1e-20
