"""From key poses to hands in every frame, for many scripts at once."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from scipy.ndimage import gaussian_filter1d
from scipy.spatial.transform import Rotation

from handspan.landmarks.skeleton import PALM
from handspan.spelling_symbols import AGAIN
from handspan.synthesis.alphabet import Alphabet
from handspan.synthesis.pairs import Partners
from handspan.synthesis.poses import BEND, LENGTH, SPREAD, Poses, seen, turn
from handspan.synthesis.script import Key, Script, Shape

# How far each finger, from the thumb on, may give way to the next letter or keep to the last, in the greatest haste.
_COARTICULATION = np.array([0.35, 0.26, 0.26, 0.38, 0.5])
_UPRIGHT = 0.7  # the cosine of the greatest tilt at which a twist is style, and not part of the letter
_ARM_SECONDS, _SWAY_SECONDS = 0.05, 0.3  # an arm is too heavy to stop at every key, and never quite still


class Frames(NamedTuple):
    hands: np.ndarray  # (scripts, frames, 1 or 2 hands, 21, xyz)
    shown: np.ndarray  # (scripts, frames): a letter's index, BLANK, AGAIN or REST
    is_in_view: np.ndarray  # (scripts, frames, hands)


class _Timeline:
    """All the scripts' keys and shapes as columns, and where each frame of each script lies between two keys."""

    def __init__(self, scripts: Sequence[Script], times: np.ndarray) -> None:
        self.keys = Key(*np.array([key for script in scripts for key in script.keys]).T)
        self.shapes = Shape(*np.array([shape for script in scripts for shape in script.shapes]).T)
        self.owners = np.repeat(np.arange(len(scripts)), [len(script.keys) for script in scripts])
        shape_counts = np.array([len(script.shapes) for script in scripts])
        self.shape_of = np.asarray(self.keys.shape, int) + (shape_counts.cumsum() - shape_counts)[self.owners]
        # One clock for all the scripts, on which they follow one another.
        offsets = np.arange(len(scripts)) * (max(script.time for script in scripts) + 1)
        clock = self.keys.time + offsets[self.owners]
        ends = np.array([script.time for script in scripts])[:, None]
        moments = times.clip(1e-6, ends - 1e-6) + offsets[:, None]
        self.after = np.searchsorted(clock, moments)
        self.before = self.after - 1
        self.seconds = clock[self.after] - clock[self.before]
        self.share = ((moments - clock[self.before]) / self.seconds).astype(np.float32)
        self.eased = (0.75 * _eased(self.share) + 0.25 * self.share)[..., None]
        self.midway = np.sin(np.pi * self.share)[..., None] ** 2

    def shown(self) -> np.ndarray:
        """A letter can be read a little before it is fully formed, and a little after."""
        shows, passes = np.asarray(self.keys.shows, int), np.asarray(self.keys.passes, int)[self.after]
        margin = np.minimum(np.where(passes == AGAIN, 0.15, 0.3), 0.1 + 0.05 / self.seconds)
        is_near = [self.share < margin, self.share > 1 - margin]
        return np.select(is_near, [shows[self.before], shows[self.after]], passes)


def animate(
    alphabet: Alphabet, scripts: Sequence[Script], times: np.ndarray, random: np.random.Generator | None = None
) -> Frames:
    """`times` is (scripts, frames), evenly spaced. With `random`, each script has its own hand, camera and accent."""
    timeline = _Timeline(scripts, times)
    hands = _hand(alphabet.poses, timeline, random)[:, :, None]
    is_in_view = np.asarray(timeline.keys.is_in_view, bool)[timeline.after, None]
    if alphabet.partners:
        partner, is_there = _partner(alphabet.partners, hands[:, :, 0], timeline, random)
        hands = np.stack([hands[:, :, 0], partner], 2)
        is_in_view = np.concatenate([is_in_view, is_in_view & is_there], 2)
    places = np.stack([timeline.keys.x, timeline.keys.y], 1)
    path = places[timeline.before] + timeline.eased * (places[timeline.after] - places[timeline.before])
    if random:
        hands, path = _on_an_arm(hands, path, 1 / (times[0, 1] - times[0, 0]), random)
    hands[..., :2] += path[:, :, None, None]
    return Frames(hands, timeline.shown(), is_in_view)


