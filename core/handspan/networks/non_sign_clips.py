"""Made-up movements that are no sign, so that a network can learn to say so.

Real clips get other fingers, another tilt, another place and another path, all at once, so they rarely land on a sign.
Some become a hand that rubs the nose, an eye or the hair.
"""

import torch
from torch import Tensor
from torch.nn import functional

from handspan.landmarks.points import HAND_POINTS
from handspan.landmarks.skeleton import INDEX_KNUCKLE, INDEX_TIP, LITTLE_KNUCKLE, MIDDLE_KNUCKLE, WRIST
from handspan.networks.clip_geometry import ELBOW_POINT, NOSE_POINT, mirrored, palm_centres
from handspan.networks.geometry import chance, flip_x, length, noise
from handspan.networks.hand_geometry import turned

_BONES = (0.42, 0.28, 0.23)  # in palm lengths
_FOLDED = (1.1, 2.8, 3.4)  # radians from straight, for each bone
_SPREAD = (0.9, 0.2, 0.0, -0.2, -0.5)
_SIDES = (-1.0, 1.0)
_TOUCH_SHARE = 0.3


def non_sign_clips(clips: Tensor) -> Tensor:
    """One from each of `clips`."""
    clips = _led_by_the_right(clips)
    hands = clips[..., :HAND_POINTS, :3]
    real_path, is_touch = palm_centres(hands), chance(clips, _TOUCH_SHARE)
    shapes = hands - real_path
    shapes = torch.where(is_touch & chance(clips, 0.5), shapes, _other_fingers(shapes))
    shapes = torch.where(is_touch & chance(clips, 0.5), shapes[:, shapes.shape[1] // 2, None], shapes)  # held
    shapes = torch.where(is_touch, _upwards(shapes), _tilted(shapes, 0.9))
    above_the_nose = 0.2 * noise(clips, 1, 1, 1, 3)
    above_the_nose[..., 1] = -above_the_nose[..., 1].abs()
    on_the_head = torch.where(chance(clips, 0.5), 0.03 * noise(clips, 1, 1, 1, 3), above_the_nose)
    touch = clips[..., NOSE_POINT:, :3] + on_the_head - shapes[..., INDEX_TIP, None, :] + _fidget(clips, 0.02)
    path = torch.where(is_touch, touch, _anywhere(clips) + _other_movement(real_path))
    path = real_path.lerp(path, _while_signing(clips))
    clips[..., :HAND_POINTS, :3] = shapes + path
    clips[..., ELBOW_POINT, :2] += 0.4 * (path - real_path)[..., 0, :2]
    left = torch.where(chance(clips, 0.25), flip_x(clips[:, :, 1:]), clips[:, :, :1])
    left[..., NOSE_POINT, :] = clips[:, :, 1:, NOSE_POINT]
    left[..., 3:] *= ~(chance(clips, 0.3) | is_touch)
    return torch.cat([left, clips[:, :, 1:]], 2)


def _led_by_the_right(clips: Tensor) -> Tensor:
    knuckles = clips[..., MIDDLE_KNUCKLE, :]
    height = ((1.3 - knuckles[..., 1]).clamp(min=0) * knuckles[..., 3]).sum(1)
    return torch.where((height[:, 0] > height[:, 1]).view(-1, 1, 1, 1, 1), mirrored(clips), clips)


def _other_fingers(shapes: Tensor) -> Tensor:
    """Most fingers are straightened or curled anew, on the palm as it was."""
    fingers = shapes[..., 1:, :].unflatten(3, (5, 4))
    along, across = (
        (shapes[..., to, :] - shapes[..., start, :])[..., None, None, :]
        for start, to in ((WRIST, MIDDLE_KNUCKLE), (LITTLE_KNUCKLE, INDEX_KNUCKLE))
    )
    palm, along, across = length(along)[..., None], *(functional.normalize(v, dim=-1) for v in (along, across))
    outward = torch.linalg.cross(across, along) * torch.tensor(_SIDES).view(2, 1, 1, 1)
    curl, is_curled, is_changed = torch.rand(3, len(shapes), 1, 1, 5, 1, 1)
    bend = curl * (is_curled < 0.6) * torch.tensor(_FOLDED)[:, None]
    lean = torch.tensor(_SPREAD)[:, None, None] * torch.rand(len(shapes), 1, 1, 1, 1, 1)
    bones = ((along + across * lean) * bend.cos() + outward * bend.sin()) * palm * torch.tensor(_BONES)[:, None]
    posed = torch.cat([fingers[..., :1, :], fingers[..., :1, :] + bones.cumsum(-2)], -2)
    return torch.cat([shapes[..., :1, :], torch.where(is_changed < 0.6, posed, fingers).flatten(3, 4)], 3)


def _rolled(points: Tensor, angle: Tensor) -> Tensor:
    return torch.cat([turned(points, torch.stack([angle.cos(), angle.sin()], -1)), points[..., 2:]], -1)


def _tilted(points: Tensor, by: float) -> Tensor:
    """Each hand as the other's mirror image would be."""
    return _rolled(points, by * noise(points, 1, 1, 1) * torch.tensor(_SIDES)[:, None])


def _upwards(shapes: Tensor) -> Tensor:
    """With the index fingertip roughly above the wrist, as it is when the arm reaches the head."""
    reach = (shapes[..., INDEX_TIP, :] - shapes[..., WRIST, :]).median(1, keepdim=True).values[..., None, :]
    return _tilted(_rolled(shapes, torch.atan2(-reach[..., 0], -reach[..., 1])), 0.5)


def _anywhere(clips: Tensor) -> Tensor:
    x = (0.3 * noise(clips, 2) - 0.2) * torch.tensor(_SIDES)
    y = torch.empty(len(clips), 1).uniform_(-1, 0.9) + 0.15 * noise(clips, 2)
    return torch.stack([x, y, torch.zeros_like(x)], -1)[:, None, :, None]


def _fidget(clips: Tensor, size: float) -> Tensor:
    wander = functional.interpolate(noise(clips, 2, 9), clips.shape[1], mode="linear").transpose(1, 2)
    return functional.pad(wander, (0, 1))[:, :, None, None] * size * (0.9 * noise(clips, 1, 1, 1, 1)).exp()


def _other_movement(path: Tensor) -> Tensor:
    movement = _tilted(path - path.median(1, keepdim=True).values, 2)
    movement = torch.where(chance(path, 0.5), movement.flip(1), movement)
    return torch.where(chance(path, 0.5), _fidget(path, 0.06), movement)


def _while_signing(clips: Tensor) -> Tensor:
    """From 0 to 1 and back, so that the hands rise and fall as they really did."""
    shares = torch.linspace(0, 1, clips.shape[1]).view(-1, 1, 1, 1)
    ramp = torch.empty(len(clips), 1, 1, 1, 1).uniform_(-0.15, 0.3).clamp(min=1e-3)
    return ((shares.minimum(1 - shares) + 0.01) / ramp).clamp(max=1)
