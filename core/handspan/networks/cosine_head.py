"""An output layer for many signs with few clips of each, which also finds the words that share a sign."""

from collections import Counter

import torch
from torch import Tensor, nn
from torch.nn.functional import normalize

_SCALE = 20
# Cosines. Dictionaries file one recording under each word that it means, so two words with such twins share a sign,
# provided that their other recordings agree.
_TWINS, _SAME_SIGN = 0.97, 0.75
_RIVALS, _HUB_DISCOUNT = 16, 0.3
_TIE_BREAK = 1e-3
_BLOCK = 1024


class CosineHead(nn.Module):
    signs: Tensor
    bias: Tensor
    usual_touch: Tensor

    def __init__(self, size: int, classes: int) -> None:
        super().__init__()
        self.weight = nn.Parameter(0.005 * torch.randn(classes, size))  # short, so that they turn quickly
        self.register_buffer("bias", torch.zeros(classes))
        self.register_buffer("usual_touch", torch.zeros(classes))  # of the nose, for a network to fill in
        self.register_buffer("signs", torch.arange(classes))  # for each word, the first that is made with its sign

    def forward(self, embeddings: Tensor) -> Tensor:
        cosines = normalize(embeddings, dim=1) @ self.weight.T / self.weight.norm(dim=1)
        return _SCALE * cosines + self.bias

    @torch.no_grad()
    def refine(self, embeddings: Tensor, targets: Tensor, shared_signs: bool) -> None:
        """After training, from the training part as it really is, with no augmentation."""
        embeddings, counts = normalize(embeddings, dim=1), targets.bincount(minlength=len(self.weight))
        means = normalize(torch.zeros_like(self.weight).index_add(0, targets, embeddings), dim=1)
        if shared_signs:
            self.signs.copy_(_signs(embeddings, targets, means))
        # Words with one sign get one direction. Otherwise the accidents of a recording would choose between them.
        votes = normalize(normalize(self.weight, dim=1) + means, dim=1) * counts.clamp(min=1)[:, None]
        self.weight.copy_(normalize(torch.zeros_like(votes).index_add(0, self.signs, votes), dim=1)[self.signs])
        if shared_signs:
            self.bias.copy_(-_HUB_DISCOUNT * _SCALE * self._hubness(embeddings, targets)[self.signs])
            ahead: Counter[int] = Counter()
            for word in counts.argsort(descending=True, stable=True).tolist():  # the commonest is named first
                self.bias[word] -= _TIE_BREAK * ahead[sign := int(self.signs[word])]
                ahead[sign] += 1

    def _hubness(self, embeddings: Tensor, targets: Tensor) -> Tensor:
        """How near each sign lies to the recordings of others. One in a crowd would be named too often."""
        rows = []
        for directions, signs in zip(self.weight.split(_BLOCK), self.signs.split(_BLOCK), strict=True):
            cosines = (directions @ embeddings.T).masked_fill(signs[:, None] == self.signs[targets], 0)
            rows.append(cosines.topk(min(_RIVALS, len(targets))).values.mean(1))
        return torch.cat(rows) - torch.cat(rows).mean()


def _signs(embeddings: Tensor, targets: Tensor, means: Tensor) -> Tensor:
    pairs: set[tuple[int, int]] = set()
    for block, words in zip(embeddings.split(_BLOCK), targets.split(_BLOCK), strict=True):
        rows, columns = ((block @ embeddings.T > _TWINS) & (words[:, None] < targets)).nonzero().T
        pairs.update(zip(words[rows].tolist(), targets[columns].tolist(), strict=True))
    means, signs = means.cpu(), torch.arange(len(means))
    # Average linkage, so that a word with two signs does not chain its synonyms together.
    for first, second in sorted(pairs, key=lambda pair: -float(means[pair[0]] @ means[pair[1]])):
        ours, theirs = signs == signs[first], signs == signs[second]
        if (means[ours] @ means[theirs].T).mean() > _SAME_SIGN:
            signs[ours | theirs] = signs[first].minimum(signs[second])
    return signs
