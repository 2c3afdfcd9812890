"""Sentences that any task's session page may need."""

from collections import defaultdict
from collections.abc import Sequence

from yoked.tasks.records import Person
from yoked.tasks.twins import Twin


def why_no_line(person: Person, twins: Sequence[Twin]) -> str:
    """Sentences, each with a space before it, on those of these twins that have no answers."""
    names = defaultdict(list)
    for twin in twins:
        if (record := person.twins.get(twin.key)) and not record.is_sound:
            names["because training failed"].append(twin.name)
        elif not (record and record.trials_seen):
            wait = "once a phase has ended" if twin.pace == "phase" else "as the answers arrive"
            names[f"yet, because training is done in the background, {wait}"].append(twin.name)
    return "".join(f" {_subject(own)} no line {reason}." for reason, own in names.items())


def _subject(names: Sequence[str]) -> str:
    *first, last = names
    return f"The {', '.join(first)} and {last} twins have" if first else f"The {last} twin has"
