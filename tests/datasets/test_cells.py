"""A column as a program writes it is parsed by a short way, which must agree with the long one."""

import polars as pl
import pytest

from yoked.errors import YokedError
from yoked.tasks.formats import FILE, ROW, SourceTable

CELLS = ["5", "+5", "-0", "007", "5.0", "5.5", ".5", "1e3", "1e400", "1_000", "0x10", "9" * 19]
CELLS += ["inf", "NaN", "nan", "NA", "", " 5", "5 ", "−5", "true", "false", "TRUE", "x", None]


def read(cells, dtype):
    rows = pl.DataFrame(
        {"value": cells, "who": "p", FILE: "f", ROW: 2},
        {"value": pl.String, "who": pl.String, FILE: pl.String, ROW: pl.Int64},
    )
    try:
        table = SourceTable(rows).typed({"value": dtype, "who": pl.String()}, required=[])
    except YokedError as error:
        return str(error)
    return table.rows["value"].dtype, table.rows["value"][0]


@pytest.mark.parametrize("dtype", [pl.Int64(), pl.Float64(), pl.Boolean()], ids=str)
def test_a_cell_reads_the_same_whether_or_not_its_column_needs_tidying(dtype):
    assert [read([cell], dtype) for cell in CELLS] == [read([cell, "NA"], dtype) for cell in CELLS]
