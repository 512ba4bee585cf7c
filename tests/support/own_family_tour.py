"""Run in a process of its own, where the family `transformer` is installed."""

import json
import sys
from pathlib import Path

from streamlit.testing.v1 import AppTest

import handspan_apps  # noqa: F401 (switches usage reporting off)
from handspan.datasets import open_dataset
from handspan.models.publishing import publish
from handspan.sharing.onnx_export import export_onnx
from handspan_apps.demo.model_cache import ModelCache
from tests.support.made import PATHS, hands_of, moving_sign, run
from tests.support.recordings import played

publish(run("transformer", open_dataset("moving"), "all", validation_share=0).folder, "mine")
models = ModelCache("mine", "cpu", None, is_public=True)
form = AppTest.from_string(
    "from handspan_apps.dashboard.views import variant_form\nvariant_form.ask(['transformer'])", default_timeout=120
).run()
seen = {
    "read": played(models.recognizer("mine"), moving_sign(hands_of("B")[15], PATHS["down"])).text,
    "offered": "mine" in models.configs(),
    "exported": export_onnx("mine", Path(sys.argv[1]))["labels"] == list(PATHS),
    "form": [field.value for field in form.number_input if field.label in ("Width", "Depth")],
}
print(json.dumps(seen))
