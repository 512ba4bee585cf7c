"""The `handspan` command. Each command imports what it needs when it runs, which keeps `--help` instant."""

import errno
import sys
from collections.abc import Callable

import typer

from handspan.errors import HandspanError
from handspan_apps.cli import data, hosting, importing, reading, training

app = typer.Typer(
    help="Recognise fingerspelling and single signs, and train your own recognisers.",
    add_completion=False,
    no_args_is_help=True,
    pretty_exceptions_enable=False,
    rich_markup_mode=None,
    context_settings={"help_option_names": ["-h", "--help"]},
)
_COMMANDS: dict[str, Callable[..., None]] = {
    "serve": hosting.serve,
    "recognize": reading.recognize,
    "import": importing.import_,
    "train": training.train,
    "study": training.study,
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
for name, command in _COMMANDS.items():
    app.command(name)(command)


def main() -> None:
    for stream in (sys.stdout, sys.stderr):
        stream.reconfigure(encoding="utf-8", errors="backslashreplace")  # type: ignore[union-attr]
    try:
        app(prog_name="handspan")
    except HandspanError as error:
        sys.exit(f"Error: {error}")
    except OSError as error:
        if error.errno == errno.ENOSPC:
            sys.exit("Error: The disk is full; free some space and repeat the command, which will resume.")
        sys.exit(f"Error: {error.filename or 'A file'} cannot be used: {str(error.strerror or error).lower()}.")
