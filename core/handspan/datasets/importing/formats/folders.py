"""Pictures or clips in folders. The layout is the user's, or else the only plausible one."""

import re
from collections.abc import Collection, Iterator
from itertools import groupby

from handspan.datasets.importing.entries import Entry
from handspan.datasets.importing.files import File
from handspan.datasets.importing.guessing import NO_SIGNS, plausible_layouts
from handspan.datasets.importing.layouts import Place, matched, places
from handspan.datasets.importing.report import Refusal
from handspan.datasets.importing.sources import Sources
from handspan.errors import HandspanError


def read(sources: Sources) -> Iterator[Entry]:
    options = sources.options
    for _, group in groupby(places(sources.take_media(bool)).items(), lambda item: item[0].root):
        files = dict(group)
        if not (options.layout or options.format or options.label):
            _refuse_unread_index(files, sources)
        layout = options.layout or _only_layout(files, sources)
        sources.report.layouts += [] if layout in sources.report.layouts else [layout]
        fits = matched(layout, files)
        for file in files:
            if file in fits:
                yield Entry(str(file), files=(file,), **fits[file])
            else:
                sources.report.skip(file, f'The file does not fit the layout "{layout}".')


def _refuse_unread_index(files: Collection[File], sources: Sources) -> None:
    """A table beside the files may hold their real labels."""
    root, names = next(iter(files)).root, {file.path.name.lower() for file in files}
    problems = {file: problem for file, problem in sources.unreadable.items() if file.suffix != ".zip"}
    for sheet in sources.sheets:
        listed = {re.split(r"[/\\]", cell)[-1].lower() for _, cells in sheet.head if len(cells) > 1 for cell in cells}
        if sheet.problem and sheet.file.suffix != ".txt":
            problems[sheet.file] = sheet.problem
        elif listed & names or sheet.name.lower() == "metadata":
            problems[sheet.file] = "It needs a header with file_name and label columns; --format folders ignores it."
    for file, problem in problems.items():
        if file.root == root:
            raise HandspanError(f"{file}: {problem}")


def _only_layout(files: dict[File, Place], sources: Sources) -> str:
    first, are_loose = next(iter(files)), not any(place.folders for place in files.values())
    layouts = [NO_SIGNS] if are_loose and first.root in sources.table_roots else plausible_layouts(files)
    if len(layouts) == 1:
        return layouts[0]
    if sources.options.label or (sources.options.default_label and are_loose):
        return NO_SIGNS
    choices = " or ".join(_choice(layout, files) for layout in layouts)
    message = f"{first.root_name} can be read in more than one way; choose {choices}."
    raise Refusal(message, layouts=[layout for layout in layouts if layout != NO_SIGNS])


def _choice(layout: str, files: dict[File, Place]) -> str:
    fits = matched(layout, files).values()
    signs, signers = (", ".join([*{fit.get(field, ""): 0 for fit in fits}][:3]) for field in ("label", "signer"))
    by = f"; signers {signers}" if signers else ""
    return f'--layout "{layout}" (signs {signs}{by})' if signs else "--label SIGN"
