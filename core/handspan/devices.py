import os
import threading
from collections.abc import Callable
from contextlib import AbstractContextManager, nullcontext

import torch

from handspan.errors import HandspanError

_GPU = threading.RLock()


def choose_device(name: str = "auto") -> torch.device:
    available: dict[str, Callable[[], bool]] = {
        "cuda": torch.cuda.is_available,
        "mps": torch.backends.mps.is_available,
        "cpu": lambda: True,
    }
    if name == "auto":
        name = next(kind for kind, is_there in available.items() if is_there())
    kind, _, index = name.lower().partition(":")
    if kind not in available or (index and not index.isdecimal()):
        raise HandspanError(f"There is no device called {name!r}; choose auto, cpu, cuda, cuda:N or mps.")
    if not available[kind]() or (kind == "cuda" and int(index or 0) >= torch.cuda.device_count()):
        raise HandspanError(f"This machine has no {name} device that torch can use; choose cpu.")
    return torch.device(name.lower())


def exclusive(device: torch.device) -> AbstractContextManager[object]:
    """One thread at a time on a GPU: two that use MPS at once abort the process."""
    return nullcontext() if device.type == "cpu" else _GPU


def use_threads(span: str, most: int | None = None) -> None:
    """A network for one frame is too small to share out, and its threads crawl when a core is busy with other work."""
    torch.set_num_threads(1 if span == "frame" else most or torch.get_num_threads())


def has_bfloat16(device: torch.device) -> bool:
    """In hardware: where it is emulated, it is slower than float32."""
    if os.environ.get("HANDSPAN_FLOAT32"):
        return False
    if device.type == "cuda":
        return torch.cuda.is_bf16_supported(including_emulation=False)
    # The check is private to torch, and without it float32 is always right.
    return device.type == "cpu" and getattr(torch.cpu, "_is_avx512_bf16_supported", bool)()


def mixed_precision(device: torch.device) -> AbstractContextManager[object]:
    return torch.autocast(device.type, torch.bfloat16, enabled=has_bfloat16(device))
