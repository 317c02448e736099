"""Telling the files that deapcta made from the user's own, which no command replaces unless it is named."""

import re
from contextlib import suppress
from itertools import count
from pathlib import Path

from PIL import Image

from deapcta.core.errors import DeapctaError

PAGE = "report.html"
HAS_LATEX = "<!-- Each table has a .tex file too. -->"


def unclaimed(path: Path, mark: str) -> Path:
    """Where to write a picture that the user did not name: `path`, unless a file without this mark is there."""
    names = (path if number == 1 else path.with_stem(f"{path.stem}-{number}") for number in count(1))
    return next(name for name in names if not name.exists() or _mark_of(name) == mark)


def _mark_of(path: Path) -> str:
    with suppress(OSError, ValueError, Image.DecompressionBombError), Image.open(path) as picture:
        return picture.info.get("Comment") or picture.info.get("comment", b"").decode()
    return ""


def files_of_report(folder: Path) -> set[str]:
    """The names of the files that an earlier report wrote here. Its page has a section for each table and figure."""
    page = (folder / PAGE).read_text("utf-8", "replace") if (folder / PAGE).is_file() else ""
    if ": deapcta report</title>" not in page:
        return set()
    names, of_a_table = {PAGE}, ("csv", "tex") if HAS_LATEX in page else ("csv",)
    for title, kind in re.findall(r"<section><h2>(\w+)</h2>.*?</p><(img|table)", page, re.DOTALL):
        names |= {f"{title.lower()}.{suffix}" for suffix in (("png", "pdf") if kind == "img" else of_a_table)}
    return names


def check_replaces_nothing_else(folder: Path, names: set[str]) -> None:
    if others := sorted(name for name in names - files_of_report(folder) if (folder / name).exists()):
        raise DeapctaError(
            f"{folder / others[0]} is not from a deapcta report, and would be replaced: move it, or use another --out"
        )
