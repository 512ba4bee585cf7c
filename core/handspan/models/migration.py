"""Opening what format 1 saved. Its thresholds were constants in the code, and are kept in `format1_tasks.json`."""

import json
from functools import cache
from pathlib import Path
from typing import Any

RENAMED_TENSORS = {"calibration.reach": "calibration.threshold"}
_WLASL_FINGERPRINT = "e95683c9245d33ce"  # of the data behind the bundled word model, whose terms were only in its card


@cache
def _tasks() -> str:
    return Path(__file__).with_name("format1_tasks.json").read_text("utf-8")


def upgraded_config(content: dict[str, Any]) -> dict[str, Any]:
    if "kind" not in content:
        return content
    config, recipe = dict(content), dict(content["recipe"])
    task, family = json.loads(_tasks())[config.pop("kind")], recipe["family"]
    task["input"]["pixels"] = family == "c3d"
    task["declining"]["ood_score"] = "disagreement" if family == "motion" else "distance"
    if recipe.pop("strokes") and task["decoder"]["name"] == "letters":
        recipe["label_weights"] = {"J": 0.05, "Z": 0.05}
        recipe["settings"] = recipe["settings"] | ({"asl": True} if family == "handshape" else {})
    config["terms"] = "non-commercial" if config["dataset_fingerprint"] == _WLASL_FINGERPRINT else ""
    recipe |= {"task": task, "init": config.pop("init")}
    return config | {"recipe": recipe}
