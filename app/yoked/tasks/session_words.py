"""Sentences that any task's session page may need."""

from collections.abc import Sequence

from yoked.tasks.records import Person
from yoked.tasks.twins import Twin


def why_no_line(person: Person, twins: Sequence[Twin]) -> str:
    """A sentence, with a space before it, for each of these twins that has answered nothing."""
    sentences = []
    for twin in twins:
        if (record := person.twins.get(twin.key)) and not record.is_sound:
            reason = "because its training failed"
        elif record and record.trials_seen:
            continue
        elif twin.pace == "phase":
            reason = "yet, because it is trained only on phases that have ended"
        else:
            reason = "yet, because it is still to be trained"
        sentences.append(f" The {twin.name} twin has no line {reason}.")
    return "".join(sentences)
