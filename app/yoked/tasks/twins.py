"""Which twins a study's sessions get. A twin is data: a model's name, and settings."""

import json
import re
import zlib
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any, Literal

from yoked.printing import capitalised
from yoked.tasks.charts import TWIN_COLOURS
from yoked.tasks.columns import Schema

NamedTwins = Mapping[str, Mapping[str, Any]]
"""The `[twins.NAME]` tables of a study."""

AS_SEEN = "as_seen"


@dataclass(frozen=True, kw_only=True)
class Twin:
    name: str
    model: str
    settings: Mapping[str, Any] = field(default_factory=dict)
    """The model's parameters, `passes` and the task's encoding. Any may be left out."""
    protocol: str = AS_SEEN
    pace: Literal["trial", "phase"] = "trial"
    """Whether it follows every trial, or is given whole phases only."""
    stream: int = 2
    """With the session's seed, this gives its random start. Twins that share it start alike."""
    origin: str = "Yoked's"
    """In its label, which a lab may publish: whose it is, or the model that a study has chosen."""
    from_paper: bool = False
    """It is the published network, so the paper's values can stand beside its own."""
    fitted: bool = False
    """Its settings are fitted to each person by the task's `fit`, and go in the `fits` table."""
    description: str = ""
    added: bool = False
    """By the study, rather than by its task."""
    colour: str = TWIN_COLOURS[0]

    def __repr__(self) -> str:
        settings = "".join(f", {name}={value!r}" for name, value in self.settings.items())
        return f"<Twin {self.key!r}: model {self.model}{settings}>"

    def __hash__(self) -> int:
        return hash(self.recipe)

    @cached_property
    def key(self) -> str:
        return f"{self.name}/{self.protocol}"

    @property
    def label(self) -> str:
        origin = f" ({self.origin})" * (self.origin != self.name)
        return f"{capitalised(self.name)} twin{origin}"

    @property
    def slug(self) -> str:
        """For the names of figures and files."""
        plain = re.sub(r"[^a-z0-9_-]", "", self.name)
        return plain if plain == self.name else f"{plain}-{zlib.crc32(self.name.encode()):x}"

    @cached_property
    def recipe(self) -> str:
        """All that its values depend on, apart from the trials and the model's code."""
        parts = [self.model, dict(self.settings), self.protocol, self.pace, self.stream]
        return json.dumps(parts, sort_keys=True)


def study_twins(
    defaults: Sequence[Twin], named: NamedTwins, encoding: type[Schema]
) -> tuple[Twin, ...]:
    """The task's twins as the study has changed them, and then those that it has added."""
    twins = [_changed(twin, named.get(twin.name, {}), encoding) for twin in defaults]
    taken = {twin.name for twin in defaults}
    twins += [_added(name, table) for name, table in named.items() if name not in taken]
    names = list(dict.fromkeys(twin.name for twin in twins))
    return tuple(
        replace(twin, colour=TWIN_COLOURS[names.index(twin.name) % len(TWIN_COLOURS)])
        for twin in twins
    )


def _changed(twin: Twin, table: Mapping[str, Any], encoding: type[Schema]) -> Twin:
    given = dict(table)
    if (model := given.pop("model", twin.model)) != twin.model:
        kept = {n: v for n, v in twin.settings.items() if n in ("passes", *encoding.model_fields)}
        about = "The study has given this twin another model."
        twin = replace(twin, model=model, settings=kept | given, description=about)
        return replace(twin, origin=model, from_paper=False)
    if (settings := {**twin.settings, **given}) == twin.settings:
        return twin
    about = f"{twin.description} The study has changed its settings."
    return replace(twin, settings=settings, origin="changed", from_paper=False, description=about)


def _added(name: str, table: Mapping[str, Any]) -> Twin:
    settings = dict(table)
    model, protocol = str(settings.pop("model", "")), str(settings.pop("protocol", AS_SEEN))
    return Twin(
        name=name,
        model=model,
        settings=settings,
        protocol=protocol,
        pace="trial" if settings.get("passes", 1) == 1 else "phase",
        origin=model,
        description="Added by this study.",
        added=True,
    )
