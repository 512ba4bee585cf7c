"""Small datasets and runs, made from the bundled landmarks."""

import hashlib
import json
import subprocess
import sys
from functools import cache

import numpy as np

from handspan.datasets import DatasetWriter, open_dataset
from handspan.landmarks import Landmarks
from handspan.landmarks.activity import body_frame, hands_by_prominence, noses, raised_hands
from handspan.landmarks.points import HANDS, LEFT_HAND, POSE, both_hands
from handspan.landmarks.skeleton import INDEX_TIP, WRISTS
from handspan.networks import preset, varied
from handspan.synthesis import spell
from handspan.training.runs import create_run, plan_run
from handspan.training.trainer import execute_run

COMMAND = [sys.executable, "-m", "handspan_apps"]


@cache
def hands_of(letter, signer="rahman"):
    """(samples, 21, 2)"""
    data = open_dataset()
    own = [sample for sample in data.samples if (sample.label, sample.signer) == (letter, signer)]
    return np.stack([hands_by_prominence(data.landmarks(sample).points[0])[0, :, :2] for sample in own])


def hand(letter):
    """With its wrist at the same place, whichever letter it is."""
    points = hands_of(letter)[10]
    return points - points[0] + np.float32([0.6, 0.7])


def pair(first, second, offset):
    landmarks = Landmarks.from_hand(first)
    landmarks.points[0, LEFT_HAND] = Landmarks.from_hand(second - second[0] + first[0] + offset).right_hand[0]
    return landmarks


def open_palm():
    points = hand("B").copy()
    for finger, lean in enumerate((1.0, 0.3, 0, -0.25, -0.6)):
        side = np.sign(points[5, 0] - points[17, 0])
        reach = np.linalg.norm(points[9] - points[0]) * np.float32([[0.4], [0.65], [0.85]])
        points[4 * finger + 2 : 4 * finger + 5] = points[4 * finger + 1] + reach * [side * np.sin(lean), -np.cos(lean)]
    return points


def turned(points, degrees):
    cos, sin = np.cos(np.radians(degrees)), np.sin(np.radians(degrees))
    return (points - points[0]) @ np.float32([[cos, sin], [-sin, cos]]) + points[0]


def script(text, fps):
    """As in "A.6 -1": a letter, or - for no hand and ~ for an open one, and its seconds."""
    shapes = {"-": None, "~": open_palm()}
    return [
        shapes[step[0]] if step[0] in shapes else hand(step[0])
        for step in text.split()
        for _ in range(round(float(step[1:]) * fps))
    ]


def horns(index):
    points = hands_of("Y")[index].copy()
    points[5:9] += hands_of("L")[index][5:9] - hands_of("L")[index][5] - points[5:9] + points[5]
    return Landmarks.from_hand(points)


def make_dataset(name, rows):
    """`rows` are (label, signer, landmarks or one hand), with a take as an optional fourth."""
    are_clips = isinstance(rows[0][2], Landmarks) and rows[0][2].scope == "body"
    with DatasetWriter(name, "clip" if are_clips else "still") as writer:
        for index, (label, signer, points, *take) in enumerate(rows):
            landmarks = points if isinstance(points, Landmarks) else Landmarks.from_hand(points)
            writer.add(
                landmarks,
                label,
                hashlib.sha256(f"{name}{index}".encode()).hexdigest()[:20],
                "external",
                signer,
                take="".join(take),
            )
    return open_dataset(name)


def small_dataset(name="small", letters="ABL", signers=("rahman", "cortic", "lee"), count=8):
    return make_dataset(
        name, [(x, signer, points) for signer in signers for x in letters for points in hands_of(x, signer)[:count]]
    )


def run(name, data, split=None, fold=0, seed=0, **changes):
    return execute_run(create_run(plan_run(varied(preset(name), **changes), data, split, fold, seed)))


def handspan(*arguments, **options):
    return subprocess.run(
        [*COMMAND, *map(str, arguments)], capture_output=True, encoding="utf-8", check=False, **options
    )


