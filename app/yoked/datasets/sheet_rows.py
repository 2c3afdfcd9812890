"""The rows of a worksheet as XML. Polars makes them a column at a time, and never a formula."""

import re
from xml.sax.saxutils import escape

import polars as pl
from xlsxwriter.utility import xl_col_to_name

_EXACT_IN_EXCEL = 10**15
_UNFIT_FOR_XML = r"[\x00-\x08\x0b-\x1f\ufffe\uffff]"
# Excel writes such a character as _xHHHH_, so an underscore that would begin one is written so too.
_CODED = re.compile(rf"{_UNFIT_FOR_XML}|_(?=x[0-9a-fA-F]{{4}}(_|{_UNFIT_FOR_XML}))")
_NUMBER, _BOOLEAN = ('"><v>', "</v></c>"), ('" t="b"><v>', "</v></c>")
_TEXT = ('" t="inlineStr"><is><t', "</t></is></c>")


def rows_xml(rows: pl.DataFrame, *, first: int) -> bytes:
    """`first` is the number of the first row, from 1. An empty cell is left out."""
    number = pl.lit(pl.int_range(first, first + rows.height, eager=True).cast(pl.String))
    cells = (
        _joined(f'<c r="{xl_col_to_name(at)}', number, *_after_address(column))
        for at, column in enumerate(rows.iter_columns())
    )
    whole = [pl.lit('<row r="'), number, pl.lit('">'), *cells, pl.lit("</row>")]
    xml: bytes = pl.select(
        pl.concat_str(whole, ignore_nulls=True).str.join().cast(pl.Binary)
    ).item()
    return xml


def _after_address(column: pl.Series) -> tuple[str | pl.Expr, ...]:
    if column.dtype == pl.Boolean:
        return _BOOLEAN[0], pl.lit(column.cast(pl.UInt8)), _BOOLEAN[1]
    if not column.dtype.is_numeric():
        column = column.cast(pl.String)
        texts = column.drop_nulls().unique()
        marked_up = pl.Series([_text_markup(text) for text in texts], dtype=pl.String)
        return _TEXT[0], pl.lit(column.replace(texts, marked_up)), _TEXT[1]
    numbers = column.cast(pl.Float64)
    held = numbers.is_finite() if column.dtype.is_float() else numbers.abs() < _EXACT_IN_EXCEL
    digits = pl.lit((numbers if column.dtype.is_float() else column).cast(pl.String))
    as_number = (_NUMBER[0], digits, _NUMBER[1])
    if held.all():
        return as_number
    as_text = _joined(_TEXT[0], ">", digits, _TEXT[1])
    return (pl.when(pl.lit(held)).then(_joined(*as_number)).otherwise(as_text),)


def _text_markup(text: str) -> str:
    """From the end of the opening tag's name."""
    coded = _CODED.sub(lambda match: f"_x{ord(match[0]):04X}_", escape(text))
    return f">{coded}" if coded == coded.strip() else f' xml:space="preserve">{coded}'


def _joined(*parts: str | pl.Expr) -> pl.Expr:
    """Null wherever a part is."""
    return pl.concat_str(pl.lit(part) if isinstance(part, str) else part for part in parts)
