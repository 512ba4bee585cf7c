import ast
import subprocess
import sys

from tests.support.recordings import ROOT

CORE = ROOT / "core" / "handspan"
# Each may import those before it.
LAYERS = [
    "version",
    "errors",
    "validation",
    "labels",
    "spelling_symbols",
    "vocabulary",
    "storage",
    "scratch",
    "workspace",
    "processes",
    "workers",
    "devices",
    "media",
    "landmarks",
    "datasets",
    "synthesis",
    "networks",
    "models",
    "training",
    "studies",
    "recognition",
    "learning",
    "evaluation",
    "sharing",
    "housekeeping",
    "collecting",
    "__init__",
]
APP_LIBRARIES = {"handspan_apps", "gradio", "streamlit", "streamlit_webrtc", "plotly", "typer", "starlette", "fastapi"}


def imports():
    """(file, its layer, what it imports)"""
    for file in CORE.rglob("*.py"):
        layer = file.relative_to(CORE).parts[0].removesuffix(".py")
        for node in ast.walk(ast.parse(file.read_text("utf-8"))):
            if isinstance(node, ast.Import | ast.ImportFrom):
                for alias in node.names:
                    yield (
                        file,
                        layer,
                        [*(node.module.split(".") if isinstance(node, ast.ImportFrom) else []), *alias.name.split(".")],
                    )


def test_the_core_imports_no_app_library():
    assert [(file, name) for file, _, name in imports() if name[0] in APP_LIBRARIES] == []


def test_layers_import_one_way():
    assert [
        (file, name)
        for file, layer, name in imports()
        if name[0] == "handspan" and LAYERS.index(name[1]) > LAYERS.index(layer)
    ] == []


def test_only_landmarks_knows_the_trackers():
    assert {layer for _, layer, name in imports() if name[0] in ("mediapipe", "openvino")} == {"landmarks"}


def loaded_by(modules):
    code = f"import sys, {modules}; print(*sys.modules)"
    return set(subprocess.check_output([sys.executable, "-c", code], text=True).split())


def test_training_loads_without_trackers_decoders_or_apps():
    families = ", ".join(f"handspan.networks.{name}" for name in ("mlp", "handshape", "bilstm", "c3d", "motion"))
    loaded = loaded_by(f"handspan.training.trainer, handspan.datasets.pixels, {families}")
    assert not loaded & {"mediapipe", "openvino", "av", "cv2", *APP_LIBRARIES}


def test_recognising_needs_nothing_from_training():
    loaded = loaded_by("handspan.recognition.recognizer, handspan.models.publishing, handspan.learning.practice")
    assert [name for name in loaded if name.startswith(("handspan.training", "handspan.studies"))] == []


def test_the_command_line_loads_nothing_heavy_for_its_help():
    assert not loaded_by("handspan_apps.cli") & {"torch", "numpy", "gradio", "streamlit"}
