"""A form for a variant of one's own, or a sweep of them, built from whatever settings the preset's family has."""

import math
import tomllib
from typing import Any

import streamlit as st

from handspan.errors import HandspanError
from handspan.networks import Recipe, completed, family, preset
from handspan.studies.definitions import Row, shown
from handspan.studies.suggestions import starting_models
from handspan.validation import Schema

_TRAINING = ("optimizer", "learning_rate", "batch_size", "weight_decay", "schedule", "augment", "init", "freeze")
_TITLES = {"init": "Start from the weights of (init)", "freeze": "Freeze all but the output layer"}
_SWEPT_SETTINGS = 3

Field = dict[str, Any]  # its JSON schema


def ask(presets: list[str], first: str = "") -> Row | None:
    """The variant as a study file would give it, once its button is pressed."""
    name = st.selectbox("Start from", presets, presets.index(first) if first in presets else 0)
    base = completed(preset(name))
    settings = family(base.family).Settings(**base.settings)
    fields = _fields(Recipe) | _fields(type(settings))
    fields["init"] = {"enum": list(dict.fromkeys(["", base.init, *starting_models(base.family)]))}
    before = dict(settings) | {setting: getattr(base, setting) for setting in _TRAINING}
    with st.form(f"variant-{base.name}", border=False):
        title = st.text_input("Name", "my-variant")
        rows = settings.layer_rows() if hasattr(settings, "layer_rows") else []
        values = _layer_table(rows, fields)
        before |= {setting: tuple(row[setting] for row in rows) for setting in values}
        columns = st.columns(3, vertical_alignment="top")
        simple = [item for item in before.items() if isinstance(item[1], str | int | float)]
        for index, (setting, value) in enumerate(sorted(simple, key=lambda item: isinstance(item[1], bool))):
            with columns[index % len(columns)]:
                values[setting] = _input(setting, value, fields[setting])
        typed = _sweep_inputs([*before, "epochs", "label_smoothing"])
        if not st.form_submit_button("Add this variant"):
            return None
    # Only what was changed, so that the dataset still decides the rest, such as how many hands.
    changed = {key: list(x) if isinstance(x, tuple) else x for key, x in values.items() if x != before[key]}
    if "widths" in changed:
        changed |= {setting: list(values[setting]) for setting in rows[0]} if rows else {}
    sweep = _sweep(typed)
    return {"preset": name, "name": title, **changed} | ({"sweep": sweep} if sweep else {})


def describe(row: Row) -> str:
    changes = [f"{key}={shown(value)}" for key, value in row.items() if key not in ("name", "preset", "sweep")]
    changes += [f"{key} in {', '.join(map(shown, values))}" for key, values in row.get("sweep", {}).items()]
    return f"{row['name']}: {'; '.join([row['preset'], *changes])}"


def _fields(schema: type[Schema]) -> dict[str, Field]:
    return {name: field.get("items", field) for name, field in schema.model_json_schema()["properties"].items()}


def _title(setting: str) -> str:
    return _TITLES.get(setting) or setting.replace("_", " ").capitalize()


def _input(setting: str, value: Any, field: Field) -> Any:
    if choices := field.get("enum"):
        return st.selectbox(_title(setting), choices, choices.index(value), shown)
    if isinstance(value, bool):
        return st.checkbox(_title(setting), value)
    if isinstance(value, str):
        return st.text_input(_title(setting), value)
    kind, tiny = (float, 1e-9) if field.get("type") == "number" else (int, 1)
    least = field.get("minimum", field["exclusiveMinimum"] + tiny if "exclusiveMinimum" in field else None)
    most = field.get("maximum", field["exclusiveMaximum"] - tiny if "exclusiveMaximum" in field else None)
    # A tenth of its size or so, whatever that is.
    step = 10.0 ** (math.floor(math.log10(abs(value) or 0.1)) - 1) if kind is float else field.get("multipleOf", 1)
    limits = [None if limit is None else kind(limit) for limit in (least, most)]
    return st.number_input(_title(setting), *limits, kind(value), kind(step), "%g" if kind is float else None)  # type: ignore[call-overload]


def _layer_table(rows: list[dict[str, Any]], fields: dict[str, Field]) -> dict[str, Any]:
    if not rows:
        return {}
    st.caption("One row for each hidden layer. Edit a cell, or add or remove a row.")
    columns = {
        name: st.column_config.SelectboxColumn(_title(name), options=choices, required=True, default=value)
        if (choices := fields[name].get("enum"))
        else st.column_config.CheckboxColumn(_title(name), default=False)
        if isinstance(value, bool)
        else st.column_config.NumberColumn(
            _title(name), required=True, default=value, step=1 if isinstance(value, int) else 1e-6, format="%g"
        )
        for name, value in rows[-1].items()
    }
    edited = st.data_editor(rows, column_config=columns, num_rows="dynamic")
    return {name: tuple(type(value)(row[name] or 0) for row in edited) for name, value in rows[0].items()}


def _sweep_inputs(settings: list[str]) -> list[tuple[str | None, str]]:
    st.caption("To sweep, choose settings and list their values. That makes a variant for each combination.")
    return [
        (
            column.selectbox(f"Swept setting {number}", settings, None, placeholder="none"),
            column.text_input(f"Values of setting {number}", placeholder="0.01, 0.001   or   [64], [128, 64]"),
        )
        for number, column in enumerate(st.columns(_SWEPT_SETTINGS), 1)
    ]


def _sweep(typed: list[tuple[str | None, str]]) -> dict[str, list[Any]]:
    sweep: dict[str, list[Any]] = {}
    for number, (setting, text) in enumerate(typed, 1):
        if bool(setting) != bool(text.strip()) or setting in sweep:
            raise HandspanError(f"Swept setting {number} needs a setting of its own, and values with commas between.")
        if setting:
            sweep[setting] = listed_values(text)
    return sweep


def listed_values(text: str) -> list[Any]:
    """As in a TOML list, but a word needs no quotes, and "none" is the empty one."""
    try:
        return tomllib.loads(f"values = [{text}]")["values"]
    except tomllib.TOMLDecodeError as error:
        words = [word.strip() for word in text.split(",") if word.strip()]
        if any(word[0] in "[.0123456789" and not any(map(str.isalpha, word)) for word in words):
            raise HandspanError(f"{text!r} is not a list of values; write it as in 0.01, 0.001.") from error
        return ["" if word.lower() == "none" else word for word in words]
