"""What the form of a study's pictures holds, and the study that it amounts to."""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from typing import Any

from yoked.errors import FieldError
from yoked.studies.attaching import refuse_too_many
from yoked.studies.pictures import uses_of
from yoked.studies.spec import StudySpec
from yoked.studies.validation import parse_spec
from yoked.studies.versions import Version

_PENDING = "pending:"


@dataclass(frozen=True)
class Card:
    sha256: str
    description: str = ""
    in_trials: bool = False
    removed: bool = False
    pending: bool = False
    """Stored, though no version names it yet. The form carries it, so it is uploaded only once."""


def cards_of(version: Version) -> dict[str, Card]:
    shown = version.task.pictures()
    return {
        name: Card(str(entry.sha256), entry.description, in_trials=name in shown)
        for name, entry in version.spec.files.items()
    }


class PictureForm:
    """It begins as the latest version has them."""

    def __init__(self, version: Version) -> None:
        self._version = version
        self.cards = cards_of(version)

    def add(self, digests: Mapping[str, str], *, in_trials: bool = False) -> None:
        for name, digest in digests.items():
            card = self.cards.get(name, Card(digest, pending=True))
            self.cards[name] = replace(
                card,
                sha256=digest,
                pending=card.pending or digest != card.sha256,
                in_trials=in_trials or card.in_trials,
                removed=False,
            )

    def read(self, typed: Mapping[str, str], *, base: Version) -> None:
        """Takes only what differs from the version that the page showed, so others' edits stay."""
        self.add({k.removeprefix(_PENDING): v for k, v in typed.items() if k.startswith(_PENDING)})
        before = cards_of(base)
        for name, card in self.cards.items():
            if (description := typed.get(f"description:{name}")) is None:
                continue
            now: dict[str, Any] = {
                "description": description.strip(),
                "in_trials": f"in_trials:{name}" in typed,
                "removed": f"removed:{name}" in typed,
            }
            was = vars(before.get(name, Card("")))
            changes = {key: value for key, value in now.items() if value != was[key]}
            self.cards[name] = replace(card, **changes)

    def spec(self) -> StudySpec:
        """Raises FieldError."""
        task, kept = self._version.task, {n: c for n, c in self.cards.items() if not c.removed}
        refuse_too_many(kept)
        self._refuse_to_remove_what_is_used()
        document = self._version.spec.model_dump()
        document["files"] = {
            name: {"sha256": card.sha256, "description": card.description}
            for name, card in kept.items()
        }
        # In the order that they had, which is part of the design.
        shown = [
            n for n in dict.fromkeys([*task.pictures(), *kept]) if n in kept and kept[n].in_trials
        ]
        if task.picture_setting and shown != list(task.pictures()):
            document["settings"][task.picture_setting] = shown
        return parse_spec(document)

    def places(self) -> dict[str, list[str]]:
        """By picture, the pages and factors that use it, which this form cannot edit."""
        places: dict[str, list[str]] = {}
        for use in uses_of(self._version.spec, self._version.task):
            own = places.setdefault(use.name, [])
            if use.path not in own and not use.path.startswith("settings."):
                own.append(use.path)
        return places

    def _refuse_to_remove_what_is_used(self) -> None:
        places = self.places()
        used = [
            f"{name} is still used in {', '.join(places[name])}. Take it out there first."
            for name, card in self.cards.items()
            if card.removed and places.get(name)
        ]
        if used:
            raise FieldError({"files": "\n".join(used)})
