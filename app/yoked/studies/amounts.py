"""Reads amounts as people type them, such as £6, 6,50 € or 33%."""

import re
from decimal import Decimal
from typing import Any

from pydantic import ValidationError

from yoked.studies.recruiting import PaySettings

_CURRENCIES_BY_SIGN = {
    "£": {"GBP"},
    "€": {"EUR"},
    "$": {"USD", "CAD", "AUD", "NZD", "SGD", "HKD", "MXN"},
    "¥": {"JPY", "CNY"},
    "₹": {"INR"},
}
_AMOUNT = re.compile(r"([^\d\s.,+-]*)\s*([\d.,]+)\s*([^\d\s.,+-]*)")
# A comma before exactly three digits may as well separate thousands.
_AMBIGUOUS = re.compile(r"[1-9]\d{0,2},\d{3}")


def with_plain_amounts(pay: dict[str, Any]) -> dict[str, Any]:
    """The `pay` table with bare numbers. Raises ValidationError, at each field, like its model."""
    currency = str(pay.get("currency", PaySettings().currency))
    plain, problems = dict(pay), list[Any]()
    for name, field in PaySettings.model_fields.items():
        if isinstance(typed := pay.get(name), str) and isinstance(field.default, Decimal):
            try:
                plain[name] = _bare(typed, "%" if name.endswith("_percent") else currency)
            except ValueError as error:
                problem = {"type": "value_error", "input": typed, "ctx": {"error": error}}
                problems.append(problem | {"loc": (name,)})
    if problems:
        raise ValidationError.from_exception_data(PaySettings.__name__, problems)
    return plain


def _bare(typed: str, unit: str) -> str:
    if not (parts := _AMOUNT.fullmatch(typed.strip())):
        return typed
    before, number, after = parts.groups()
    for sign in filter(None, (before, after)):
        if sign.upper() != unit and unit not in _CURRENCIES_BY_SIGN.get(sign, ()):
            if unit == "%":
                raise ValueError(f"“{typed}” is not a percentage. Write one such as 33 or 33.3.")
            raise ValueError(
                f"“{typed}” is not in {unit}, this study's currency. Write an amount in {unit}, "
                "such as 6 or 0.50, or change the currency."
            )
    if _AMBIGUOUS.fullmatch(number):
        readings = f"{number.replace(',', '')} or {number.replace(',', '.')}"
        raise ValueError(f"“{typed}” could mean {readings}. Write the one that you mean.")
    return number.replace(",", ".")
