"""What a model is, and what it was trained on."""

import hashlib
import json
import re
from dataclasses import asdict, dataclass, replace
from pathlib import Path
from typing import Any

from handspan.datasets import Dataset, Kind, open_dataset
from handspan.errors import HandspanError
from handspan.networks import Recipe
from handspan.storage import read_json

CONFIG, RESULT, WEIGHTS = "config.json", "result.json", "model.safetensors"


def slug(*texts: str) -> str:
    """A folder name from users' text."""
    return "-".join(filter(None, (re.sub(r"[\W_]+", "-", text)[:20].strip("-") for text in texts)))


@dataclass(frozen=True)
class RunConfig:
    recipe: Recipe
    kind: Kind
    labels: list[str]
    dataset: str
    dataset_version: dict[str, Any]
    dataset_fingerprint: str
    trackers: list[str]
    split: str
    fold: int = 0
    seed: int = 0
    init: str = ""

    @classmethod
    def from_json(cls, content: dict[str, Any]) -> "RunConfig":
        return replace(cls(**content), recipe=Recipe(**content["recipe"]))

    @property
    def name(self) -> str:
        digest = hashlib.sha256(json.dumps(asdict(self), sort_keys=True).encode()).hexdigest()[:8]
        return slug(self.recipe.name, Path(self.dataset).name, digest)

    def open_dataset(self) -> Dataset:
        """As it was when the run was planned."""
        dataset = open_dataset(self.dataset, self.dataset_version)
        if dataset.fingerprint != self.dataset_fingerprint:
            raise HandspanError(f"The dataset {dataset.name} has been replaced since this run was planned.")
        return dataset


def read_config(folder: Path) -> RunConfig:
    try:
        return RunConfig.from_json(read_json(folder / CONFIG))
    except (KeyError, TypeError) as error:
        raise HandspanError(f"{folder / CONFIG} is damaged.") from error
