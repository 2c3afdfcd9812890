"""A list of what has been erased, kept outside the database so that no restore can undo it."""

import os
import re
from collections.abc import Collection
from pathlib import Path
from typing import Literal
from uuid import UUID

Erased = Literal["session", "identity", "by_researcher"]
"""`by_researcher` stands beside the `session` line of someone who did not withdraw themselves."""

_UID = r"[0-9a-f]{8}(?:-[0-9a-f]{4}){3}-[0-9a-f]{12}"


def note_erasures(ledger: Path, uids: Collection[UUID], what: Erased = "session") -> None:
    ledger.parent.mkdir(mode=0o700, parents=True, exist_ok=True)
    with ledger.open("a") as file:
        file.writelines(f"{what} {uid}\n" for uid in uids)
        file.flush()
        os.fsync(file.fileno())


def noted_erasures(ledger: Path, what: Erased = "session") -> set[UUID]:
    """A line that a full disk cut short is passed over: its erasure was never carried out."""
    text = ledger.read_text() if ledger.exists() else ""
    return set(map(UUID, re.findall(rf"{what} ({_UID})", text)))
