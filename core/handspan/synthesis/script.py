"""What a hand does when it spells, as key poses in time. Seconds, degrees, and palm lengths with y down."""

import cmath
import math
import random
from collections.abc import Sequence
from typing import NamedTuple, TypeVar

from handspan.spelling_symbols import AGAIN, BLANK, REST
from handspan.synthesis.alphabet import Alphabet
from handspan.synthesis.poses import Angles

_Choice = TypeVar("_Choice")
_WAVE_STEP_SECONDS = 0.05
_FLUENT_PACE = 0.7  # seconds a letter; anyone slower makes one movement at a time


class Dice(random.Random):
    def chance(self, probability: float) -> bool:
        return self.random() < probability

    def scale(self, least: float, most: float) -> float:
        return math.exp(self.uniform(math.log(least), math.log(most)))

    def angles(self, twist: float, tip: float, lean: float) -> Angles:
        return self.gauss(0, twist), self.gauss(0, tip), self.gauss(0, lean)


class PlainDice(Dice):
    """Always falls in the middle, which gives the textbook form of every movement."""

    def random(self) -> float:
        return 0.5

    def gauss(self, mu: float = 0.0, sigma: float = 1.0) -> float:
        return mu


class Shape(NamedTuple):
    """One letter, or one pose between letters."""

    still: int
    other: int  # another still, which it may drift to
    haste: float = 0  # 0 to 1: how far it gives way to its neighbours
    loose_thumb: float = 0  # and how much further its thumb does
    facing: float = 0  # 0 to 1: how far an upright hand's own twist is undone


class Key(NamedTuple):
    time: float
    shape: int
    drift: float  # from the shape's still to its other one
    twist: float
    tip: float
    lean: float
    x: float
    y: float
    shows: int
    # The rest describe the way here from the key before.
    passes: int  # what is shown on the way
    opening: float  # how far the fingers open on the way
    is_in_view: bool


