"""Workbooks are read back by openpyxl, which shares no code with what writes them."""

from types import SimpleNamespace

import openpyxl
import polars as pl
from hypothesis import example, given, settings
from hypothesis import strategies as st
from openpyxl.utils.escape import unescape
from pydantic import BaseModel, Field

from yoked.datasets import workbook
from yoked.datasets.sheets import open_sheets
from yoked.datasets.table import FileTable

DESCRIPTION = SimpleNamespace(
    latest=SimpleNamespace(title="A & B"), as_json=lambda: '{\n "a": 1\n}'
)
AWKWARD = [
    "_x0041_",
    "_x0041",
    "x0042_",
    "_",
    "\0",
    "\r\n",
    "\uffff",
    " ",
    "=",
    "<r>",
    "]]>",
    "&",
    "0",
]


class Row(BaseModel):
    text: str | None
    whole: int | None
    number: float | None
    yes: bool | None


def written(folder, *parts):
    schema = FileTable("rows", "", (Row,), ()).schema
    frames = [pl.DataFrame(part, schema=schema, orient="row") for part in parts]
    workbook.write_workbook(DESCRIPTION, [FileTable("rows", "", (Row,), frames)], folder / "a.xlsx")
    return folder / "a.xlsx"


@settings(derandomize=True, max_examples=20, deadline=None)
@given(
    st.lists(
        st.tuples(
            st.text(min_size=1) | st.lists(st.sampled_from(AWKWARD), min_size=1).map("".join),
            st.none() | st.integers(1 - 10**15, 10**15 - 1),
            st.none() | st.floats(allow_nan=False, allow_infinity=False),
            st.none() | st.booleans(),
        ),
        min_size=1,
    )
)
@example([(a + b, 0, 0.1 + 0.2, False) for a in AWKWARD for b in AWKWARD])
def test_every_cell_keeps_its_value_and_its_type(tmp_path_factory, rows):
    sheet = openpyxl.load_workbook(written(tmp_path_factory.mktemp("book"), rows))["rows"]
    header, *found = sheet.values
    assert header == tuple(Row.model_fields)
    assert [(unescape(text), *rest) for text, *rest in found] == rows
    assert [[type(cell) for cell in row] for row in found] == [list(map(type, row)) for row in rows]
    assert {cell.data_type for cell in sheet["A"]} == {"s"}


def test_a_header_that_looks_like_excels_code_for_a_character_is_imported_unchanged(tmp_path):
    class Own(BaseModel):
        first: int = Field(serialization_alias="gaze_x1000_y")
        second: int = Field(serialization_alias="x005F_b")

    workbook.write_workbook(DESCRIPTION, [FileTable("own", "", (Own,), [])], tmp_path / "a.xlsx")
    with open_sheets(SimpleNamespace(name="a.xlsx", location=tmp_path / "a.xlsx")) as sheets:
        assert list(sheets["own"]) == [["gaze_x1000_y", "x005F_b"]]


def test_a_number_that_excel_cannot_hold_is_text(tmp_path):
    rows = [(None, 10**15, float("inf"), None), (None, -(2**63), float("nan"), None)]
    book = openpyxl.load_workbook(written(tmp_path, [*rows, (None, 7, 0.5, None), (None,) * 4]))
    assert [row[1:3] for row in book["rows"].values][1:4] == [
        ("1000000000000000", "inf"),
        ("-9223372036854775808", "NaN"),
        (7, 0.5),
    ]


def test_sheets_are_filled_to_the_limit_and_state_their_size(tmp_path, monkeypatch):
    monkeypatch.setattr(workbook, "ROWS_PER_SHEET", 5)
    monkeypatch.setattr(workbook, "_CELLS_AT_ONCE", 8)
    rows = [("a", number, None, True) for number in range(15)]
    book = openpyxl.load_workbook(written(tmp_path, rows[:3], [], rows[3:]), read_only=True)
    sizes = {sheet.title: sheet.calculate_dimension() for sheet in book}
    assert sizes == {"rows": "A1:D6", "rows 2": "A1:D6", "rows 3": "A1:D6", "study": "A1:A3"}
    assert [row for sheet in book.worksheets[:3] for row in list(sheet.values)[1:]] == rows
    assert [line for (line,) in book["study"].values] == ["{", ' "a": 1', "}"]
    book.close()
