"""Outside file layouts that a task can read and write, and the table that they read from."""

from abc import ABC, abstractmethod
from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import Any, ClassVar

import polars as pl

from yoked.errors import YokedError
from yoked.tasks.columns import Schema
from yoked.tasks.records import Scalar, SessionData

FILE, ROW = "source file", "source row"

MISSING = ["", "NA", "na", "N/A", "n/a", "#N/A", "<NA>", "NaN", "nan", "NULL", "null", "None"]
_MISSING_WORDS = pl.lit(pl.Series([MISSING]))
_TRUE, _FALSE = r"(?i)^(true|t|yes|y|1([.,]0+)?)$", r"(?i)^(false|f|no|n|0([.,]0+)?)$"
_LARGEST_EXACT_WHOLE_NUMBER = 1e15


def file_error(file: str, cause: str, *, row: int | None = None) -> YokedError:
    return YokedError(f"{file}: {cause}" if row is None else f"{file}, row {row}: {cause}")


def column_key(name: str) -> str:
    """Headers that differ only in case or in what separates their words name the same column."""
    return "".join(filter(str.isalnum, name.lower()))


def require_columns(file: str, keys: Collection[str], names: Collection[str]) -> None:
    if missing := [name for name in names if column_key(name) not in keys]:
        raise file_error(file, f"the header has no column {', '.join(missing)}. Add or rename it.")


def is_missing(cell: pl.Expr) -> pl.Expr:
    """Whether it is one of the words that programs write for an empty cell."""
    return cell.is_in(_MISSING_WORDS)


def as_number(cell: pl.Expr) -> pl.Expr:
    """With either decimal mark. Null for anything else."""
    number = cell.str.replace_many({",": ".", "−": "-"}).cast(pl.Float64, strict=False)
    return pl.when(number.is_finite()).then(number)


def as_boolean(cell: pl.Expr) -> pl.Expr:
    true = cell.str.contains(_TRUE)
    return pl.when(true | cell.str.contains(_FALSE)).then(true)


def literal(text: str) -> str:
    """A user's text, for the cause that is given to `reject`."""
    return text.replace("{", "{{").replace("}", "}}")


@dataclass(frozen=True)
class SourceTable:
    """Rows of users' files. Each keeps its `FILE` and `ROW`, so that an error can name them."""

    rows: pl.DataFrame
    headers: Mapping[str, Collection[str]] = field(default_factory=dict)
    """Each file's columns, by `column_key`, until the table is typed."""
    labels: Mapping[str, str] = field(default_factory=dict)
    """What the files call the columns that have other names here."""

    def reject(self, wrong: pl.Expr, cause: str) -> None:
        """Raise for the first row that is `wrong`. `cause` may name its cells: `{column}`."""
        if self.rows.select(wrong.any()).item():
            row = self.rows.filter(wrong).row(0, named=True)
            raise file_error(row[FILE], cause.format_map(row), row=row[ROW])

    def reject_cell(self, name: str, wrong: pl.Expr, why: str) -> None:
        """As `reject`, with the column and its value before `why`."""
        self.reject(wrong, f"{self._label(name)} is {{{name}!r}}, {why}")

    def _label(self, name: str) -> str:
        return literal(self.labels.get(name, name))

    def require_values(
        self,
        *names: str,
        where: pl.Expr | bool = True,
        fix: str = "Fill it in from the original.",
    ) -> None:
        empty = "empty, or a word for that such as NA or None" if self.labels else "empty"
        for name in names:
            self.reject(pl.col(name).is_null() & where, f"{self._label(name)} is {empty}. {fix}")

    def require_identifiers(self) -> None:
        self.reject_cell(
            "participant",
            ~pl.col("participant").fill_null("").str.contains(r"^\P{Cc}{1,200}$"),
            "but must be one line of 1 to 200 characters.",
        )

    def one_of(self, name: str, options: Collection[str]) -> "SourceTable":
        """With the column spelled as in `options`, whatever its letter case was."""
        spelling = {option.lower(): option for option in options}
        cell = pl.col(name).str.to_lowercase()
        self.reject(
            ~cell.is_in(list(spelling)),
            f"{name} is {{{name}!r}}, but must be one of: {', '.join(options)}.",
        )
        return self.with_columns(cell.replace(spelling))

    def with_columns(self, *columns: pl.Expr, **named: pl.Expr) -> "SourceTable":
        return SourceTable(self.rows.with_columns(*columns, **named), labels=self.labels)

    def filter(self, keep: pl.Expr) -> "SourceTable":
        return replace(self, rows=self.rows.filter(keep))

    def typed(
        self,
        schema: Mapping[str, pl.DataType],
        *,
        required: Collection[str],
        verbatim: Collection[str] = (),
    ) -> "SourceTable":
        """The schema's columns, parsed, without blank rows. Absent optional ones are null.

        In `verbatim` columns, spaces are kept and words such as NA are not missing values.
        """
        for file, keys in self.headers.items():
            require_columns(file, keys, required)
        cells = {
            name: pl.col(key) if (key := column_key(name)) in self.rows else pl.lit(None, pl.String)
            for name in schema
        }
        rows = self.rows.select(FILE, ROW, **cells)
        direct = {
            name: found
            for name in schema
            if (found := _direct(rows[name], schema[name])) is not None
        }
        untidy = [name for name in schema if name not in verbatim and name not in direct]
        filled = (
            (_unless_missing(pl.col(name)) if name in verbatim else pl.col(name)).is_not_null()
            for name in schema
        )
        rows = rows.with_columns(pl.col(untidy).str.strip_chars())
        rows = rows.with_columns(_unless_missing(pl.col(name)) for name in untidy)
        kept = rows.select(pl.any_horizontal(filled)).to_series()
        text = SourceTable(rows.filter(kept), labels=self.labels)
        text._require_one_decimal_mark(
            [name for name in schema if schema[name].is_numeric()], without_commas=direct
        )
        parsed = text.rows.with_columns(
            direct[name].filter(kept) if name in direct else _parse(name, dtype)
            for name, dtype in schema.items()
        )
        for name, dtype in schema.items():
            if parsed[name].null_count() > text.rows[name].null_count():
                text.reject_cell(
                    name,
                    pl.col(name).is_not_null() & _parse(name, dtype).is_null(),
                    f"but must be {_expectation(dtype)}."
                    + " Correct the cell, or the map." * bool(self.labels),
                )
        return SourceTable(parsed, labels=self.labels)

    def without_repeats(self, *keys: str) -> "SourceTable":
        """One row for each key. A copy is dropped; a row that contradicts another is an error."""
        repeated = pl.struct(keys).is_duplicated()
        if not self.rows.select(repeated.any()).item():
            return self
        first = self.with_columns(
            first_file=pl.col(FILE).first().over(keys), first_row=pl.col(ROW).first().over(keys)
        )
        subject = ", ".join(f"{key} {{{key}}}" for key in keys)
        for name, dtype in self.rows.drop(FILE, ROW, *keys).schema.items():
            value, earlier = pl.col(name), pl.col(name).first().over(keys)
            same = value.eq_missing(earlier)
            if dtype.is_float():
                # A spreadsheet keeps fewer digits than it was given.
                same |= value.is_close(earlier, rel_tol=1e-8, abs_tol=1e-8).fill_null(False)
            first.reject(
                ~same,
                f"{subject} is also in {{first_file}}, row {{first_row}}, with another {name}. "
                "Remove the wrong one or, for two people, give each their own identifier.",
            )
        return self.filter(pl.struct(keys).is_first_distinct())

    def _require_one_decimal_mark(
        self, names: Sequence[str], *, without_commas: Collection[str]
    ) -> None:
        """Where both marks occur, 1,234 could be a little over one or over a thousand."""
        has_comma = {
            name: pl.col(name).str.contains(",", literal=True)
            for name in names
            if name not in without_commas
        }
        if (
            not has_comma
            or not self.rows.select(pl.any_horizontal(has_comma.values()).any()).item()
        ):
            return
        has_point = pl.any_horizontal(pl.col(names).str.contains(r"\.(\d\d|[1-9])"))
        for name in has_comma:
            self.reject_cell(
                name,
                has_comma[name] & has_point.any().over(FILE),
                "but other numbers in the file have a point. "
                "Save it with one decimal mark and no thousands separator.",
            )


