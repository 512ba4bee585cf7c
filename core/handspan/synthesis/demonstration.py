"""A text spelled in textbook form, the same every time."""

from collections.abc import Mapping, Sequence
from typing import NamedTuple

import numpy as np

from handspan.errors import HandspanError
from handspan.labels import STROKES
from handspan.spelling_symbols import REST
from handspan.synthesis.alphabet import Alphabet
from handspan.synthesis.animation import animate
from handspan.synthesis.script import PlainDice, Script

_REST_SECONDS = 0.6


class Spelled(NamedTuple):
    hands: np.ndarray  # (frames, 21, xyz): a right hand as a viewer sees it, in palm lengths; its wrist is near zero
    times: np.ndarray
    letters: np.ndarray  # (frames,): the place in the text of the letter being made, or -1 between words


def spell(
    text: Sequence[str],
    shapes: Mapping[str, np.ndarray],
    letters_per_second: float = 2.0,
    fps: float = 30.0,
    strokes: bool = True,
) -> Spelled:
    """`text` is a string or a list of labels, and at a space the hand is lowered. `shapes` has a hand for each label.

    With `strokes`, J and Z are drawn as in ASL, from the shapes of I and D.
    """
    drawn = [stroke for stroke, first in STROKES.items() if strokes and first in shapes and stroke not in shapes]
    labels = [*shapes, *drawn]
    if missing := [label for label in text if label != " " and label not in labels]:
        raise HandspanError(f"There is no hand to spell {missing[0]!r} with.")
    if not "".join(text).strip() or not (letters_per_second > 0 and fps > 0):
        raise HandspanError("Spelling needs at least one letter, and a speed above zero.")
    hands = np.stack([np.pad(hand[:, :3], ((0, 0), (0, max(0, 3 - hand.shape[1])))) for hand in shapes.values()])
    alphabet = Alphabet(labels, hands[:, None], range(len(hands)), [""] * len(hands), strokes)
    script = Script(alphabet, PlainDice(), 1 / letters_per_second)
    places = [place for place, label in enumerate(text) if label != " "]
    starts: list[float] = []
    for word in np.split(places, np.flatnonzero(np.diff(places) > 1) + 1):
        if starts:
            script.rest(_REST_SECONDS, is_in_view=True)
        starts += script.word([labels.index(text[place]) for place in word])
    times = np.arange(0, script.time, 1 / fps)
    frames = animate(alphabet, [script], times[None])
    letters = np.array(places)[np.searchsorted(starts, times, "right") - 1]
    return Spelled(frames.hands[0, :, 0], times.astype(np.float32), np.where(frames.shown[0] == REST, -1, letters))
