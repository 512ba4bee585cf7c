"""The letters that best explain a series of sightings, when each new letter has a cost."""

from collections.abc import Mapping, Sequence

import numpy as np


def likeliest_letters(
    odds: np.ndarray, costs: Sequence[float], next_costs: Mapping[tuple[int, int], float]
) -> list[int | None]:
    """The letter that each sighting belongs to, or None if it is better taken for a gap.

    `odds` is (sightings, letters): the log odds of each letter against a gap. `costs` are for beginning a letter at
    each sighting, and `next_costs` replace them for some pairs of one letter and the next.
    """
    letters = np.flatnonzero((odds > 0).any(0)).tolist()
    # A state is the last letter that was begun, which may go on after a gap. The one after them all is none yet.
    gains = np.zeros((len(odds), len(letters) + 1))
    gains[:, :-1] = odds[:, letters].clip(0)
    changes = np.multiply.outer(costs, 1 - np.eye(len(letters) + 1))  # (sightings, from, to)
    changes[:, :-1, -1] = np.inf
    for (first, second), cost in next_costs.items():
        if first in letters and second in letters:
            changes[:, letters.index(first), letters.index(second)] = cost
    # A letter begins only where it is seen, and so pays that sighting's cost.
    changes[(changes > 0) & (gains[:, None] == 0)] = np.inf
    scores, origins = np.r_[np.full(len(letters), -np.inf), 0], []
    for step in gains[:, None] - changes:
        totals = scores[:, None] + step
        origins.append(totals.argmax(0))
        scores = totals.max(0)
    path, state = [], scores.argmax()
    for gain, origin in zip(gains[::-1], origins[::-1], strict=True):
        path.append(letters[state] if gain[state] else None)
        state = origin[state]
    return path[::-1]
