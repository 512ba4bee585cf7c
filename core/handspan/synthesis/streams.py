"""Made-up streams to train on: strangers who spell at any pace, as a tracker would report them."""

import numpy as np

from handspan.landmarks.skeleton import PALM
from handspan.synthesis.alphabet import Alphabet
from handspan.synthesis.animation import animate
from handspan.synthesis.poses import DEEPENED, turn
from handspan.synthesis.script import Dice, Script
from handspan.synthesis.texts import any_word

# Seconds a letter, and the share of streams. Slow spelling fills a stream with few letters, and teaches little.
_PACES = {(0.1, 0.45): 0.62, (0.45, 1.3): 0.22, (1.3, 4.0): 0.22}


def made_streams(
    alphabet: Alphabet, count: int, steps: int, rate: float, random: np.random.Generator
) -> tuple[np.ndarray, np.ndarray]:
    """Hands (count, steps, hands, 21, xy), zero when out of view, and what each step shows, at `rate` a second."""
    dice = Dice(int(random.integers(2**62)))
    starts = random.uniform(0, 1, count) * (random.random(count) < 0.7)
    scripts = [_script(alphabet, dice, start + steps / rate) for start in starts]
    frames = animate(alphabet, scripts, starts[:, None] + np.arange(steps) / rate, random)
    return _as_tracked(frames.hands[..., :2], frames.is_in_view, rate, random), frames.shown


def as_another_signer(hands: np.ndarray, rate: float, random: np.random.Generator) -> np.ndarray:
    """Real streams, (count, steps, hands, 21, xyz), zero when out of view: from another side, with other fingers."""
    count, is_in_view = len(hands), np.asarray(hands.any((3, 4)))
    wrists, points = hands[..., :1, :], (hands - hands[..., :1, :]) * DEEPENED
    palms = np.linalg.norm(points[..., PALM[1:], :2], axis=-1).max(3).sum((1, 2))
    palms = (palms / np.maximum(is_in_view.sum((1, 2)), 1) + 1e-9).reshape(-1, 1, 1, 1, 1)
    fingers = points[..., 1:, :].reshape(count, -1, 5, 4, 3)
    fingers = fingers + (fingers - fingers[:, :, :, :1]) * random.normal(0, 0.08, (count, 1, 5, 1, 1))
    points[..., 1:, :] = fingers.reshape(*is_in_view.shape, 20, 3)
    # Two hands that each turned about their own wrist would no longer touch.
    angles = random.normal(0, (16, 12, 10), (count, 3)) * (hands.shape[2] == 1)
    seen = ((points @ turn(angles).as_matrix()[:, None, None, :, :2] + wrists[..., :2]) / palms).astype(np.float32)
    return _as_tracked(seen, is_in_view, rate, random)


def _as_tracked(hands: np.ndarray, is_in_view: np.ndarray, rate: float, random: np.random.Generator) -> np.ndarray:
    """Streams with a camera's and a tracker's faults: a skewed or mirrored view, jitter, slips, and lost frames."""
    count, steps, sides = is_in_view.shape

    def noise(spread: float, length: int, *shape: int) -> np.ndarray:
        return spread * random.standard_normal((count, length, sides, *shape, 2), np.float32)

    jitter = np.exp(random.uniform(np.log(0.004), np.log(0.035), (count, 1, 1, 1, 1))).astype(np.float32)
    hands = hands + noise(0.025, 1, 21) + jitter * (noise(1, steps, 21) + noise(1, steps, 1))
    # A finger that the tracker cannot see jumps between its guesses.
    slips = _spells(random, (count, steps, sides, 5), 0.12 / rate, round(0.25 * rate))
    guesses = noise(0.16, 1, 5, 1) * np.array([0, 0.4, 0.8, 1], np.float32)[:, None]
    hands[..., 1:, :] += (slips[..., None, None] * guesses).reshape(count, steps, sides, 20, 2)
    view = np.eye(2, dtype=np.float32) + 0.06 * random.standard_normal((count, 2, 2), np.float32)
    view[:, :, 0] *= random.choice((-1, 1), (count, 1))
    hands = (hands.reshape(count, -1, 2) @ view).reshape(hands.shape)
    slow_camera = (random.random(count) < 0.15) & is_in_view.all((1, 2))
    hands[slow_camera, 1:-1:2] = (hands[slow_camera, :-2:2] + hands[slow_camera, 2::2]) / 2
    is_lost = _spells(random, is_in_view.shape, 0.3 / rate, round(0.3 * rate)) & (random.random((count, 1, 1)) < 0.35)
    return hands * (is_in_view & ~is_lost)[..., None, None]


def _spells(random: np.random.Generator, shape: tuple[int, ...], chance: float, longest: int) -> np.ndarray:
    """True for up to `longest` steps at a time, along the second axis. One begins at a step with this chance."""
    steps = np.arange(shape[1]).reshape(-1, *[1] * (len(shape) - 2))
    lengths = np.ceil(longest * random.random(shape) ** 2) * (random.random(shape) < chance)
    return np.maximum.accumulate(steps + lengths, 1) > steps


def _script(alphabet: Alphabet, dice: Dice, seconds: float) -> Script:
    (paces,) = dice.choices(list(_PACES), list(_PACES.values()))
    pace = dice.scale(*paces)
    script = Script(alphabet, dice, pace)
    if dice.chance(0.5):
        script.rest(dice.scale(0.1, 1.5) if dice.chance(0.92) else seconds, dice.chance(0.7))
    while script.time <= seconds:
        if has_gestured := dice.chance(0.12):
            script.gesture(dice.scale(0.3, 2.5))
        if dice.chance(0.07):
            still = [letter for letter in alphabet.letters if letter not in alphabet.strokes]
            letter = dice.choice(alphabet.stroke_starts if alphabet.strokes and dice.chance(0.6) else still)
            script.wave(letter, dice.uniform(1.5, 3.5))
        # A quick word seldom comes straight after a gesture, so an odd shape at its start is most likely a letter.
        elif dice.chance(min(0.93, pace) if has_gestured else 0.93):
            script.word(any_word(alphabet, dice, dice.randint(1, min(10, 1 + int(4 / pace)))))
        script.rest(dice.scale(0.05, 0.9), dice.chance(0.5))
    return script
