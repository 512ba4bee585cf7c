"""Which models there are, by name: bundled ones, published ones, and finished runs."""

import re
from pathlib import Path

from handspan import workspace
from handspan.datasets.examples import Example, examples_from_json
from handspan.errors import HandspanError
from handspan.models.config import CONFIG, RESULT, WEIGHTS

DEFAULT_MODEL = "asl-letters"
# Optional parts of a model's folder: signs taught on top of it, how each sign looks, and its card.
TAUGHT, REFERENCES, CARD = "taught.json", "references.safetensors", "README.md"
EXAMPLES = "examples.json"  # what format 1 has in place of references
MODEL_FILES = (CONFIG, WEIGHTS, RESULT, TAUGHT, REFERENCES, EXAMPLES, CARD)


def published_models() -> list[Path]:
    return workspace.folders_holding(WEIGHTS, workspace.BUNDLED_MODELS, workspace.models_folder())


def trained_models() -> list[Path]:
    """The newest first."""
    folders = workspace.folders_holding(RESULT, workspace.runs_folder())
    return sorted(folders, key=lambda folder: -(folder / RESULT).stat().st_mtime)


def find_model(name: str | Path) -> Path:
    if isinstance(name, str) and workspace.is_safe_name(name):
        for parent in (workspace.BUNDLED_MODELS, workspace.models_folder(), workspace.runs_folder()):
            if (folder := parent / workspace.checked_name(name)).is_dir():
                return _finished(folder)
    if (Path(name) / CONFIG).exists():
        return _finished(Path(name).resolve())
    # A mistyped folder must not be sent to the Hub, so its first part may not exist here.
    if isinstance(name, str) and re.fullmatch(r"\w[\w.-]*/\w[\w.-]*", name) and not Path(name).parent.exists():
        return _download(name)
    known = ", ".join(folder.name for folder in published_models())
    raise HandspanError(f"There is no model called {str(name)!r}; try {known}, or see handspan list for runs.")


def _finished(folder: Path) -> Path:
    if not (folder / WEIGHTS).exists():
        raise HandspanError(f"{folder.name} has no weights: it is not a finished run.")
    return folder


def _download(repository: str) -> Path:
    from huggingface_hub import errors, snapshot_download

    try:
        folder = Path(snapshot_download(repository, allow_patterns=list(MODEL_FILES)))
    except (errors.HFValidationError, OSError, errors.HTTPError) as error:
        raise HandspanError(f"{repository} is neither a folder here nor a model that the Hub can give.") from error
    if not (folder / WEIGHTS).exists():
        raise HandspanError(f"{repository} on the Hub is not a Handspan model.")
    return folder


def taught_examples(folder: Path) -> list[Example]:
    return examples_from_json((folder / TAUGHT).read_bytes()) if (folder / TAUGHT).exists() else []
