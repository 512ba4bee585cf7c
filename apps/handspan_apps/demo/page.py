"""The demo's layout and events."""

from pathlib import Path
from typing import Any

import gradio as gr
from gradio.blocks import Block

from handspan.datasets.examples import examples_from_json
from handspan.errors import HandspanError
from handspan_apps import limits
from handspan_apps.demo import views
from handspan_apps.demo.model_cache import ModelCache
from handspan_apps.demo.uploads import Uploads, read_upload

_STATIC = Path(__file__).parent / "static"
_HEADER = """<header class="hs-header"><img src="/handspan/static/icon.svg" alt="">
<div><h1>Handspan</h1><p>Reads fingerspelling and single signs. It is not an interpreter.</p></div>
<a class="hs-button" href="/dashboard/" target="_self">Dashboard</a></header>"""
_UPLOAD_HINT = (
    f"A JPEG, PNG, WebP or HEIC picture, or a video of up to {limits.MAX_VIDEO_MINUTES} minutes and "
    f"{limits.MAX_UPLOAD_MEGABYTES} MB. It is deleted as soon as it has been read."
)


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

    def offer(request: gr.Request) -> gr.Dropdown:
        choices, asked = models.choices(), request.query_params.get("model")
        return gr.Dropdown(choices, value=asked if any(name == asked for _, name in choices) else models.default)

    def recognize(file: str | None, model: str, taught: str) -> tuple[str, None]:
        try:
            with uploads.claimed(file or "") as path:
                recognizer = models.recognizer(str(model))
                if taught:
                    scope = recognizer.task.input.points
                    usable = [example for example in examples_from_json(taught) if example.landmarks.scope == scope]
                    recognizer.classifier.teach([] if recognizer.task.input.pixels else usable)
                return views.reading_html(read_upload(recognizer, path), path), None
        except HandspanError as error:
            return views.notice(str(error), "error"), None

    def chart(model: str) -> str:
        try:
            return views.chart_html(models.recognizer(str(model)), models.examples(str(model)))
        except HandspanError as error:
            return views.notice(str(error), "error")

    with gr.Blocks(title="Handspan", analytics_enabled=False) as demo:
        with gr.Row(elem_classes="hs-top-row"):
            gr.HTML(_HEADER, apply_default_css=False, elem_id="header")
            model = gr.Dropdown(
                models.choices(),
                value=models.default,
                label="Model",
                filterable=False,
                container=False,
                elem_id="model",
            )
        with gr.Tab("Camera"):
            gr.HTML(
                html_template=(_STATIC / "live.html").read_text("utf-8"),
                js_on_load="import('/handspan/static/live.js').then(live => live.mount(element))",
                apply_default_css=False,
            )
        with gr.Tab("Upload"):
            upload = gr.File(label="Picture or video", height=150, elem_id="upload")
            result = gr.HTML(views.notice(_UPLOAD_HINT), apply_default_css=False, elem_id="result", min_height=80)
            taught = gr.Textbox(visible=False)
        with gr.Tab("Signs") as signs_tab:
            signs = gr.HTML(apply_default_css=False, elem_id="signs")

        quiet: dict[str, Any] = {"api_visibility": "private", "show_progress": "hidden", "concurrency_limit": None}
        tell_camera = "name => import('/handspan/static/live.js').then(live => live.chooseModel(name))"
        demo.load(offer, None, model, **quiet).then(None, model, js=tell_camera)
        model.focus(lambda: gr.Dropdown(models.choices()), None, model, **quiet)
        model.change(None, model, js=tell_camera)
        gr.on([signs_tab.select, model.change], chart, model, signs, **quiet)
        upload.upload(
            recognize,
            [upload, model, taught],
            [result, upload],
            js="async (file, name) => [file, name, (await import('/handspan/static/live.js')).taughtSigns()]",
            api_name="recognize",
            show_progress_on=result,
            concurrency_limit=limits.MAX_UPLOADS_AT_ONCE,
        )
    return demo.queue(max_size=4 * limits.MAX_VISITORS, api_open=False)
