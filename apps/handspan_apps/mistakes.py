from collections.abc import Mapping, Sequence
from typing import Any


def first_mistake(errors: Sequence[Mapping[str, Any]]) -> str:
    """One sentence from pydantic's list of what is wrong with a request."""
    error = errors[0]
    if error["type"] == "json_invalid":
        return "The request is not valid JSON."
    field = ".".join(str(part) for part in error["loc"] if part not in ("body", "query"))[:80]
    if error["type"] == "missing":
        return f"The field {field!r} is missing."
    if error["type"] == "extra_forbidden":
        return f"There is no field called {field!r}."
    problem = error["msg"].removeprefix("Value error, ").rstrip(".")
    return f"{f'The field {field!r}' if field else 'The request'} is wrong: {problem[0].lower()}{problem[1:]}."