def json_lines(*arguments, status=0):
    done = handspan(*arguments, "--json")
    assert done.returncode == status, done.stderr
    return [json.loads(line) for line in done.stdout.splitlines()]


def scratching(clip, seed=0):
    """A real one-handed clip whose hand now stops to rub the nose for a second; None if it never nears the face."""
    raised = raised_hands(clip.points)
    side, width = raised.sum(0).argmax(), body_frame(clip)[1]
    gaps = np.linalg.norm(both_hands(clip.points)[:, side, INDEX_TIP, :2] - noses(clip.points), axis=-1)
    near = np.flatnonzero(gaps < 0.45 * width)
    if len(near) < 8 or raised[:, 1 - side].mean() > 0.1:
        return None
    points = clip.points[np.r_[: near[0], [near[len(near) // 2]] * 30, near[-1] : len(clip)]]
    times, hand = np.arange(len(points), dtype=np.float32) / 30, both_hands(points)[:, side]
    spot, sway = np.random.default_rng(seed).normal(0, 0.025 * width, (2, 2))
    to_the_nose = noses(points[near[0]]) + spot - hand[near[0], INDEX_TIP, :2]
    pull = np.interp(times - times[near[0]], [-0.25, 0, 1, 1.25], [0, 1, 1, 0])[:, None]
    shift = pull * (to_the_nose + np.sin(2 * np.pi * 3 * times)[:, None] * sway)
    hand[..., :2] += shift[:, None]
    points[:, POSE.start + WRISTS[side], :2] += shift
    return Landmarks(points, times)


PATHS = {"across": (0.25, 0), "down": (0, 0.25), "up": (0.05, -0.2)}


def moving_sign(points, path, seconds=1.0, rest=0.5):
    """A clip of someone who raises a hand of this shape, moves it along `path`, and lowers it again."""
    times = np.arange(0, seconds + 2 * rest, 1 / 30, dtype=np.float32)
    frames = np.full((len(times), 203, 4), np.nan, np.float32)
    for index, place in ((0, (0.65, 0.3)), (11, (0.85, 0.55)), (12, (0.45, 0.55))):
        frames[:, POSE.start + index] = (*place, 0, 1)
    shape = 0.15 * (points - points[0]) / np.ptp(points, axis=0).max()
    done = (times - rest) / seconds
    for frame, share in zip(frames, done, strict=True):
        if 0 <= share <= 1:
            frame[21:42] = Landmarks.from_hand(shape + (0.5, 0.6) + share * np.array(path)).right_hand[0]
    return Landmarks(frames, times)


def moving_dataset(name="moving", signers=("rahman", "cortic", "lee"), count=4):
    """Three made-up signs, each with its own handshape and path, from real hands."""
    signs = zip(PATHS.items(), "ABL", strict=True)
    return make_dataset(
        name,
        [
            (label, signer, moving_sign(points, path))
            for (label, path), letter in signs
            for signer in signers
            for points in hands_of(letter, signer)[:count]
        ],
    )


def phrases_dataset(texts, shapes):
    """Each text by three signers, whose hands for its characters are those of the letters in `shapes`."""
    with DatasetWriter("phrases", "clip") as writer:
        for signer in ("rahman", "cortic", "lee"):
            for number, text in enumerate(texts):
                own = {character: hands_of(letter, signer)[number] for character, letter in shapes.items()}
                spelled = spell(text.upper(), own, letters_per_second=3, strokes=False)
                points = np.full((len(spelled.times), 203, 4), np.nan, np.float32)
                points[:, HANDS] = [Landmarks.from_hand(0.1 * x + 0.5).points[0] for x in spelled.hands]
                key = hashlib.sha256(f"{number}{signer}".encode()).hexdigest()[:20]
                writer.add(Landmarks(points, spelled.times), text, key, "external", signer, is_spelled=True)
    return open_dataset("phrases")
