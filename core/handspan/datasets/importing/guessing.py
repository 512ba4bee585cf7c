"""The layouts that a tree of folders could plausibly have. Where there are several, the user chooses."""

import re
from collections import Counter, defaultdict
from collections.abc import Collection, Iterator
from functools import cache

from handspan import workspace
from handspan.datasets.importing.files import File
from handspan.datasets.importing.layouts import GENERIC, OCCASION, TAKE, Place, matched, part_within
from handspan.datasets.importing.sheets import plain
from handspan.storage import read_json

NO_SIGNS = "**"  # the layout of files whose names say nothing
_PERSON = re.compile(r"(signer|person|user|subject|participant|student|speaker)[ _#-]*(\d+|[a-z])", re.IGNORECASE)
_LETTER = re.compile(r"[^\W\d_]")
_SIGN = re.compile(r"[^\W\d_]|(sign|class|gesture|label|letter|word|num|number|digit)[ _#-]*(\d+|[a-z])", re.IGNORECASE)
_COUNTED = re.compile(r"\D+\d+")  # as people and takes are, in any language
# A file's name that is a word, perhaps with a counter, and not one that cameras and scripts give.
_WORD = re.compile(
    r"(?!(?:img|image|dsc[nf]?|vid|video|mov|mvi|clip|frame|photo|pic|picture|take|sample|file|copy)[\W_\d]*$)"
    r"(\D+?)[ _(-]*(\d*)\)?",
    re.IGNORECASE,
)


def plausible_layouts(files: dict[File, Place]) -> list[str]:
    return list(dict.fromkeys(layout for depth in _sign_depths(files) for layout in _layouts(files, depth)))


def _sign_depths(files: dict[File, Place]) -> Iterator[int]:
    """How deep the class folders may be: where at least half of the folders hold their files themselves."""
    own = Counter(place.folders for place in files.values())
    for depth in range(max(map(len, own)) + 1):
        held: dict[tuple[str, ...], list[int]] = defaultdict(list)  # by each folder there, and by each within it
        for chain in (chain for chain in own if len(chain) >= depth):
            held[chain[:depth]].append(own[chain])
        enough = {folder: 1 if len(sizes) == 2 and len(held) > 1 else sum(sizes) / 2 for folder, sizes in held.items()}
        share = sum(own[folder] >= enough[folder] for folder in held) / len(held)
        if share >= 0.5:
            yield depth
            if (share > 0.5 and len(held) > 1) or (depth and _share(_LETTER, {folder[-1] for folder in held}) > 0.5):
                return


def _layouts(files: dict[File, Place], depth: int) -> Iterator[str]:
    """With the class folders at this depth; the documented reading comes first."""
    source = next(iter(files)).root_name
    chains = {place.folders[:depth] for place in files.values() if len(place.folders) >= depth}
    if not depth and not TAKE.fullmatch(source) and not any(place.part for place in files.values()):
        chains = {(source,)}  # the source may itself be a class folder
    levels = dict(enumerate(map(set, zip(*chains, strict=True))))
    *_, top, upper, lower = -1, -1, -1, *(level for level, names in levels.items() if _share(GENERIC, names) < 1)
    tops, uppers, lowers = (levels.get(level, set()) for level in (top, upper, lower))
    any_name = "**" if any(len(place.folders) > depth for place in files.values()) else "*"

    def layout(name: str = any_name, **roles: int) -> str:
        fields = {level: f"{{{role}}}" for role, level in roles.items()}
        return "/".join([*(fields.get(level, "*") for level in levels), name])

    name = _sign_in_name(files, depth, lowers)
    if _share(_PERSON, lowers) == 1 and (uppers or name):
        yield from [layout(sign=upper, signer=lower)] if uppers else []
    elif not lowers or _share(_PERSON, lowers) == 1:
        yield NO_SIGNS
    elif _share(OCCASION, uppers) == 1 and not any(map(str.isdigit, uppers)):
        yield layout(signer=top, take=upper, sign=lower)
    else:
        yield layout(signer=upper, sign=lower)
        parts = set(map(part_within, uppers))
        if parts & {"train", "test"} or parts == {"validation"}:
            yield layout(signer=top, split=upper, sign=lower)
        if len(tops) > 1 and _share(_PERSON, uppers) < 1:
            yield layout(signer=top, sign=lower)
        if len(uppers) > 1 and _share(_PERSON, uppers) < 1:
            are_takes = _share(OCCASION, lowers) == 1 and not all(map(str.isdigit, uppers))
            if are_takes or _may_be_the_signs(uppers, lowers, are_shared=len(lowers) < len(chains)):
                yield from [] if are_takes else [layout(sign=upper, signer=lower)]
                yield layout(signer=top, sign=upper, take=lower)
    if name:
        yield layout(name, signer=lower) if depth else name


def _may_be_the_signs(uppers: set[str], lowers: set[str], are_shared: bool) -> bool:
    """Whether anything speaks for SIGN/SIGNER, and as much as for the documented SIGNER/SIGN."""

    def evidence(signs: set[str], people: set[str]) -> float:
        are_counted = _share(_COUNTED, people) > 0.5 >= _sign_share(people)
        are_capitalised = all(map(str.istitle, people)) and not any(map(str.istitle, signs))
        return 3 * _sign_share(signs) + 1.5 * (are_counted or are_capitalised) + (len(signs) > 2 * len(people))

    if min(_share(_LETTER, uppers), _share(_LETTER, lowers)) > 0.5:  # signers called A and B
        return False
    return evidence(uppers, lowers) + (not are_shared) >= max(1, evidence(lowers, uppers))


def _sign_in_name(files: dict[File, Place], depth: int, folders: set[str]) -> str | None:
    """A pattern for the files' names, if they are words or hold signs, and their `folders` are no likelier signs."""
    if _share(_LETTER, folders) > 0.5:
        return None
    words = [
        word
        for file, place in files.items()
        if (word := _WORD.fullmatch(file.path.stem))
        and (file.root_name, *place.folders[:depth])[-1].lower() not in word[0].lower()
    ]
    are_counted, names = any(word[2] for word in words), {word[1] for word in words}
    are_words = len(words) > len(files) / 2 and (len(names) > 1 or not are_counted)
    if are_words and _sign_share(names) >= _sign_share(folders) - 0.5:
        return "{sign}#.*" if are_counted else "{sign}.*"
    some = dict([*files.items()][:: 1 + len(files) // 200]) if _sign_share(folders) < 0.5 else {}
    for pattern in (pattern.replace("_", mark) for mark in "_- " for pattern in ("{sign}#_*", "*_{sign}#.*")):
        found = [fit["label"] for fit in matched(f"**/{pattern}", some).values()]
        if (
            len(found) > len(some) / 2
            and len(names := set(found)) > 1
            and _sign_share(names) > 0.5 > _share(OCCASION, names)
        ):
            return pattern
    return None


def _share(kind: re.Pattern[str], names: Collection[str]) -> float:
    return sum(bool(kind.fullmatch(name)) for name in names) / max(1, len(names))


def _sign_share(names: Collection[str]) -> float:
    return sum(bool(_SIGN.fullmatch(name)) or plain(name) in _known_signs() for name in names) / max(1, len(names))


@cache
def _known_signs() -> set[str]:
    """Those of the bundled models, among which are the dictionary's 2,000 words."""
    configs = map(read_json, workspace.BUNDLED_MODELS.glob("*/config.json"))
    return {plain(label) for config in configs for label in config["labels"]}
