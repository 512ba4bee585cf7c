"""An import's report in words, for the command line and the dashboard."""

from typing import TYPE_CHECKING, Any

from handspan.labels import natural_order

if TYPE_CHECKING:
    from handspan.datasets.importing import ImportReport

UNNAMED = "not named"


def reading(report: "ImportReport") -> str:
    layouts = ", ".join(f'"{layout}"' for layout in report.layouts if "{" in layout)
    return f"Format: {', '.join(report.formats)}." + (f" Layout: {layouts}." if layouts else "")


def in_order(counts: dict[str, int]) -> list[tuple[str, int]]:
    return [(name or UNNAMED, counts[name]) for name in sorted(counts, key=natural_order)]


def change(row: dict[str, Any]) -> str:
    field = {"label": "sign"}.get(row["field"], row["field"])
    return f"the {field} of {row['samples']:,} from {row['stored'] or UNNAMED} to {row['found']}"
