"""How sure a model may be, and when a sign is too unlike its training data to name at all."""

import math
from dataclasses import dataclass, fields, replace

import torch
from torch import Tensor
from torch.nn.functional import cross_entropy, normalize

from handspan.datasets import Kind
from handspan.networks.base import Network

_PROTOTYPES_PER_SIGN: dict[Kind, int] = {"still": 10, "clip": 2}
# The oddness at which a sign is as likely unknown as read correctly is this share of the reach, where it is declined.
_EVEN_CHANCE = 0.72
_STEEPNESS: dict[Kind, float] = {"still": 6, "clip": 3.2}
# The reach is this quantile of the oddness of strangers' correctly read signs, times this.
# Clips are too few to show their own tail.
_MEASURED_REACH: dict[Kind, tuple[float, float]] = {"still": (0.995, 1), "clip": (0.8, 1 / _EVEN_CHANCE)}
# However close the validation part lay, the next stranger's signs may be this far.
_LEAST_DISTANCE: dict[Kind, float] = {"still": 1.1, "clip": 0.95}
_ENOUGH_STRANGERS = 40


def familiarity(oddness: Tensor, kind: Kind) -> Tensor:
    """The chance that a sign is read correctly, if about half of those shown are unknown. `oddness` is in reaches."""
    return (_STEEPNESS[kind] * (1 - (oddness / _EVEN_CHANCE).square())).sigmoid()


@dataclass(frozen=True)
class Calibration:
    temperature: Tensor
    reach: Tensor  # how odd a sign may be: its network's dissent, or else its distance from the nearest prototype
    centre: Tensor  # of the training embeddings; empty for stills, whose descriptions are geometry
    prototypes: Tensor  # (classes, prototypes, size); infinite where a class has fewer

    @property
    def kind(self) -> Kind:
        return "clip" if len(self.centre) else "still"

    def tensors(self) -> dict[str, Tensor]:
        return {field.name: getattr(self, field.name) for field in fields(self)}

    def placed(self, descriptions: Tensor) -> Tensor:
        """A network's descriptions in the space of the prototypes."""
        return normalize(descriptions - self.centre, dim=-1) if len(self.centre) else descriptions

    def distances(self, placed: Tensor, classes: Tensor) -> Tensor:
        """(batch,): from each sample to the nearest prototype of the class given for it."""
        return (placed[:, :, None] - self.prototypes[classes][:, None]).norm(dim=-1).amin((1, 2))

    def measured_on(self, logits: Tensor, oddness: Tensor, targets: Tensor, are_strangers: bool) -> "Calibration":
        """With the temperature and reach that suit a validation part."""
        right = logits.argmax(1) == targets
        is_telling = are_strangers and int(right.sum()) >= _ENOUGH_STRANGERS
        # Familiar signers, or too few, can show that a model is overconfident, but not that it may be bolder.
        candidates = torch.logspace(-0.7 if is_telling else 0, 1.3, 60)
        temperature = min(candidates, key=lambda t: float(cross_entropy(logits / t, targets, label_smoothing=0.002)))
        reach, (quantile, margin) = self.reach, _MEASURED_REACH[self.kind]
        if len(oddness := oddness[right & oddness.isfinite()]):
            reach = reach.maximum(margin * oddness.quantile(quantile))
        return replace(self, temperature=temperature.clone(), reach=reach)


def summarise(network: Network, descriptions: Tensor, targets: Tensor) -> Calibration:
    """The prototypes of a training part, with a cautious temperature and reach."""
    kind = network.kind
    centre = descriptions.mean((0, 1)) if kind == "clip" else torch.empty(0)
    prototypes = torch.full((network.classes, _PROTOTYPES_PER_SIGN[kind], descriptions.shape[-1]), torch.inf)
    # One trait settles less the more signs there are. This fits strangers' dissent with 3, 6 and 80 words.
    usual_dissent = math.sqrt(0.35 + 0.2 * math.log(network.classes))
    reach = usual_dissent / _EVEN_CHANCE if network.has_dissent else _LEAST_DISTANCE[kind]
    calibration = Calibration(torch.tensor(1.0), torch.tensor(reach), centre, prototypes)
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
