"""Options and output that several commands have."""

import json
import sys
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from typing import Annotated, Any

import typer

AsJson = Annotated[bool, typer.Option("--json", help="Print JSON Lines.")]
Device = Annotated[str, typer.Option(help="auto, cpu, cuda or mps.")]
Jobs = Annotated[int | None, typer.Option(min=1, help="Worker processes; one for each core by default.")]
Ray = Annotated[str | None, typer.Option(metavar="ADDRESS", help="Run the work on this Ray cluster.")]
Epochs = Annotated[int | None, typer.Option(min=1, help="In place of the preset's own number.")]
MODEL_HELP = "A bundled or published name, a run, a folder or a Hub id."


def emit(record: dict[str, Any]) -> None:
    print(json.dumps(record, ensure_ascii=False), flush=True)


def note(text: str) -> None:
    print(text, file=sys.stderr, flush=True)


def print_table(header: Sequence[str], rows: Sequence[Sequence[object]]) -> None:
    cells = [[str(cell) for cell in row] for row in (header, *rows)]
    widths = [max(map(len, column)) for column in zip(*cells, strict=True)]
    for row in cells:
        print("  ".join(cell.ljust(width) for cell, width in zip(row, widths, strict=True)).rstrip())


@contextmanager
def progress(unit: str) -> Iterator[Callable[[float, float], None]]:
    from tqdm import tqdm

    # In a log, each update is another line.
    with tqdm(unit=f" {unit}", leave=False, mininterval=0.2 if sys.stderr.isatty() else 5, delay=0.5) as bar:

        def update(done: float, total: float) -> None:
            bar.total = total
            bar.update(done - bar.n)

        yield update
