"""Files of genomes: a table of numbers or, for genomes that are not vectors, a line of JSON for each."""

import codecs
from collections.abc import Iterable
from pathlib import Path

from deapcta.cli.tables import MAX_TABLE_BYTES, format_rows, read_rows
from deapcta.core.errors import DeapctaError
from deapcta.core.genomes import Genome, from_json, is_vector, to_json

OPENING = '{"genome":'


def format_genomes(genomes: Iterable[Genome]) -> Iterable[str]:
    genomes = list(genomes)
    return format_rows(genomes) if all(map(is_vector, genomes)) else (f"{OPENING} {to_json(one)}}}" for one in genomes)


def read_genomes(path: Path) -> list[Genome]:
    with path.open("rb") as file:
        is_json = file.read(1000).removeprefix(codecs.BOM_UTF8).lstrip().startswith(OPENING.encode())
    if not is_json or path.stat().st_size > MAX_TABLE_BYTES:
        return read_rows(path)
    genomes = []
    for number, line in enumerate(map(str.strip, path.read_text("utf-8-sig", "replace").splitlines()), 1):
        try:
            genomes += [from_json(line.removeprefix(OPENING).removesuffix("}"))] if line else []
        except DeapctaError as error:
            raise DeapctaError(f"{path}, line {number}: {error}") from None
    return genomes
