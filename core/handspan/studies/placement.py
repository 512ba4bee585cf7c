"""Where a study's runs train. Every process that touches a GPU pays for a context there, so few do."""

import os
from dataclasses import dataclass, replace
from functools import cache
from itertools import count
from pathlib import Path

from filelock import FileLock, Timeout

from handspan import workspace
from handspan.networks import Recipe
from handspan.workers import core_count

_VISIBLE = "CUDA_VISIBLE_DEVICES"
_RUNS_ON_A_GPU = 4  # of landmark networks, which one alone leaves mostly idle


@dataclass(frozen=True)
class Placement:
    device: str
    gpu_share: float = 0  # of one GPU, for each run
    is_large: bool = False  # one run fills a GPU, or the memory
    gpus: tuple[str, ...] = ()  # this machine's that its workers spread over

    def jobs(self) -> int:
        """How many runs go side by side on this machine."""
        if not self.gpu_share:
            return 1 if self.is_large else core_count()
        return min(core_count(), round(max(1, len(self.gpus)) / self.gpu_share))

    def take_device(self) -> None:
        """In a worker, before it uses torch: even an optimiser's step on the CPU asks any GPU that it can see."""
        if self.device == "cpu":
            os.environ[_VISIBLE] = ""
        elif self.gpus:
            os.environ[_VISIBLE] = self.gpus[_slot(workspace.studies_folder())[0] % len(self.gpus)]


def place(recipe: Recipe, device: str, on_cluster: bool = False) -> Placement:
    task, device = recipe.task, device.lower()
    # A network for one frame spends its time in Python, and a core of its own serves it better than a shared GPU.
    is_tiny = task.input.span == "frame" and task.objective == "classification" and not task.input.pixels
    if device == "cpu" or (device == "auto" and (is_tiny or not (on_cluster or has_accelerator()))):
        return Placement("cpu", is_large=task.input.pixels)
    placement = Placement(device, 1 if task.input.pixels else 1 / _RUNS_ON_A_GPU, task.input.pixels)
    return replace(placement, gpus=_visible_gpus()) if device in ("auto", "cuda") and not on_cluster else placement


def has_accelerator() -> bool:
    import torch  # not above: a process that only hands out runs to cores starts seconds sooner without it

    return torch.cuda.is_available() or torch.backends.mps.is_available()


def _visible_gpus() -> tuple[str, ...]:
    import torch

    number = torch.cuda.device_count()
    return tuple(os.environ[_VISIBLE].split(",")[:number] if _VISIBLE in os.environ else map(str, range(number)))


@cache
def _slot(folder: Path) -> tuple[int, FileLock]:
    """The lowest number that no other worker in the workspace holds. This process keeps it until it ends."""
    (folder / ".workers").mkdir(parents=True, exist_ok=True)
    for number in count():
        lock = FileLock(folder / ".workers" / f"{number}.lock")
        try:
            lock.acquire(timeout=0)
        except Timeout:
            continue
        return number, lock
    raise AssertionError
