"""From key poses to a hand in every frame, for many scripts at once."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from scipy.spatial.transform import Rotation

from handspan.spelling_symbols import AGAIN
from handspan.synthesis.alphabet import Alphabet
from handspan.synthesis.poses import BEND, LENGTH, SPREAD, Poses, seen, turn
from handspan.synthesis.script import Key, Script, Shape

# How far each finger, from the thumb on, may give way to the next letter or keep to the last, in the greatest haste.
_COARTICULATION = np.array([0.3, 0.22, 0.22, 0.3, 0.42])
_UPRIGHT = 0.7  # the cosine of the greatest tilt at which a twist is style, and not part of the letter


class Frames(NamedTuple):
    hands: np.ndarray  # (scripts, frames, 21, xyz)
    shown: np.ndarray  # (scripts, frames): a letter's index, BLANK, AGAIN or REST
    is_in_view: np.ndarray


def animate(
    alphabet: Alphabet, scripts: Sequence[Script], times: np.ndarray, random: np.random.Generator | None = None
) -> Frames:
    """`times` is (scripts, frames). With `random`, each script gets a hand, a camera and an accent of its own."""
    keys = Key(*np.array([key for script in scripts for key in script.keys]).T)
    shapes = Shape(*np.array([shape for script in scripts for shape in script.shapes]).T)
    owners = np.repeat(np.arange(len(scripts)), [len(script.keys) for script in scripts])
    shape_counts = np.array([len(script.shapes) for script in scripts])
    shape_of = np.asarray(keys.shape, int) + (shape_counts.cumsum() - shape_counts)[owners]
    bones, rotations = _key_poses(alphabet.poses, shapes, keys, shape_of, random)
    if random:
        bones, rotations = _personal(bones, rotations, owners, random)
    turns = rotations.as_quat()

    # One clock for all the scripts, on which they follow one another.
    offsets = np.arange(len(scripts)) * (max(script.time for script in scripts) + 1)
    clock = keys.time + offsets[owners]
    ends = np.array([script.time for script in scripts])[:, None]
    moments = (times.clip(1e-6, ends - 1e-6) + offsets[:, None]).ravel()
    after = np.searchsorted(clock, moments)
    before, seconds = after - 1, clock[after] - clock[after - 1]
    share = ((moments - clock[before]) / seconds).astype(np.float32)

    # Fingers set off and arrive slightly out of step.
    late, early = (0.35 * random.random((2, len(clock), 5), np.float32)) if random else np.zeros((2, len(clock), 5))
    finger_shares = _eased((share[:, None] - late[after]) / (1 - late - early)[after])
    moving = bones[before] + finger_shares[..., None, None] * (bones[after] - bones[before])
    opening = np.asarray(keys.opening)[:, None] * (random.uniform(0.4, 1.2, (len(clock), 4)) if random else 1)
    moving[:, 1:, 1:, BEND] *= (1 - opening[after] * np.sin(np.pi * share)[:, None] ** 2)[..., None]
    eased = (0.75 * _eased(share) + 0.25 * share)[:, None]
    places = np.stack([keys.x, keys.y], 1)
    hands = seen(Poses(moving, _between(turns[before], turns[after], eased)))
    hands[..., :2] += (places[before] + eased * (places[after] - places[before]))[:, None]

    # A letter can be read a little before it is fully formed, and a little after.
    shows, passes = np.asarray(keys.shows, int), np.asarray(keys.passes, int)
    margin = np.minimum(np.where(passes[after] == AGAIN, 0.15, 0.3), 0.1 + 0.05 / seconds)
    shown = np.select([share < margin, share > 1 - margin], [shows[before], shows[after]], passes[after])
    is_in_view = np.asarray(keys.is_in_view, bool)[after]
    return Frames(hands.reshape(*times.shape, -1, 3), shown.reshape(times.shape), is_in_view.reshape(times.shape))


def _key_poses(
    stills: Poses, shapes: Shape, keys: Key, shape_of: np.ndarray, random: np.random.Generator | None
) -> tuple[np.ndarray, Rotation]:
    own, other = stills.at(np.asarray(shapes.still, int)), stills.at(np.asarray(shapes.other, int))
    change = np.zeros_like(own.bones)
    turns = _facing_the_camera(own.turns, np.asarray(shapes.facing))
    if random:
        haste = np.asarray(shapes.haste)[:, None]
        for step in -1, 1:
            pull = haste * _COARTICULATION * random.random((len(change), 5)) ** 2
            change += pull[..., None, None] * (np.roll(own.bones, step, 0) - own.bones)
            turns = _between(turns, np.roll(turns, step, 0), 0.25 * haste * random.random((len(change), 1)) ** 2)
        bends = random.normal(0, 0.09, (len(change), 5, 3)) + random.normal(0, 0.07, (len(change), 1, 3))
        change[:, :, 1:, BEND] += bends.cumsum(-1)
        change[:, :, 1:, SPREAD] += random.normal(0, (0.1, 0.04, 0.04, 0.04, 0.07), (len(change), 5))[..., None]
    drift = np.asarray(keys.drift, np.float32)[:, None, None, None]
    bones = (own.bones + change)[shape_of] + drift * (other.bones - own.bones)[shape_of]
    return bones, turn(np.stack([keys.twist, keys.tip, keys.lean], 1)) * Rotation.from_quat(turns[shape_of])


def _facing_the_camera(turns: np.ndarray, shares: np.ndarray) -> np.ndarray:
    """Learners turn C and O sideways, to show them. Fluent signers keep the palm forward."""
    rotations = Rotation.from_quat(turns)
    axes = rotations.as_matrix()
    twist = np.arctan2(-axes[:, 2, 0], axes[:, 2, 2]) * shares * (axes[:, 1, 1] > _UPRIGHT)
    return (rotations * Rotation.from_rotvec(-twist[:, None] * (0, 1, 0))).as_quat()


def _personal(
    bones: np.ndarray, turns: Rotation, owners: np.ndarray, random: np.random.Generator
) -> tuple[np.ndarray, Rotation]:
    count = owners[-1] + 1
    lengths = random.normal(0, 0.04, (count, 5, 4))
    lengths[:, :, 1:] += random.normal(0, 0.08, (count, 1, 1))
    bones[..., LENGTH] *= np.exp(lengths)[owners]
    bones[:, 1:, 0, SPREAD] *= np.exp(random.normal(0, 0.1, (count, 1)))[owners]
    view = random.normal((5, 5, 0), (20, 14, 10), (count, 3))
    return bones, turn(view[owners]) * turns


def _between(first: np.ndarray, second: np.ndarray, share: np.ndarray) -> np.ndarray:
    """Of quaternions, by the shorter way round. The result is not of unit length."""
    return first + share * (second * np.where((first * second).sum(1, keepdims=True) < 0, -1, 1) - first)


def _eased(share: np.ndarray) -> np.ndarray:
    share = share.clip(0, 1)
    return share * share * (3 - 2 * share)
