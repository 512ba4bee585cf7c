"""The software and hardware that a run was made with, for a paper's methods."""

import platform
import re
from pathlib import Path

import numpy as np
import torch

from handspan.version import VERSION


def environment(device: torch.device) -> dict[str, str]:
    return {
        "handspan": VERSION,
        "python": platform.python_version(),
        "torch": str(torch.__version__),
        "numpy": np.__version__,
        "system": f"{platform.system()} {platform.machine()}",
        "hardware": torch.cuda.get_device_name(device) if device.type == "cuda" else _processor(),
    }


def _processor() -> str:
    info = Path("/proc/cpuinfo")  # on Linux, `platform` gives only the architecture
    named = info.exists() and re.search(r"model name\s*: (.+)", info.read_text())
    return named[1] if named else platform.processor() or platform.machine()
