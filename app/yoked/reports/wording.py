"""Numbers and tests, written as a paper would print them."""

from collections.abc import Sequence
from math import floor

from yoked.printing import counted
from yoked.stats.result import Inference
from yoked.tasks.panels import HUMAN, Comparison, Panel, Table
from yoked.tasks.records import Scalar

WITHHELD = "withheld"


def format_cell(value: Scalar) -> str:
    if value is None:
        return "–"
    if isinstance(value, bool):
        return "yes" if value else "no"
    if isinstance(value, float):
        return format_number(value, 3 if abs(value) < 10 else 1)
    return str(value)


def format_number(value: float, decimals: int = 2) -> str:
    # Twins can be so alike that a statistic has a dozen digits.
    text = f"{value:z.{decimals}f}" if abs(value) < 1e5 else f"{value:.1e}"
    return text.replace("-", "−")


def format_statistic(test: Inference) -> str:
    degrees = ", ".join(f"{round(df, 2):g}" for df in (test.df_numerator, test.df) if df)
    return f"{test.statistic_name}({degrees}) = {format_number(test.statistic)}"


def format_p(test: Inference) -> str:
    value = "< 0.001" if test.p < 0.001 else f"{test.p:.3f}"
    return value if test.alternative == "two-sided" else f"{value}, one-sided"


def p_in_words(test: Inference) -> str:
    p = format_p(test)
    return f"p {p}" if p.startswith("<") else f"p = {p}"


def format_bayes_factor(test: Inference) -> str:
    """Empty for a test that has none."""
    if test.log10_bayes_factor is None:
        return ""
    text = _from_log10(test.log10_bayes_factor)
    if test.log10_one_sided_factor is None:
        return text
    return f"{text} (one-sided {_from_log10(test.log10_one_sided_factor)})"


def _from_log10(exponent: float) -> str:
    """To three figures, however large."""
    if -3 <= exponent < 5:
        return f"{float(f'{10**exponent:.3g}'):,g}"
    whole = floor(exponent)
    digits, carried = f"{10 ** (exponent - whole):.2e}".split("e")
    return f"{digits}e{whole + int(carried):+d}".replace("-", "−")


def comparison_tables(comparisons: Sequence[Comparison], *, show_p: bool) -> list[Table]:
    """Beside tests on people, the many tests on twins are folded away."""
    people = [each for each in comparisons if each.learner == HUMAN]
    twins = [each for each in comparisons if each.learner != HUMAN]
    return [
        _comparisons_table(title, group, show_p=show_p, folded=bool(people and group is twins))
        for title, group in (("Tests on people", people), ("Tests on twins", twins))
        if group
    ]


def _comparisons_table(
    title: str, comparisons: Sequence[Comparison], *, show_p: bool, folded: bool
) -> Table:
    """A statistic or a Bayes factor would give the p-value away, so they are withheld too."""
    rows = [
        {
            "Test": comparison.title,
            "n": test.n,
            "Statistic": format_statistic(test) if show_p else WITHHELD,
            "p": format_p(test) if show_p else WITHHELD,
            "Bayes factor": factor if show_p else factor and WITHHELD,
            "Effect size [95% CI]": f"{test.effect_name} = "
            + _estimate(test.effect_size, test.effect_low, test.effect_high, 2),
            "Difference [95% CI]": _estimate(
                test.difference, test.difference_low, test.difference_high, 3
            ),
            "Published": comparison.published,
        }
        for comparison in comparisons
        for test in [comparison.inference]
        for factor in [format_bayes_factor(test)]
    ]
    header = [column for column in rows[0] if any(row[column] for row in rows)]
    cells = [[str(row[column]) or None for column in header] for row in rows]
    return Table(name="tests", title=title, header=header, rows=cells, folded=folded)


def comparison_text(comparison: Comparison) -> str:
    test = comparison.inference
    factor = format_bayes_factor(test)
    parts = [format_statistic(test), p_in_words(test), *[f"Bayes factor {factor}"] * bool(factor)]
    published = f"\n    Published: {comparison.published}" if comparison.published else ""
    return f"{comparison.title}: {', '.join(parts)}{published}"


def contents_in_words(panel: Panel) -> str:
    """What there is to find in a folded panel."""
    parts = {"figure": panel.figures, "table": panel.tables, "test": panel.comparisons}
    held = [counted(len(own), name) for name, own in parts.items() if own]
    return ", ".join([*held, *["waiting for data"] * bool(panel.waiting_for)])


def table_text(table: Table) -> str:
    """In aligned columns, for a terminal."""
    rows = [[format_cell(value) for value in row] for row in (table.header, *table.rows)]
    widths = [max(map(len, column)) for column in zip(*rows, strict=True)]
    lines = ("  ".join(map(str.ljust, row, widths)).rstrip() for row in rows)
    return "\n".join([table.title, *lines])


def _estimate(value: float | None, low: float | None, high: float | None, decimals: int) -> str:
    if value is None or low is None or high is None:
        return ""
    return "{} [{}, {}]".format(*(format_number(number, decimals) for number in (value, low, high)))