def _unless_missing(cell: pl.Expr) -> pl.Expr:
    return pl.when(~is_missing(cell)).then(cell)


def _direct(cells: pl.Series, dtype: pl.DataType) -> pl.Series | None:
    """The parsed column, if every cell is as a program writes it, and so needs no tidying."""
    if dtype == pl.Boolean:
        true = cells == "true"
        return true if (true | (cells == "false")).all() else None
    if not dtype.is_numeric():
        return None
    numbers = cells.cast(dtype, strict=False)
    whole = numbers.null_count() == cells.null_count() and numbers.is_finite().all()
    return numbers if whole else None


def _parse(name: str, dtype: pl.DataType) -> pl.Expr:
    cell = pl.col(name)
    if dtype == pl.Boolean:
        return as_boolean(cell)
    if not dtype.is_numeric():
        return cell
    number = as_number(cell)
    if dtype.is_float():
        return number
    exact = (number == number.round()) & (number.abs() < _LARGEST_EXACT_WHOLE_NUMBER)
    return pl.coalesce(cell.cast(dtype, strict=False), pl.when(exact).then(number).cast(dtype))


def _expectation(dtype: pl.DataType) -> str:
    if dtype == pl.Boolean:
        return "true or false, or 1 or 0"
    return "a plain number" if dtype.is_float() else "a whole number with all its digits"


@dataclass(frozen=True, kw_only=True)
class SourceSession:
    """One participant, as an outside layout knows them."""

    participant: str
    condition: str
    trials: pl.DataFrame
    """The task's trial columns, in order. Trials may be missing anywhere."""
    answers: Mapping[str, Scalar]
    simulated: bool = False


class FileFormat(ABC):
    """A layout with one row for each trial and a `participant` column, in one file or many."""

    name: ClassVar[str]
    title: ClassVar[str]
    row_model: ClassVar[type[Schema]]
    """The columns that `read` is given, described for the codebook."""
    telltale_columns: ClassVar[Collection[str]]
    """A table with any of these is taken to be in this layout, and checked as such."""

    def holds(self, task: Any) -> bool:
        """Whether the layout has a place for the sessions of this design."""
        return True

    def holds_donated(self, task: Any, trials: pl.DataFrame) -> bool:
        """Likewise for a yoked session, whose trials may have been chosen under another design."""
        return True

    def participant_name(self, participant: str, condition: str) -> str:
        """What the layout calls someone, both in their file's name and in its rows."""
        return participant

    @abstractmethod
    def read(self, task: Any, table: SourceTable) -> Sequence[SourceSession]:
        """Everyone in the table, which has all of their rows. `task` offers this format."""

    @abstractmethod
    def write(self, task: Any, session: SessionData, *, simulated: bool) -> pl.DataFrame:
        """One participant's file. A simulated one must be marked in a way that `read` sees."""
