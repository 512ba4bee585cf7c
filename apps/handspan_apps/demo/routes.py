"""What the page asks for that needs no camera. These are the page's own, and no public API."""

import math
from collections.abc import Awaitable, Callable
from typing import Annotated, Any, TypeVar

from pydantic import Field, ValidationError
from starlette.concurrency import run_in_threadpool
from starlette.requests import Request
from starlette.responses import JSONResponse, Response
from starlette.routing import Route

from handspan.datasets.averaging import example_references
from handspan.datasets.examples import examples_from_json
from handspan.errors import HandspanError
from handspan.labels import MAX_LABEL_LENGTH
from handspan.learning.lessons import MAX_WORD_SIGNS, reading_lesson, signing_lesson
from handspan.learning.signs import Signs
from handspan.recognition.classifier import MAX_TAUGHT_EXAMPLES
from handspan.validation import Schema, first_mistake
from handspan_apps import limits
from handspan_apps.demo.cards import card, own_card, sign_figure
from handspan_apps.demo.messages import Choice, Label, Words
from handspan_apps.demo.model_cache import ModelCache
from handspan_apps.drawing import hands_figure, reference_figure

Answer = dict[str, Any]
Question = TypeVar("Question", bound=Schema)

_MOVING_PER_PAGE, _STILL_PER_PAGE = 10, 42
_DICTIONARIES = ("asl-dictionary", "asl-words")


class _Search(Choice):
    query: str = Field("", max_length=MAX_LABEL_LENGTH)
    page: int = 1


class _Lesson(Choice):
    words: Words = ""
    taught: list[Label] = Field([], max_length=MAX_TAUGHT_EXAMPLES)
    to_read: bool = False


class _Signed(Choice):
    signs: Annotated[list[Label], Field(min_length=1, max_length=MAX_WORD_SIGNS)]
    letters_per_second: float = Field(2, ge=0.5, le=8)


class _Spelled(Choice):
    word: Label


class _Taught(Schema):
    file: str


def routes(models: ModelCache) -> list[Route]:
    def about_signs(answer: Callable[[Signs, Any], Answer]) -> Callable[[Any], Answer]:
        return lambda choice: answer(models.signs(choice.model, choice.vocabulary), choice)

    return [
        Route("/handspan/models", lambda request: JSONResponse(_offer(models))),
        Route("/handspan/signs", _endpoint(_Search, about_signs(_search)), methods=["POST"]),
        Route("/handspan/lesson", _endpoint(_Lesson, about_signs(_lesson)), methods=["POST"]),
        Route("/handspan/signed", _endpoint(_Signed, about_signs(_signed)), methods=["POST"]),
        Route("/handspan/suggestions", _endpoint(_Spelled, about_signs(_suggestions)), methods=["POST"]),
        Route("/handspan/taught", _endpoint(_Taught, _taught), methods=["POST"]),
    ]


def _endpoint(schema: type[Question], answer: Callable[[Question], Answer]) -> Callable[[Request], Awaitable[Response]]:
    def respond(body: bytes) -> Response:
        try:
            return JSONResponse(answer(schema.model_validate_json(body)))
        except ValidationError as error:
            return JSONResponse({"error": first_mistake(error.errors())}, 422)
        except HandspanError as error:
            return JSONResponse({"error": str(error)}, 422)

    async def endpoint(request: Request) -> Response:
        return await run_in_threadpool(respond, await request.body())

    return endpoint


def _offer(models: ModelCache) -> Answer:
    offered = [
        {
            "name": name,
            "signs": len(config.named_labels),
            "moves": config.task.input.span == "clip",
            "needs_holds": config.task.decoder.name == "letters",
            "can_learn": not config.task.input.pixels,
        }
        for name, config in models.configs().items()
    ]
    names = [model["name"] for model in offered]
    return {
        "models": offered,
        "default": models.default,
        "dictionary": next((name for name in _DICTIONARIES if name in names), None),
        "can_save": not models.is_public,
        "most_minutes": limits.MAX_VIDEO_MINUTES,
        "most_megabytes": limits.MAX_UPLOAD_MEGABYTES,
    }


def _search(signs: Signs, search: _Search) -> Answer:
    labels, is_guess = signs.search(search.query)
    size = _MOVING_PER_PAGE if signs.are_moving else _STILL_PER_PAGE
    pages = max(1, math.ceil(len(labels) / size))
    page = min(max(search.page, 1), pages)
    cards = [card(signs, label) for label in labels[(page - 1) * size : page * size]]
    return {"signs": cards, "total": len(labels), "page": page, "pages": pages, "is_guess": is_guess}


def _lesson(signs: Signs, asked: _Lesson) -> Answer:
    # For a model that spells, the link's vocabulary is a list of words to spell.
    words = asked.words.strip() or ("" if signs.are_moving else asked.vocabulary)
    items, problems = reading_lesson(signs, words) if asked.to_read else signing_lesson(signs, words, asked.taught)
    return {"items": [item._asdict() for item in items], "problems": problems}


def _signed(signs: Signs, asked: _Signed) -> Answer:
    if missing := [label for label in asked.signs if not signs.variants(label)]:
        raise HandspanError(f"There is no reference for “{missing[0]}”.")
    label, *others = asked.signs
    if not others:
        return {"figure": sign_figure(signs, label, signs.variants(label)[0]), "same_sign": signs.same_sign(label)}
    if signs.are_moving:
        return {"figure": reference_figure(signs.phrase(asked.signs)), "same_sign": []}
    return {"figure": hands_figure(*signs.spelled(asked.signs, asked.letters_per_second)), "same_sign": []}


def _suggestions(signs: Signs, spelled: _Spelled) -> Answer:
    return {"words": signs.recognizer.suggest(spelled.word)}


def _taught(taught: _Taught) -> Answer:
    """Checks a file of taught signs, and draws them."""
    examples = examples_from_json(taught.file)
    if len(examples) > 2 * MAX_TAUGHT_EXAMPLES:
        raise HandspanError(f"That is more than the limit of {MAX_TAUGHT_EXAMPLES} taught examples; train a model.")
    return {
        kind: [
            own_card(*sign) for sign in example_references(e for e in examples if e.landmarks.scope == scope).items()
        ]
        for kind, scope in (("still", "hands"), ("clip", "body"))
    }
