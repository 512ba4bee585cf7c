import sys
from importlib import import_module

import torch

import handspan_apps  # noqa: F401 (switches usage reporting off)

SPEED = [
    "tracking.hands",
    "tracking.body",
    "tracking.photos",
    "training.nine",
    "interfaces.start_up",
    "interfaces.files",
    "live.visitors",
    "live.page",
    "live.letters",
    "interfaces.dashboard",
    "memory.long_video",
    "memory.visits",
]

torch.set_num_threads(1)
for name in sys.argv[1:] or SPEED:
    path, *arguments = name.split("=", 1)  # as in live.efficiency=../handspan-0.1.0
    module, function = path.split(".")
    print(f"# {name}", flush=True)
    getattr(import_module(f"benchmarks.{module}"), function)(*arguments)
