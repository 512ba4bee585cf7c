"""Families register themselves and their presets: ours, those of installed packages, and files that the user names.

Nothing is ever imported on a model's say-so.
"""

import hashlib
import inspect
import os
import sys
from collections.abc import Callable
from functools import cache
from importlib import import_module, metadata, util
from pathlib import Path
from typing import TYPE_CHECKING, Any, NamedTuple, TypeVar

from handspan.errors import HandspanError
from handspan.networks.recipes import Recipe, varied

if TYPE_CHECKING:
    from handspan.networks.base import Network

FAMILY_FILES = "HANDSPAN_FAMILIES"  # in the environment, so that worker processes have them too
_BUILT_IN = ("handshape", "spelling", "mlp", "motion", "dictionary", "bilstm", "c3d")
Family = TypeVar("Family", bound="type[Network]")


class Preset(NamedTuple):
    recipe: Recipe
    summary: str


_families: dict[str, "type[Network]"] = {}
_presets: dict[str, Preset] = {}
origins: dict[str, str] = {}  # for each family that is not ours, the package or file that it came from


def register_family(name: str) -> Callable[[Family], Family]:
    def register(network: Family) -> Family:
        if _families.setdefault(name, network) is not network:
            raise HandspanError(f"There is already a network family called {name!r}; choose another name.")
        network.family = name
        return network

    return register


def register_preset(network: "type[Network]", name: str, summary: str, **changes: Any) -> None:
    """`changes` are as for `varied`."""
    recipe = varied(Recipe(name=name, family=network.family, task=network.task), **changes)
    if _presets.setdefault(name.lower(), Preset(recipe, summary)).recipe != recipe:
        raise HandspanError(f"There is already a preset called {name!r}; choose another name.")


def add_family_file(path: str | Path) -> None:
    """Use the families in a Python file, here and in the processes that this one starts."""
    if not (file := Path(path).resolve()).is_file() or file.suffix != ".py":
        raise HandspanError(f"{path} is not a Python file, so no network family can come from it.")
    os.environ[FAMILY_FILES] = os.pathsep.join(dict.fromkeys([*_named_files(), str(file)]))


def family(name: str, origin: str = "") -> "type[Network]":
    if name not in _families:
        import_module(f"handspan.networks.{name}") if name in _BUILT_IN else _load_all()
    if name not in _families:
        remedy = f"add --family {origin}" if origin.endswith(".py") else f"install {origin or 'a newer Handspan'}"
        raise HandspanError(f"The network family {name!r} is not installed; if you trust its maker, {remedy}.")
    return _families[name]


def presets() -> dict[str, Preset]:
    _load_all()
    order = list(dict.fromkeys([*_BUILT_IN, *_families]))
    return dict(sorted(_presets.items(), key=lambda item: order.index(item[1].recipe.family)))


def preset(name: str) -> Recipe:
    if (key := name.strip().lower()) not in (known := presets()):
        raise HandspanError(f"There is no preset called {name!r}; there are: {', '.join(known)}.")
    return known[key].recipe


def family_files(name: str) -> list[Path]:
    """The family's own file first, then those beside it that it draws on."""
    modules = [sys.modules[family(name).__module__]]
    folder = Path(getattr(modules[0], "__file__", "")).parent
    for module in modules:
        for used in filter(None, map(inspect.getmodule, list(vars(module).values()))):
            if used not in modules and Path(getattr(used, "__file__", None) or "/").parent == folder:
                modules.append(used)
    return [Path(file) for module in modules if (file := getattr(module, "__file__", None))]


@cache
def code_version(name: str) -> str:
    files = sorted(family_files(name), key=str)
    return hashlib.sha256(b"".join(file.read_bytes() for file in files)).hexdigest()[:12]


def _named_files() -> list[str]:
    return [*filter(None, os.environ.get(FAMILY_FILES, "").split(os.pathsep))]


def _load_all() -> None:
    _load_installed()
    for file in _named_files():
        _load_file(file)


@cache
def _load_installed() -> None:
    for name in _BUILT_IN:
        import_module(f"handspan.networks.{name}")
    for entry in metadata.entry_points(group="handspan.families"):
        _load(entry.load, entry.dist.name if entry.dist else entry.name)


@cache
def _load_file(file: str) -> None:
    _load_installed()  # first, so that a clash of names is laid at this file's door
    spec = util.spec_from_file_location(f"handspan_family_{hashlib.sha256(file.encode()).hexdigest()[:8]}", file)
    if not spec or not (loader := spec.loader):
        raise HandspanError(f"{file}, in {FAMILY_FILES}, is not a Python file.")
    module = sys.modules[spec.name] = util.module_from_spec(spec)
    _load(lambda: loader.exec_module(module), Path(file).name)


def _load(run: Callable[[], object], origin: str) -> None:
    before = set(_families)
    try:
        run()
    except Exception as error:
        for name in _families.keys() - before:
            del _families[name]
        raise HandspanError(f"The families in {origin} cannot be loaded: {error!r}.") from error
    origins.update(dict.fromkeys(_families.keys() - before, origin))
