"""Recognise fingerspelling and single signs, and train your own recognisers."""

from typing import TYPE_CHECKING, Any

from handspan.errors import HandspanError

if TYPE_CHECKING:
    from handspan.recognition.recognizer import Recognizer

__all__ = ["HandspanError", "Recognizer"]


def __getattr__(name: str) -> Any:
    # On demand, so that importing the package, as `handspan --help` does, loads no torch.
    if name == "Recognizer":
        from handspan.recognition.recognizer import Recognizer

        return Recognizer
    raise AttributeError(name)
