"""A dataset's samples as a network's inputs."""

from collections.abc import Iterator, Sequence
from functools import cached_property

import numpy as np
import torch
from torch import Tensor

from handspan.datasets import Dataset, Sample
from handspan.networks.base import Network
from handspan.networks.parts import Jittering

# Inputs that fit are prepared once and stay on the device. Larger sets are read from disk batch by batch.
_RESIDENT_BYTES = {"cpu": 2**29, "mps": 2**29, "cuda": 2**31}
_SCORING_BATCH_BYTES = 2**20


def sample_input(network: Network, dataset: Dataset, sample: Sample, jitter: bool = False) -> np.ndarray:
    if network.task.input.pixels:
        from handspan.datasets.pixels import cached_crops

        return cached_crops(dataset, sample)
    prepare = network.prepare_jittered if jitter and isinstance(network, Jittering) else network.prepare
    return prepare(dataset.landmarks(sample))


class Inputs:
    def __init__(
        self, network: Network, dataset: Dataset, samples: Sequence[Sample], device: torch.device, jitter: bool = False
    ) -> None:
        self.samples, self._network, self._dataset, self._device = samples, network, dataset, device
        self._jitter = jitter and isinstance(network, Jittering)
        self._sample_bytes = sample_input(network, dataset, samples[0]).nbytes
        self.batch_size = max(4, _SCORING_BATCH_BYTES // self._sample_bytes)

    def __len__(self) -> int:
        return len(self.samples)

    def __getitem__(self, indices: Tensor) -> Tensor:
        return self._read(indices.tolist()) if self.resident is None else self.resident[indices]

    @cached_property
    def targets(self) -> Tensor:
        """Each sample's class among the dataset's labels, on the CPU."""
        classes = {label: index for index, label in enumerate(self._dataset.labels)}
        return torch.tensor([classes[sample.label] for sample in self.samples])

    @cached_property
    def resident(self) -> Tensor | None:
        fits = self._sample_bytes * len(self) <= _RESIDENT_BYTES[self._device.type]
        return self._read(range(len(self))) if fits and not self._jitter else None

    def in_batches(self) -> Iterator[Tensor]:
        for indices in torch.arange(len(self)).split(self.batch_size):
            yield self[indices]

    def _read(self, indices: Sequence[int]) -> Tensor:
        arrays = [sample_input(self._network, self._dataset, self.samples[i], self._jitter) for i in indices]
        return torch.from_numpy(np.stack(arrays)).to(self._device)
