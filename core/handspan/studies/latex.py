"""Tables as LaTeX that can be read on a page, however many rows and columns they have, and a document to hold them."""

import math
import re
from collections.abc import Iterable, Iterator
from typing import TypeVar

from handspan.studies.tables import Table
from handspan.studies.typesetting import fonts_for, wrapped

_ESCAPES = {"\\": r"\textbackslash{}", "~": r"\textasciitilde{}", "^": r"\textasciicircum{}", '"': r"\texttt{\char34}"}
_ESCAPES |= {"<": r"\textless{}", ">": r"\textgreater{}", "|": r"\textbar{}", "`": r"\textasciigrave{}"}
_ESCAPES |= {character: f"{{{character}}}" for character in "[]*"}  # after \\ they would be its arguments
_ESCAPES |= {character: f"\\{character}" for character in "&%$#_{}"}
_PACKAGES = r"\usepackage{booktabs,adjustbox,makecell}"
_BEYOND_PDFLATEX = re.compile(r"[^\x00-\xff]")
_LETTER = r"(?!\d)[\u0590-\u08ff\ufb1d-\ufdff\ufe70-\ufefc]"  # Hebrew, Arabic and their neighbours
_RIGHT_TO_LEFT = re.compile(rf"{_LETTER}(?:(?:[ \d/.,\u200c-]|\\_)*{_LETTER})*")

# In characters and lines. A table that wide is scaled to about 8 points on a page with margins of an inch.
_PAGE_WIDTH, _PAGE_LINES, _CELL_WIDTH, _TITLE_WIDTH, _GAP = 136, 42, 36, 10, 2

Item = TypeVar("Item")
Cell = list[str]  # its lines
Row = list[Cell]


def latex_text(text: str) -> str:
    apart = re.sub(r"([-',])(?=\1)", r"\1\\/", text.translate(str.maketrans(_ESCAPES)))  # or they make one glyph
    return _RIGHT_TO_LEFT.sub(_turned, re.sub(r"(?<![^\s(])-(?=\d)", "$-$", apart))


def _turned(phrase: re.Match[str]) -> str:
    """Babel's own `bidi` would also turn the Latin text in the same cell."""
    text = re.sub(r"\d+(?:[.,]\d+)*", r"\\mbox{\\textdir TLT \g<0>}", phrase[0])
    return rf"\mbox{{\textdir TRT {text}}}"


def latex_table(table: Table) -> str:
    """One float, or more if it is longer than a page. Columns that do not fit go below, with the first repeated."""
    rows = [[wrapped(text, _CELL_WIDTH) for text in row] for row in table.texts()]
    header = [
        wrapped(column.title, max(_TITLE_WIDTH, _width(row[index] for row in rows)))
        for index, column in enumerate(table.columns)
    ]
    groups = _column_groups([_width(column) + _GAP for column in zip(header, *rows, strict=True)])
    alignments = ["r" if column.style else "l" for column in table.columns]
    blocks = [
        (sum(map(_height, [header, *part])), _tabular(header, part, alignments, group))
        for part in _packed(((_height(row), row) for row in rows), _PAGE_LINES - _height(header))
        for group in groups
    ]
    first = [rf"\caption{{{latex_text(table.caption)}}}", rf"\label{{tab:{table.name}}}"]
    later = [r"\addtocounter{table}{-1}", r"\caption[]{Continued.}"]
    floats = [_float(later if index else first, page) for index, page in enumerate(_packed(blocks, _PAGE_LINES))]
    # LaTeX holds only so many floats back.
    body = "\\clearpage\n".join(floats)
    needs = "% Needs LuaLaTeX, and:" if _BEYOND_PDFLATEX.search(body) else "% Needs:"
    return "\n".join([needs, *(f"%   {line}" for line in _preamble(body)), body])


def latex_document(texts: dict[str, str], figures: Iterable[str]) -> str:
    """It takes in those files, by their names, and those figures."""
    content = "".join(texts.values())
    lines = [
        f"% !TeX program = {'lualatex' if _BEYOND_PDFLATEX.search(content) else 'pdflatex'}",
        r"\documentclass{article}",
        r"\usepackage[margin=1in]{geometry}",
        *_preamble(content),
        r"\begin{document}\sloppy",
        *(rf"\input{{{name}}}" for name in texts),
        r"\clearpage",
        *(
            rf"\begin{{center}}\adjustimage{{max size={{\linewidth}}{{0.9\textheight}}}}{{{name}}}\end{{center}}"
            for name in figures
        ),
        r"\end{document}",
    ]
    return "\n".join([*lines, ""])


def _preamble(content: str) -> list[str]:
    if not _BEYOND_PDFLATEX.search(content):
        return [r"\usepackage[T1]{fontenc}", r"\usepackage{lmodern}", _PACKAGES]
    lines = [r"\usepackage[english]{babel}", r"\babelfont{rm}{Noto Serif}"]
    for language, font in fonts_for(content).items():
        lines.append(rf"\babelprovide[import,onchar=ids fonts]{{{language}}}")
        lines.append(rf"\babelfont[{language}]{{rm}}[Renderer=HarfBuzz]{{{font}}}")
    return [*lines, r"\tracinglostchars=3 % stop at a character that no font has, and do not drop it", _PACKAGES]


def _width(cells: Iterable[Cell]) -> int:
    return max((len(line) for cell in cells for line in cell), default=0)


def _height(row: Row) -> int:
    return max(map(len, row))


def _packed(sized: Iterable[tuple[int, Item]], room: int) -> Iterator[list[Item]]:
    """In order, as many together as fit."""
    together: list[Item] = []
    used = 0
    for size, item in sized:
        if together and used + size > room:
            yield together
            together, used = [], 0
        together.append(item)
        used += size
    yield together


def _column_groups(widths: list[int]) -> list[list[int]]:
    """As few as fit the page, and about equally wide."""
    others = [(width, index) for index, width in enumerate(widths) if index]
    room = max(_CELL_WIDTH, _PAGE_WIDTH - widths[0])
    count = len(list(_packed(others, room)))
    tighter = (list(_packed(others, least)) for least in range(math.ceil(sum(widths[1:]) / count), room))
    groups = next((groups for groups in tighter if len(groups) == count), _packed(others, room))
    return [[0, *group] for group in groups]


def _tabular(header: Row, rows: list[Row], alignments: list[str], columns: list[int]) -> list[str]:
    def written(row: Row, anchor: str) -> str:
        return " & ".join(_cell(row[index], anchor + alignments[index]) for index in columns) + r" \\"

    lines = [r"\toprule", written(header, "b"), r"\midrule", *(written(row, "t") for row in rows), r"\bottomrule"]
    return [
        r"\par\medskip",
        r"\begin{adjustbox}{max width=\linewidth}",
        rf"\begin{{tabular}}{{{''.join(alignments[index] for index in columns)}}}",
        *(f"  {line}" for line in lines),
        r"\end{tabular}",
        r"\end{adjustbox}",
    ]


def _cell(lines: Cell, alignment: str) -> str:
    text = (r"\\\quad " if alignment == "tl" else r"\\").join(map(latex_text, lines))
    return rf"\makecell[{alignment}]{{{text}}}" if len(lines) > 1 else text


def _float(caption: list[str], tabulars: list[list[str]]) -> str:
    lines = [*caption, r"\centering\small\setlength{\tabcolsep}{4pt}", *(line for part in tabulars for line in part)]
    return "\n".join([r"\begin{table}[!htbp]", *(f"  {line}" for line in lines), "\\end{table}\n"])
