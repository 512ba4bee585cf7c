"""The models that the demo offers. Each is loaded once, and its weights are shared by every visitor."""

from contextlib import suppress
from functools import lru_cache
from pathlib import Path

import numpy as np

from handspan import Recognizer, workspace
from handspan.datasets.references import References
from handspan.errors import HandspanError
from handspan.landmarks import DEFAULT_TRACKER, open_tracker
from handspan.learning.signs import Signs
from handspan.models.catalog import find_model, published_models, trained_models
from handspan.models.config import WEIGHTS, RunConfig, read_config
from handspan.models.references import stored_references
from handspan.studies.records import runs_in_comparisons
from handspan.vocabulary import split_words
from handspan_apps.demo.gpu import IS_ZERO_GPU

_LOADED_AT_ONCE = 6


class NotOffered(HandspanError):
    pass


class ModelCache:
    def __init__(self, default: str, device: str, tracker: str | None, is_public: bool) -> None:
        self.is_public = is_public
        self._device, self._tracker = "cpu" if IS_ZERO_GPU else device, tracker
        self._default_folder = find_model(default)
        self.default = self._default_folder.name if Path(default).exists() else default
        self.recognizer(self.default)

    def configs(self) -> dict[str, RunConfig]:
        """By name. The hundreds of runs in a study are left out until one is published."""
        hidden = set() if self.is_public else runs_in_comparisons()
        configs = {}
        for name, folder in self._folders().items():
            if name == self.default or name not in hidden:
                with suppress(HandspanError):
                    configs[name] = read_config(folder)
        return configs

    def folder(self, name: str) -> Path:
        return self._locate(name)[0]

    def recognizer(self, name: str) -> Recognizer:
        """One that belongs to the caller alone."""
        return _load(*self._locate(name), self._device, self._tracker).fork()

    def signs(self, name: str, vocabulary: str = "") -> Signs:
        """The caller's own too. `vocabulary` has commas between its words."""
        folder, modified = self._locate(name)
        recognizer = _load(folder, modified, self._device, self._tracker)
        recognizer = recognizer.fork(split_words(vocabulary) if vocabulary.strip() else None)
        # Erasing someone's samples removes the references that were made from them.
        return Signs(recognizer, lambda folder: _references(folder, folder.stat().st_mtime_ns))

    def warm_up(self) -> None:
        """Compile the tracker before the first visitor has to wait for it."""
        with open_tracker("hands", self._tracker or DEFAULT_TRACKER) as tracker:
            tracker.find(np.zeros((48, 64, 3), np.uint8))

    def _folders(self) -> dict[str, Path]:
        """A visitor names one of these, and never a path. In public, the owner's runs are not among them."""
        folders = published_models() + ([] if self.is_public else trained_models())
        return {self.default: self._default_folder} | {folder.name: folder for folder in folders}

    def _locate(self, name: str) -> tuple[Path, int]:
        folder = self._folders().get(name) if workspace.is_safe_name(name) or name == self.default else None
        if folder is None or not (folder / WEIGHTS).exists():
            raise NotOffered("That model is not on offer here; choose another.")
        return folder, (folder / WEIGHTS).stat().st_mtime_ns


@lru_cache(_LOADED_AT_ONCE)
def _load(folder: Path, modified: int, device: str, tracker: str | None) -> Recognizer:
    return Recognizer(folder, device=device, tracker=tracker)


@lru_cache(_LOADED_AT_ONCE)
def _references(folder: Path, modified: int) -> References:
    return stored_references(folder)
