"""Writes a study in one of its task's own layouts: a file for each complete session."""

import re
from collections.abc import Iterable
from pathlib import Path

from yoked.datasets.columns import Participation, Who
from yoked.datasets.description import Description
from yoked.datasets.exported import answers_by_participant
from yoked.datasets.snapshot import Snapshot
from yoked.datasets.stored_tables import stored_answers, trial_batches
from yoked.datasets.writers import write_csv
from yoked.tasks.formats import FileFormat
from yoked.tasks.records import SessionData


def write_task_layout(
    snapshot: Snapshot, layout: FileFormat, description: Description, folder: Path
) -> Description:
    """Gives the description, with what the layout has no place for."""
    held = {n: layout.holds(version.task) for n, version in snapshot.versions.items()}
    complete = {
        result.facts.participant: result.facts
        for result in snapshot.results.values()
        if result.facts.status == "finished"
        and not result.arm
        and held[result.facts.study_version]
        and result.trials == snapshot.versions[result.facts.study_version].task.phase_ends()[-1]
    }
    answers = [answer for answer in stored_answers(snapshot) if answer.participant in complete]
    answers_of = answers_by_participant(answers)
    names = _names(layout, complete.values())
    for batch in trial_batches(snapshot):
        for trials in batch.partition_by("participant"):
            if not (facts := complete.get(trials["participant"][0])):
                continue
            version = snapshot.versions[facts.study_version]
            if version.spec.yoking and not layout.holds_donated(version.task, trials):
                del complete[facts.participant], names[facts.participant]
            else:
                session = SessionData(
                    participant=names[facts.participant],
                    condition=facts.condition or "",
                    seed=facts.seed or 0,
                    trials=trials,
                    answers=answers_of.get(facts.participant, {}),
                )
                rows = layout.write(version.task, session, simulated=facts.kind == "simulated")
                write_csv([rows], folder / f"{session.participant}.csv")
    notes = list(description.notes)
    if left_out := len(snapshot.results) - len(complete):
        notes.append(
            f"{left_out} session(s) are left out of this layout. "
            f"They are incomplete, or of a design that it cannot hold."
        )

    def renamed(rows: Iterable[Who]) -> list[Who]:
        kept = (row for row in rows if row.participant in complete)
        return [row.model_copy(update={"participant": names[row.participant]}) for row in kept]

    return description.model_copy(
        update={
            "participants": renamed(complete.values()),
            "answers": renamed(answers),
            "participant_codes": {name: code for code, name in names.items()},
            "notes": notes,
        }
    )


def _names(layout: FileFormat, people: Iterable[Participation]) -> dict[str, str]:
    """By code. Each is safe and distinct on any file system, whatever the code holds."""
    names: dict[str, str] = {}
    taken: set[str] = set()
    for facts in people:
        wanted = layout.participant_name(facts.participant, facts.condition or "")
        name = re.sub(r"[^A-Za-z0-9_-]", "_", wanted)[:100]
        while name.lower() in taken:
            name += f"_{len(taken)}"
        taken.add(name.lower())
        names[facts.participant] = name
    return names
