"""Signs taught by example. Nothing is trained: a taught sign wins where its examples are the nearest thing known."""

from collections.abc import Sequence
from functools import cached_property

import numpy as np
import torch

from handspan.labels import identity
from handspan.models.calibration import Calibration, familiarity
from handspan.recognition.results import Guess

# In the units of a description, for stills and for clips:
_REACH = {"still": 0.68, "clip": 1.1}  # how far a sign may be from its examples
_SOFTNESS = {"still": 0.05, "clip": 0.04}  # how much nearer one sign must be than another to be e times as likely
_TOO_CLOSE = {"still": 0.42, "clip": 0.7}
# Prototypes are averages, and so lie nearer to everything than single examples do.
_HANDICAP = 1.1
_SHRINKAGE = 0.4


class FewShot:
    def __init__(self, labels: Sequence[str], calibration: Calibration) -> None:
        self._classes = {label: index for index, label in enumerate(labels)}
        self._prototypes = calibration.prototypes.numpy()
        self._kind = calibration.kind
        self._taught: dict[str, list[np.ndarray]] = {}
        self._overrules_declining: set[str] = set()

    @property
    def has_pairs(self) -> bool:
        """Whether any example has two hands where the model reads one."""
        return any(len(example) != self._prototypes.shape[-1] for taught in self._taught.values() for example in taught)

    def add(self, label: str, guess: Guess) -> None:
        # Correcting a misread B must not make a B of the open hand beside it.
        if label not in self._classes or not guess.is_known:
            self._overrules_declining.add(label)
        examples = self._taught.setdefault(label, [])
        alike = [example for example in examples if len(example) == guess.description.shape[1]]
        # Turned the same way as the first, so that they can be averaged.
        examples.append(guess.description[self._apart(guess, np.stack(alike[:1])).argmin() if alike else 0])

    def revised(self, guess: Guess) -> Guess:
        distances = self._distances(guess)
        if not guess.is_known:
            distances = {label: distances[label] for label in distances if label in self._overrules_declining}
        if not distances or min(distances.values()) > _REACH[self._kind]:
            return guess
        built_in = _HANDICAP * self._built_in_distance(guess) if guess.is_known else np.inf
        nearness = np.exp(-np.array([built_in, *distances.values()], float) / _SOFTNESS[self._kind])
        own_share, *shares = (nearness / nearness.sum()).tolist()
        probabilities = {label: p * own_share for label, p in guess.probabilities.items()}
        # Being the nearest thing known does not make it near.
        chances = familiarity(torch.tensor([*distances.values()]) / _REACH[self._kind], self._kind).tolist()
        for label, share, chance in zip(distances, shares, chances, strict=True):
            probabilities[label] = probabilities.get(label, 0) + share * chance
        return Guess(probabilities, True, guess.description, is_taught=own_share < 0.5)

    def rival(self, label: str, guess: Guess) -> str | None:
        distances = self._distances(guess)
        if guess.label and guess.confidence > 0.5:
            distances[guess.label] = min(self._built_in_distance(guess), distances.get(guess.label, np.inf))
        others = {other: distance for other, distance in distances.items() if identity(other) != identity(label)}
        nearest = min(others, key=others.__getitem__, default=None)
        return nearest if nearest and others[nearest] < _TOO_CLOSE[self._kind] else None

    def _built_in_distance(self, guess: Guess) -> float:
        prototypes = self._prototypes[self._classes[guess.top[0][0]]]
        return float(self._apart(guess, prototypes[np.isfinite(prototypes[:, 0])]).min(initial=np.inf))

    def _distances(self, guess: Guess) -> dict[str, float]:
        distances = {}
        for label, examples in self._taught.items():
            if alike := [example for example in examples if len(example) == guess.description.shape[1]]:
                distances[label] = float(self._apart(guess, np.stack([*alike, np.mean(alike, 0)])).min())
        return distances

    def _apart(self, guess: Guess, vectors: np.ndarray) -> np.ndarray:
        """(alternatives, vectors)"""
        differences = guess.description[:, None] - vectors
        is_comparable = self._kind == "still" and vectors.shape[1] == self._prototypes.shape[-1]
        return np.linalg.norm(differences @ self._metric if is_comparable else differences, axis=-1)

    @cached_property
    def _metric(self) -> np.ndarray:
        """Discounts the ways in which hands vary within one sign, as each sign's prototypes show them."""
        size = self._prototypes.shape[-1]
        mirror = np.resize(np.array([-1, 1], np.float32), size)
        spread = 1e-6 * np.eye(size)
        for prototypes in self._prototypes:
            own = prototypes[np.isfinite(prototypes[:, 0])]
            plain, mirrored = own[:, None] - own, own[:, None] - own * mirror
            is_plain = np.linalg.norm(plain, axis=-1) < np.linalg.norm(mirrored, axis=-1)
            gaps = np.where(is_plain[..., None], plain, mirrored).reshape(-1, size)
            gaps = gaps / (0.3 + np.linalg.norm(gaps, axis=-1, keepdims=True))  # an odd prototype must not dominate
            spread += gaps.T @ gaps + (gaps * mirror).T @ (gaps * mirror)
        variances, axes = np.linalg.eigh(spread * size / np.trace(spread))
        return (axes * np.sqrt((1 + _SHRINKAGE) / (variances + _SHRINKAGE))).astype(np.float32)
