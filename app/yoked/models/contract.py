"""What a model's class must be, and how Yoked reads its parameters from its constructor."""

import inspect
from collections.abc import Iterator
from dataclasses import KW_ONLY, dataclass
from functools import cache
from typing import Annotated, Any, Literal, NamedTuple, get_args, get_origin

import numpy as np
from pydantic import Field

from yoked.errors import YokedError
from yoked.lessons import Floats, ResponseKind

Setting = bool | int | float | str
PerMember = Any
"""A decimal parameter of a batched model. It is given as an array, with a value for each member."""

_FROM_YOKED = ("layout", "random", "starts")
_OF_EVERY_TWIN = ("model", "passes", "protocol", "twin", "design")
_OF_TABLES = ("participant", "condition", "kind", "diverged", "measure", "n", "mean", "margin")


class Cue(NamedTuple):
    """What the person had before them when they answered."""

    inputs: Floats
    """The features, followed by the context's inputs if the task has several contexts."""
    features: Floats
    context: int
    question: int
    elapsed_hours: float = 0.0
    """The wait since the trial before, if this one begins a new visit."""


@dataclass(frozen=True)
class Range:
    """The values that a parameter may take: `rate: Annotated[float, Range(0, 1)] = 0.2`."""

    low: float
    high: float
    about: str = ""
    _: KW_ONLY
    log: bool = False
    """Whether ratios matter rather than differences. The parameter is then above 0."""
    fit: bool | tuple[float, float] = True
    """Whether a decimal parameter is fitted to people, or another range to fit it in. Points of
    that range which lie past a limit are put on the limit."""

    def at(self, shares: Floats) -> Floats:
        """The values so far along it, from 0 to 1."""
        if self.log:
            return np.asarray(self.low * (self.high / self.low) ** shares)
        return self.low + (self.high - self.low) * shares


@dataclass(frozen=True)
class Parameter:
    name: str
    default: Setting
    about: str = ""
    range: Range | None = None
    options: tuple[str, ...] = ()

    @property
    def fitted_range(self) -> Range | None:
        """Where it is looked for when the model is fitted, if it is."""
        span = self.range
        if not (span and span.fit and isinstance(self.default, float)):
            return None
        low, high = (span.low, span.high) if span.fit is True else span.fit
        if span.log and not low:
            low = high / 1000
        # One that may be 0, but is fitted over orders of magnitude, is spread over them too.
        return Range(low, high, log=span.log or (span.fit is not True and 0 < 99 * low <= high))

    def as_field(self) -> tuple[Any, Any]:
        """For pydantic's `create_model`."""
        limits: dict[str, Any] = {}
        if span := self.range:
            limits = {"gt" if span.log and not span.low else "ge": span.low, "le": span.high}
        kind = Literal[self.options] if self.options else type(self.default)
        return kind, Field(default=self.default, description=self.about or None, **limits)


@dataclass(frozen=True, kw_only=True)
class ModelDescription:
    """What can be known of a model without its code."""

    about: str
    suits: tuple[ResponseKind, ...]
    parameters: tuple[Parameter, ...]


LEARNING_RATE = Parameter(
    "learning_rate", 0.1, "The step size of SGD.", Range(0, 10, log=True, fit=(0.003, 0.5))
)
"""That of a torch module which has no optimiser of its own."""


def is_torch_module(model: type) -> bool:
    """By name, so that asking does not load torch."""
    return any(base.__module__ == "torch.nn.modules.module" for base in model.__mro__)


def is_model(model: type) -> bool:
    return is_torch_module(model) or hasattr(model, "predict") or hasattr(model, "teach")


def describe(model: type) -> ModelDescription:
    if hasattr(model, "predict") and not is_torch_module(model) and not hasattr(model, "learn"):
        raise YokedError(f"{model.__name__} needs a method learn(self, cue, target, response).")
    parameters = {each.name: each for each in _parameters(model)}
    if is_torch_module(model) and not hasattr(model, "optimiser"):
        parameters.setdefault(LEARNING_RATE.name, LEARNING_RATE)
    suits = getattr(model, "suits", get_args(ResponseKind))
    suits = (suits,) if isinstance(suits, str) else tuple(suits)
    if not suits or not set(suits) <= set(get_args(ResponseKind)):
        raise YokedError(f"{model.__name__}.suits must list some of: choice, angle, number.")
    about = inspect.cleandoc(vars(model).get("__doc__") or "").split("\n\n")[0]
    return ModelDescription(
        about=" ".join(about.split()), suits=suits, parameters=tuple(parameters.values())
    )


def construct(model: type, **available: Any) -> Any:
    """An instance, given those of `layout`, `random` and the parameters that it asks for."""
    return model(**{name: value for name, value in available.items() if asks_for(model, name)})


def asks_for(model: type, name: str) -> bool:
    return name in _arguments(model)


def _parameters(model: type) -> Iterator[Parameter]:
    for name, argument in _arguments(model).items():
        default, kind = argument.default, argument.annotation
        # The second is a dataclass's field with a default_factory.
        if name in _FROM_YOKED or repr(default) == "<factory>":
            continue
        where = f"The parameter {name} of {model.__name__}"
        if name in (*_OF_EVERY_TWIN, *_OF_TABLES) or name.startswith("_"):
            raise YokedError(f"{where} has a name that Yoked's settings or tables use. Rename it.")
        if not isinstance(default, Setting):
            raise YokedError(
                f"{where} needs a default that is a number, a text, True or False. "
                "Only layout and random go without one."
            )
        kind, *notes = get_args(kind) if get_origin(kind) is Annotated else (kind,)
        span = next((note for note in notes if isinstance(note, Range)), None)
        about = span.about if span else next((n for n in notes if isinstance(n, str)), "")
        if span and (isinstance(default, str) or not span.low <= default <= span.high):
            raise YokedError(f"{where} has the default {default!r}, which is outside its Range.")
        options = get_args(kind) if get_origin(kind) is Literal else ()
        if options and not (default in options and all(type(each) is str for each in options)):
            raise YokedError(
                f"{where} needs options that are texts, with its default among them. For a number, "
                "give a Range."
            )
        default = float(default) if kind in (float, PerMember) and type(default) is int else default
        yield Parameter(name, default, about, span, options)


@cache
def _arguments(model: type) -> dict[str, inspect.Parameter]:
    """The constructor's named arguments and, if it passes others on, its parents'."""
    found: dict[str, inspect.Parameter] = {}
    for base in model.__mro__:
        if base is object or base.__module__.startswith("torch."):
            break
        if constructor := vars(base).get("__init__"):
            own = list(inspect.signature(constructor, eval_str=True).parameters.values())[1:]
            named = [a for a in own if a.kind not in (a.VAR_POSITIONAL, a.VAR_KEYWORD)]
            found = {argument.name: argument for argument in named} | found
            if not any(argument.kind is argument.VAR_KEYWORD for argument in own):
                break
    return found
