class HandspanError(Exception):
    """Something that the user can put right. The message is one sentence that names the cause."""


class TooLarge(HandspanError):
    """Input past a stated limit."""
