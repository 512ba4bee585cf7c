"""Options and output that several commands have."""

import json
import sys
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from enum import StrEnum
from typing import Annotated, Any

import typer

TrackerName = StrEnum("TrackerName", ["openvino", "mediapipe"])

ModelTracker = Annotated[TrackerName | None, typer.Option(case_sensitive=False, help="By default the model's own.")]
AsJson = Annotated[bool, typer.Option("--json", help="Print JSON Lines.")]
Device = Annotated[str, typer.Option(help="auto, cpu, cuda or mps.")]
Jobs = Annotated[int | None, typer.Option(min=1, help="Worker processes; one for each core by default.")]
Ray = Annotated[str | None, typer.Option(metavar="ADDRESS", help="Run the work on this Ray cluster.")]
Epochs = Annotated[int | None, typer.Option(min=1, help="In place of the preset's own number.")]
MODEL_HELP = "A bundled or published name, a run, a folder or a Hub id."


def emit(record: dict[str, Any]) -> None:
    print(json.dumps(record, ensure_ascii=False), flush=True)


def warn(text: str) -> None:
    print(text, file=sys.stderr, flush=True)


def print_table(header: Sequence[str], rows: Sequence[Sequence[object]]) -> None:
    from rich.console import Console
    from rich.table import Table

    table = Table(*header, box=None, pad_edge=False)
    for row in rows:
        table.add_row(*map(str, row))
    # Names are users' text, and a name that is wrapped or cut cannot be copied.
    Console(markup=False, emoji=False, highlight=False, width=10_000).print(table)


@contextmanager
def progress(unit: str) -> Iterator[Callable[[float, float], None]]:
    from tqdm import tqdm

    # In a log, each update is another line.
    with tqdm(unit=f" {unit}", leave=False, mininterval=0.2 if sys.stderr.isatty() else 5, delay=0.5) as bar:

        def update(done: float, total: float) -> None:
            bar.total = total
            bar.update(done - bar.n)

        yield update
