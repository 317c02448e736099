"""Tables of numbers as people save them: genomes, one a row."""

import csv
import math
import re
from collections.abc import Iterable
from pathlib import Path

import numpy as np
from numpy.typing import ArrayLike, NDArray

from deapcta.core.errors import DeapctaError

MAX_TABLE_BYTES = 1_000_000_000
COMMENT = re.compile(r'[\s"]*# ')  # but not a spreadsheet's #DIV/0! or ####
NOT_WORD_OR_NUMBER = re.compile(r"\b\d{1,4}([-/.])\d\d?\1\d{1,4}\b|\b\d\d?(:\d\d)+\b|np\.\w+")  # dates, times, types
IN_PLACE_OF_A_NUMBER = re.compile(r"#[A-Z/0]+[!?]|####+|#?\bN/?A\b|\b(?i:null|none|true|false)\b")
SEPARATORS = {";": "semicolons", "\t": "tabs", "|": "bars", ",": "commas", " ": "spaces"}


def format_rows(rows: Iterable[ArrayLike]) -> Iterable[str]:
    """Lines that `read_rows` reads back exactly."""
    return (",".join(map(repr, np.asarray(row, float).tolist())) for row in rows)


def read_rows(path: Path) -> list[NDArray[np.float64]]:
    """Read rows separated by commas, semicolons, tabs, bars or spaces.

    Empty rows, `# ` comments, and titles or a header above the numbers are skipped.
    """
    if path.stat().st_size > MAX_TABLE_BYTES:
        raise DeapctaError(f"{path}: a table has at most {MAX_TABLE_BYTES:,} bytes")
    text = path.read_text("utf-8-sig", errors="replace")  # a title may be in any encoding
    if "\0" in text:
        raise DeapctaError(f"{path}: not UTF-8 text. Save it as CSV, with the encoding UTF-8")
    numbered = enumerate(text.replace("\N{MINUS SIGN}", "-").replace("\x1a", "").splitlines(), 1)
    lines = {n: line for n, line in numbered if re.search(r"\w", line) and not COMMENT.match(line)}
    by_digits = sorted(lines, key=lambda number: -sum(map(str.isdigit, lines[number])))
    fullest = next((number for number in by_digits if _is_row_of_numbers(lines[number])), max(lines, default=0))
    separator = _separator(lines.get(fullest, ""))

    rows: list[NDArray[np.float64]] = []
    has_index, doubtful_line = False, 0
    for number, line in lines.items():
        cells = _cells(line, separator)
        values = [_number(cell) for cell in cells]
        has_text = any(cell and value is None for cell, value in zip(cells, values, strict=True))
        if has_text and _is_row_of_numbers(line):
            own = _separator(line)
            if own != separator and None not in map(_number, _cells(line, own)):
                raise DeapctaError(
                    f"{path}, line {number} has {SEPARATORS[own]} between its numbers, and line {fullest} has "
                    f"{SEPARATORS[separator]}: use one separator throughout"
                )
        elif not rows and _is_heading(cells, values):
            has_index = cells[0] == "" and len(cells) > 2  # as pandas writes it
            doubtful_line = number if None not in values else 0
            continue
        if doubtful_line and not all(cell.lstrip("+-").isdigit() for cell in cells):
            doubtful_line = 0
        for column, (cell, value) in enumerate(zip(cells, values, strict=True), 1):
            if (value is None or not math.isfinite(value)) and column > has_index:
                raise DeapctaError(f"{path}, line {number}, column {column}: '{cell[:30]}' is not a finite number")
        rows.append(np.array(values[has_index:], float))
    if doubtful_line:
        raise DeapctaError(
            f"{path}, line {doubtful_line} may number the columns, or be a row of whole numbers like the others: "
            "delete it, or write one of its numbers with a decimal point"
        )
    if not rows:
        raise DeapctaError(f"{path} has no rows of numbers")
    return rows


def _separator(line: str) -> str:
    """The comma comes late, since beside another separator it is a decimal comma."""
    return next((mark for mark in ";\t|," if mark in line.strip()), " ")


def _cells(line: str, separator: str) -> list[str]:
    cells = line.split() if separator == " " else next(csv.reader([line], delimiter=separator, skipinitialspace=True))
    cells = [cell.strip() for cell in cells]
    while cells and not cells[-1]:  # a spreadsheet pads short rows
        cells.pop()
    return cells


def _number(cell: str) -> float | None:
    try:
        return float(cell if "." in cell else cell.replace(",", "."))
    except ValueError:
        return None


def _is_heading(cells: list[str], values: list[float | None]) -> bool:
    """Mostly words, or the column numbers. A row of numbers with a typo in it is neither."""
    names = [cell for cell in cells if cell]
    counts_up = len(names) > 3 and any(names == list(map(str, range(first, first + len(names)))) for first in (0, 1))
    return counts_up or sum(value is not None for value in values) <= len(names) / 2


def _is_row_of_numbers(line: str) -> bool:
    """Whether numbers far outnumber words, whatever stands between them. Such a line is never a title."""
    tokens = re.findall(r"[.+-]*\w[\w.+-]*", IN_PLACE_OF_A_NUMBER.sub("0", NOT_WORD_OR_NUMBER.sub("", line)))
    numbers = sum(_number(token) is not None for token in tokens)
    return numbers > max(2 * (len(tokens) - numbers), 1)
