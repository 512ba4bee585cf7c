"""A folder that Hugging Face Spaces can run as it is."""

import re
import shutil
import sys
from collections.abc import Sequence
from importlib import metadata
from pathlib import Path

import handspan
import handspan_apps
from handspan import workspace
from handspan.errors import HandspanError
from handspan.models.catalog import DEFAULT_MODEL, find_model
from handspan.models.config import CONFIG, read_config
from handspan.models.publishing import public_name, publish
from handspan.networks.registry import FAMILY_FILES, family, family_files, origins
from handspan.scratch import scratch_folder

# The newest that ZeroGPU lists.
ZERO_GPU_TORCH, ZERO_GPU_PYTHON = "2.11.0", "3.12"
_SYSTEM_PACKAGES = ("libgl1", "libglib2.0-0")
_MARK = ".handspan-space"

_APP = """import os
import sys
from pathlib import Path

here = Path(__file__).resolve().parent
folders = [str(here / "core"), str(here / "apps"), str(here / "families")]
sys.path[:0] = folders
os.environ["PYTHONPATH"] = os.pathsep.join(folders)  # for the processes that train and import
os.environ["HANDSPAN_SDK"] = "gradio"
os.environ["HANDSPAN_FAMILIES"] = os.pathsep.join(str(here / "families" / name) for name in {families!r})

from handspan_apps.server import serve

if __name__ == "__main__":
    host, port = os.environ.get("GRADIO_SERVER_NAME", "0.0.0.0"), os.environ.get("GRADIO_SERVER_PORT", "7860")
    serve(host, int(port), model={model!r})
"""

_README = """---
title: Handspan
emoji: 🤟
colorFrom: green
colorTo: blue
{sdk}
short_description: Reads fingerspelling and single signs
---

# Handspan

Reads fingerspelling and single signs from a camera or a file. It is not an interpreter.
Camera frames are never stored, and uploads are deleted once they are read.
{terms}
The code is under the MIT licence. Each model in `models/` has the terms of the data that it was trained on.
To unlock the dashboard, set the secret `HANDSPAN_TOKEN`.
"""


def stage(out: Path, models: Sequence[str], docker: bool) -> None:
    """Nothing from the workspace goes in but the models that are named, and their families' code."""
    if out.exists() and any(out.iterdir()) and not (out / _MARK).exists():
        raise HandspanError(f"{out} is not empty, and was not staged by Handspan; choose a new folder.")
    named = {Path(model).resolve().name: find_model(model) for model in models}
    sources = {public_name(source, name): source for name, source in named.items()}
    configs = [config for config in map(read_config, sources.values()) if config.family_origin]
    own_families = {family(config.recipe.family, config.family_origin).family for config in configs} & origins.keys()
    with scratch_folder(out.resolve().parent) as staged:
        _copy_project(staged)
        for name, source in sources.items():
            if source.parent != workspace.BUNDLED_MODELS:
                publish(source, name, parent=staged / "models")
        _write_entry_files(staged, next(iter(sources), DEFAULT_MODEL), docker, own_families)
        out.mkdir(exist_ok=True)
        # Only what staging made is replaced: the folder may be a git checkout, or hold the owner's own files.
        for name in {*_staged_before(out), *(path.name for path in staged.iterdir())}:
            shutil.rmtree(out / name) if (out / name).is_dir() else (out / name).unlink(missing_ok=True)
        names = [path.rename(out / path.name).name for path in sorted(staged.iterdir())]
        (out / _MARK).write_text("\n".join(names), "utf-8")


def _staged_before(out: Path) -> list[str]:
    names = (out / _MARK).read_text("utf-8").splitlines() if (out / _MARK).exists() else []
    return [name for name in names if workspace.is_safe_name(name)]


def _copy_project(staged: Path) -> None:
    skipped = shutil.ignore_patterns("__pycache__", "bundled", "*.lock")
    for source, place in (
        (Path(handspan.__file__).parent, "core/handspan"),
        (Path(handspan_apps.__file__).parent, "apps/handspan_apps"),
        (workspace.BUNDLED / "models", "models"),
        (workspace.BUNDLED / "data", "data"),
    ):
        shutil.copytree(source, staged / place, ignore=skipped)
    shutil.copyfile(workspace.BUNDLED / "LICENSE", staged / "LICENSE")


