"""Where things are kept: the user's workspace, and what comes with the package."""

import os
import re
import unicodedata
from pathlib import Path

from platformdirs import user_data_path

from handspan.errors import HandspanError

_PACKAGE = Path(__file__).parent
# A wheel carries models/ and data/ inside the package; a checkout has them at its root.
BUNDLED = _PACKAGE / "bundled" if (_PACKAGE / "bundled" / "models").is_dir() else _PACKAGE.parents[1]
BUNDLED_MODELS = BUNDLED / "models"
BUNDLED_DATASETS = BUNDLED / "data" / "datasets"
BUNDLED_STUDIES = BUNDLED / "data" / "studies"

MAX_NAME_BYTES = 200
_WINDOWS_DEVICE = re.compile(r"(con|prn|aux|nul|conin\$|conout\$|(com|lpt)[0-9¹²³]) *(\..*)?", re.IGNORECASE)


def home() -> Path:
    return Path(os.environ.get("HANDSPAN_HOME") or user_data_path("handspan", appauthor=False)).expanduser()


def datasets_folder() -> Path:
    return home() / "datasets"


def runs_folder() -> Path:
    return home() / "runs"


def models_folder() -> Path:
    return home() / "models"


def studies_folder() -> Path:
    return home() / "studies"


def is_safe_name(name: str) -> bool:
    """Whether `name` is a single, visible folder name, of characters that Linux, macOS and Windows allow."""
    reserved = re.search(r'[<>:"/\\|?*\x00-\x1f]|^[. ]|[. ]$', name)
    return not reserved and 0 < len(name.encode(errors="replace")) <= MAX_NAME_BYTES


def checked_name(name: str) -> str:
    name = unicodedata.normalize("NFC", name.strip())
    if not is_safe_name(name):
        raise HandspanError(
            f'{name!r} cannot be a name: keep it short, with no dot at either end and none of < > : " / \\ | ? *.'
        )
    # What has such a name already keeps working where it is.
    if _WINDOWS_DEVICE.fullmatch(name) and not any(folder.name == name for folder in home().glob("*/*")):
        raise HandspanError(f"{name!r} cannot be a name, because Windows keeps it for a device; choose another.")
    return name


def folders_holding(marker: str, *parents: Path) -> list[Path]:
    """The folders directly inside `parents` that have a file called `marker`."""
    return [file.parent for parent in parents for file in sorted(parent.glob(f"*/{marker}"))]
