import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

import deapcta
from deapcta.cli.tables import format_rows, read_rows

ROWS = [[1.5, -2.25, 3.0, 0.001, 5.0], [0.0, 4.0, -1.0, 2.5, 1.0]]
CLEAN = "1.5,-2.25,3,0.001,5\n0,4,-1,2.5,1\n"

WAYS = {
    "windows": lambda file: file.write_bytes(CLEAN.replace("\n", "\r\n").encode("utf-8-sig")),
    "european": lambda file: file.write_text(CLEAN.replace(",", ";").replace(".", ",")),
    "tabs": lambda file: file.write_text(CLEAN.replace(",", "\t")),
    "quoted": lambda file: file.write_text('"1,5","-2,25","3","0,001","5"\n"0","4","-1","2,5","1"'),
    "title": lambda file: file.write_bytes(
        f"Résumé of run 3,,,,\n,,,,\nw0,w1,w2,w3,w4\n{CLEAN},,,,\n\n".encode("cp1252")
    ),
    "dated": lambda file: file.write_text(f"October 5, 2024\n05/10/2024 12:30\n2024-10-05\nRun 3 of 20\n{CLEAN}"),
    "padded": lambda file: file.write_text(CLEAN.replace("\n", ",,\n").replace(",", ", ")),
    "savetxt": lambda file: np.savetxt(file, ROWS, header="1 2 3"),
    "pandas": lambda file: pd.DataFrame(ROWS).to_csv(file),
    "pandas without index": lambda file: pd.DataFrame(ROWS).to_csv(file, index=False),
}


@pytest.mark.parametrize("way", WAYS)
def test_a_table_reads_the_same_however_it_was_saved(tmp_path, way):
    WAYS[way](tmp_path / "table.csv")
    assert [row.tolist() for row in read_rows(tmp_path / "table.csv")] == ROWS


@given(
    st.lists(st.lists(st.floats(allow_nan=False, allow_infinity=False), min_size=1, max_size=9), min_size=1, max_size=4)
)
def test_exported_rows_come_back_exactly(tmp_path, rows):
    (tmp_path / "table.csv").write_text("\n".join(format_rows(rows)))
    assert [row.tolist() for row in read_rows(tmp_path / "table.csv")] == rows


@pytest.mark.parametrize(
    ("data", "message"),
    [
        (b"1,2,3x,4\n1,2,3,4", "line 1, column 3: '3x'"),
        (b"1,2,3\nnan,nan,nan", "line 2, column 1: 'nan'"),
        (b"1,2,3\n1,,3", "line 2, column 2"),
        (b",,,4\n1,2,3,4", "line 1, column 1"),
        (b"1,2,3\ntotal", "line 2"),
        (b"#DIV/0!,2,3\n1,2,3", "line 1, column 1"),
        (b"1,2,3\n####,2,3", "line 2, column 1"),
        (b"0,1,2,3,4\n4,2,1,0,3", "line 1 may number the columns"),
        (b"1 2 3\n1.5,2.5,3.5", "line 1 has spaces between its numbers, and line 2 has commas"),
        (b"title\n1,2,3\n1,5;2,5;3,5", "line 2 has commas between its numbers, and line 3 has semicolons"),
        (b"0,5;1;2\n1.5 2.5 3.5", "line 1 has semicolons"),
        (b"1.5\t2.5\t3.5\n1|2|3", "line 2 has bars"),
        (b"1 2,3 4\n1.5,2.5,3.5,4.5", "line 1, column 1"),
        (b"1 2 3x 4\n1.5,2.5,3.5,4.5", "line 1, column 1"),
        (b"[1, 2, 3]\n1.5,2.5,3.5", "line 1, column 1"),
        (b"0.5:1:2\n1.5,2.5,3.5", "line 1, column 1"),
        (b"np.float64(0.5), np.float64(1.5)\n1.5,2.5", "line 1, column 1"),
        (b"#N/A,#DIV/0!,3\n1.5,2.5,3.5", "line 1, column 1"),
        (b"True,False\n1,0", "line 1, column 1"),
        (b"", "no rows"),
        (CLEAN.encode("utf-16"), "UTF-8"),
    ],
)
def test_no_row_is_dropped_in_silence(tmp_path, data, message):
    (tmp_path / "table.csv").write_bytes(data)
    with pytest.raises(deapcta.DeapctaError, match=message):
        read_rows(tmp_path / "table.csv")


def test_exported_permutations_and_bits_come_back(tmp_path):
    rows = [[0, 1, 2, 3, 4], [True, False], [4, 2, 1, 0, 3]]
    (tmp_path / "table.csv").write_text("\n".join(format_rows(rows)))
    assert [row.tolist() for row in read_rows(tmp_path / "table.csv")] == rows


def test_whole_number_genomes_stay_whole_from_export_to_score_and_start(cli, tmp_path):
    """The evaluator insists on ints."""
    run = "run tests.toys:stock --methods cta --runs 2 --generations 2 --population 4 --workers 1"
    cli(f"{run} --out first")
    (tmp_path / "best.csv").write_text(exported := cli("export first --champions"))
    scores = list(map(float, cli("score tests.toys:stock best.csv").split()))
    assert list(map(int, scores)) == [line.count("1") for line in exported.splitlines()]
    cli(f"{run} --out second --start-from best.csv")
    (tmp_path / "best.csv").write_text(exported.replace("0.0", "0.5"))
    cli("score tests.toys:stock best.csv", fails_with="genome 1 has a gene that is not of this problem's type")
