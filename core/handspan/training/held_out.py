"""Which samples a model can fairly be tested on, and what a score on them speaks for."""

from collections.abc import Sequence
from typing import Any, NamedTuple

from handspan.datasets import Sample
from handspan.models.provenance import Overlap


class HeldOut(NamedTuple):
    samples: list[Sample]
    tested_on: str  # a key of `TESTED_ON`
    copies: int  # how many were left out as copies of training samples
    by_known_signers: int  # and how many others because their signer was trained on

    @property
    def record(self) -> dict[str, Any]:
        return {"tested_on": self.tested_on, "seen_in_training": self.copies, "by_known_signers": self.by_known_signers}


def held_out(samples: Sequence[Sample], overlap: Overlap, can_tell: bool, wants_strangers: bool = True) -> HeldOut:
    """The least familiar samples that there are. `can_tell` is whether the model knows whom it was trained on."""
    if not (unseen := [sample for sample in samples if sample.id not in overlap.copies]):
        return HeldOut(list(samples), "training data", len(samples), 0)
    copies = len(samples) - len(unseen)
    strangers = [sample for sample in unseen if sample.signer not in overlap.signers]
    if not strangers or (len(strangers) < len(unseen) and not wants_strangers):
        signers = {sample.signer for sample in unseen}
        return HeldOut(unseen, "same person" if len(signers) == 1 else "same signers", copies, 0)
    is_sure = can_tell and all(sample.signer for sample in strangers)
    return HeldOut(strangers, "unseen signers" if is_sure else "unknown signers", copies, len(unseen) - len(strangers))
