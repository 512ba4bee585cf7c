"""Reading a study from a TOML file."""

import io
import re
import tomllib
from pathlib import Path
from typing import Any

from handspan.errors import HandspanError
from handspan.labels import checked_label
from handspan.networks import add_family_file
from handspan.studies.built_in import BUILT_IN
from handspan.studies.definitions import Definition, Plan, compared_with_first
from handspan.validation import validated

# What a line that TOML refuses most often holds, and the remedy.
_SLIPS = {
    r"^\s*```": "remove the code fence",
    r"[^\S \t]": "it has a no-break or wide space; type a plain one",
    "[\u201c\u201d\u201e\u2018\u2019]": 'use straight quotes, as in "this"',
    r'"[^"]*\\': "write a path with / in place of \\",
    r"\b(True|TRUE|False|FALSE|yes|no)\b": "write true or false, in small letters",
    r"=\s*\d+,\d|,0\d|(?<![\w.])\.\d": "write a number as in 0.001",
    r"=\s*\[?\s*(?!true|false)[^\W\d]": 'put text in quotes, as in "this"',
}


def find_definition(study: str) -> Definition:
    if study.strip().lower() in BUILT_IN:
        return BUILT_IN[study.strip().lower()]
    if not (path := Path(study)).is_file():
        raise HandspanError(f"{study!r} is neither a TOML file nor one of {', '.join(BUILT_IN)}.")
    return read_definition(path.read_bytes(), path.name, path.parent)


def read_definition(content: bytes, file_name: str, folder: Path | None = None) -> Definition:
    """`folder` is where the file lies. One that was uploaded has none, and may not name code to run."""
    try:
        text = io.TextIOWrapper(io.BytesIO(content), "utf-8-sig").read()
    except UnicodeDecodeError as error:
        raise HandspanError(f"{file_name} is not UTF-8 text; save it as UTF-8.") from error
    return parse_definition(text, Path(file_name).stem, folder)


def parse_definition(text: str, title: str, folder: Path | None = None) -> Definition:
    try:
        content = _lower_keys(tomllib.loads(text))
    except tomllib.TOMLDecodeError as error:
        raise HandspanError(f"The study is not valid TOML: {_explained(error, text)}.") from error
    if "variant" in content and "variants" in content:
        raise HandspanError("The study has both a list of variants and [[variant]] tables; use one or the other.")
    rows = content.pop("variant", None) or content.pop("variants", None)
    if not isinstance(rows, list) or not rows:
        raise HandspanError('The study needs at least one [[variant]], each with a preset, as in preset = "mlp-base".')
    files = content.pop("families", [])
    for file in files if isinstance(files, list) else [files]:
        if folder is None:
            raise HandspanError("An uploaded study cannot load code; remove families, and serve with --family FILE.")
        add_family_file(folder / str(file))
    title = checked_label(str(content.pop("name", "")).strip() or title)
    if isinstance(content.get("split"), list):
        content["split"] = ",".join(map(str, content["split"]))
    plan = validated(Plan, content)
    usual = {"epochs": plan.epochs} if plan.epochs else {}  # a variant's own number comes first
    return compared_with_first(title, [usual | _row(row) for row in rows], plan.model_copy(update={"epochs": 0}))


def _row(entry: Any) -> dict[str, Any]:
    row = _lower_keys(entry) if isinstance(entry, dict) else {"preset": entry}
    return row | {"sweep": _lower_keys(row["sweep"])} if isinstance(row.get("sweep"), dict) else row


def _lower_keys(table: dict[str, Any]) -> dict[str, Any]:
    spellings: dict[str, str] = {}
    for key in table:
        if (first := spellings.setdefault(key.strip().lower().replace("-", "_"), key)) != key:
            raise HandspanError(f"The study has both {first} and {key}, which are one name; spell it one way.")
    return {name: table[key] for name, key in spellings.items()}


def _explained(error: tomllib.TOMLDecodeError, text: str) -> str:
    if not (place := re.search(r"at line (\d+)", str(error))):
        return str(error)
    line = text.split("\n")[int(place[1]) - 1]
    remedy = next((remedy for slip, remedy in _SLIPS.items() if re.search(slip, line)), None)
    return f"line {place[1]} is {line.strip():.80}; {remedy or str(error).partition(' (at line')[0].lower()}"
