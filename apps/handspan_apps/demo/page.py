"""The demo: one component, which static/app.js runs, and the event that reads its uploads."""

import json
from pathlib import Path
from typing import Any

import gradio as gr
from gradio.blocks import Block

from handspan.datasets.examples import examples_from_json
from handspan.errors import HandspanError
from handspan.learning.look_up import sign_in_video
from handspan.learning.signs import Signs
from handspan.media import decoding_bytes
from handspan.validation import validated
from handspan_apps import limits
from handspan_apps.demo import views
from handspan_apps.demo.cards import look_up
from handspan_apps.demo.messages import Choice
from handspan_apps.demo.model_cache import ModelCache
from handspan_apps.demo.uploads import READING_MEMORY, Uploads, read_upload

_STATIC = Path(__file__).parent / "static"


class _Upload(Choice):
    id: int  # for the answer to carry
    path: str
    taught: str = ""
    look_up: bool = False


def theme() -> gr.Theme:
    # System fonts: nothing is fetched from another site.
    return gr.themes.Base(
        primary_hue="teal",
        neutral_hue="slate",
        radius_size="lg",
        font=["system-ui", "sans-serif"],
        font_mono=["monospace"],
    )


def _refuse_remote_files() -> None:
    """Gradio downloads any address that a request offers in place of a file, and has no setting against it."""
    keep_local = Block.async_move_resource_to_block_cache

    async def local_only(block: Block, location: Any) -> str | None:
        if str(location).lower().startswith(("http:", "https:")):
            raise gr.Error("Upload the file itself; this server fetches no addresses.", print_exception=False)
        return await keep_local(block, location)

    Block.async_move_resource_to_block_cache = local_only  # type: ignore[method-assign, assignment]


def build(models: ModelCache, uploads: Uploads) -> gr.Blocks:
    _refuse_remote_files()

    def read(event: gr.EventData) -> str:
        try:
            asked = validated(_Upload, event._data)
        except HandspanError as error:
            raise gr.Error(str(error), print_exception=False) from error
        try:
            with uploads.claimed(asked.path) as file:
                answer = _answer(models.signs(asked.model, asked.vocabulary), asked, file)
        except HandspanError as error:
            answer = {"error": str(error)}
        return json.dumps({"id": asked.id, **answer})

    with gr.Blocks(title="Handspan", analytics_enabled=False) as demo:
        page = gr.HTML(
            html_template=(_STATIC / "live.html").read_text("utf-8"),
            js_on_load="import('/handspan/static/app.js').then(app => app.mount(element, { upload, trigger }))",
            head=_head(),
            apply_default_css=False,
            elem_id="app",
        )
        answer = gr.Textbox(visible=False)
        reading = page.submit(
            read,
            None,
            answer,
            api_name="page_upload",
            api_visibility="private",
            show_progress="hidden",
            trigger_mode="multiple",
            concurrency_limit=limits.MAX_UPLOADS_AT_ONCE,
        )
        deliver = "answer => import('/handspan/static/upload.js').then(upload => upload.deliver(answer))"
        reading.success(None, answer, js=deliver)
        reading.failure(None, js=deliver)
    return demo.queue(max_size=limits.MAX_WAITING_UPLOADS, api_open=False)


def _head() -> str:
    """Gradio's own way to add styles rewrites their selectors. Preloading saves a round trip for each import."""
    modules = (f'<link rel="modulepreload" href="/handspan/static/{file.name}">' for file in _STATIC.glob("*.js"))
    return '<link rel="stylesheet" href="/handspan/static/style.css">' + "".join(modules)


def _answer(signs: Signs, asked: _Upload, file: Path) -> dict[str, Any]:
    if asked.taught:
        signs.recognizer.classifier.teach(examples_from_json(asked.taught))
    if asked.look_up:
        with READING_MEMORY.reserved(decoding_bytes(file)):
            return look_up(signs, *sign_in_video(signs.recognizer, file))
    return {"html": views.reading_html(read_upload(signs.recognizer, file), file)}
