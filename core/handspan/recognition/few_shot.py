"""Signs taught by example. Nothing is trained: a taught sign wins where its examples are the nearest thing known."""

from dataclasses import replace
from functools import cached_property

import numpy as np
import torch

from handspan.labels import identity
from handspan.models.calibration import known_probability
from handspan.models.model import Model
from handspan.recognition.results import Guess


class FewShot:
    def __init__(self, model: Model) -> None:
        self._classes = dict(zip(model.labels, model.choice.named.tolist(), strict=True))
        self._prototypes = model.calibration.prototypes.numpy()
        self._settings, self._rule = model.config.task.few_shot, model.config.task.declining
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
        alike = [example for example in examples if len(example) == guess.descriptor.shape[1]]
        # Turned the same way as the first, so that they can be averaged.
        examples.append(guess.descriptor[self._apart(guess, np.stack(alike[:1])).argmin() if alike else 0])

    def revised(self, guess: Guess) -> Guess:
        distances = self._distances(guess)
        if not guess.is_known:
            distances = {label: distances[label] for label in distances if label in self._overrules_declining}
        if not distances or min(distances.values()) > self._settings.threshold:
            return guess
        built_in = self._settings.handicap * self._built_in_distance(guess) if guess.is_known else np.inf
        built_in += self._settings.doubt_handicap * (1 - guess.confidence)
        nearness = np.exp(-np.array([built_in, *distances.values()], float) / self._settings.temperature)
        own_share, *shares = (nearness / nearness.sum()).tolist()
        probabilities = {label: p * own_share for label, p in guess.probabilities.items()}
        # Being the nearest thing known does not make it near.
        ood_scores = torch.tensor([*distances.values()]) / self._settings.threshold
        chances = known_probability(ood_scores, self._rule).tolist()
        for label, share, chance in zip(distances, shares, chances, strict=True):
            probabilities[label] = probabilities.get(label, 0) + share * chance
        return replace(guess, probabilities=probabilities, is_known=True, is_taught=own_share < 0.5)

    def lookalike(self, label: str, guess: Guess) -> str | None:
        distances = self._distances(guess)
        if guess.label and guess.confidence > 0.5:
            distances[guess.label] = min(self._built_in_distance(guess), distances.get(guess.label, np.inf))
        others = {other: distance for other, distance in distances.items() if identity(other) != identity(label)}
        nearest = min(others, key=others.__getitem__, default=None)
        return nearest if nearest and others[nearest] < self._settings.too_close else None

    def _built_in_distance(self, guess: Guess) -> float:
        word = guess.top[0][0]
        prototypes = np.concatenate(
            [self._prototypes[self._classes[w]] for w in (word, *guess.same_sign.get(word, ()))]
        )
        return float(self._apart(guess, prototypes[np.isfinite(prototypes[:, 0])]).min(initial=np.inf))

    def _distances(self, guess: Guess) -> dict[str, float]:
        distances = {}
        for label, examples in self._taught.items():
            if alike := [example for example in examples if len(example) == guess.descriptor.shape[1]]:
                distances[label] = float(self._apart(guess, np.stack([*alike, np.mean(alike, 0)])).min())
        return distances

    def _apart(self, guess: Guess, vectors: np.ndarray) -> np.ndarray:
        """(alternatives, vectors)"""
        differences = guess.descriptor[:, None] - vectors
        is_comparable = self._rule.descriptors == "geometry" and vectors.shape[1] == self._prototypes.shape[-1]
        return np.linalg.norm(differences @ self._metric if is_comparable else differences, axis=-1)

    @cached_property
    def _metric(self) -> np.ndarray:
        """Discounts the ways in which hands vary within one sign, as each sign's prototypes show them."""
        size, shrinkage = self._prototypes.shape[-1], self._settings.shrinkage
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
        return (axes * np.sqrt((1 + shrinkage) / (variances + shrinkage))).astype(np.float32)
