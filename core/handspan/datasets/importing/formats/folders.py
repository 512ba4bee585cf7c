"""Pictures or clips in folders. The layout is the user's, or else the only plausible one."""

import re
from collections.abc import Iterator
from contextlib import suppress
from itertools import groupby

from handspan.datasets.importing.entries import Entry
from handspan.datasets.importing.files import File
from handspan.datasets.importing.guessing import NO_SIGNS, plausible_layouts
from handspan.datasets.importing.layouts import Place, matched, places
from handspan.datasets.importing.report import Refusal
from handspan.datasets.importing.sheets import SHEETS
from handspan.datasets.importing.sources import Sources
from handspan.errors import HandspanError

_INDEXES = {*SHEETS, ".xls", ".xlsm", ".ods", ".numbers", ".json", ".xml", ".yaml", ".yml", ".parquet"}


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


def _refuse_unread_index(files: dict[File, Place], sources: Sources) -> None:
    """A table beside the files may hold their real labels, above all if the folders give only one."""
    root, paths = next(iter(files)).root, {file.path for file in files}
    names, stems = {path.name.lower() for path in paths}, {path.stem for path in paths}
    is_one_folder = len({place.folders for place in files.values()}) == 1
    problems = {sheet.file: sheet.problem for sheet in sources.sheets} | sources.unreadable
    for file in (*problems, *sources.others, *(file for file in files if file.path.name == "metadata.parquet")):
        if file.root != root or file.suffix not in _INDEXES or (file.path.stem in stems and file not in files):
            continue  # one with a picture's own name, as Pascal VOC has, is about that picture alone
        if problems.get(file) and file.suffix != ".txt":
            raise HandspanError(f"{file}: {problems[file]}")
        is_likely = file.path.stem.lower() == "metadata" or (is_one_folder and file.suffix != ".txt")
        if is_likely or names & _mentioned(file, sources):
            remedy = "It needs a header with file_name and label columns, as CSV UTF-8 or .xlsx"
            raise HandspanError(f"{file} may hold the labels. {remedy}; --format folders ignores it.")


def _mentioned(file: File, sources: Sources) -> set[str]:
    """What may be files' names, on those of its first lines that say something more."""
    with suppress(HandspanError), file.open() as binary:
        lines = binary.read(2**16).replace(b"\0", b"").decode(errors="replace").splitlines()
        lines += [",".join(cells) for sheet in sources.sheets if sheet.file == file for _, cells in sheet.head]
        text = "\n".join(line.lower() for line in lines if re.search(r"[\s,;|:]", line.strip()))
        return {*re.split(r"[/\\\t\n,;|\"<>]", text), *re.split(r"[/\\\s:]", text)}
    return set()


def _only_layout(files: dict[File, Place], sources: Sources) -> str:
    first, are_loose = next(iter(files)), not any(place.folders for place in files.values())
    layouts = [NO_SIGNS] if are_loose and first.root in sources.table_roots else plausible_layouts(files)
    if len(layouts) == 1:
        return layouts[0]
    if sources.options.label or (sources.options.default_label and are_loose):
        return NO_SIGNS
    found = {layout: examples for layout in layouts if (examples := _examples(layout, files))}
    choices = (f'--layout "{layout}" ({found[layout]})' if layout in found else "--label SIGN" for layout in layouts)
    raise Refusal(f"{first.root_name} can be read in more than one way; choose {' or '.join(choices)}.", layouts=found)


def _examples(layout: str, files: dict[File, Place]) -> str:
    fits, fields = matched(layout, files).values(), {"label": "signs", "signer": "signers"}
    names = {title: ", ".join([*{fit.get(field, ""): 0 for fit in fits}][:3]) for field, title in fields.items()}
    return "; ".join(f"{title} {some}" for title, some in names.items() if some) if names["signs"] else ""
