"""Checking what users write or send, so that a mistake becomes one sentence."""

import re
from collections.abc import Mapping, Sequence
from typing import Annotated, Any, TypeVar

from pydantic import BaseModel, BeforeValidator, ConfigDict, Field, ValidationError

from handspan.errors import HandspanError

AnyCase = BeforeValidator(lambda value: value.strip().lower() if isinstance(value, str) else value)
Share = Annotated[float, Field(ge=0, lt=1)]


class Schema(BaseModel):
    model_config = ConfigDict(frozen=True, extra="forbid", allow_inf_nan=False, defer_build=True)


Checked = TypeVar("Checked", bound=Schema)


def validated(schema: type[Checked], values: Any) -> Checked:
    try:
        return schema.model_validate(values)
    except ValidationError as error:
        raise HandspanError(first_mistake(error.errors(), schema)) from error


def first_mistake(errors: Sequence[Mapping[str, Any]], settings: type[Schema] | None = None) -> str:
    """One sentence from pydantic's list of what is wrong with a request, or with these `settings`."""
    error, noun = errors[0], "setting" if settings else "field"
    path = ".".join(map(str, error["loc"]))
    name = re.sub(r"^(body|query)\b\.?|^task\.|(\.\d+)+$", "", path)[:80]
    if error["type"] == "json_invalid":
        return "The request is not valid JSON."
    if error["type"] == "missing" and name:
        return f"The {noun} {name!r} is missing."
    if error["type"] == "extra_forbidden":
        known = f"; there are: {', '.join(settings.model_fields)}" if settings and "." not in name else ""
        return f"There is no {noun} called {name!r}{known}."
    problem = error["msg"].removeprefix("Value error, ").replace("a valid tuple", "a list").rstrip(".")
    if problem.startswith("Input"):
        given = f", not {error['input']!r:.60}" if settings else ""  # a request's may be megabytes long
        return f"{name or 'The input'}{problem.removeprefix('Input')}{given}."
    return f"{name}: {problem}." if name else f"{problem}."
