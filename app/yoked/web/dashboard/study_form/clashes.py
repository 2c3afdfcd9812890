"""Shows two versions of a setting side by side, and reads which of them the researcher chose."""

import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from difflib import SequenceMatcher

from markupsafe import Markup, escape
from pydantic import TypeAdapter, ValidationError

from yoked.errors import YokedError
from yoked.studies.merging import Clash
from yoked.web.dashboard.study_form.parts import DAMAGED

_CLASHES = TypeAdapter(list[Clash])
# Comparing takes time by the square of the length, so longer texts are compared by the line.
_MOST_WORDS = 2_000


@dataclass(frozen=True)
class Choices:
    """The clashes that a page asks about, with the answers so far."""

    clashes: Sequence[Clash] = ()
    typed: Mapping[str, str] = field(default_factory=dict)

    @classmethod
    def sent_in(cls, typed: Mapping[str, str]) -> "Choices":
        try:
            return cls(_CLASHES.validate_json(typed.get("clashes") or "[]"), typed)
        except ValidationError:
            raise YokedError(DAMAGED) from None

    def as_field(self) -> str:
        return _CLASHES.dump_json(list(self.clashes)).decode()

    def side(self, clash: Clash) -> str | None:
        side = self.typed.get(f"keep.{clash.path}")
        return side if side in ("theirs", "mine") else None

    @property
    def are_made(self) -> bool:
        return all(map(self.side, self.clashes))

    @property
    def for_theirs(self) -> list[Clash]:
        return [clash for clash in self.clashes if self.side(clash) == "theirs"]


def marked(one: str, other: str) -> tuple[Markup, Markup]:
    """Both texts, each with what the other lacks marked."""
    texts = [re.findall(r"\S+\s*|\s+", text) for text in (one, other)]
    if max(map(len, texts)) > _MOST_WORDS:
        texts = [text.splitlines(keepends=True) for text in (one, other)]
    left, right = [], []
    matcher = SequenceMatcher(None, texts[0], texts[1])
    for kind, start, end, other_start, other_end in matcher.get_opcodes():
        left.append(_part(texts[0][start:end], differs=kind != "equal"))
        right.append(_part(texts[1][other_start:other_end], differs=kind != "equal"))
    return Markup().join(left), Markup().join(right)


def _part(words: list[str], *, differs: bool) -> Markup:
    text = "".join(words)
    return Markup("<mark>%s</mark>") % text if differs and text else escape(text)
