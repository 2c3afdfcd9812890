"""What a restore did, for the terminal and for the audit log."""

from dataclasses import dataclass
from pathlib import Path

from sqlalchemy import Connection

from yoked.accounts.audit import audit, command_line_actor


@dataclass(frozen=True, kw_only=True)
class Restored:
    file: Path
    made: str
    replaced_data: Path | None
    """A backup of what the database held before, if anything."""
    erased_again: int
    carried_over: bool
    unreadable: list[str]
    """Tables of the replaced database."""
    kept: list[str]
    """How the database now differs from the backup, because of what was carried over."""
    changed: list[str]
    """How it differs from what it held before."""
    paused: list[str]


def _summary(restored: Restored) -> list[str]:
    lines = [
        f"Restored {restored.file}, which was made at {restored.made}.",
        f"Later erasures that were applied again: {restored.erased_again:,}.",
    ]
    if not restored.carried_over:
        lines.append(
            "Nothing else that is newer than the backup was carried over. If you have since closed "
            "a study, excluded a session, disabled an account or revoked a token, do so again. "
            "People who took part since are unknown here, and could take part again."
        )
    elif restored.unreadable:
        lines.append(
            "These tables could not be read, so they are as in the backup: "
            f"{', '.join(restored.unreadable)}."
        )
    return lines


def describe(restored: Restored) -> str:
    lines = _summary(restored)
    lists = {
        "Kept from after the backup": restored.kept,
        "Changed by the restore": restored.changed,
        "Paused, until you open them again": restored.paused,
    }
    for heading, items in lists.items():
        if items:
            lines += ["", f"{heading}:", *(f"  {item}" for item in items)]
    lines += [
        "",
        "Everyone is signed out of the dashboard.",
        "Paying is locked until someone checks each study's payments against the recruiter.",
    ]
    if restored.replaced_data:
        lines.append(f"What the database held before is in {restored.replaced_data}.")
        lines.append("No later erasure reaches that file, so delete it once all is well.")
    return "\n".join(lines)


def log_restore(connection: Connection, restored: Restored) -> None:
    actor = command_line_actor()
    for slug in restored.paused:
        audit(connection, actor=actor, action="status", study=slug, detail="Paused by a restore.")
    for detail in (*restored.changed, " ".join(_summary(restored))):
        audit(connection, actor=actor, action="restore", detail=detail)
