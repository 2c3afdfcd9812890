"""A map as the values of a form, and back. Controls of one name give a list, in their order."""

from collections.abc import Mapping, Sequence
from typing import Annotated, Any

from fastapi import Depends, Request

from yoked.errors import YokedError
from yoked.tasks.formats import column_key
from yoked.tasks.table.map import TableMap, read_map
from yoked.web.repeats import MOST_FORM_PARTS

Values = Mapping[str, Sequence[str]]

# No column has these names, since a column's name must have a letter or a digit.
ALWAYS, NEVER = "+", "-"

_COLUMNS = ("participant", "condition", "phase", "context", "response", "correct", "reward")
_LINES = ("held_out", "options", "missed")


async def sent_values(request: Request) -> Values:
    form = await request.form(max_fields=MOST_FORM_PARTS, max_files=0)
    return {name: list(map(str, form.getlist(name))) for name in form}


SentValues = Annotated[Values, Depends(sent_values)]


def values_of(document: Mapping[str, Any], columns: Sequence[str]) -> dict[str, list[str]]:
    """Of a map that may be unfinished. Its columns are spelled as the table spells them."""
    source, spelling = TableMap.model_construct(**document), {column_key(c): c for c in columns}

    def spelled(*names: str) -> list[str]:
        return [spelling.get(column_key(name), name) for name in names]

    told = source.feedback
    skipped = [(column, value) for column, values in source.skip.items() for value in values]
    return {
        **{key: spelled(getattr(source, key)) for key in _COLUMNS},
        **{key: ["\n".join(getattr(source, key))] for key in _LINES},
        **{key: spelled(*getattr(source, key)) for key in ("order", "inputs", "categories")},
        "feedback": spelled(told) if isinstance(told, str) else [ALWAYS if told else NEVER],
        "kind": [source.unit or source.kind],
        "bounds": [str(each).removesuffix(".0") for each in source.bounds],
        "rt": spelled(source.rt_ms or source.rt_s),
        "rt_unit": ["rt_s" if source.rt_s else "rt_ms"],
        "rewarded": list(source.rewards),
        "rewards": spelled(*source.rewards.values()),
        "skip": spelled(*(column for column, _ in skipped)),
        "skipped": [value for _, value in skipped],
    }


def map_of(values: Values) -> TableMap:
    def one(name: str) -> str:
        return "".join(values.get(name, ())[:1])

    def pairs(first: str, second: str) -> list[tuple[str, str]]:
        rows = zip(values.get(first, ()), values.get(second, ()), strict=False)
        return [(a.strip(), b.strip()) for a, b in rows if (a + b).strip()]

    document: dict[str, Any] = {key: one(key) for key in _COLUMNS}
    document |= {key: list(filter(None, map(str.strip, one(key).splitlines()))) for key in _LINES}
    document |= {key: list(filter(None, values.get(key, ()))) for key in ("order", "inputs")}
    document["inputs"] = [column for column in document["inputs"] if column != one("context")]
    document["categories"] = [c for c in values.get("categories", ()) if c in document["inputs"]]
    document["feedback"] = {ALWAYS: True, NEVER: False}.get(one("feedback"), one("feedback"))
    document["rt_s" if one("rt_unit") == "rt_s" else "rt_ms"] = one("rt")
    if one("kind") == "number":
        document["bounds"] = list(values.get("bounds", ()))
    elif one("kind") != "choice":
        document["unit"] = one("kind")
    rewards, skipped = pairs("rewarded", "rewards"), pairs("skip", "skipped")
    if not all(map(all, rewards)) or len(dict(rewards)) < len(rewards):
        raise YokedError("Under rewards, give each option once, with its column.")
    if not all(column for column, _ in skipped):
        raise YokedError("Under rows to skip, choose a column for each value.")
    document["rewards"] = dict(rewards)
    document["skip"] = {name: [v for column, v in skipped if column == name] for name, _ in skipped}
    return read_map(document)
