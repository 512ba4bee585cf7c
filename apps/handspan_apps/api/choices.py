"""What the HTTP routes and the Gradio endpoint have in common."""

from handspan import Recognizer
from handspan.vocabulary import read_vocabulary, split_words
from handspan_apps.demo.model_cache import ModelCache


def chosen_recognizer(models: ModelCache, model: str | None, vocabulary: str | list[str] | None) -> Recognizer:
    recognizer = models.recognizer((model or "").strip() or models.default)
    if not vocabulary:
        return recognizer
    # Always as a list: given text, a recogniser might take it for the name of one of this machine's files.
    words = split_words(vocabulary) if isinstance(vocabulary, str) else read_vocabulary(vocabulary)
    return recognizer.fork(vocabulary=words)
