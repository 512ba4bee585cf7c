"""An output layer for signs with few clips of each. It learns one direction for a word, and then keeps one for each
clip as well, since a word may have several signs."""

from typing import Any

import torch
from torch import Tensor, nn
from torch.nn.functional import normalize

_TRAINING_SCALE, _SCALE = 12, 20
_NEIGHBOUR_SCALE = 10
_RANK = 128
# A few signs by a few people say less about how a stranger's will differ than a dictionary does.
_SHRINKAGE, _CROWDED_SHRINKAGE = 10, 1
_RIVALS, _HUB_DISCOUNT = 16, 0.3
_BLOCK = 1024
_TABLES = ("basis", "directions", "owners", "offsets")


class CosineHead(nn.Module):
    signs: Tensor  # for each word, the first that is made with its sign
    bias: Tensor
    usual_touch: Tensor  # of the nose, for a network to fill in
    # Empty until it is refined.
    basis: Tensor
    directions: Tensor
    owners: Tensor  # the sign of each direction
    offsets: Tensor

    def __init__(self, size: int, classes: int) -> None:
        super().__init__()
        self.weight = nn.Parameter(0.005 * torch.randn(classes, size))  # short, so that they turn quickly
        self.register_buffer("signs", torch.arange(classes))
        self.register_buffer("bias", torch.zeros(classes))
        self.register_buffer("usual_touch", torch.zeros(classes))
        for name in _TABLES:
            self.register_buffer(name, torch.empty(0))
        self.register_load_state_dict_pre_hook(_take_table_sizes)

    def forward(self, embeddings: Tensor) -> Tensor:
        """Values beyond those that it reads are ignored."""
        if not len(self.directions):
            learned = normalize(embeddings[:, : self.weight.shape[1]], dim=1)
            return _TRAINING_SCALE * (learned @ self.weight.T / self.weight.norm(dim=1))
        scores = self._projected(embeddings) @ self.directions.T + self.offsets
        lowest = scores.new_full((scores.shape[0], len(self.signs)), -2)
        best = lowest.scatter_reduce(1, self.owners.expand_as(scores), scores, "amax")
        return _SCALE * best[:, self.signs] + self.bias

    @torch.no_grad()
    def neighbours(self, targets: Tensor) -> Tensor:
        """For each row of soft targets, a distribution over the other words, by how near they lie."""
        directions = normalize(self.weight, dim=1)
        return (_NEIGHBOUR_SCALE * directions[targets.argmax(1)] @ directions.T - 100 * targets).softmax(1)

    @torch.no_grad()
    def refine(self, embeddings: Tensor, targets: Tensor, is_crowded: bool) -> None:
        """After training, from the training part as it really is, with no augmentation. `signs` must be set first."""
        owners, size = self.signs[targets], self.weight.shape[1]
        counts = owners.bincount(minlength=len(self.signs)).clamp(min=1)[:, None]
        means = embeddings.new_zeros(len(counts), embeddings.shape[1]).index_add(0, owners, embeddings) / counts
        shrinkage = _CROWDED_SHRINKAGE if is_crowded else _SHRINKAGE
        self.basis = _discriminating_basis(embeddings, embeddings - means[owners], shrinkage)
        # Words with one sign get one direction. Otherwise the accidents of a recording would choose between them.
        learned = torch.zeros_like(self.weight).index_add(0, owners, normalize(self.weight, dim=1)[targets])
        length = means[:, :size].norm(dim=1, keepdim=True)
        means[:, :size] = length * normalize(normalize(learned, dim=1) + normalize(means[:, :size], dim=1), dim=1)
        clips, centres, firsts = self._projected(embeddings), self._projected(means), self.signs.unique()
        # Halfway to its sign's centre: a rare variant is then found, and yet one odd clip claims little.
        self.directions = torch.cat([centres[firsts], normalize(clips + centres[owners], dim=1)])
        self.owners = torch.cat([firsts, owners])
        self.offsets = -_HUB_DISCOUNT * is_crowded * self._hubness(clips, owners)

    def _projected(self, embeddings: Tensor) -> Tensor:
        return normalize(embeddings[:, : self.basis.shape[0]] @ self.basis, dim=1)

    def _hubness(self, clips: Tensor, owners: Tensor) -> Tensor:
        """How near each direction lies to the clips of other signs. One in a crowd would be named too often."""
        rows = []
        for directions, signs in zip(self.directions.split(_BLOCK), self.owners.split(_BLOCK), strict=True):
            cosines = (directions @ clips.T).masked_fill_(signs[:, None] == owners, 0)
            rows.append(cosines.topk(min(_RIVALS, len(clips))).values.mean(1))
        return torch.cat(rows) - torch.cat(rows).mean()


def _discriminating_basis(embeddings: Tensor, within_signs: Tensor, shrinkage: float) -> Tensor:
    """Shrunk linear discriminant analysis: it discounts the ways in which clips of one sign differ."""
    spread, points = (within_signs.T @ within_signs).cpu(), embeddings.cpu()  # MPS has no eigh
    spread = spread / spread.diag().mean().clamp(min=1e-9) + shrinkage * torch.eye(len(spread))
    whitening = torch.linalg.inv(torch.linalg.cholesky(spread)).T
    whitened = points @ whitening
    basis: Tensor = whitening @ torch.linalg.eigh(whitened.T @ whitened).eigenvectors[:, -_RANK:]
    return basis.to(embeddings.device)


def _take_table_sizes(head: CosineHead, state: dict[str, Tensor], prefix: str, *_: Any) -> None:
    for name in _TABLES:
        if prefix + name in state:
            setattr(head, name, torch.empty_like(state[prefix + name], device=head.weight.device))
