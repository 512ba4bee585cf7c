"""What the page may send on the live socket, besides frames."""

from typing import Literal

from pydantic import ValidationError

from handspan.errors import HandspanError
from handspan.validation import Schema


class Command(Schema):
    type: Literal["open", "load", "teach", "finish", "forget", "save", "practise", "skip", "stop"]
    value: str = ""


def parse_command(text: str) -> Command:
    try:
        return Command.model_validate_json(text)
    except ValidationError as error:
        raise HandspanError("The page sent something unexpected; reload it.") from error
