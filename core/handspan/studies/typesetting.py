"""What tables and figures both need to print users' names: line breaks, and fonts for their scripts."""

import re
import unicodedata

# From the first word of a character's Unicode name to a language in its script, as babel calls it, and a font.
_SCRIPTS = {
    "ARABIC": ("arabic", "Noto Sans Arabic"),
    "BENGALI": ("bengali", "Noto Sans Bengali"),
    "CJK": ("japanese", "Noto Sans CJK JP"),
    "DEVANAGARI": ("hindi", "Noto Sans Devanagari"),
    "HANGUL": ("korean", "Noto Sans CJK JP"),
    "HEBREW": ("hebrew", "Noto Sans Hebrew"),
    "HIRAGANA": ("japanese", "Noto Sans CJK JP"),
    "KATAKANA": ("japanese", "Noto Sans CJK JP"),
    "TAMIL": ("tamil", "Noto Sans Tamil"),
    "THAI": ("thai", "Noto Sans Thai"),
}


def fonts_for(text: str) -> dict[str, str]:
    """By language, for its scripts other than Latin, Greek and Cyrillic."""
    scripts = {unicodedata.name(character, "").partition(" ")[0] for character in set(text)}
    return dict(font for script, font in _SCRIPTS.items() if script in scripts)


def wrapped(text: str, width: int) -> list[str]:
    """Broken at spaces. A word that is longer than a line is broken after _ - / or =, as names of settings are."""
    lines = [""]
    for word in re.findall(r"\S+\s*", text):
        for piece in re.findall(r"[^_/=-]*[_/=-]+\s*|.+", word) if len(word.rstrip()) > width else [word]:
            if lines[-1] and len(lines[-1] + piece.rstrip()) > width:
                lines.append("")
            lines[-1] += piece
    return [line.rstrip() for line in lines]
