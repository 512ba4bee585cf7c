"""What a model was trained on, so that a test can leave it out. No sample or name can be read back from it."""

import hashlib
from collections import Counter, defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field
from typing import NamedTuple

import torch
from torch import Tensor

from handspan.datasets import Dataset, Sample
from handspan.datasets.sketches import sketches
from handspan.labels import identity
from handspan.landmarks import Landmarks

_SAMPLES, _SIGNERS = "trained_on", "trained_on.signers"
# A signer with this share of their samples in training is known, under whatever name.
_KNOWN_SHARE = 0.25
# A copy's sketch is nearer to its original than this root mean square, which grows where no other sign is near.
_NEAR, _NEAR_IF_ALONE = 1, 3
# Encoding and tracking again moves some copies this many times as far as the nearest of them.
_SPREAD = 6


class Overlap(NamedTuple):
    copies: set[int]  # ids of the samples that it was trained on, or that are nearly the same as one of those
    signers: set[str]


@dataclass(frozen=True)
class Provenance:
    tensors: dict[str, Tensor] = field(default_factory=dict)

    @classmethod
    def among(cls, weights: dict[str, Tensor]) -> "Provenance":
        return cls({name: tensor for name, tensor in weights.items() if name.partition(".")[0] == _SAMPLES})

    @classmethod
    def of(cls, dataset: Dataset, samples: Sequence[Sample]) -> "Provenance":
        digests = {_SAMPLES: _sample_digests(samples), _SIGNERS: _signer_digests(samples).unique()}
        return cls(digests) | cls.of_signs(map(dataset.landmarks, samples))

    @classmethod
    def of_signs(cls, signs: Iterable[Landmarks]) -> "Provenance":
        return cls({f"{_SAMPLES}.{kind}": torch.from_numpy(rows) for kind, rows in sketches(signs).items()})

    def __or__(self, other: "Provenance") -> "Provenance":
        shared = self.tensors.keys() & other.tensors.keys()
        joined = {name: torch.cat([self.tensors[name], other.tensors[name]]).unique(dim=0) for name in shared}
        return Provenance(self.tensors | other.tensors | joined)

    @property
    def names_its_signers(self) -> bool:
        """Format 1 kept none, and a dataset need not say who signs."""
        return _SIGNERS in self.tensors and not self._holds(_SIGNERS, _digests([""])).any()

    def overlap(self, dataset: Dataset, samples: Sequence[Sample]) -> Overlap:
        is_copy = self._holds(_SAMPLES, _sample_digests(samples))
        for kind, rows in sketches(map(dataset.landmarks, samples)).items() if self.tensors else ():
            if (known := self.tensors.get(f"{_SAMPLES}.{kind}")) is not None:
                is_copy |= _are_copies(torch.from_numpy(rows).float(), known.float(), samples)
        is_familiar = (is_copy | self._holds(_SIGNERS, _signer_digests(samples))).tolist()
        familiar = Counter(sample.signer for sample, yes in zip(samples, is_familiar, strict=True) if yes)
        totals = Counter(sample.signer for sample in samples)
        return Overlap(
            {sample.id for sample, yes in zip(samples, is_copy.tolist(), strict=True) if yes},
            {signer for signer, count in familiar.items() if count >= _KNOWN_SHARE * totals[signer]},
        )

    def _holds(self, name: str, digests: Tensor) -> Tensor:
        return torch.isin(digests, self.tensors.get(name, digests[:0]))


def _are_copies(rows: Tensor, known: Tensor, samples: Sequence[Sample]) -> Tensor:
    """Once a signer's samples are known to be copies, how far those have moved says how far the rest may have."""
    nearest = [torch.cdist(block, known).topk(min(3, len(known)), largest=False).values for block in rows.split(512)]
    distances, crowd = (torch.cat(nearest)[:, [0, -1]] / rows.shape[1] ** 0.5).T
    is_copy = distances < (0.4 * crowd).clip(_NEAR, _NEAR_IF_ALONE)
    by_signer = defaultdict(list)
    for index, sample in enumerate(samples):
        by_signer[sample.signer].append(index)
    for own in by_signer.values():
        if is_copy[own].float().mean() >= _KNOWN_SHARE:
            is_copy[own] |= distances[own] < _SPREAD * distances[own].quantile(_KNOWN_SHARE, interpolation="lower")
    return is_copy


def _sample_digests(samples: Sequence[Sample]) -> Tensor:
    return torch.tensor([int(sample.key[:8], 16) >> 1 for sample in samples], dtype=torch.int32)


def _signer_digests(samples: Sequence[Sample]) -> Tensor:
    # Many datasets have a signer 1, so a number names the same person only with the same signs.
    return _digests(f"{int(s.signer)} {s.label}" if s.signer.isdecimal() else s.signer for s in samples)


def _digests(names: Iterable[str]) -> Tensor:
    digests = (hashlib.sha256(identity(name).encode()).digest() for name in names)
    return torch.tensor([int.from_bytes(digest[:3]) for digest in digests], dtype=torch.int32)
