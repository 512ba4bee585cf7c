"""The routes under /api. Every answer is JSON, and every failure is {"error": "One sentence."}."""

import asyncio
from collections.abc import Callable, Coroutine
from concurrent.futures import ThreadPoolExecutor
from importlib.metadata import PackageNotFoundError, version
from itertools import pairwise
from statistics import median
from threading import Event
from typing import Annotated, Any

from fastapi import FastAPI, File, Form, Query, Request, UploadFile
from fastapi.exceptions import RequestValidationError
from fastapi.routing import APIRoute
from pydantic import ValidationError
from starlette.exceptions import HTTPException
from starlette.requests import ClientDisconnect
from starlette.responses import JSONResponse, RedirectResponse, Response

from handspan.errors import HandspanError, TooLarge
from handspan.models.catalog import taught_examples
from handspan.models.config import read_config
from handspan.recognition.results import Reading
from handspan.validation import first_mistake
from handspan.vocabulary import words_in_file
from handspan_apps import limits
from handspan_apps.api import schemas
from handspan_apps.api.choices import chosen_recognizer
from handspan_apps.budgets import Budget, Busy
from handspan_apps.demo.frames import NOT_SECONDS, SLOWEST_STEP
from handspan_apps.demo.model_cache import ModelCache, NotOffered
from handspan_apps.demo.uploads import READING_MEMORY, Uploads, check_length, read_upload

_STATUSES = {NotOffered: 404, TooLarge: 413, Busy: 503}
_UNUSABLE = 422
_FAILURES: dict[int | str, dict[str, Any]] = {
    status: {"model": schemas.Failure, "description": description}
    for status, description in {
        400: "The request is malformed.",
        403: "The request came from a website that is not allowed.",
        404: "There is no such model.",
        413: "The input is past one of the server's limits.",
        _UNUSABLE: "The file, landmarks or vocabulary cannot be used with this model.",
        503: "The server is busy; try again after Retry-After seconds.",
    }.items()
}
_BYTES_A_VALUE = 200  # of JSON, while it is being parsed
_LONGEST_VOCABULARY = limits.MEGABYTE
_FIELDS = ("file", "model", "vocabulary")


def api_app(models: ModelCache, uploads: Uploads) -> FastAPI:
    # The pages that FastAPI would add load their scripts from another site.
    app = FastAPI(
        title="Handspan",
        summary="Reads fingerspelling and single signs. The live socket is at /handspan/live.",
        version=_version(),
        docs_url=None,
        redoc_url=None,
        redirect_slashes=False,
        responses=_FAILURES,
    )
    app.router.route_class = _FewParts
    for kind in (HandspanError, HTTPException, RequestValidationError, ClientDisconnect, Exception):
        app.add_exception_handler(kind, _failure)
    jobs = _Jobs()

    @app.get("/", include_in_schema=False)
    def index() -> RedirectResponse:
        return RedirectResponse("/api/openapi.json")

    @app.get("/models", operation_id="list_models")
    def list_models() -> schemas.Models:
        """The models on offer, with their labels."""
        return schemas.Models(models=[_summary(models, name) for name in models.configs()])

    @app.get("/models/{name}", operation_id="get_model")
    def get_model(name: str) -> schemas.ModelSummary:
        return _summary(models, name)

    @app.post("/recognize", operation_id="recognize", response_model=schemas.Reading)
    async def recognize(
        request: Request,
        file: Annotated[UploadFile, File(description="A picture or a video. It is deleted once it has been read.")],
        model: Annotated[str | None, Form(description=schemas.MODEL_HELP)] = None,
        vocabulary: Annotated[UploadFile | str | None, Form(description=schemas.VOCABULARY_HELP)] = None,
        model_in_query: Annotated[str | None, Query(alias="model", include_in_schema=False)] = None,
        vocabulary_in_query: Annotated[str | None, Query(alias="vocabulary", include_in_schema=False)] = None,
    ) -> JSONResponse:
        """Read the signs in a picture or video."""
        _check_fields(
            [name for name, _ in (*(await request.form()).multi_items(), *request.query_params.multi_items())]
        )
        words = await _words_of(vocabulary or vocabulary_in_query)

        def read(check: Callable[[], None]) -> Reading:
            recognizer = chosen_recognizer(models, model or model_in_query, words)
            with uploads.saved(file.file) as path:
                return read_upload(recognizer, path, check)

        return _answer(file.filename, await jobs.run(read, request))

    # It parses its own body, since FastAPI would do so on the event loop and before there is memory for it.
    @app.post(
        "/recognize/landmarks",
        operation_id="recognize_landmarks",
        response_model=schemas.Reading,
        openapi_extra={"requestBody": {"required": True, "content": {"application/json": {"schema": _landmarks()}}}},
    )
    async def recognize_landmarks(request: Request) -> JSONResponse:
        """Read the signs in what MediaPipe found, so that no picture leaves the device."""
        body, query = await request.body(), dict(request.query_params)

        def read(check: Callable[[], None]) -> Reading:
            if (values := limits.json_values(body)) > limits.MAX_LANDMARKS_VALUES:
                raise TooLarge(f"That holds more than the limit of {limits.MAX_LANDMARKS_VALUES:,} values.")
            with READING_MEMORY.reserved(2 * len(body) + _BYTES_A_VALUE * values):
                return _read_landmarks(models, body, query, check)

        return _answer(None, await jobs.run(read, request))

    return app


