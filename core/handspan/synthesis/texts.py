"""What the made-up signers spell: letters at random, and for ASL also nonsense that is built like English."""

from collections import Counter, defaultdict
from functools import cache
from itertools import pairwise

from handspan.synthesis.alphabet import Alphabet
from handspan.synthesis.script import Dice
from handspan.vocabulary import common_english

# Names and abbreviations follow no rule, so any letter must still be read after any other.
_ENGLISH_SHARE = 0.55
_DOUBLE_LETTERS = 0.06
_DOUBLE_STROKES = {"J": 0.0, "Z": 0.2}
_DOUBLE_EMPHASIS = 2.5  # English has too few to learn from


def any_word(alphabet: Alphabet, dice: Dice, length: int) -> list[int]:
    if alphabet.is_whole_asl and dice.chance(_ENGLISH_SHARE):
        text = " "
        while len(text) <= length:
            letters, counts = _followers()[text[-1]]
            text += dice.choices(letters, counts)[0]
        return [alphabet.named[letter] for letter in text[1:] if letter in alphabet.named] or alphabet.letters[:1]
    drawn = dice.choices(alphabet.letters + 3 * list(alphabet.strokes), k=length)
    doubled = [dice.chance(_DOUBLE_STROKES.get(alphabet.strokes.get(x, ""), _DOUBLE_LETTERS)) for x in drawn]
    return [letter for letter, twice in zip(drawn, doubled, strict=True) for letter in [letter] * (1 + twice)]


@cache
def _followers() -> dict[str, tuple[list[str], list[float]]]:
    """For each letter, or a space, the letters that come next in English and how often. No word is kept."""
    pairs = Counter(pairwise(" ".join(word for word in common_english() if word.isascii())))
    followers: dict[str, tuple[list[str], list[float]]] = defaultdict(lambda: ([], []))
    for (first, second), count in pairs.items():
        if second != " ":
            followers[first][0].append(second)
            followers[first][1].append(count * (_DOUBLE_EMPHASIS if first == second else 1))
    return followers
