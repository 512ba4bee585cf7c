"""What each step of one stream shows, by a spelling model's two networks together.

The reader knows when a letter is made. Which one it is, the network for pictures knows about as well, and the two
make different mistakes.
"""

import numpy as np
import torch
from torch import Tensor

from handspan.models.model import Model
from handspan.networks.spelling import Spelling
from handspan.networks.tasks import SpellingDecoding

_LEAST_SHARE = 1e-6


class StepReader:
    def __init__(self, model: Model) -> None:
        network, rules = model.network, model.config.task.decoder
        assert isinstance(network, Spelling) and isinstance(rules, SpellingDecoding)
        self._network, self._device = network, model.device
        # A picture shows no stroke, nor a character that was learned only from phrases.
        has_stills = model.calibration.prototypes[:, 0, 0].isfinite().tolist()
        self._stills = [
            i for i, x in enumerate(model.config.labels) if has_stills[i] and x.upper() not in rules.stroke_starts
        ]
        self._weight = rules.still_weight if self._stills and network.hands == 1 else 0
        self._memory: list[Tensor] = []
        self._still_logits = np.zeros((0, len(self._stills)), np.float32)

    @torch.inference_mode()
    def read(self, hands: np.ndarray) -> np.ndarray:
        """(steps, hands, 21, xy) -> the probabilities of these steps, and of those before that they may have changed.

        After the first call, `hands` starts with the last step again, from which the next one's movement is measured.
        """
        reader, new = self._network.reader, slice(bool(self._memory), None)
        features = reader.both_views(torch.from_numpy(hands).to(self._device))[:, new]
        probabilities = reader.advance(self._memory, reader.encode(features)).cpu().numpy()
        if self._weight:
            logits = self._network.still_logits(features).cpu().numpy()[:, self._stills]
            logits *= hands[new].any((2, 3))
            self._still_logits = np.concatenate([self._still_logits, logits])[-len(probabilities) :]
            probabilities[:, self._stills] = _pooled(probabilities[:, self._stills], self._still_logits, self._weight)
        return probabilities


def _pooled(probabilities: np.ndarray, logits: np.ndarray, weight: float) -> np.ndarray:
    """Each row's total, shared out by a weighted geometric mean of the two opinions."""
    total = probabilities.sum(1, keepdims=True)
    own = probabilities / (total + 1e-30) + _LEAST_SHARE
    shares = own ** (1 - weight) * np.exp(weight * (logits - logits.max(1, keepdims=True)))
    return np.asarray(total * shares / shares.sum(1, keepdims=True))
