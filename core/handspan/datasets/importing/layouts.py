"""What the names of folders and files say, by a pattern such as "{signer}/{sign}.*"."""

import re
from collections import defaultdict
from collections.abc import Collection, Sequence
from typing import Any, NamedTuple

from handspan.datasets.importing.files import File
from handspan.errors import HandspanError
from handspan.labels import identity

_PARTS = {"train": "train(ing)?", "validation": "val(id(ation)?)?|dev", "test": "test(ing)?"}
TAKE = re.compile(
    r"(take|session|day|rep|repetition|trial|run|try|attempt|recording|batch|seq|sequence|clip|video|round|week|set|part|cam)"
    r"([ _#-]*\d+|[ _#-][a-z])|(19|20)\d\d[_-]?\d\d[_-]?\d\d[\d _t.-]*",
    re.IGNORECASE,
)
# Folders that hold things without saying anything about them, and names that may be signs or occasions.
GENERIC = re.compile(r"(images|imgs?|pictures|photos|videos|clips|frames|files|uploads|downloads|data(set)?|raw)", re.I)
OCCASION = re.compile(
    r"\d+|first|second|third|(left|right)([ _-]?hand)?|front|side|morning|evening|original|augmented|flipped|mirrored"
    r"|(mon|tues|wednes|thurs|fri|satur|sun)day|mon|tue|wed|thu|fri",
    re.IGNORECASE,
)
_FIELDS = {"{sign}": "label", "{label}": "label", "{signer}": "signer", "{split}": "part", "{take}": "take"}
_WILDCARDS = {"**/": "(?:.*/)?", "**": ".*", "*": "[^/]*", "#": r"(?:[ _(-]*(?<!\d)\d+\)?)?"}


def part_named(name: str) -> str:
    """The part of a dataset's own split that `name` stands for, if any."""
    return next((part for part, names in _PARTS.items() if re.fullmatch(names, identity(name).rstrip("."))), "")


def part_within(name: str) -> str:
    return next(filter(None, map(part_named, re.split(r"[\W_]", name))), "")


class Place(NamedTuple):
    folders: tuple[str, ...]  # inside the source, without those that name a part or a take, or only repeat their parent
    part: str
    take: str


def places(files: Sequence[File]) -> dict[File, Place]:
    """A folder names a part or a take only if all beside it do too: Dev and Val, beside Kim, are people."""
    chains = {file: (file.root_name, *file.path.parts[:-1]) for file in files}
    children: dict[tuple[str, ...], set[str]] = defaultdict(set)
    for chain in set(chains.values()):
        for depth, name in enumerate(chain):
            children[chain[:depth]].add(name)
    splits = {parent for parent, names in children.items() if _is_split(names)}
    takes = {parent for parent, names in children.items() if all(map(TAKE.fullmatch, names))}
    silent = splits | takes | {parent for parent, names in children.items() if names == set(parent[-1:])}

    def place(chain: tuple[str, ...]) -> Place:
        levels = [(name, chain[:depth]) for depth, name in enumerate(chain)]
        return Place(
            tuple(name for name, parent in levels[1:] if parent not in silent),
            next((part_within(name) for name, parent in reversed(levels) if parent in splits), ""),
            "/".join(name for name, parent in levels if parent in takes),
        )

    by_chain = {chain: place(chain) for chain in set(chains.values())}
    return {file: by_chain[chain] for file, chain in chains.items()}


def named_parts(names: Collection[str]) -> dict[str, str]:
    """For tables, by their own or their folders' names. Dev.csv and Val.csv, beside Kim.csv, are no parts."""
    parts = {name: part_named(name) for name in names}
    return parts if {"train", "test"} & {*parts.values()} or _is_split(set(names)) else dict.fromkeys(names, "")


def _is_split(names: set[str]) -> bool:
    if len(names) == 1:
        return all(map(part_named, names)) and not names & {"Dev", "Val"}
    return all(parts := {part_within(name) for name in names}) and len(parts) > 1


def _compiled(layout: str) -> re.Pattern[str]:
    if layout.strip().endswith(("}", "/")):
        raise HandspanError(f"End the layout {layout} with /* if that is a folder, or with .* if it is a file's name.")
    pieces = re.split(r"(\{[^{}]*\}#?|\*\*/?|\.\*$|\*|#)", layout.strip().replace("\\", "/").lstrip("./"))
    regex = ""
    for piece in pieces:
        if (field := _FIELDS.get(piece.removesuffix("#").lower())) and f"<{field}>" not in regex:
            regex += f"(?P<{field}>[^/]+?){_WILDCARDS['#']}" if piece[-1] == "#" else f"(?P<{field}>[^/]+)"
        elif set(piece) & set("{}"):
            raise HandspanError(f"A layout may hold {{sign}}, {{signer}}, {{split}} and {{take}} once each: {layout}")
        else:
            regex += r"\.[^./]+" if piece == ".*" else _WILDCARDS.get(piece, re.escape(piece))
    return re.compile(regex, re.IGNORECASE)


def matched(layout: str, files: dict[File, Place]) -> dict[File, dict[str, Any]]:
    """The fields of each file that fits. A layout starts where most do: in the source, deeper, or at its name."""
    pattern = _compiled(layout)
    found: dict[File, dict[str, Any]] = {}
    views = [
        {file: (file.root_name, *place.folders, file.path.name) for file, place in files.items()},
        {file: (file.root_name, *file.path.parts) for file in files},
    ]
    shared = sum(len(set(names)) == 1 for names in zip(*{path[1:-1] for path in views[1].values()}, strict=False))
    for view, start in ((view, start) for start in (*range(1, shared + 2), 0) for view in views):
        if len(found) < len(files):
            fits = {file: fit for file, path in view.items() if (fit := pattern.fullmatch("/".join(path[start:])))}
            found = max(found, {file: fit.groupdict() for file, fit in fits.items()}, key=len)
    for file, fields in found.items():
        fields["part"] = part_within(fields.get("part", files[file].part))
        take = fields.get("take", files[file].take)
        fields["take"] = f"{fields['label']}/{take}" if take and "label" in fields else take
    return found


def signers_by_folder(files: Sequence[File], layout: str | None, with_source: bool = False) -> dict[File, str]:
    """For files that hold their own labels: who signs, if there is a folder for each person."""
    if layout:
        return {file: fields.get("signer", "") for file, fields in matched(layout, places(files)).items()}
    signers = {}
    for file, place in places(files).items():
        names = [*([file.root_name] if with_source and not file.zipped and not any(place) else []), *place.folders]
        signers[file] = next((name for name in reversed(names) if not GENERIC.fullmatch(name)), "")
    people = {name for name in signers.values() if name and (name.isdigit() or not OCCASION.fullmatch(name))}
    return {file: name for file, name in signers.items() if name in people} if len(people) > 1 else {}
