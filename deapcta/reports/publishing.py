"""Turning a report's figures and tables into its files."""

import io
from collections.abc import Callable, Collection
from html import escape
from pathlib import Path

import pandas as pd
from matplotlib.figure import Figure

from deapcta.core.files import replacing
from deapcta.reports.ownership import PAGE, check_replaces_nothing_else, files_of_report
from deapcta.reports.page import Contents, as_text, number


class Report(str):
    """The main tables as text. A notebook shows the whole page.

    Attributes:
        folder: where it was written.
        tables: each as a DataFrame, by the name of its file.
    """

    folder: Path
    tables: dict[str, pd.DataFrame]

    def _repr_html_(self) -> str:
        page = escape((self.folder / PAGE).read_text("utf-8"))
        return f'<iframe srcdoc="{page}" style="width: 100%; height: 45rem; border: 0; background: white"></iframe>'


def publish(
    contents: Contents,
    figures: dict[str, Figure],
    page: Callable[[], str],
    folder: Path,
    is_own: bool,
    caution: str = "",
    printed: Collection[str] | None = None,
) -> Report:
    """`caution` goes on each figure, since a figure travels without its page."""
    files, first = dict[str, bytes](), next(iter(figures))
    for name in list(figures):
        figure = figures.pop(name)
        figure.text(0.995, 0.005, caution, ha="right", va="bottom", fontsize="small", color="0.4")
        figure.draw_without_rendering()
        figure.set_layout_engine(None)  # or each file would lay it out again
        contents.images[name] = rendered(figure, "png")
        files |= {f"{name}.png": contents.images[name], f"{name}.pdf": rendered(figure, "pdf")}
    for name, table in contents.tables.items():
        files |= {
            f"{name}.csv": table.map(_not_a_formula).to_csv(index=False).encode(),
            f"{name}.tex": _as_latex(table),
        }
    # The page comes first, as it is the record of which files are the report's.
    _replace(folder, {PAGE: page().encode()} | files, is_own)
    shown = contents._replace(
        tables={name: one for name, one in contents.tables.items() if name in (printed or [name])}
    )
    report = Report(f"{as_text(shown)}\n\nFigure: {folder / f'{first}.png'}\nReport: {folder / PAGE}")
    report.folder, report.tables = folder.resolve(), contents.tables
    return report


def rendered(figure: Figure, kind: str) -> bytes:
    figure.savefig(buffer := io.BytesIO(), format=kind, metadata={"CreationDate": None} if kind == "pdf" else None)
    return buffer.getvalue()


def _not_a_formula(cell: object) -> object:
    is_formula = isinstance(cell, str) and cell[:1] in tuple("=+-@\t\r") and not cell[1:].replace(".", "", 1).isdigit()
    return f"'{cell}" if is_formula else cell


def _as_latex(table: pd.DataFrame) -> bytes:
    return table.to_latex(index=False, escape=True, na_rep="--", float_format=number).encode()


def _replace(folder: Path, files: dict[str, bytes], is_own: bool) -> None:
    if not is_own:
        check_replaces_nothing_else(folder, set(files))
    folder.mkdir(parents=True, exist_ok=True)
    for outdated in files_of_report(folder) - set(files):
        (folder / outdated).unlink(missing_ok=True)
    for name, data in files.items():
        with replacing(folder / name) as file:
            file.write(data)
