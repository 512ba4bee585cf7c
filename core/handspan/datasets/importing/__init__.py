"""Folders, archives and tables in, a dataset out. The layout is recognised from the files themselves."""

from handspan.datasets.importing.importer import ImportReport, import_sources

__all__ = ["ImportReport", "import_sources"]
