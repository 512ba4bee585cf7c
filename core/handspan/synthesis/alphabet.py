"""The still hands that spelling is made from: each letter's, and hands that make no letter."""

from collections import defaultdict
from collections.abc import Sequence
from functools import cached_property
from string import ascii_uppercase

import numpy as np

from handspan.labels import STROKES
from handspan.landmarks.skeleton import WRIST
from handspan.spelling_symbols import BLANK, REST
from handspan.synthesis.pairs import Partners, partners_of
from handspan.synthesis.poses import (
    BEND,
    SPREAD,
    Angles,
    Poses,
    has_depth,
    joined,
    poses_of,
    turn,
    uprightness,
    with_depth,
)

_RELAXED_HANDS, _FLUENT_TAKES, _TAKE_SIZE = 400, 2, 60
_MADE_UP = "\0"  # begins the name of a take that no signer made
_THUMB, _INDEX, _MIDDLE, _RING, _LITTLE = range(5)
_LOOSE_THUMBED = "BHRUVW"  # letters that their fingers alone tell from all others
_HOOKED, _HANGING = 0.75, -0.3  # cosines of a palm's tilt


class Alphabet:
    """`takes[letter][signer]` are indices of `poses`. BLANK has the non-letters, and REST the relaxed hands."""

    def __init__(
        self,
        labels: Sequence[str],
        hands: np.ndarray,
        shown: Sequence[int],
        signers: Sequence[str],
        is_asl: bool,
        solid: np.ndarray | None = None,
    ) -> None:
        """`hands` is (stills, 1 or 2, 21, xyz), with zeros for no second hand, and `shown` their letters, or BLANK.

        Hands with no depth borrow it from the others, or if none has any, from the `solid` ones.
        """
        self.labels, self.is_asl = list(labels), is_asl
        self.hands = hands.shape[1]
        hands = _all_with_depth(hands, np.asarray(shown), solid)
        self.poses = poses_of(hands[:, 0])
        self._paired = np.flatnonzero(hands[:, 1:].any((1, 2, 3)))
        pairs = hands[self._paired]
        self._pairs = np.take_along_axis(pairs, pairs[:, :, WRIST, 0].argsort()[..., None, None], 1)
        if len(pairs):
            self.poses.bones[self._paired], self.poses.turns[self._paired] = poses_of(self._pairs[:, 0], is_left=False)
        self.takes: dict[int, dict[str, list[int]]] = defaultdict(dict)
        for index, (letter, signer) in enumerate(zip(shown, signers, strict=True)):
            self.takes[letter].setdefault(signer, []).append(index)
        self.named = {label.upper(): letter for letter, label in enumerate(labels) if letter in self.takes}
        self.is_whole_asl = is_asl and set(ascii_uppercase) - set(STROKES) <= self.named.keys()
        self.loose_thumbed = {self.named[name] for name in _LOOSE_THUMBED if self.is_whole_asl}
        self.fluent_takes: dict[int, list[list[int]]] = defaultdict(list)  # those of `takes` that are made up
        self._random = np.random.default_rng(0)
        self.strokes: dict[int, str] = {}
        self.lead_ins: dict[int, int] = {}  # what a stroke shows until it moves
        self.hooks: list[int] = []  # stills of a J that has turned on its side
        for stroke, first_shape in STROKES.items() if is_asl else ():
            if first_shape in self.named and (drawn := [i for i, x in enumerate(labels) if x.upper() == stroke]):
                self._add_stroke(drawn[0], stroke, self.named[first_shape])
        self.stroke_starts = [self.named[STROKES[stroke]] for stroke in self.strokes.values()]
        self.letters = sorted(letter for letter in self.takes if letter >= 0)
        self.signers = sorted({signer for letter in self.letters for signer in self.takes[letter]})
        self._add(REST, "", self._relaxed())
        if non_letters := [index for take in self.takes.pop(BLANK, {}).values() for index in take]:
            # Any of them may lie at rest, and one that hangs down does.
            self._add(REST, _MADE_UP, self._turned(self.poses.at(np.array(non_letters))))
            is_raised = uprightness(self.poses.turns[non_letters]) > _HANGING
            self.takes[BLANK] = {"": np.array(non_letters)[is_raised].tolist()} if is_raised.any() else {}

    @cached_property
    def partners(self) -> Partners | None:
        """The second hand of each of `poses`, if the alphabet has one."""
        if self.hands == 1:
            return None
        relaxed = self.poses.at(self._random.choice(self.takes[REST][""], len(self.poses.bones)))
        idle = self._turned(relaxed, (-20, -10, -20), (170, 170, 120))
        return partners_of(self._pairs, self._paired, idle, self._random)

    def add_fluent_forms(self) -> None:
        """Forms of ASL letters that fluent signers use, and that people posing for a dataset seldom do."""
        if not self.is_whole_asl:
            return
        for _ in range(_FLUENT_TAKES):
            for letter, poses in self._fluent_forms():
                self.fluent_takes[letter].append(self._add(letter, f"{_MADE_UP}{len(self.takes[letter])}", poses))

    def _add_stroke(self, letter: int, stroke: str, first_shape: int) -> None:
        own, self.strokes[letter] = self.takes[letter], stroke
        self.lead_ins[letter] = first_shape if stroke == "J" else BLANK
        if stroke == "Z":  # it keeps one shape throughout
            self.takes[letter] = self.takes[first_shape] | {f"{signer} Z": take for signer, take in own.items()}
            return
        # A still of a J may be from any moment of its turn, which begins from an I that faces the camera.
        stills = np.array([still for take in own.values() for still in take], int)
        self.hooks, self.takes[letter] = stills[uprightness(self.poses.turns[stills]) < _HOOKED].tolist(), {}
        for signer, take in self.takes[first_shape].items():
            self._add(letter, signer, self._turned(self.poses.at(np.array(take))))

    def _fluent_forms(self) -> list[tuple[int, Poses]]:
        forms = {}
        # The same fingers as another letter, with the wrist turned.
        forms["P"] = self._turned(self._some("K"), (0, 55, 0), (50, 130, 50))
        forms["H"] = self._turned(self._some("U"), (70, 0, 50), (170, 50, 95))
        forms["Q"] = self._turned(self._some("G"), (0, 100, -10), (70, 160, 50))
        forms["G"] = self._turned(self._some("G"), (60, 10, 35), (130, 65, 90))
        # The fingers lie out over the thumb, and are not tucked round it.
        for name, fingers in ("M", slice(_INDEX, _LITTLE)), ("N", slice(_INDEX, _RING)):
            forms[name] = self._some(name)
            forms[name].bones[:, fingers, 1:, BEND] = self._angles((45, 45, 5), (85, 85, 25)).cumsum(-1)[:, None]
            # The wrist may bend with them.
            forms[name] = self._turned(forms[name], (-15, 0, -10), (45, 50, 15))
        # With the palm to the camera. A quick C is barely curved.
        for name in "CO":
            forms[name] = self._turned(self._some(name), (-5, -10, -5), (40, 10, 10))
            forms[name].bones[:, :, 0] = self._some("B").bones[:, :, 0]
        forms["C"].bones[:, _INDEX:, 1:, BEND] = self._angles((5, 15, 10), (35, 50, 30)).cumsum(-1)[:, None]
        forms["C"].bones[:, _INDEX:, 1:, SPREAD] = self._some("B").bones[:, _INDEX:, 1:, SPREAD]
        forms["C"].bones[:, _THUMB, 1:, SPREAD] = self._angles((20,), (65,)) + self._angles((0, -10, -25), (5, 5, 10))
        forms["C"].bones[:, _THUMB, 1:, BEND] = self._angles((35,), (70,))
        made = [(self.named[name], forms[name]) for name in "CO"]
        # From the front, an O is the ring that an F or a D makes with its thumb, joined by the other fingers.
        for name, ring in ("F", _INDEX), ("D", _MIDDLE):
            closed = self._turned(self._some(name), (-10, -10, -10), (40, 20, 10))
            closed.bones[:, _INDEX:, 1:, SPREAD:] = closed.bones[:, ring, None, 1:, SPREAD:]
            made.append((self.named["O"], closed))
        # Only the middle finger meets the thumb, and the last two are closed.
        forms["D"] = self._some("D")
        forms["D"].bones[:, _RING:, 1:] = self._some("S").bones[:, _RING:, 1:]
        # The last fingers are left closed, or two alone meet the thumb.
        for name in "EO":
            forms[name] = self._some(name)
            forms[name].bones[:, _RING:, 1:] = self._some("S").bones[:, _RING:, 1:]
        made += [(self.named[name], poses) for name, poses in forms.items()]
        for letter in [letter for letter, stroke in self.strokes.items() if stroke == "Z"]:
            for fist in "SXD":
                pointing = self._some(fist)
                pointing.bones[:, _INDEX, 1:] = self._some("D").bones[:, _INDEX, 1:]
                pointing.bones[:, _INDEX, 1:, BEND] += self._angles((0,), (70,))
                made.append((letter, pointing))
        # The little finger leads the way, and the thumb may come loose.
        for letter in [letter for letter, stroke in self.strokes.items() if stroke == "J"]:
            for thumb in "IAY":
                hooked = self._turned(self._some("I"))
                hooked.bones[:, _THUMB] = self._some(thumb).bones[:, _THUMB]
                hooked.bones[:, _LITTLE, 1:, BEND] += self._angles((0,), (55,))
                hooked.bones[:, _LITTLE, 1:, SPREAD] -= self._angles((-5,), (30,))
                made.append((letter, hooked))
        return made

    def _relaxed(self) -> Poses:
        poses = self.poses.at(self._random.integers(len(self.poses.bones), size=_RELAXED_HANDS))
        curl = self._random.uniform(0.05, 1.3, (_RELAXED_HANDS, 1, 1)) * np.radians([45, 100, 130])
        # A slack hand curls more towards its little finger.
        slope = self._random.uniform(0, 0.2, (_RELAXED_HANDS, 1, 1)) * np.arange(-2, 2)[:, None]
        poses.bones[:, _INDEX:, 1:, BEND] = curl * (1 + slope + self._random.normal(0, 0.1, (_RELAXED_HANDS, 4, 1)))
        spread = self._random.uniform(0, 0.12, (_RELAXED_HANDS, 1, 1))
        poses.bones[:, _INDEX:, 1:, SPREAD] = spread * np.arange(1, -3, -1)[:, None]
        poses.bones[:, _THUMB, 1:, SPREAD] = self._angles((15, 5, -10), (50, 40, 35), _RELAXED_HANDS)
        poses.bones[:, _THUMB, 1:, BEND] = self._angles((10,), (50,), _RELAXED_HANDS)
        return self._turned(poses)

    def _some(self, name: str) -> Poses:
        takes = [take for signer, take in self.takes[self.named[name]].items() if not signer.startswith(_MADE_UP)]
        return self.poses.at(np.array([self._random.choice(takes[i % len(takes)]) for i in range(_TAKE_SIZE)]))

    def _angles(self, least: Sequence[float], most: Sequence[float], count: int = _TAKE_SIZE) -> np.ndarray:
        return np.radians(self._random.uniform(least, most, (count, len(least))))

    def _turned(self, poses: Poses, least: Angles = (0, 0, 0), most: Angles = (0, 0, 0)) -> Poses:
        return poses._replace(turns=turn(np.degrees(self._angles(least, most, len(poses.bones)))).as_quat())

    def _add(self, letter: int, signer: str, poses: Poses) -> list[int]:
        first = len(self.poses.bones)
        self.poses = joined(self.poses, poses)
        self.takes[letter][signer] = list(range(first, len(self.poses.bones)))
        return self.takes[letter][signer]


def _all_with_depth(hands: np.ndarray, shown: np.ndarray, solid: np.ndarray | None) -> np.ndarray:
    hands, is_solid = hands.astype(np.float32), has_depth(hands)
    solid = hands[is_solid] if is_solid.any() else solid
    if solid is None:
        return hands
    is_flat = hands.any((2, 3)) & ~is_solid
    for letter in np.unique(shown[is_flat.any(1)]):
        flat, alike = ((shown == letter)[:, None] & these for these in (is_flat, is_solid))
        hands[flat] = with_depth(hands[flat], hands[alike] if alike.any() else solid)
    return hands