def _copy_family(name: str, target: Path) -> tuple[str, list[str]]:
    """Returns the file in `target` that registers it, and what else it requires.

    A package is copied too, and not installed by its name: it may be unpublished, and the name someone else's.
    """
    target.mkdir(exist_ok=True)
    module, files = family(name).__module__, family_files(name)
    folders = map(Path, getattr(sys.modules[module.partition(".")[0]], "__path__", ()))
    places = {file: file.relative_to(folder.parent) for folder in folders for file in folder.rglob("*.py")}
    for file, place in (places or {file: Path(file.name) for file in files}).items():
        (target / place).parent.mkdir(parents=True, exist_ok=True)
        shutil.copyfile(file, target / place)
    if origins[name].endswith(".py"):
        return files[0].name, []
    (loader := target / f"load-{module}.py").write_text(f"import {module}\n", "utf-8")
    required = metadata.requires(origins[name]) or []
    return loader.name, [line for line in required if not re.search(r"^handspan(?![\w.-])|extra ==", line)]


def _write_entry_files(staged: Path, model: str, docker: bool, own_families: set[str]) -> None:
    families = dict(_copy_family(name, staged / "families") for name in sorted(own_families))
    requirements = (workspace.BUNDLED / "requirements.txt").read_text("utf-8")
    requirements += "".join(f"{line}\n" for lines in families.values() for line in lines)
    if docker:
        sdk = "sdk: docker\napp_port: 7860"
        dockerfile = (workspace.BUNDLED / "Dockerfile").read_text("utf-8")
        if families:
            named = ":".join(f"/app/families/{file}" for file in families)
            added = f'COPY families families\nENV PYTHONPATH=$PYTHONPATH:/app/families {FAMILY_FILES}="{named}"\n'
            dockerfile = dockerfile.replace("USER 1000", f"{added}USER 1000")
        files = {"Dockerfile": dockerfile.replace(f'"--model", "{DEFAULT_MODEL}"', f'"--model", "{model}"')}
    else:
        pin = re.search(r"^gradio==(\S+)", requirements, re.MULTILINE)
        assert pin
        sdk = f'sdk: gradio\nsdk_version: {pin[1]}\npython_version: "{ZERO_GPU_PYTHON}"\napp_file: app.py'
        requirements = re.sub(r"^torch==\S+", f"torch=={ZERO_GPU_TORCH}", requirements, flags=re.MULTILINE) + "spaces\n"
        app = _APP.format(model=model, families=list(families))
        files = {"app.py": app, "packages.txt": "\n".join(_SYSTEM_PACKAGES) + "\n"}
    readme = _README.format(sdk=sdk, terms=_terms(staged / "models"))
    for name, content in (files | {"requirements.txt": requirements, "README.md": readme}).items():
        (staged / name).write_text(content, "utf-8", newline="\n")  # apt rejects the line ends of Windows


def _terms(models: Path) -> str:
    folders = workspace.folders_holding(CONFIG, models)
    names = ", ".join(f"`` {folder.name} ``" for folder in folders if read_config(folder).terms == "non-commercial")
    return names and f"\n**This Space is for non-commercial use only**, because these of its models are: {names}.\n"


def push(folder: Path, repository: str, docker: bool) -> str:
    """Returns the Space's address. Models that an earlier push left there are removed."""
    from huggingface_hub import HfApi, SpaceHardware, errors

    hub = HfApi()
    hardware = None if docker else SpaceHardware.ZERO_A10G
    try:
        made = hub.create_repo(
            repository,
            repo_type="space",
            space_sdk="docker" if docker else "gradio",
            space_hardware=hardware,
            exist_ok=True,
        )
        staged = [pattern for name in _staged_before(folder) for pattern in (name, f"{name}/*")]
        hub.upload_folder(
            repo_id=made.repo_id,
            repo_type="space",
            folder_path=folder,
            allow_patterns=staged,
            ignore_patterns="*.pyc",
            delete_patterns=["models/*", "core/*", "apps/*", "data/*", "families/*"],
        )
    except (ValueError, errors.HTTPError, OSError) as error:
        reason = str(getattr(error, "server_message", None) or error).strip().splitlines()[0]
        raise HandspanError(
            f"The Space is staged, but the upload failed ({reason}); check the name, and hf auth login."
        ) from error
    return str(made)
