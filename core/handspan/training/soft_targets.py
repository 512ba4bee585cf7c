"""Targets that do not set two words against each other when a dataset files one recording under both."""

from collections import defaultdict
from collections.abc import Sequence

import torch
from torch import Tensor

from handspan.datasets import Sample


class SoftTargets:
    """Otherwise a network tells such words apart by who happened to record each."""

    def __init__(self, samples: Sequence[Sample], labels: Sequence[str], weight: float, device: torch.device) -> None:
        classes = {label: index for index, label in enumerate(labels)}
        takes = defaultdict(set)
        for sample in samples:
            if sample.take and weight:
                takes[sample.signer, sample.take].add(classes[sample.label])
        twins = [{index} for index in range(len(labels) + 1)]  # the last is a family's "none of these"
        for filed_under in takes.values():
            for index in filed_under:
                twins[index] |= filed_under
        width = max(map(len, twins))
        self._classes = torch.tensor(
            [[own, *sorted(row - {own}), *[own] * (width - len(row))] for own, row in enumerate(twins)], device=device
        )
        shares = weight * (self._classes != self._classes[:, :1])
        shares[:, 0] = 1
        self._shares = shares / shares.sum(1, keepdim=True)

    def like(self, logits: Tensor, targets: Tensor) -> Tensor:
        return torch.zeros_like(logits).scatter_add_(1, self._classes[targets], self._shares[targets])
