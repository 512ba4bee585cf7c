"""What the socket says about each frame."""

from typing import Any

import numpy as np

from handspan.landmarks import ADVICE, Points
from handspan.landmarks.points import FACE, both_hands
from handspan.recognition.results import DOUBTFUL, Segment, Status, Top

Message = dict[str, Any]

# Only a word that is still being spelled is revised, and none has this many letters.
_REVISABLE_SEGMENTS = 100


def status_message(status: Status) -> Message:
    guess = status.guess
    return {
        "points": thousandths(status.points[: FACE.start]),
        "followed": _followed(status),
        "state": status.state,
        **({"problem": status.problem, "advice": ADVICE[status.problem]} if status.problem else {}),
        "label": guess and guess.label,
        "is_doubtful": bool(guess and guess.label and guess.confidence < DOUBTFUL),
        "top": _rounded(guess.top) if guess else [],
        "progress": round(status.progress, 2),
    }


class TextChanges:
    """Remembers what a page has been told of one stream's text."""

    def __init__(self) -> None:
        self._sent: list[tuple[str, float, bool, bool]] = []

    def message(self, segments: list[Segment]) -> Message | None:
        """The segments that replace all of those from `since` on, or None if nothing has changed."""
        first = max(0, min(len(segments), len(self._sent)) - _REVISABLE_SEGMENTS)
        now = [(s.label, s.start, s.starts_word, s.confidence < DOUBTFUL) for s in segments[first:]]
        before = self._sent[first:]
        if now == before:
            return None
        self._sent[first:] = now
        same = next((index for index, (old, new) in enumerate(zip(before, now, strict=False)) if old != new), None)
        same = min(len(before), len(now)) if same is None else same
        return {
            "since": min(start for _, start, *_ in before[same:] + now[same:]),
            "segments": [
                {"label": label, "start": start, "starts_word": starts_word, "is_doubtful": is_doubtful}
                | {"top": _rounded(segment.top)}
                for (label, start, starts_word, is_doubtful), segment in zip(
                    now[same:], segments[first + same :], strict=True
                )
            ],
        }


def _rounded(top: Top) -> Top:
    return [(label, round(p, 3)) for label, p in top]


def thousandths(points: Points) -> list[list[int] | None]:
    """Of the picture's height."""
    whole = np.nan_to_num(points[:, :2] * 1000).astype(int).tolist()
    return [None if is_missing else xy for xy, is_missing in zip(whole, np.isnan(points[:, 0]).tolist(), strict=True)]


def _followed(status: Status) -> int | None:
    """0 for the left hand and 1 for the right."""
    return None if status.hand is None else int(np.array_equal(both_hands(status.points)[1], status.hand))
