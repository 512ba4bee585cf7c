"""A form for a variant of one's own, built from whatever settings the preset's family has."""

from typing import Any

import streamlit as st

from handspan.labels import checked_label
from handspan.networks import Recipe, completed, family, preset, varied
from handspan.validation import Schema

_TRAINING = ("optimizer", "learning_rate", "batch_size", "weight_decay", "schedule", "augment")


def ask(presets: list[str]) -> Recipe | None:
    """The variant, once its button is pressed."""
    base = completed(preset(st.selectbox("Start from", presets, index=min(2, len(presets) - 1))))
    settings = family(base.family).Settings(**base.settings)
    choices = _choices(Recipe) | _choices(type(settings))
    values = {name: value for name, value in settings if not isinstance(value, tuple)}
    values |= {name: getattr(base, name) for name in _TRAINING}
    with st.form(f"variant-{base.name}", border=False):
        name = st.text_input("Name", "my-variant")
        changes = _layer_table(settings.layer_rows() if hasattr(settings, "layer_rows") else [], choices)
        columns = st.columns(3)
        for index, (setting, value) in enumerate(values.items()):
            with columns[index % len(columns)]:
                changes[setting] = _field(setting, value, choices.get(setting))
        if not st.form_submit_button("Add this variant"):
            return None
    # Only what was changed, so that the dataset still decides the rest, such as how many hands.
    changed = {setting: value for setting, value in changes.items() if value != getattr(settings, setting, None)}
    variant = varied(preset(base.name), **changed, name=checked_label(name))
    completed(variant)
    return variant


def _choices(schema: type[Schema]) -> dict[str, tuple[str, ...]]:
    fields = schema.model_json_schema()["properties"].items()
    return {name: tuple(values) for name, field in fields if (values := field.get("items", field).get("enum"))}


def _title(setting: str) -> str:
    return setting.replace("_", " ").capitalize()


def _field(setting: str, value: Any, choices: tuple[str, ...] | None) -> Any:
    if choices:
        return st.selectbox(_title(setting), choices, choices.index(value))
    if isinstance(value, bool):
        return st.checkbox(_title(setting), value)
    return st.number_input(_title(setting), value=value, format="%g" if isinstance(value, float) else None)


def _layer_table(rows: list[dict[str, Any]], choices: dict[str, tuple[str, ...]]) -> dict[str, Any]:
    if not rows:
        return {}
    st.caption("One row for each hidden layer. Edit a cell, or add or remove a row.")
    columns = {
        name: st.column_config.SelectboxColumn(_title(name), options=choices[name], required=True, default=value)
        if name in choices
        else st.column_config.CheckboxColumn(_title(name), default=False)
        if isinstance(value, bool)
        else st.column_config.NumberColumn(
            _title(name), required=True, default=value, step=1 if isinstance(value, int) else 1e-6, format="%g"
        )
        for name, value in rows[-1].items()
    }
    edited = st.data_editor(rows, column_config=columns, num_rows="dynamic")
    return {name: tuple(type(value)(row[name] or 0) for row in edited) for name, value in rows[0].items()}
