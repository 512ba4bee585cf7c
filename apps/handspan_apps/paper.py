"""Everything about a study that a paper needs, as files."""

from collections.abc import Iterator

from handspan.studies import reports
from handspan.studies.comparisons import Comparison
from handspan.studies.tables import latex_text, markdown_text
from handspan_apps.figures import of_studies
from handspan_apps.figures.printing import FORMATS, printed


def paper_files(comparisons: list[Comparison], baseline: str) -> Iterator[tuple[str, bytes]]:
    study, methods = comparisons[0].study, reports.methods(comparisons)
    yield "methods.md", f"{markdown_text(methods)}\n".encode()
    yield "methods.tex", f"{latex_text(methods)}\n".encode()
    yield "runs.csv", reports.runs_csv(study)
    tested = [comparison for comparison in comparisons if comparison.scores]
    tables = [reports.settings_table(study), *map(reports.leaderboard_table, comparisons)]
    figures = [of_studies.scores_by_split(tested)] if tested else []
    for comparison in tested:
        tables += [reports.differences_table(comparison, baseline), reports.claims_table(comparison)]
        tables += [reports.signers_table(comparison), reports.signs_table(comparison)]
        figures += [of_studies.differences(comparison, baseline), of_studies.score_against_time(comparison)]
        figures += of_studies.sweep_figures(comparison)
    for comparison in comparisons:
        for curves in (of_studies.curves(comparison.planned, figure) for figure in ("accuracy", "loss")):
            figures.append(curves._replace(name=f"{curves.name}-{comparison.split}"))
    for table in tables:
        if table.rows and len(table.columns) > 1:
            yield f"{table.name}.tex", table.latex().encode()
            yield f"{table.name}.md", table.markdown().encode()
            yield f"{table.name}.csv", table.csv()
    for figure in figures:
        for kind in FORMATS if figure.traces else ():
            yield f"{figure.name}.{kind}", printed(figure, kind)
