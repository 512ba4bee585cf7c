"""What the page may send on the live socket, besides frames, and what its other requests share with that."""

from typing import Annotated, Literal

from pydantic import Field, ValidationError

from handspan.errors import HandspanError
from handspan.labels import MAX_LABEL_LENGTH
from handspan.learning.lessons import MAX_WORD_SIGNS, MAX_WORDS
from handspan.validation import Schema

Label = Annotated[str, Field(max_length=MAX_LABEL_LENGTH)]
Words = Annotated[str, Field(max_length=100_000)]  # with commas between the words


class Choice(Schema):
    model: str
    vocabulary: Words = ""


class Command(Schema):
    type: Literal["open", "load", "teach", "finish", "save", "practise", "look_up", "stop"]
    value: str = ""
    vocabulary: Words = ""  # with `open`
    # With `practise`: a number for its replies to carry, the word's signs, and those of the whole lesson.
    turn: int = 0
    signs: list[Label] = Field([], max_length=MAX_WORD_SIGNS)
    among: list[Label] = Field([], max_length=MAX_WORDS)


def parse_command(text: str) -> Command:
    try:
        return Command.model_validate_json(text)
    except ValidationError as error:
        raise HandspanError("The page sent something unexpected; reload it.") from error
