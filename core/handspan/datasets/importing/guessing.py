"""The layouts that a tree of folders could plausibly have. Where there are several, the user chooses."""

import re
from collections import Counter, defaultdict
from collections.abc import Collection, Iterator

from handspan.datasets.importing.files import File
from handspan.datasets.importing.layouts import GENERIC, OCCASION, TAKE, Place, part_within

NO_SIGNS = "**"  # the layout of files whose names say nothing
_PERSON = re.compile(r"(signer|person|user|subject|participant|student|speaker)[ _#-]*(\d+|[a-z])", re.IGNORECASE)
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
            if (share > 0.5 and len(held) > 1) or (depth and _are_letters({folder[-1] for folder in held})):
                return


def _layouts(files: dict[File, Place], depth: int) -> Iterator[str]:
    """With the class folders at this depth; the documented reading comes first."""
    source = next(iter(files)).root_name
    chains = {place.folders[:depth] for place in files.values() if len(place.folders) >= depth}
    if not depth and not TAKE.fullmatch(source) and not any(place.part for place in files.values()):
        chains = {(source,)}  # the source may itself be a class folder
    levels = dict(enumerate(map(set, zip(*chains, strict=True))))
    wrappers = {level for level, names in levels.items() if names == {source} and level + 1 in levels}
    telling = [level for level, names in levels.items() if level not in wrappers and not _are(GENERIC, names)]
    *_, top, upper, lower = -1, -1, -1, *telling
    tops, uppers, lowers = (levels.get(level, set()) for level in (top, upper, lower))
    any_name = "**" if any(len(place.folders) > depth for place in files.values()) else "*"

    def layout(name: str = any_name, **roles: int) -> str:
        fields = {level: f"{{{role}}}" for role, level in roles.items()}
        return "/".join([*(fields.get(level, "*") for level in levels), name])

    name = None if _are_letters(lowers) else _sign_in_name(files, depth)
    if not lowers or (_are(_PERSON, lowers) and not (uppers or name)):
        yield NO_SIGNS
    elif _are(_PERSON, lowers):
        yield from [layout(sign=upper, signer=lower)] if uppers else []
    elif _are(OCCASION, uppers) and not any(map(str.isdigit, uppers)):
        yield layout(signer=top, take=upper, sign=lower)
    else:
        yield layout(signer=upper, sign=lower)
        parts = set(map(part_within, uppers))
        if parts & {"train", "test"} or parts == {"validation"}:
            yield layout(signer=top, split=upper, sign=lower)
        if len(tops) > 1 and not _are(_PERSON, uppers):
            yield layout(signer=top, sign=lower)
        if len(uppers) > 1 and not _are(_PERSON, uppers) and not _are_letters(lowers):
            are_takes = _are(OCCASION, lowers) and not all(map(str.isdigit, uppers))
            if are_takes or _are_letters(uppers) or len(lowers) == len(chains):  # or no two would share a sign
                yield (
                    layout(signer=top, sign=upper, take=lower)
                    if are_takes or tops
                    else layout(sign=upper, signer=lower)
                )
    if name:
        yield layout(name, signer=lower) if depth else name


def _sign_in_name(files: dict[File, Place], depth: int) -> str | None:
    """The pattern for the files' names, if most are words, and not just their folder's again."""
    words = [
        word
        for file, place in files.items()
        if (word := _WORD.fullmatch(file.path.stem))
        and (file.root_name, *place.folders[:depth])[-1].lower() not in word[0].lower()
    ]
    are_counted = any(word[2] for word in words)
    if len(words) <= len(files) / 2 or (are_counted and len({word[1] for word in words}) == 1):
        return None
    return "{sign}#.*" if are_counted else "{sign}.*"


def _are(kind: re.Pattern[str], names: Collection[str]) -> bool:
    return bool(names) and all(map(kind.fullmatch, names))


def _are_letters(names: Collection[str]) -> bool:
    return sum(len(name) == 1 and name.isalpha() for name in names) > len(names) / 2
