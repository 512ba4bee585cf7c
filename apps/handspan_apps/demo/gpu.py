"""ZeroGPU lends a GPU only inside marked functions, each run in a forked process."""

import os
from collections.abc import Callable
from typing import TypeVar

Function = TypeVar("Function", bound=Callable[..., object])

IS_ZERO_GPU = os.environ.get("SPACES_ZERO_GPU", "").lower() in ("1", "t", "true")

if "SPACE_ID" in os.environ and os.environ.get("HANDSPAN_SDK") == "gradio":
    import spaces

    def on_gpu(function: Function) -> Function:
        return spaces.GPU(function)

else:

    def on_gpu(function: Function) -> Function:
        return function
