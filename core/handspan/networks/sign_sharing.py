"""Which words are made with one sign, and which of them is likeliest to be meant."""

import math
from collections import Counter
from collections.abc import Sequence

import torch
from torch import Tensor
from torch.nn.functional import normalize

# Cosines. Dictionaries file one recording under each word that it means, so two words with such twins share a sign,
# provided that their other recordings agree.
_TWINS, _SAME_SIGN = 0.97, 0.75
_BLOCK = 1024
_FREQUENCY_WEIGHT = 0.07  # logits, for each factor of e
_RARE_COUNT, _PHRASE_RARITY = 100, 3
_TIE_BREAK = 1e-3


def shared_signs(embeddings: Tensor, targets: Tensor, classes: int) -> Tensor:
    """(classes,): for each word, the first that is made with its sign."""
    embeddings, targets = normalize(embeddings, dim=1).cpu(), targets.cpu()
    means = normalize(torch.zeros(classes, embeddings.shape[1]).index_add(0, targets, embeddings), dim=1)
    pairs: set[tuple[int, int]] = set()
    for block, words in zip(embeddings.split(_BLOCK), targets.split(_BLOCK), strict=True):
        rows, columns = ((block @ embeddings.T > _TWINS) & (words[:, None] < targets)).nonzero().T
        pairs.update(zip(words[rows].tolist(), targets[columns].tolist(), strict=True))
    signs = torch.arange(classes)
    # Average linkage, so that a word with two signs does not chain its synonyms together.
    for first, second in sorted(pairs, key=lambda pair: -float(means[pair[0]] @ means[pair[1]])):
        ours, theirs = signs == signs[first], signs == signs[second]
        if (means[ours] @ means[theirs].T).mean() > _SAME_SIGN:
            signs[ours | theirs] = signs[first].minimum(signs[second])
    return signs


def word_priors(labels: Sequence[str], signs: Tensor, targets: Tensor) -> Tensor:
    """(classes,): logits that favour the signs of common words. Of one sign's words, the commonest is just ahead."""
    frequencies, clips = _log_frequencies(labels), Counter(targets.tolist())
    words: dict[int, list[int]] = {}
    for word in sorted(range(len(labels)), key=lambda word: (frequencies[word], clips[word]), reverse=True):
        words.setdefault(int(signs[word]), []).append(word)
    priors = torch.zeros(len(labels))
    for group in words.values():
        priors[group] = _FREQUENCY_WEIGHT * frequencies[group[0]] - _TIE_BREAK * torch.arange(len(group))
    return priors - priors.mean()


def _log_frequencies(labels: Sequence[str]) -> list[float]:
    """In English; or all alike, if most labels are not English."""
    from spellchecker import SpellChecker

    english = SpellChecker().word_frequency
    phrases = [label.split() for label in labels]
    counts = [min(english[word] for word in words) for words in phrases]
    if counts.count(0) > len(counts) / 2:
        return [0.0] * len(labels)
    return [
        math.log(count + _RARE_COUNT) - _PHRASE_RARITY * (len(words) > 1)
        for count, words in zip(counts, phrases, strict=True)
    ]
