"""A made-up two-handed alphabet, from pairs of real hands, and its spelling, made without `handspan.synthesis`."""

from itertools import pairwise

import numpy as np

from handspan.datasets import dataset_names, open_dataset
from handspan.landmarks import Landmarks
from handspan.landmarks.points import both_hands
from tests.support.made import hands_of, make_dataset, turned

# The ASL shapes of the base hand and the active one, and the point of each that touches the other.
# As in BSL, the vowels differ only in which fingertip is touched, and C takes one hand.
LETTERS = {
    "A": ("B", "D", 4, 8),
    "E": ("W", "D", 8, 8),
    "I": ("W", "D", 12, 8),
    "O": ("W", "D", 16, 8),
    "U": ("Y", "D", 20, 8),
    "T": ("B", "D", 0, 8),
    "N": ("B", "U", 9, 12),
    "V": ("B", "V", 9, 12),
    "G": ("S", "S", 10, 17),
    "C": (None, "C", None, None),
}


def _right_hand(shape, signer, index):
    """A tenth of the picture from wrist to knuckle, with the thumb to the right."""
    hands = hands_of(shape, signer)
    points = hands[index % len(hands)] - hands[index % len(hands)][0]
    return 0.1 * points * (np.sign(points[2, 0] - points[17, 0]), 1) / np.linalg.norm(points[9])


def _pair(letter, signer, index):
    base, active, touched, touching = LETTERS[letter]
    active = _right_hand(active, signer, index)
    if base is None:
        return np.stack([active, -_right_hand("B", signer, index)]) + np.array([[[0.45, 0.6]], [[0.8, 0.9]]])
    base, active = _right_hand(base, signer, index) * (-1, 1) + (0.6, 0.6), turned(active, 65)
    return np.stack([active - active[touching] + base[touched], base])


def _landmarks(frames):
    points = np.zeros((len(frames), 42, 4), np.float32)
    both_hands(points)[..., :2] = frames
    return Landmarks(points, np.arange(len(frames), dtype=np.float32) / 30)


def still(letter, signer, index):
    return _landmarks(_pair(letter, signer, index)[None])


def dataset(signers, letters=LETTERS):
    if (name := f"two-handed-{len(letters)}") in dataset_names():
        return open_dataset(name)
    return make_dataset(name, [(x, who, still(x, who, i)) for x in letters for who in signers for i in range(20)])


def spelled(text, signer, letters_per_second, side=1, seed=0):
    """The hands jitter and part between letters, and come in any order, as a tracker may mix up left and right."""
    random, period = np.random.default_rng(seed), round(30 / letters_per_second)
    pairs = [_pair(letter, signer, random.integers(20)) for letter in text]
    shares = np.linspace(0, 1, min(period // 2, 15) + 2)[1:-1, None, None, None]
    parted = np.sin(np.pi * shares) * [[[-0.03, 0]], [[0.01, 0]]]
    frames = [pairs[0]] * period
    for first, second in pairwise(pairs):
        frames += [*(first + shares * (second - first) + parted), *[second] * (period - len(shares))]
    frames = np.array([random.permutation(pair) for pair in frames])
    return _landmarks((frames + random.normal(0, 0.001, frames.shape)) * (side, 1))
