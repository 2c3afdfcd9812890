"""Keeps a spreadsheet from running a CSV file's text as a formula, in a way that can be undone."""

import polars as pl

# Text that already starts with apostrophes gets one more, so that removing one is always right.
_FORMULA = r"'*(\s*[=+\-@＝＋－＠]|[\t\r])"
_NEGATIVE_NUMBER = r"^-\d+(\.\d+)?$"


def with_formula_guards(table: pl.DataFrame) -> pl.DataFrame:
    names = [c.name for c in table.iter_columns() if c.dtype == pl.String and _holds_formula(c)]
    text = pl.col(names)
    risky = text.str.contains(f"^{_FORMULA}") & ~text.str.contains(_NEGATIVE_NUMBER)
    return table.with_columns(pl.when(risky).then("'" + text).otherwise(text).name.keep())


def _holds_formula(column: pl.Series) -> bool:
    """Long columns mostly start with letters, which two comparisons show much sooner."""
    if str(column.min()) >= "A" and str(column.max()) < "{":
        return False
    return column.str.contains(f"^{_FORMULA}").any()


def without_formula_guards(table: pl.DataFrame) -> pl.DataFrame:
    return table.with_columns(pl.col(pl.String).str.replace(f"^'({_FORMULA})", "$1"))