class _FewParts(APIRoute):
    """FastAPI would take a form of a thousand parts, and keep a megabyte of each in memory."""

    def get_route_handler(self) -> Callable[[Request], Coroutine[Any, Any, Response]]:
        handle = super().get_route_handler()

        async def handle_few(request: Request) -> Response:
            try:
                if self.body_field:
                    await request.form(max_files=2 * len(_FIELDS), max_fields=2 * len(_FIELDS))
            except ValueError as error:
                raise HTTPException(400, "The request is not a well-formed multipart form.") from error
            return await handle(request)

        return handle_few


class _Jobs:
    """Threads of its own, so that a queue here cannot use up those that serve the page."""

    def __init__(self) -> None:
        self._threads = ThreadPoolExecutor(limits.MAX_UPLOADS_AT_ONCE, "api")
        self._places = Budget(limits.MAX_WAITING_UPLOADS)

    async def run(self, job: Callable[[Callable[[], None]], Reading], request: Request) -> Reading:
        """`job` gets a function to call now and then, which raises once nobody is waiting for the answer."""
        if not self._places.take(1):
            raise Busy("Too many requests are waiting; try again shortly.")
        has_left = Event()

        def check() -> None:
            if has_left.is_set():
                raise HandspanError("The caller has gone.")

        watching = asyncio.ensure_future(request.receive())  # with the body read, only a disconnection can come
        watching.add_done_callback(lambda _: has_left.set())
        try:
            return await asyncio.wrap_future(self._threads.submit(job, check))
        finally:
            watching.cancel()
            self._places.give_back(1)


def _read_landmarks(models: ModelCache, body: bytes, query: dict[str, str], check: Callable[[], None]) -> Reading:
    try:
        asked = schemas.Landmarks.model_validate_json(body)
    except ValidationError as error:
        # Not chained: the error holds all that was parsed.
        raise HTTPException(400, first_mistake(error.errors(include_input=False))) from None
    recognizer = chosen_recognizer(
        models, asked.model or query.get("model"), asked.vocabulary or query.get("vocabulary")
    )
    if asked.frames is None:
        return recognizer.recognize_landmarks(asked.result, aspect=asked.aspect, mirrored=asked.mirrored)
    times = [frame.time - asked.frames[0].time for frame in asked.frames]
    _check_times(times)
    with recognizer.stream() as stream:
        for index, (time, frame) in enumerate(zip(times, asked.frames, strict=True)):
            check()
            try:
                stream.feed_landmarks(frame.result, time, aspect=asked.aspect, mirrored=asked.mirrored)
            except HandspanError as error:
                raise HandspanError(f"Frame {index}: {error}") from error
        return stream.finish()


def _check_times(times: list[float]) -> None:
    steps = [later - earlier for earlier, later in pairwise(times)]
    if backwards := [index for index, step in enumerate(steps, 1) if step <= 0]:
        raise HandspanError(f"Frame {backwards[0]}: its time must be later than the last one's.")
    if steps and median(steps) > SLOWEST_STEP:
        raise HandspanError(NOT_SECONDS)
    check_length(times[-1], len(times))


def _check_fields(names: list[str]) -> None:
    """A misspelt `model` must not be answered by the default one."""
    if unknown := [name for name in names if name not in _FIELDS]:
        raise HTTPException(400, f"There is no field called {unknown[0][:80]!r}; there are: {', '.join(_FIELDS)}.")
    if repeated := [name for name in _FIELDS if names.count(name) > 1]:
        raise HTTPException(400, f"Give {repeated[0]!r} only once in a request.")


async def _words_of(vocabulary: UploadFile | str | None) -> list[str] | str | None:
    if vocabulary is None or isinstance(vocabulary, str):
        return vocabulary
    content = await vocabulary.read(_LONGEST_VOCABULARY + 1)
    if len(content) > _LONGEST_VOCABULARY:
        raise TooLarge("The vocabulary is larger than the limit of 1 MB.")
    return words_in_file(content, vocabulary.filename or "file") if content else None


def _answer(file: str | None, reading: Reading) -> JSONResponse:
    return JSONResponse({"file": file, **reading.to_json(), "error": None})


def _summary(models: ModelCache, name: str) -> schemas.ModelSummary:
    config = read_config(folder := models.folder(name))
    return schemas.ModelSummary(
        name=name,
        is_default=name == models.default,
        reads_pictures=config.task.input.span != "clip",
        reads_landmarks=not config.task.input.pixels,
        labels=list(dict.fromkeys([*config.named_labels, *(example.label for example in taught_examples(folder))])),
    )


def _failure(request: Request, error: Exception) -> JSONResponse:
    headers: dict[str, str] = {}
    if isinstance(error, HandspanError):
        status, sentence = _STATUSES.get(type(error), _UNUSABLE), str(error)
    elif isinstance(error, RequestValidationError):
        status, sentence = 400, first_mistake(error.errors())
        if error.errors()[0]["loc"][-1] == "file":
            sentence = "Send a picture or video as the form field 'file', as curl -F file=@photo.jpg does."
    elif isinstance(error, HTTPException):
        status, headers = error.status_code, dict(error.headers or {})
        sentence = {
            404: "There is no such route; /api/openapi.json lists them.",
            405: f"This route takes {headers.get('Allow')}, not {request.method}.",
        }.get(status, error.detail)
    elif isinstance(error, ClientDisconnect):
        status, sentence = 400, "The request was cut short."
    else:
        status, sentence = 500, "The server failed; its log says why."
    return JSONResponse({"error": sentence}, status, headers | ({"Retry-After": "30"} if status == 503 else {}))


def _landmarks() -> dict[str, Any]:
    schema = schemas.Landmarks.model_json_schema()
    schema["properties"]["frames"]["anyOf"][0]["items"] = schema.pop("$defs")["Frame"]
    return schema


def _version() -> str:
    try:
        return version("handspan")
    except PackageNotFoundError:  # a Space or a Docker image runs from the source
        return "unknown"
