"""`/recognize` for gradio_client, which is how programs usually call a Space."""

from typing import Any

import gradio as gr

from handspan.errors import HandspanError
from handspan_apps import limits
from handspan_apps.api.choices import chosen_recognizer
from handspan_apps.demo.model_cache import ModelCache
from handspan_apps.demo.uploads import Uploads, read_upload


def add_endpoint(models: ModelCache, uploads: Uploads) -> None:
    """Call it inside the Blocks. Its components are never shown."""

    def recognize(file: str | None, model: str = "", vocabulary: str = "") -> dict[str, Any]:
        """Read the signs in a picture or video."""
        try:
            with uploads.claimed(file or "") as path:
                reading = read_upload(chosen_recognizer(models, model, vocabulary), path)
        except HandspanError as error:
            raise gr.Error(str(error), print_exception=False) from error
        return {"file": path.name, **reading.to_json(), "error": None}

    gr.Button(visible=False).click(
        recognize,
        [gr.File(visible=False), gr.Textbox("", visible=False), gr.Textbox("", visible=False)],
        gr.JSON(visible=False),
        api_name="recognize",
        concurrency_limit=limits.MAX_UPLOADS_AT_ONCE,
    )
