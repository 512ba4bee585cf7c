"""How sure a model may be, and when a sign is too unlike its training data to name at all."""

import math
from dataclasses import dataclass, fields, replace

import torch
from torch import Tensor
from torch.nn.functional import cross_entropy, normalize

from handspan.networks.tasks import Declining

_ENOUGH_STRANGERS = 40


def known_probability(ood_score: Tensor, rule: Declining) -> Tensor:
    """The chance that a sign is read correctly, if about half of those shown are unknown. 1 is the threshold."""
    return (rule.steepness * (1 - (ood_score / rule.even_chance).square())).sigmoid()


@dataclass(frozen=True)
class Calibration:
    temperature: Tensor
    threshold: Tensor  # of the OOD score
    centre: Tensor  # of the training embeddings; empty where descriptors are geometry
    prototypes: Tensor  # (classes, prototypes, size); infinite where a class has fewer

    def tensors(self) -> dict[str, Tensor]:
        return {field.name: getattr(self, field.name) for field in fields(self)}

    def normalised(self, descriptors: Tensor) -> Tensor:
        """A network's descriptors in the space of the prototypes."""
        return normalize(descriptors - self.centre, dim=-1) if len(self.centre) else descriptors

    def distances(self, normalised: Tensor, classes: Tensor) -> Tensor:
        """(batch,): from each sample to the nearest prototype of the (batch, any number) classes given for it."""
        return (normalised[:, :, None] - self.prototypes[classes].flatten(1, 2)[:, None]).norm(dim=-1).amin((1, 2))

    def measured_on(
        self, logits: Tensor, ood_scores: Tensor, targets: Tensor, rule: Declining, are_strangers: bool
    ) -> "Calibration":
        """With the temperature and threshold that suit a validation part."""
        right = logits.argmax(1) == targets
        is_telling = are_strangers and int(right.sum()) >= _ENOUGH_STRANGERS
        # Familiar signers, or too few, can show that a model is overconfident, but not that it may be bolder.
        candidates = torch.logspace(-0.7 if is_telling else math.log10(rule.temperature), 1.3, 60)
        temperature = min(candidates, key=lambda t: float(cross_entropy(logits / t, targets, label_smoothing=0.002)))
        threshold = self.threshold
        if len(ood_scores := ood_scores[right & ood_scores.isfinite()]):
            threshold = threshold.maximum(rule.margin * ood_scores.quantile(rule.quantile))
        return replace(self, temperature=temperature.clone(), threshold=threshold)


def summarise(descriptors: Tensor, targets: Tensor, classes: int, rule: Declining) -> Calibration:
    """The prototypes of a training part, with a cautious temperature and threshold."""
    centre = descriptors.mean((0, 1)) if rule.descriptors == "embedding" else torch.empty(0)
    prototypes = torch.full((classes, rule.prototypes_per_sign, descriptors.shape[-1]), torch.inf)
    # One trait settles less the more signs there are. This fits the disagreement on strangers with 3, 6 and 80 words.
    usual_disagreement = math.sqrt(0.35 + 0.2 * math.log(classes))
    threshold = usual_disagreement / rule.even_chance if rule.ood_score == "disagreement" else rule.least_distance
    calibration = Calibration(torch.tensor(rule.temperature), torch.tensor(threshold), centre, prototypes)
    for target in targets.unique():
        members = calibration.normalised(descriptors[targets == target])
        centres = _cluster(members, min(prototypes.shape[1], -(-len(members) // 4)))
        prototypes[target, : len(centres)] = normalize(centres, dim=-1) if len(centre) else centres
    return calibration


def _cluster(members: Tensor, count: int) -> Tensor:
    """k-means in which each member joins by whichever of its alternatives is nearest."""
    centres = members[torch.linspace(0, len(members) - 1, count).long(), 0]
    nearest = torch.empty(0, dtype=torch.long)
    for _ in range(10):
        before, nearest = nearest, torch.cdist(members, centres[None]).flatten(1).argmin(1)
        if nearest.equal(before):
            break
        chosen, groups = members[torch.arange(len(members)), nearest // len(centres)], nearest % len(centres)
        centres = torch.stack([chosen[groups == group].mean(0) for group in groups.unique()])
    return centres
