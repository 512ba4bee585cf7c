"""What a model is, and what it was trained on."""

import hashlib
import re
from pathlib import Path
from typing import Any, Literal

from pydantic import ValidationError

from handspan.datasets import Dataset
from handspan.datasets.former_names import find_version
from handspan.errors import HandspanError
from handspan.models.migration import upgraded_config
from handspan.networks import Recipe
from handspan.networks.tasks import Task
from handspan.storage import read_json, write_json
from handspan.validation import Schema

CONFIG, RESULT, WEIGHTS = "config.json", "result.json", "model.safetensors"


def slug(*texts: str) -> str:
    """A folder name from users' text."""
    return "-".join(filter(None, (re.sub(r"[\W_]+", "-", text)[:20].strip("-") for text in texts)))


class RunConfig(Schema):
    recipe: Recipe
    family_origin: str = ""  # the package or file of a family that is not ours
    family_version: str = ""  # a digest of its code
    labels: list[str]
    vocabulary: list[str] | None = None  # the only labels that it names; the others serve to decline
    dataset: str
    dataset_version: dict[str, Any]
    dataset_fingerprint: str
    trackers: list[str]
    split: str
    fold: int = 0
    seed: int = 0
    init_digest: str = ""  # of the weights that the recipe's `init` named when the run was planned
    terms: Literal["", "non-commercial"] = ""

    @classmethod
    def from_json(cls, content: dict[str, Any]) -> "RunConfig":
        return cls.model_validate(upgraded_config(content))

    @property
    def task(self) -> Task:
        return self.recipe.task

    @property
    def named_labels(self) -> list[str]:
        return self.labels if self.vocabulary is None else self.vocabulary

    @property
    def name(self) -> str:
        digest = hashlib.sha256(self.model_dump_json().encode()).hexdigest()[:8]
        return slug(self.recipe.name, Path(self.dataset).name, digest)

    def is_run_name(self, name: str) -> bool:
        """Whatever its digest, which another version may have worked out differently."""
        return bool(re.fullmatch(re.escape(self.name[:-8]) + "[0-9a-f]{8}", name))

    def open_dataset(self) -> Dataset:
        """As it was when the run was planned."""
        return find_version(self.dataset, self.dataset_version, self.dataset_fingerprint)

    def save(self, folder: Path) -> None:
        write_json(folder / CONFIG, self.model_dump(mode="json"))


def read_config(folder: Path) -> RunConfig:
    try:
        return RunConfig.from_json(read_json(folder / CONFIG))
    except (KeyError, TypeError, ValidationError) as error:
        raise HandspanError(f"{folder / CONFIG} is damaged.") from error
