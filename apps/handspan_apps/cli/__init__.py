"""The `handspan` command. Each command imports what it needs when it runs, which keeps `--help` instant."""

import errno
import sys
from collections.abc import Callable
from functools import wraps
from inspect import Parameter, signature
from pathlib import Path
from typing import Annotated, Any

import typer

from handspan.errors import HandspanError
from handspan_apps.cli import data, hosting, importing, reading, studies, training

app = typer.Typer(
    help="Recognise fingerspelling and single signs, and train your own recognisers.",
    add_completion=False,
    pretty_exceptions_enable=False,
    rich_markup_mode=None,
    context_settings={"help_option_names": ["-h", "--help"]},
)
_COMMANDS: dict[str, Callable[..., None]] = {
    "serve": hosting.serve,
    "recognize": reading.recognize,
    "import": importing.import_,
    "train": training.train,
    "study": studies.study,
    "compare": studies.compare,
    "evaluate": training.evaluate,
    "list": data.list_,
    "publish": hosting.publish,
    "export": hosting.export,
    "space": hosting.space,
    "pack": data.pack,
    "unpack": data.unpack,
    "erase": data.erase,
    "rename": data.rename,
    "delete": data.delete,
}
_FAMILY = Annotated[list[Path] | None, typer.Option(metavar="FILE", help="A Python file with your own network family.")]


def _with_family_option(command: Callable[..., None]) -> Callable[..., None]:
    @wraps(command)
    def run(family: list[Path] | None = None, **options: Any) -> None:
        for file in family or []:
            from handspan.networks import add_family_file

            add_family_file(file)
        command(**options)

    own = signature(command)
    option = Parameter("family", Parameter.KEYWORD_ONLY, default=None, annotation=_FAMILY)
    run.__signature__ = own.replace(parameters=[*own.parameters.values(), option])  # type: ignore[attr-defined]
    return run


for name, command in _COMMANDS.items():
    app.command(name)(command if name in ("import", "erase", "rename", "delete") else _with_family_option(command))


def main() -> None:
    for stream in (sys.stdout, sys.stderr):
        stream.reconfigure(encoding="utf-8", errors="backslashreplace")  # type: ignore[union-attr]
    try:
        sys.exit(app(sys.argv[1:] or ["--help"], prog_name="handspan", standalone_mode=False))
    except typer.Abort:
        sys.exit("Stopped.")
    except typer.TyperException as error:
        print(f"Error: {error.format_message()}", file=sys.stderr)
        sys.exit(error.exit_code)
    except HandspanError as error:
        sys.exit(f"Error: {error}")
    except OSError as error:
        if error.errno == errno.ENOSPC:
            sys.exit("Error: The disk is full; free some space and repeat the command, which will resume.")
        sys.exit(f"Error: {error.filename or 'A file'} cannot be used: {str(error.strerror or error).lower()}.")
