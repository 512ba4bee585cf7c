"""Spelling in motion, beside the stills' own classification.

Made-up streams say what each of their steps shows, and are learned step by step. Real phrases only say what was
spelled, and are learned by CTC. Each batch is of one sort, so the part for pictures trains as it would alone.
"""

import math
from collections.abc import Callable, Iterator, Sequence
from functools import cached_property
from typing import Any

import numpy as np
import torch
from torch import Tensor
from torch.nn.functional import cross_entropy, ctc_loss

from handspan.datasets import Dataset, Sample, open_dataset
from handspan.errors import HandspanError
from handspan.labels import natural_order
from handspan.landmarks.resampling import spelling_hands
from handspan.models.calibration import Calibration, summarise
from handspan.models.model import Model, run_network
from handspan.models.transcription import StepReader, Transcript
from handspan.networks import Recipe, varied
from handspan.networks.base import Network
from handspan.networks.spelling import Spelling as SpellingNetwork
from handspan.networks.spelling import SpellingSettings
from handspan.networks.tasks import SpellingDecoding
from handspan.spelling_symbols import BLANK, REST
from handspan.training.objectives.base import Batch, Epoch, Objective, Tally
from handspan.training.objectives.classification import Classification
from handspan.training.spelling_batches import Interleaved, MadeStreams, Phrases, RealPhrases, Shown
from handspan.training.spelling_metrics import measure_spelling

_STEP_SMOOTHING = 0.05
_STILL_WEIGHT = 0.5
# Left alone, CTC names each letter for one step. Alignments that name it for as long as it is held are favoured.
_BLANK_PENALTY = 0.7


class Spelling(Objective):
    def __init__(self, recipe: Recipe, dataset: Dataset, learns_streams: bool = True) -> None:
        super().__init__(recipe, dataset)
        self._settings = SpellingSettings.model_validate(recipe.settings)
        self._has_phrases, self._learns_streams = dataset.kind == "clip", learns_streams

    @cached_property
    def _stills(self) -> Classification | None:
        if not self._has_phrases:
            return Classification(self.recipe, self.dataset)
        return Classification(self.recipe, open_dataset(self._settings.stills)) if self._settings.stills else None

    def labels(self) -> list[str]:
        if self.recipe.freeze:
            raise HandspanError(f"{self.recipe.name} cannot learn to spell with its layers frozen; leave freeze out.")
        letters = self._stills.labels() if self._stills else []
        if not self._has_phrases:
            return letters
        spelled = {character for sample in self._spelled(self.dataset.samples) for character in sample.spelling}
        return letters + sorted(spelled - {" ", *map(str.upper, letters)}, key=natural_order)

    def planned_recipe(self) -> Recipe:
        rules = self.recipe.task.decoder
        if not isinstance(rules, SpellingDecoding) or rules.still_weight is not None:
            return self.recipe
        # A reader that has seen real spelling knows its letters better than pictures do.
        return varied(self.recipe, decoder={"still_weight": 0 if self._has_phrases else _STILL_WEIGHT})

    def check_scorable(self) -> None:
        if self._has_phrases:
            self._spelled(self.dataset.samples)

    def can_score(self, sample: Sample, known: set[str]) -> bool:
        """A phrase counts even if the model lacks some of its characters: those are errors."""
        return self._has_phrases or super().can_score(sample, known)

    def rehearsal(self) -> Objective | None:
        """Only the part for pictures is calibrated."""
        return None if self._has_phrases else Spelling(self.recipe, self.dataset, learns_streams=False)

    def batches(self, network: Network, samples: Sequence[Sample], device: torch.device) -> Epoch:
        assert isinstance(network, SpellingNetwork)
        if len(labels := self.labels()) != network.classes:
            raise HandspanError(f"The letters in {self._settings.stills} have changed since this run was planned.")
        parts: list[Epoch] = []
        if self._stills:
            stills = self._stills.dataset.samples if self._has_phrases else samples
            parts.append(self._stills.batches(network, stills, device))
            if self._learns_streams and self.recipe.task.decoder.name == "spelling":
                parts.append(MadeStreams(network, labels, self._stills.dataset, stills, device))
        if self._has_phrases:
            parts.append(RealPhrases(network, labels, self.dataset, samples, device, self.recipe.augment))
        return Interleaved(parts)

    def validation_batches(
        self, network: Network, samples: Sequence[Sample], device: torch.device
    ) -> Callable[[], Iterator[Batch]]:
        assert isinstance(network, SpellingNetwork)
        if self._has_phrases:
            return RealPhrases(network, self.labels(), self.dataset, samples, device, augment=False).in_order
        return self._classification.validation_batches(network, samples, device)

    def loss(self, logits: Tensor, targets: Tensor | Shown | Phrases) -> Tensor:
        if isinstance(targets, Shown):
            steps = cross_entropy(
                logits.flatten(0, 2), targets.outputs.flatten(), reduction="none", label_smoothing=_STEP_SMOOTHING
            )
            return steps @ targets.weights.flatten()
        if isinstance(targets, Phrases):
            log_p = _with_one_blank(logits[0].log_softmax(2))
            return -(_alignments(log_p.detach(), targets) * log_p).sum() / sum(targets.steps)
        return self._classification.loss(logits, targets)

    def tally(self) -> Tally:
        return _Tally(self, self._classification.tally())

    def summarise(self, network: Network, train: Sequence[Sample], device: torch.device) -> Calibration:
        if self._stills:
            return self._stills.summarise(network, self._stills.dataset.samples if self._has_phrases else train, device)
        # With no prototype to be near, every picture is declined.
        nothing = run_network(network, [torch.ones(1, network.hands, 21, 2, device=device)]).descriptors[:0]
        return summarise(nothing, torch.empty(0, dtype=torch.long), network.classes, self.recipe.task.declining)

    def calibrate(self, model: Model, validation: Sequence[Sample], are_strangers: bool) -> Model:
        return model if self._has_phrases else self._classification.calibrate(model, validation, are_strangers)

    def score(self, model: Model, samples: Sequence[Sample]) -> dict[str, Any]:
        if not self._has_phrases:
            return self._classification.score(model, samples)
        self._decoding()  # refuses a model that has none, before its reader is run
        transcripts = []
        for sample in self._spelled(samples):
            hands = spelling_hands(self.dataset.landmarks(sample), self._settings.rate, model.network.hands)[..., :2]
            transcripts.append(self.transcribed(StepReader(model).read(hands), model.labels))
        return measure_spelling(samples, transcripts)

    def transcribed(self, probabilities: np.ndarray, labels: Sequence[str]) -> Transcript:
        transcript = Transcript(labels, self._settings.rate, self._decoding())
        transcript.read(probabilities, 0, len(probabilities), is_last=True)
        return transcript

    def _decoding(self) -> SpellingDecoding:
        if not isinstance(rules := self.recipe.task.decoder, SpellingDecoding):
            raise HandspanError(f"{self.recipe.name} was not trained to read spelling in motion.")
        return rules

    @cached_property
    def _classification(self) -> Classification:
        return Classification(self.recipe, self.dataset)

    def _spelled(self, samples: Sequence[Sample]) -> Sequence[Sample]:
        if not all(sample.is_spelled for sample in samples):
            raise HandspanError(
                f"{self.recipe.name} reads stills and spelled phrases, but {self.dataset.name} holds clips of signs."
            )
        return samples


