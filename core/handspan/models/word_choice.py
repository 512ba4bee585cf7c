"""Which of a network's classes a model may name, and how much each counts when they compete."""

from collections.abc import Sequence
from typing import NamedTuple

import torch
from torch import Tensor


class WordChoice(NamedTuple):
    named: Tensor  # the classes in the vocabulary
    priors: Tensor  # (classes,): words that share a sign count as one, and signs outside the vocabulary for less
    is_inside: Tensor  # (classes,): whether the class's sign has a word in the vocabulary
    same_sign: dict[str, tuple[str, ...]]  # for each word in the vocabulary, its other words there

    @classmethod
    def of(cls, labels: Sequence[str], vocabulary: Sequence[str], signs: Tensor, outside_odds: float) -> "WordChoice":
        classes = {label: index for index, label in enumerate(labels)}
        named = torch.tensor([classes[word] for word in vocabulary], dtype=torch.long)
        is_inside, priors = torch.isin(signs, signs[named]), 1 / signs.bincount()[signs]
        priors[~is_inside] *= (outside_odds * priors[is_inside].sum() / priors[~is_inside].sum()).clamp(1e-6, 1)
        words: dict[int, list[str]] = {}
        for word, sign in zip(vocabulary, signs[named].tolist(), strict=True):
            words.setdefault(sign, []).append(word)
        shared = (group for group in words.values() if len(group) > 1)
        same_sign = {word: tuple(other for other in group if other != word) for group in shared for word in group}
        return cls(named, priors, is_inside, same_sign)

    def shares(self, logits: Tensor) -> tuple[Tensor, Tensor]:
        """For each word in the vocabulary, the probability of its sign; and the probability of any of them."""
        shares = logits.softmax(1)
        weighted = shares * self.priors
        total = weighted.sum(1)
        return shares[:, self.named] / total[:, None], (weighted * self.is_inside).sum(1) / total
