"""Checking what users write or send, so that a mistake becomes one sentence."""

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
        first = error.errors()[0]
        name = ".".join(part for part in first["loc"] if isinstance(part, str)).removeprefix("task.")
        if first["type"] == "extra_forbidden":
            known = f"; there are: {', '.join(schema.model_fields)}" if "." not in name else ""
            raise HandspanError(f"There is no setting called {name!r}{known}.") from error
        problem = first["msg"].removeprefix("Value error, ").replace("a valid tuple", "a list").rstrip(".")
        if problem.startswith("Input"):
            raise HandspanError(f"{name}{problem.removeprefix('Input')}, not {first['input']!r:.60}.") from error
        raise HandspanError(f"{name}: {problem}." if name else f"{problem}.") from error