def _hand(stills: Poses, timeline: _Timeline, random: np.random.Generator | None) -> np.ndarray:
    """(scripts, frames, 21, xyz) around the wrist."""
    bones, rotations = _key_poses(stills, timeline, random)
    if random:
        bones, rotations = _personal(bones, rotations, timeline.owners, random)
    turns, before, after, count = rotations.as_quat(), timeline.before, timeline.after, len(bones)
    # Fingers set off and arrive slightly out of step.
    late, early = (0.35 * random.random((2, count, 5), np.float32)) if random else np.zeros((2, count, 5))
    shares = _eased((timeline.share[..., None] - late[after]) / (1 - late - early)[after])
    moving = bones[before] + shares[..., None, None] * (bones[after] - bones[before])
    opening = np.asarray(timeline.keys.opening)[:, None] * (random.uniform(0.4, 1.2, (count, 4)) if random else 1)
    moving[:, :, 1:, 1:, BEND] *= (1 - opening[after] * timeline.midway)[..., None]
    turning = _between(turns[before], turns[after], timeline.eased)
    return seen(Poses(np.concatenate(moving), np.concatenate(turning))).reshape(*after.shape, -1, 3)


def _partner(
    partners: Partners, first: np.ndarray, timeline: _Timeline, random: np.random.Generator | None
) -> tuple[np.ndarray, np.ndarray]:
    """The other hand, and whether it is in view. However the two are bent and turned, they touch where they did."""
    hand = _hand(partners.poses, timeline, random) * np.array([-1, 1, 1], np.float32)
    stills = np.asarray(timeline.shapes.still, int)[timeline.shape_of]
    start, end = (partners.shift(stills[keys], first, hand) for keys in (timeline.before, timeline.after))
    shift = start + timeline.eased * (end - start)
    is_idle = partners.is_idle[stills]
    is_gone = np.zeros_like(is_idle)
    if random:
        # The hands part between letters, and tap twice for a double one.
        parting = random.normal((0.35, 0.1), 0.35, (len(stills), 2)) * (np.asarray(timeline.keys.passes) < 0)[:, None]
        shift += timeline.midway * parting[timeline.after]
        is_gone = is_idle & (random.random(len(first)) < 0.5)[timeline.owners]
    hand[..., :2] += shift[:, :, None]
    return hand, ~is_gone[np.where(timeline.share < 0.5, timeline.before, timeline.after), None]


def _on_an_arm(
    hands: np.ndarray, path: np.ndarray, rate: float, random: np.random.Generator
) -> tuple[np.ndarray, np.ndarray]:
    """The hands and their path, swaying, and nearer or further. A wrist that bends is often carried the other way."""
    count, frames = path.shape[:2]
    spread = _SWAY_SECONDS * rate
    sway = gaussian_filter1d(random.standard_normal((count, frames, 3)), spread, 1) * np.sqrt(3.5 * spread)
    sway *= np.exp(random.uniform(np.log(0.02), np.log(0.18), (count, 1, 1)))
    pivot = random.random((count, 1, 1, 1, 1), np.float32) * hands[:, :, :1, PALM].mean(3, keepdims=True)
    nearness = np.exp(0.35 * sway[..., 2, None, None, None]).astype(np.float32)
    return (hands - pivot) * nearness, gaussian_filter1d(path, _ARM_SECONDS * rate, 1) + sway[..., :2]


def _key_poses(stills: Poses, timeline: _Timeline, random: np.random.Generator | None) -> tuple[np.ndarray, Rotation]:
    shapes, keys, shape_of = timeline.shapes, timeline.keys, timeline.shape_of
    own, other = stills.at(np.asarray(shapes.still, int)), stills.at(np.asarray(shapes.other, int))
    change = np.zeros_like(own.bones)
    turns = _facing_the_camera(own.turns, np.asarray(shapes.facing))
    if random:
        haste = np.asarray(shapes.haste)[:, None]
        for step in -1, 1:
            pull = haste * _COARTICULATION * random.random((len(change), 5)) ** 2
            # A thumb that the letter does not need is free to get ready for the next.
            pull[:, 0] += np.asarray(shapes.loose_thumb) * (0.75 if step < 0 else 0.3) * random.random(len(change))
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
    return first + share * (second * np.where((first * second).sum(-1, keepdims=True) < 0, -1, 1) - first)


def _eased(share: np.ndarray) -> np.ndarray:
    share = share.clip(0, 1)
    return share * share * (3 - 2 * share)
