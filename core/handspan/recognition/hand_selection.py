"""With two hands in view, which one is signing."""

import numpy as np

from handspan.landmarks import Points
from handspan.landmarks.activity import hand_size, prominence
from handspan.recognition.results import Guess

# Each is worth this many hand sizes of height.
_MAKES_A_SIGN = 1.5
_WAS_FOLLOWED = 1.2


def signing_hand(
    candidates: list[tuple[Guess, Points | None]], followed: Points | None = None
) -> tuple[Guess, Points | None]:
    """The higher and nearer hand, unless only the other makes a sign. A stream keeps to the one that it followed."""
    if len(candidates) == 1:
        return candidates[0]
    hands = np.stack([hand for _, hand in candidates if hand is not None])
    scores = prominence(hands) + _MAKES_A_SIGN * np.array([guess.confidence for guess, _ in candidates])
    if followed is not None:
        moved = np.linalg.norm(hands[..., :2] - followed[:, :2], axis=-1).mean(-1)
        scores[moved.argmin()] += _WAS_FOLLOWED * (moved.min() < hand_size(followed))
    return candidates[int(scores.argmax())]