def _with_one_blank(log_p: Tensor) -> Tensor:
    """To CTC, a resting hand is a blank like any other. No phrase holds that mark, so its own column is unused."""
    blank = log_p[..., [REST, BLANK]].logsumexp(-1, keepdim=True)
    return torch.cat([log_p[..., :BLANK], blank], -1)


def _negative_log_likelihood(log_p: Tensor, phrases: Phrases) -> Tensor:
    return ctc_loss(
        log_p.transpose(0, 1).cpu(),  # Apple's GPUs have no CTC
        phrases.outputs,
        torch.tensor(phrases.steps),
        torch.tensor(phrases.lengths),
        blank=log_p.shape[2] - 1,
        reduction="none",
        zero_infinity=True,
    )


@torch.enable_grad()
def _alignments(log_p: Tensor, phrases: Phrases) -> Tensor:
    """The chance of each output at each step, given the phrase. All zero for a clip too short to hold its phrase."""
    scores = log_p.clone()
    scores[..., BLANK] -= _BLANK_PENALTY
    scores = scores.log_softmax(2).requires_grad_()
    (gradient,) = torch.autograd.grad(_negative_log_likelihood(scores, phrases).sum(), scores)
    # torch gives the gradient for the logits: the probabilities less the alignments.
    return ((scores.exp() - gradient) * gradient.any(2, keepdim=True)).detach().clamp(min=0)


class _Tally:
    """The figures of real phrases if there are any, and otherwise those of the stills."""

    def __init__(self, objective: Spelling, stills: Tally) -> None:
        self._objective, self._stills = objective, stills
        self._stream_losses: list[Tensor] = []
        self._phrases: list[tuple[float, bool]] = []

    def add(self, logits: Tensor, targets: Tensor | Shown | Phrases) -> None:
        if isinstance(targets, Shown):
            self._stream_losses.append(self._objective.loss(logits[None], targets))
        elif isinstance(targets, Phrases):
            log_p = logits.log_softmax(2)
            losses = _negative_log_likelihood(_with_one_blank(log_p), targets).tolist()
            for loss, steps, count, text in zip(
                losses, log_p.exp().cpu().numpy(), targets.steps, targets.texts, strict=True
            ):
                read = self._objective.transcribed(steps[:count], targets.labels).text
                self._phrases.append((loss / len(text), read.upper() == text))
        else:
            self._stills.add(logits, targets)

    def figures(self) -> dict[str, float]:
        if self._phrases:
            figures = dict(zip(("loss", "accuracy"), np.mean(self._phrases, 0).tolist(), strict=True))
        else:
            figures = self._stills.figures()
        if self._stream_losses:
            figures["stream_loss"] = float(torch.stack(self._stream_losses).mean())
        return figures | ({} if math.isfinite(figures.get("stream_loss", 0)) else {"loss": math.nan})
