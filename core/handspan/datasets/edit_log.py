"""`edits.json`: every edit ever made to a dataset, and which of them are in force.

An edit keeps its place in the log when it is undone, so a run can name a version of its dataset by numbers alone.
"""

from dataclasses import asdict, dataclass, field
from pathlib import Path
from typing import Any, Self

from handspan.errors import HandspanError
from handspan.storage import read_json, write_json

EDITS = "edits.json"

# The "ids" of some samples, and the new values of their fields. A "label" of None deletes them.
Change = dict[str, Any]


def deletes(change: Change) -> bool:
    return change.get("label", "") is None


@dataclass
class EditLog:
    edits: list[list[Change]] = field(default_factory=list)
    applied: list[int] = field(default_factory=list)
    undone: list[int] = field(default_factory=list)  # the last is the next to redo

    @classmethod
    def read(cls, folder: Path) -> Self:
        if not (folder / EDITS).exists():
            return cls()
        content = read_json(folder / EDITS)
        try:
            if "applied" not in content:  # format 1 kept only the edits in force, of one change each
                return cls([[change] for change in content["edits"]], list(range(len(content["edits"]))))
            return cls(**content)
        except (KeyError, TypeError) as error:
            raise HandspanError(f"{folder / EDITS} is damaged.") from error

    def write(self, folder: Path) -> None:
        write_json(folder / EDITS, asdict(self))

    def changes(self, edits: list[int | Change]) -> list[Change]:
        """Those of a version, which numbers its edits or, as in format 1, spells them out."""
        # Another dataset's version may number edits that are not here. Its fingerprint then does not match.
        known = dict(enumerate(self.edits))
        return [change for edit in edits for change in (known.get(edit, []) if isinstance(edit, int) else [edit])]

    def describe(self, number: int) -> str:
        """What it did, to follow "Undo" or "Redo"."""
        changes = [change for change in self.edits[number] if "erased" not in change]
        fields = {name for change in changes for name in change} - {"ids"}
        count = len({id for change in changes for id in change["ids"]})
        if all(map(deletes, changes)):
            return f"deleting {count:,}"
        if fields == {"label"}:
            return f"relabelling {count:,}"
        return f"changing the signer of {count:,}" if fields == {"signer"} else f"correcting {count:,}"
