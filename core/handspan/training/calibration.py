"""How sure a model may be, and when a sign is too unlike its training data to name at all."""

from dataclasses import dataclass, fields

import torch
from torch import Tensor
from torch.nn.functional import cross_entropy, normalize

from handspan.datasets import Kind

_PROTOTYPES_PER_SIGN: dict[Kind, int] = {"still": 10, "clip": 2}
# The share of a stranger's correctly read signs that may be declined.
_DECLINE_SHARE: dict[Kind, float] = {"still": 0.005, "clip": 0.01}
# However close the validation part lay, the next stranger's signs may be this far.
_LEAST_REACH: dict[Kind, float] = {"still": 1.1, "clip": 1.15}
_FAMILIAR_CLIP = 0.55
_ENOUGH_STRANGERS = 40


@dataclass(frozen=True)
class Calibration:
    temperature: Tensor
    reach: Tensor  # the furthest that a sign may be from its class's nearest prototype
    centre: Tensor  # of the training embeddings; empty for stills, whose descriptions are geometry
    prototypes: Tensor  # (classes, prototypes, size); infinite where a class has fewer

    def tensors(self) -> dict[str, Tensor]:
        return {field.name: getattr(self, field.name) for field in fields(self)}

    def placed(self, descriptions: Tensor) -> Tensor:
        """A network's descriptions in the space of the prototypes."""
        return normalize(descriptions - self.centre, dim=-1) if len(self.centre) else descriptions

    def distances(self, placed: Tensor, classes: Tensor) -> Tensor:
        """(batch,): from each sample to the nearest prototype of the class given for it."""
        return (placed[:, :, None] - self.prototypes[classes][:, None]).norm(dim=-1).amin((1, 2))

    def tempered(self, logits: Tensor, distances: Tensor) -> Tensor:
        """Networks for clips have no "none of these", so they are made less sure of what lies far from training."""
        return logits / (distances[:, None] / _FAMILIAR_CLIP).clamp(1, 4) ** 2 if len(self.centre) else logits

    def measured_on(self, logits: Tensor, descriptions: Tensor, targets: Tensor, are_strangers: bool) -> "Calibration":
        """With the temperature and reach that suit a validation part."""
        kind: Kind = "clip" if len(self.centre) else "still"
        right = logits.argmax(1) == targets
        distances = self.distances(self.placed(descriptions), logits.argmax(1))
        logits = self.tempered(logits, distances)
        is_telling = are_strangers and int(right.sum()) >= _ENOUGH_STRANGERS
        # Familiar signers, or too few, can show that a model is overconfident, but not that it may be bolder.
        candidates = torch.logspace(-0.7 if is_telling else 0, 1.3, 60)
        temperature = min(candidates, key=lambda t: float(cross_entropy(logits / t, targets, label_smoothing=0.002)))
        reach = torch.tensor(_LEAST_REACH[kind])
        if len(distances := distances[right & distances.isfinite()]):
            reach = reach.maximum(distances.quantile(1 - _DECLINE_SHARE[kind]))
        return Calibration(temperature.clone(), reach, self.centre, self.prototypes)


def summarise(kind: Kind, descriptions: Tensor, targets: Tensor, classes: int) -> Calibration:
    """The prototypes of a training part, with a cautious temperature and reach."""
    centre = descriptions.mean((0, 1)) if kind == "clip" else torch.empty(0)
    prototypes = torch.full((classes, _PROTOTYPES_PER_SIGN[kind], descriptions.shape[-1]), torch.inf)
    calibration = Calibration(torch.tensor(1.0), torch.tensor(_LEAST_REACH[kind]), centre, prototypes)
    for target in targets.unique():
        members = calibration.placed(descriptions[targets == target])
        centres = _cluster(members, min(prototypes.shape[1], -(-len(members) // 4)))
        prototypes[target, : len(centres)] = normalize(centres, dim=-1) if kind == "clip" else centres
    return calibration


def _cluster(members: Tensor, count: int) -> Tensor:
    """k-means in which each member joins by whichever of its alternatives is nearest."""
    centres = members[torch.linspace(0, len(members) - 1, count).long(), 0]
    for _ in range(10):
        nearest = torch.cdist(members, centres[None]).flatten(1).argmin(1)
        chosen, groups = members[torch.arange(len(members)), nearest // len(centres)], nearest % len(centres)
        centres = torch.stack([chosen[groups == group].mean(0) for group in groups.unique()])
    return centres
