"""What an epoch shows a spelling reader: streams made up from stills, and real phrases."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from functools import cached_property
from typing import NamedTuple

import numpy as np
import torch
from torch import Tensor

from handspan.datasets import DEFAULT_DATASET, Dataset, Sample, open_dataset
from handspan.landmarks.activity import are_together, hands_by_prominence
from handspan.landmarks.resampling import spelling_hands
from handspan.networks.non_sign_hands import non_sign_hands
from handspan.networks.spelling import Spelling
from handspan.spelling_symbols import AGAIN, BLANK, MARKS, SPACE
from handspan.synthesis.alphabet import Alphabet
from handspan.synthesis.poses import DEEPENED, has_depth
from handspan.synthesis.streams import as_another_signer, made_streams
from handspan.training.objectives.base import Batch, Epoch

_STREAM_SECONDS = 5.6
_BATCHES_MADE_AT_ONCE = 4
_MOST_OF_A_TAKE, _MOST_STILLS = 60, 20_000
_NON_SIGNS = 1500
# However few real phrases there are, an epoch shows this many for each made-up stream.
_LEAST_REAL_SHARE = 0.5


class Shown(NamedTuple):
    outputs: Tensor  # (batch, steps)
    weights: Tensor


class Phrases(NamedTuple):
    outputs: Tensor  # of all the phrases, one after another
    lengths: list[int]
    steps: list[int]
    texts: list[str]
    labels: Sequence[str]


class Interleaved:
    """Several epochs as one, each spread evenly through it."""

    def __init__(self, parts: Sequence[Epoch]) -> None:
        self._parts = parts

    def __len__(self) -> int:
        return sum(map(len, self._parts))

    def __iter__(self) -> Iterator[Batch]:
        turns = [((i + 0.5) / len(part), which) for which, part in enumerate(self._parts) for i in range(len(part))]
        batches = [iter(part) for part in self._parts]
        return (next(batches[which]) for _, which in sorted(turns))


class MadeStreams:
    def __init__(
        self, network: Spelling, labels: Sequence[str], dataset: Dataset, stills: Sequence[Sample], device: torch.device
    ) -> None:
        self._network, self._device = network, device
        self._alphabet = _alphabet(network, labels, dataset, stills)

    def __len__(self) -> int:
        return -(-self._network.settings.streams // self._network.settings.stream_batch_size)

    def __iter__(self) -> Iterator[Batch]:
        settings, random = self._network.settings, _generator()
        count, steps = _BATCHES_MADE_AT_ONCE * settings.stream_batch_size, round(_STREAM_SECONDS * settings.rate)
        for _ in range(0, len(self), _BATCHES_MADE_AT_ONCE):
            made = made_streams(self._alphabet, count, steps, settings.rate, random)
            for hands, shown in zip(*(torch.from_numpy(x).chunk(_BATCHES_MADE_AT_ONCE) for x in made), strict=True):
                outputs = (shown % (self._network.classes + MARKS)).to(self._device)
                features = self._network.reader.features(hands.to(self._device))
                yield features, Shown(outputs, _step_weights(shown).to(self._device))


class RealPhrases:
    def __init__(
        self,
        network: Spelling,
        labels: Sequence[str],
        dataset: Dataset,
        samples: Sequence[Sample],
        device: torch.device,
        augment: bool,
    ) -> None:
        self._network, self._labels, self._dataset, self._samples = network, labels, dataset, samples
        self._device, self._augment, self._size = device, augment, network.settings.stream_batch_size

    def __len__(self) -> int:
        return -(-max(len(self._samples), int(_LEAST_REAL_SHARE * self._network.settings.streams)) // self._size)

    def __iter__(self) -> Iterator[Batch]:
        random, count = _generator(), len(self) * self._size
        order = np.concatenate([random.permutation(len(self._samples)) for _ in range(0, count, len(self._samples))])
        for indices in order[:count].reshape(-1, self._size):
            yield self._batch([self._samples[index] for index in indices], random if self._augment else None)

    def in_order(self) -> Iterator[Batch]:
        for first in range(0, len(self._samples), self._size):
            yield self._batch(self._samples[first : first + self._size], None)

    def _batch(self, samples: Sequence[Sample], random: np.random.Generator | None) -> Batch:
        rate = self._network.settings.rate
        # Taking more steps of a clip slows it down.
        stretches = np.exp(random.uniform(-0.45, 0.6, len(samples))) if random else np.ones(len(samples))
        clips = [
            spelling_hands(self._dataset.landmarks(sample), rate * stretch, self._network.hands)
            for sample, stretch in zip(samples, stretches, strict=True)
        ]
        hands = np.zeros((len(clips), max(map(len, clips)), *clips[0].shape[1:]), np.float32)
        for row, clip in zip(hands, clips, strict=True):
            row[: len(clip)] = clip
        hands = as_another_signer(hands, rate, random) if random else hands[..., :2]
        texts = [sample.spelling for sample in samples]
        outputs = [self._outputs_of(text) for text in texts]
        joined = torch.tensor([output for phrase in outputs for output in phrase]) % (len(self._labels) + MARKS)
        features = self._network.reader.features(torch.from_numpy(hands).to(self._device))
        return features, Phrases(joined, [*map(len, outputs)], [*map(len, clips)], texts, self._labels)

    def _outputs_of(self, text: str) -> list[int]:
        outputs = []
        for before, character in zip(f" {text}", text, strict=False):
            outputs += [AGAIN] * (character == before) + [self._indices[character]]
        return outputs

    @cached_property
    def _indices(self) -> dict[str, int]:
        return {label.upper(): index for index, label in enumerate(self._labels)} | {" ": SPACE}


def _generator() -> np.random.Generator:
    """Seeded by torch, which the loop seeds for each epoch."""
    return np.random.default_rng(int(torch.randint(2**62, ())))


def _step_weights(shown: Tensor) -> Tensor:
    """A letter counts by the square root of its length, or long holds would drown out quick letters."""
    begins = torch.ones_like(shown, dtype=torch.bool)
    begins[:, 1:] = shown[:, 1:] != shown[:, :-1]
    runs = begins.flatten().cumsum(0)
    weights = runs.bincount()[runs].float().rsqrt()
    return (weights / weights.sum()).view(shown.shape)


def _alphabet(network: Spelling, labels: Sequence[str], dataset: Dataset, stills: Sequence[Sample]) -> Alphabet:
    takes = defaultdict(list)
    for sample in sorted(stills, key=lambda sample: sample.key):
        takes[sample.label, sample.signer].append(sample)
    most = max(1, min(_MOST_OF_A_TAKE, _MOST_STILLS // len(takes)))
    chosen = [sample for take in takes.values() for sample in take[:most]]
    hands = _hands(dataset, chosen, network.hands)
    real = torch.from_numpy(hands[hands.any((2, 3))][..., :2])
    flat = non_sign_hands(real, _NON_SIGNS, network.knows_only_asl(dataset.labels))
    non_signs = np.pad(flat.numpy()[:, None], ((0, 0), (0, network.hands - 1), (0, 0), (0, 1)))
    indices = {label: index for index, label in enumerate(labels)}
    photos = None if has_depth(hands).any() else open_dataset(DEFAULT_DATASET)
    alphabet = Alphabet(
        labels,
        np.concatenate([hands, non_signs]),
        [indices[sample.label] for sample in chosen] + [BLANK] * len(non_signs),
        [sample.signer for sample in chosen] + [""] * len(non_signs),
        network.settings.asl,
        solid=_hands(photos, photos.samples[::10], 1)[:, 0] if photos else None,
    )
    alphabet.add_fluent_forms()
    return alphabet


def _hands(dataset: Dataset, stills: Sequence[Sample], count: int) -> np.ndarray:
    """(stills, count, 21, xyz), with zeros for a second hand that has no part in the letter."""
    frames = [dataset.landmarks(sample).points[0] for sample in stills]
    hands = np.nan_to_num([hands_by_prominence(points)[:count, :, :3] for points in frames])
    if count == 2:
        hands[[not are_together(points) for points in frames], 1] = 0
    return hands * DEEPENED
