"""A map: what the columns of somebody's table mean."""

import tomllib
from collections.abc import Iterable, Mapping
from difflib import get_close_matches
from pathlib import Path
from typing import Annotated, Any, Literal, Self

import tomli_w
from pydantic import BeforeValidator, Field, StrictBool, ValidationError, model_validator

from yoked.decoding import decode_text
from yoked.errors import YokedError
from yoked.lessons import ResponseKind
from yoked.tasks.columns import Schema
from yoked.tasks.formats import column_key, file_error

MAX_MAP_BYTES = 2**20


def _as_text(value: Any) -> Any:
    return str(value).lower() if isinstance(value, int | float) else value


def _as_list(value: Any) -> Any:
    return [value] if isinstance(value, str | int | float) else value


Name = Annotated[str, BeforeValidator(_as_text), Field(pattern=r"^[^\x00]*$")]
Names = Annotated[tuple[Name, ...], BeforeValidator(_as_list)]


class TableMap(Schema):
    """Each description completes the words "It must be"."""

    participant: Name = Field("", description="a column's name, in quotes")
    condition: Name = Field("", description="a column's name, in quotes")
    order: Names = Field((), description="a column's name, or a list of them")
    phase: Name = Field("", description="a column's name, in quotes")
    held_out: Names = Field((), description="a list of phases")
    inputs: Names = Field((), description="a list of columns")
    categories: Names = Field((), description="a list of inputs")
    context: Name = Field("", description="a column's name, in quotes")
    response: Name = Field("", description="a column's name, in quotes")
    options: Names = Field((), description="a list of answers")
    missed: Names = Field((), description="a list of the values that stand for no answer")
    unit: Literal["", "degrees", "radians"] = Field("", description='"degrees" or "radians"')
    bounds: tuple[float, ...] = Field((), description="two numbers, such as [0, 100]")
    correct: Name = Field("", description="a column's name, in quotes")
    feedback: StrictBool | Name = Field("", description="a column's name, or true")
    reward: Name = Field("", description="a column's name, in quotes")
    rt_ms: Name = Field("", description="a column's name, in quotes")
    rt_s: Name = Field("", description="a column's name, in quotes")
    rewards: dict[Name, Name] = Field({}, description='a table with lines like option = "column"')
    skip: dict[Name, Names] = Field({}, description='a table with lines like column = ["value"]')

    @property
    def kind(self) -> ResponseKind:
        return "angle" if self.unit else "number" if self.bounds else "choice"

    def columns(self) -> list[tuple[str, str]]:
        """Each column that it names, after the key that names it."""
        single = ("participant", "condition", "phase", "context", "response", "correct")
        named = [(key, getattr(self, key)) for key in (*single, "reward", "rt_ms", "rt_s")]
        named += [("feedback", self.feedback)] * isinstance(self.feedback, str)
        named = [(key, column) for key, column in named if column]
        named += [
            (key, column) for key in ("order", "inputs", "skip") for column in vars(self)[key]
        ]
        return [*named, *(("rewards", column) for column in self.rewards.values())]

    def is_category(self, column: str) -> bool:
        return column_key(column) in map(column_key, self.categories)

    def as_toml(self) -> str:
        return tomli_w.dumps(self.model_dump(mode="json", exclude_defaults=True))

    @model_validator(mode="after")
    def _coherent(self) -> Self:
        inputs = list(map(column_key, self.inputs))
        answer = column_key(self.response)
        uses = [key for key, column in self.columns() if column_key(column) == answer]
        problems = {
            "there is no response. Give the column of people's answers.": not self.response,
            "there is nothing to learn from. Give the column of the right answer as correct, or "
            "give reward or [rewards].": not (self.correct or self.reward or self.rewards),
            "unit is for angles and bounds is for numbers. Keep one.": self.unit and self.bounds,
            "bounds must be the lowest answer and then the highest, such as [0, 100].": self.bounds
            and (len(self.bounds) != 2 or self.bounds[0] >= self.bounds[1]),
            "options, reward and [rewards] are for choices. Remove them, or unit and bounds.": (
                self.kind != "choice" and (self.options or self.reward or self.rewards)
            ),
            "reward is for the chosen option alone, and [rewards] for each. Keep one.": self.reward
            and self.rewards,
            "rt_ms and rt_s both give the response time. Keep one.": self.rt_ms and self.rt_s,
            "inputs names a column twice. Remove one.": len(set(inputs)) < len(inputs),
            "categories must name columns that are in inputs. Add them there.": not {
                *map(column_key, self.categories)
            }.issubset(inputs),
            f"{self.response} is the response, so a model may not be shown it. Take it out of "
            f"{' and '.join(key for key in uses if key != 'response')}.": set(uses)
            - {"response", "skip"},
        }
        for problem, applies in problems.items():
            if applies:
                raise ValueError(problem)
        return self


def did_you_mean(name: str, known: Iterable[str]) -> str:
    by_lower = {each.lower(): each for each in known}
    near = get_close_matches(name.lower(), by_lower, n=1)
    return "".join(f" Did you mean {by_lower[each]}?" for each in near)


def read_map(source: Path | Mapping[str, Any] | TableMap) -> TableMap:
    """From a TOML file, or from the same keys in a dictionary."""
    if not isinstance(source, Path):
        return source if isinstance(source, TableMap) else _checked(source, "The map")
    try:
        with source.open("rb") as stream:
            return parse_map(stream.read(MAX_MAP_BYTES + 1), str(source))
    except OSError as error:
        raise file_error(str(source), f"{error.strerror}. Check the map's path.") from error


def parse_map(data: bytes, name: str) -> TableMap:
    if len(data) > MAX_MAP_BYTES:
        raise file_error(name, "this is too large to be a map. Give the TOML file.")
    text = "\n".join(decode_text(data).replace("\xa0", " ").splitlines())
    try:
        return _checked(tomllib.loads(text), name)
    except tomllib.TOMLDecodeError as error:
        example = 'A map has lines such as response = "choice", with straight quotation marks.'
        raise file_error(name, f"this is not TOML: {error}. {example}") from None


def _checked(document: Mapping[str, Any], name: str) -> TableMap:
    keys = TableMap.model_fields
    for key in sorted(map(str, document.keys() - keys)):
        advice = did_you_mean(key, keys) or f" The keys are {', '.join(keys)}."
        raise YokedError(f"{name}: a map has no key {key}.{advice}")
    try:
        return TableMap.model_validate(document)
    except ValidationError as error:
        first = error.errors()[0]
        key, *inner = map(str, first["loc"] or [""])
        if not key:
            cause = first["msg"].removeprefix("Value error, ")
        elif inner and inner[0] in keys:
            cause = f"{inner[0]} stands under [{key}], and so belongs to it. Move it above."
        else:
            cause = f"{key} is {document[key]!r}, but must be {keys[key].description}."
        raise file_error(name, cause) from None
