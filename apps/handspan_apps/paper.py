"""Everything about a study that a paper needs, as files."""

from collections.abc import Iterator

from handspan.studies import reports
from handspan.studies.comparisons import Comparison
from handspan.studies.latex import latex_document, latex_table, latex_text
from handspan.studies.tables import Table, markdown_text
from handspan_apps.figures import Figure, of_studies
from handspan_apps.figures.printing import FORMATS, printed


def paper_files(comparisons: list[Comparison], baseline: str) -> Iterator[tuple[str, bytes]]:
    methods = reports.methods(comparisons)
    tables = [table for table in _tables(comparisons, baseline) if table.rows and len(table.columns) > 1]
    figures = [figure for figure in _figures(comparisons, baseline) if figure.traces]
    latex = {"methods.tex": f"{latex_text(methods)}\n"} | {f"{table.name}.tex": latex_table(table) for table in tables}
    latex["main.tex"] = latex_document(latex, [f"{figure.name}.pdf" for figure in figures])
    for name, text in latex.items():
        yield name, text.encode()
    yield "methods.md", f"{markdown_text(methods)}\n".encode()
    yield "runs.csv", reports.runs_csv(comparisons[0].study)
    for table in tables:
        yield f"{table.name}.md", table.markdown().encode()
        yield f"{table.name}.csv", table.csv()
    for figure in figures:
        for kind in FORMATS:
            yield f"{figure.name}.{kind}", printed(figure, kind)


def _tables(comparisons: list[Comparison], baseline: str) -> Iterator[Table]:
    yield reports.settings_table(comparisons[0].study)
    for comparison in comparisons:
        yield reports.leaderboard_table(comparison)
        if comparison.scores:
            yield reports.differences_table(comparison, baseline)
            yield from (
                table(comparison) for table in (reports.claims_table, reports.signers_table, reports.signs_table)
            )


def _figures(comparisons: list[Comparison], baseline: str) -> Iterator[Figure]:
    if tested := [comparison for comparison in comparisons if comparison.scores]:
        yield of_studies.scores_by_split(tested)
    for comparison in tested:
        yield of_studies.differences(comparison, baseline)
        yield from of_studies.sweep_figures(comparison)
        yield of_studies.score_against_time(comparison)
    for comparison in comparisons:
        runs = {variant: comparison.planned[variant] for variant in of_studies.leading(comparison)}
        for curves in (of_studies.curves(runs, figure) for figure in ("accuracy", "loss")):
            yield curves._replace(name=f"{curves.name}-{comparison.split}")
