"""The command line, the demo and the dashboard. Presentation only: the logic is in `handspan`."""

import os

# Set before any of these libraries loads, since some report usage as they are imported.
os.environ.update(
    GRADIO_ANALYTICS_ENABLED="False",
    HF_HUB_DISABLE_TELEMETRY="1",
    ORT_DISABLE_TELEMETRY="1",
    RAY_USAGE_STATS_ENABLED="0",
)