class Script:
    def __init__(self, alphabet: Alphabet, dice: Dice, pace: float) -> None:
        """`pace` is in seconds a letter."""
        self.shapes: list[Shape] = []
        self.keys: list[Key] = []
        self.time = 0.0
        self._alphabet, self._dice, self._pace = alphabet, dice, pace
        self._signer = self._pick(alphabet.signers)
        self._haste = min(1.0, 0.22 / pace)
        self._facing = dice.uniform(0.3, 1) if alphabet.is_asl and dice.chance(0.45) else 0.0
        self._x = self._y = self._drift = 0.0
        self._angles: Angles = (0, 0, 0)
        self._shows: int = REST

    def rest(self, seconds: float, is_in_view: bool) -> None:
        """Lower the hand, and leave it there."""
        dice = self._dice
        angles = (dice.uniform(30, 170), dice.uniform(-10, 70), dice.uniform(65, 170))
        if dice.chance(0.4):
            angles = (dice.uniform(-10, 100), dice.uniform(75, 170), dice.uniform(-20, 50))
        x, y, fall = dice.gauss(0.4, 0.8), dice.uniform(1.5, 4.5), dice.scale(0.25, 0.9)
        if self.keys:
            if dice.chance(0.25):
                self._go_slack(self._shows)
            elif dice.chance(0.75):  # the letter is still on the hand as it begins to drop
                self._move_towards(angles, x, y, dice.uniform(0.2, 0.6))
                self._key(fall / 2, REST, REST)
            fall /= 2
        self._take(REST)
        self._angles, self._x, self._y = angles, x, y
        self._key(fall if self.keys else 0, REST, REST, is_in_view=is_in_view or dice.chance(0.5))
        self._hold(seconds, is_in_view)

    def word(self, letters: list[int]) -> list[float]:
        """Returns when the hand sets off for each letter."""
        dice, starts, has_slid = self._dice, [], False
        sweep = dice.gauss(-0.06, 0.1)
        may_slide = self._pace < _FLUENT_PACE and self._alphabet.hands == 1  # two hands move for every letter
        for place, letter in enumerate(letters):
            period = self._pace * math.exp(dice.gauss(0, 0.3))
            change = min(period * dice.uniform(0.4, 0.95), dice.scale(0.2, 0.8) * max(1, self._pace / 2))
            hold = period - change
            # Even the quickest signers dwell on a word's first and last letters.
            is_outer = place in (0, len(letters) - 1)
            if is_outer and dice.chance(0.7):
                hold += dice.scale(0.08, 0.9 if place else 0.5)
            starts.append(self.time)
            haste, is_stroke = self._haste * (0.6 if is_outer else 1), letter in self._alphabet.strokes
            is_first_of_two = letters[place + 1 : place + 2] == [letter] and not is_stroke
            if place and letter == letters[place - 1] and not is_stroke:
                if not has_slid:
                    self._repeat(letter)
                has_slid = False
            elif has_slid := bool(place and is_first_of_two and may_slide and dice.chance(0.55)):
                self._slide_into(letter, change, haste)
                continue
            elif not place and self.keys and self._pace < _FLUENT_PACE and dice.chance(0.35):
                self._rise_with(letter, haste)
                hold = min(hold, dice.scale(0.01, 0.3))
            else:
                self._form(letter, change, sweep, haste)
            if is_stroke:
                self._key(min(2 * hold, dice.scale(0.05, 1)), letter, self._shows)
                is_j = self._alphabet.strokes[letter] == "J"
                (self._draw_j if is_j else self._draw_z)(letter)
                # Long after its stroke, nothing tells a Z from a D.
                hold = (hold if is_j else min(hold, 0.7)) * dice.uniform(0, 1)
            self._hold(hold)
        return starts

    def gesture(self, seconds: float) -> None:
        """A raised hand that makes no letter."""
        self._form(BLANK, self._dice.scale(0.15, 0.6), 0, 0)
        self._hold(seconds)

    def wave(self, letter: int, seconds: float) -> None:
        """Hold a letter, and move it round or to and fro. That is no stroke."""
        dice, end = self._dice, self.time + seconds
        self._form(letter, dice.scale(0.15, 0.6), 0, 0)
        self._hold(dice.scale(0.1, 0.8))
        size, period, slant = dice.scale(0.25, 1.6), dice.scale(0.6, 2.5), dice.uniform(0, math.pi)
        roundness = dice.uniform(0.4, 1) * self._pick((-1, 1)) if dice.chance(0.6) else 0
        axis, phase = size * cmath.exp(1j * slant), dice.uniform(0, math.tau)
        centre = complex(self._x, self._y) - axis * complex(math.cos(phase), roundness * math.sin(phase))
        while self.time < end:
            phase += math.tau * _WAVE_STEP_SECONDS / period
            place = centre + axis * complex(math.cos(phase), roundness * math.sin(phase))
            self._x, self._y = place.real, place.imag
            self._key(_WAVE_STEP_SECONDS, letter, letter)

    def _form(self, letter: int, seconds: float, sweep: float, haste: float) -> None:
        dice, was_resting = self._dice, self._shows == REST
        is_repeat = letter == self._shows and letter >= 0
        if was_resting and self.keys and dice.chance(0.3):
            self._x = self._y = 0
            self._go_slack(letter)
            was_resting = False
        elif self._pace > 0.6 and not was_resting and not is_repeat and dice.chance(0.4):
            self._go_slack(letter if dice.chance(0.6) else self._shows)
        self._take(letter, haste)
        angles = dice.angles(11, 9, 5)
        if stroke := self._alphabet.strokes.get(letter):
            angles = (angles[0], angles[1] + dice.uniform(0, 40 if stroke == "Z" else 25), angles[2])
        if was_resting and self.keys:
            seconds = dice.scale(0.2, 0.8)
            if dice.chance(0.6):  # the letter is formed on the way up
                self._angles = (dice.uniform(0, 80), dice.uniform(10, 80), dice.uniform(0, 60))
                self._x, self._y = self._x * 0.4, self._y * dice.uniform(0.2, 0.5)
                self._drift, self.shapes[-1] = dice.uniform(0, 0.6), self.shapes[-1]._replace(other=self._still(REST))
                self._key(seconds / 2, REST, REST)
                self.shapes.append(self.shapes[-1]._replace(other=self.shapes[-1].still))
                seconds = dice.scale(0.12, 0.4)
        self._angles, self._drift = angles, 0
        reach = 1 if self._alphabet.hands == 1 else 5  # either of two hands may be the one that goes to the other
        self._x = dice.gauss(0, 0.1 * reach) + (0 if was_resting else self._x + sweep)
        self._y = dice.gauss(0, 0.12 * reach)
        opening = dice.uniform(0, 0.55) if dice.chance(0.45) else 0
        shows = self._alphabet.lead_ins.get(letter, letter)
        self._key(seconds if self.keys else 0, shows, AGAIN if is_repeat else BLANK, opening)

    def _rise_with(self, letter: int, haste: float) -> None:
        """A word's first letter may be shown only on the way up."""
        dice = self._dice
        self._take(letter, haste)
        shows, height = self._alphabet.lead_ins.get(letter, letter), dice.uniform(0.5, 1.8)
        self._angles = _added(dice.angles(11, 9, 5), (dice.uniform(0, 25), dice.uniform(0, 15), dice.uniform(0, 20)))
        self._x, self._y = self._x * dice.uniform(0, 0.6), min(height, self._y)
        self._key(dice.scale(0.12, 0.4), shows, REST)
        self._angles, self._x, self._y = dice.angles(11, 9, 5), dice.gauss(0, 0.1), height * dice.uniform(0, 0.35)
        self._key(dice.scale(0.08, 0.35), shows, shows)

    def _slide_into(self, letter: int, seconds: float, haste: float) -> None:
        """Both letters of a double in one movement: the slide is under way, or all but over, as the shape forms."""
        dice = self._dice
        slide, done = dice.scale(0.7, 2), dice.uniform(0.35, 1)
        self._take(letter, haste)
        self._angles, self._x, self._y = dice.angles(11, 9, 5), self._x - done * slide, dice.gauss(0, 0.12)
        self._key(max(seconds, 0.12), AGAIN, AGAIN)
        self._x -= (1 - done) * slide
        self._key(dice.uniform(0.15, 0.4) * (1.15 - done), letter, AGAIN)

    def _go_slack(self, letter: int) -> None:
        """The raised hand is only partly this letter: it has just arrived, is about to drop, or feels for the shape."""
        dice, passes = self._dice, REST if self._shows == REST else BLANK
        self.shapes.append(Shape(self._still(REST), self._still(letter)))
        self._angles, self._drift = dice.angles(25, 20, 12), dice.uniform(0.1, 0.6)
        self._y += dice.uniform(-0.1, 0.6)
        self._key(dice.scale(0.15, 0.5), BLANK, passes)
        if self._pace > 0.6:
            self._angles, self._drift = dice.angles(25, 20, 12), dice.uniform(0.15, 0.6)
            self._key(dice.scale(0.05, 0.8), BLANK, BLANK)

    def _repeat(self, letter: int) -> None:
        dice = self._dice
        seconds = min(max(0.14, self._pace * dice.uniform(0.5, 1.1)), dice.uniform(0.3, 0.6))
        if dice.chance(0.55):  # a slide, outwards
            self._x -= dice.scale(0.3, 1.7) * (1 if dice.chance(0.9) else -1)
            self._y += dice.gauss(0, 0.08)
            self._angles = _added(self._angles, dice.angles(8, 4, 5))
            self._key(seconds, letter, AGAIN)
        elif dice.chance(0.5):  # the fingers let go, and close again
            self._x -= dice.uniform(0, 0.4)
            self._key(seconds * 1.3, letter, AGAIN, opening=dice.uniform(0.35, 0.8))
        else:  # a bounce
            angles, y, aside = self._angles, self._y, dice.uniform(0, 0.35)
            self._angles = _added(angles, (0, dice.uniform(-25, 25), 0))
            self._x, self._y = self._x - aside, y + dice.uniform(0.25, 0.6) * self._pick((-1, -1, 1))
            self._key(seconds * 0.6, AGAIN, AGAIN)
            self._angles, self._x, self._y = angles, self._x - aside, y
            self._key(seconds * 0.6, letter, AGAIN)

    def _draw_j(self, letter: int) -> None:
        """The little finger dips while the forearm turns the palm in. A quick J is little more than that twist."""
        dice = self._dice
        third, size, twist = self._stroke_seconds() / 3, dice.uniform(0.25, 1.15), dice.uniform(60, 175)
        hooks = self._alphabet.hooks if dice.chance(0.3) else []
        reach, x, y = dice.scale(0.15, 1.6), self._x, self._y
        for angles, across, down in (
            ((dice.uniform(0, 0.5) * twist, size * dice.uniform(15, 125), size * dice.uniform(-50, 25)), -0.1, 0.7),
            ((0.7 * twist, size * dice.uniform(25, 95), size * dice.uniform(10, 105)), 0.35, 1),
            ((twist, dice.uniform(-5, 60), dice.uniform(25, 90)), dice.uniform(-0.2, 0.9), dice.uniform(0.3, 0.9)),
        ):
            self._angles, self._x, self._y = angles, x + reach * across, y + reach * down
            if hooks and angles[0] == twist:
                self.shapes.append(Shape(self._pick(hooks), self._pick(hooks)))
                self._angles = dice.angles(12, 12, 8)
            self._key(third * dice.uniform(0.7, 1.3), letter, letter)

    def _draw_z(self, letter: int) -> None:
        """From the arm, from the wrist, or both. Left-handers draw it either way round."""
        dice = self._dice
        third, outwards = self._stroke_seconds() / 2.5, -1 if dice.chance(0.8) else 1
        from_wrist, size = dice.uniform(0, 1), dice.scale(0.5, 2.2)
        width, height = outwards * size * (1 - 0.8 * from_wrist), size * dice.uniform(0.5, 1.2) * (1 - 0.8 * from_wrist)
        swing, dip = outwards * from_wrist * dice.uniform(20, 45), from_wrist * dice.uniform(15, 80)
        angles, x, y = self._angles, self._x, self._y
        for corner in (1, 0), (0, 1), (1, 1):
            across, down = dice.gauss(corner[0], 0.15), dice.gauss(corner[1], 0.1)
            self._angles = _added(angles, (swing * across / 2, dip * down, swing * (across - 0.4)))
            self._drift = dice.uniform(0, 1)
            self._x, self._y = x + width * across, y + height * down
            self._key(third * dice.uniform(0.7, 1.3), letter, letter)

    def _stroke_seconds(self) -> float:
        return min(0.16 + self._pace * self._dice.scale(0.5, 4), self._dice.uniform(0.6, 2.2))

    def _hold(self, seconds: float, is_in_view: bool = True) -> None:
        """No hand keeps still for long."""
        dice, unrest = self._dice, self._dice.scale(0.4, 2)
        # It may be carried about, though not as briskly as for a double letter.
        speed = dice.scale(0.2, 1.3) if seconds > 0.6 and dice.chance(0.35) else 0
        heading = dice.uniform(0, math.tau)
        while seconds > 0:
            part = min(seconds, dice.scale(0.25, 1.5))
            amount, seconds = unrest * min(1, part / 0.6), seconds - part
            self._angles = _added(self._angles, dice.angles(4 * amount, 4 * amount, 2 * amount))
            self._x, self._y = self._x + dice.gauss(0, 0.07 * amount), self._y + dice.gauss(0, 0.08 * amount)
            heading += dice.gauss(0, 1)
            self._x, self._y = self._x + speed * part * math.cos(heading), self._y + speed * part * math.sin(heading)
            self._drift = min(1, max(0, self._drift + dice.gauss(0, 0.5 * amount)))
            self._key(part, self._shows, self._shows, is_in_view=is_in_view)

    def _move_towards(self, angles: Angles, x: float, y: float, share: float) -> None:
        self._angles = _added(self._angles, (share * angles[0], share * angles[1], share * angles[2]))
        self._x, self._y = self._x + share * (x - self._x), self._y + share * (y - self._y)

    def _take(self, letter: int, haste: float = 0) -> None:
        take = self._take_of(letter)
        still = self._pick(take)
        # Two stills of a pair may have their hands in either order, and so cannot be blended.
        other = self._pick(take) if self._alphabet.hands == 1 else still
        if self._alphabet.hands == 1 and self._dice.chance(0.35):
            other = self._still(letter)  # a learner corrects a shape, and a tracker changes its mind
        self.shapes.append(Shape(still, other, haste, haste * (letter in self._alphabet.loose_thumbed), self._facing))
        self._drift = 0

    def _still(self, letter: int) -> int:
        return self._pick(self._take_of(letter))

    def _take_of(self, letter: int) -> list[int]:
        if (fluent := self._alphabet.fluent_takes.get(letter)) and self._dice.chance(0.2 * self._haste):
            return self._pick(fluent)
        takes = self._alphabet.takes.get(letter) or self._alphabet.takes[REST]
        is_own = self._signer in takes and self._dice.chance(0.4)
        return takes[self._signer] if is_own else self._pick(list(takes.values()))

    def _pick(self, choices: Sequence[_Choice]) -> _Choice:
        return choices[int(self._dice.random() * len(choices))]

    def _key(self, seconds: float, shows: int, passes: int, opening: float = 0, is_in_view: bool = True) -> None:
        self.time, self._shows = self.time + seconds, shows
        pose = (len(self.shapes) - 1, self._drift, *self._angles, self._x, self._y)
        self.keys.append(Key(self.time, *pose, shows, passes, opening, is_in_view))


def _added(first: Angles, second: Angles) -> Angles:
    return first[0] + second[0], first[1] + second[1], first[2] + second[2]
