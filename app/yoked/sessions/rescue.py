"""Takes in the file that a participant's browser offers when it cannot save."""

import json
from contextlib import suppress

from pydantic import ValidationError
from sqlalchemy import Connection

from yoked.errors import ConflictError, FieldError, YokedError
from yoked.sessions.finish import finish
from yoked.sessions.messages import Rescue
from yoked.sessions.record import record_upload
from yoked.sessions.store import Session, get_session
from yoked.sessions.tokens import find_by_token
from yoked.studies.store import Study


def take_in_rescue(connection: Connection, *, study: Study, content: bytes) -> tuple[Session, str]:
    """The session, and a sentence on what the file changed. A repeat changes nothing."""
    rescue = _parse(content)
    before = find_by_token(connection, rescue.token, lock=True)
    if before is None or before.version.study_id != study.id:
        raise YokedError("This file belongs to no session of this study. Check the study.")
    receipt = record_upload(
        connection, session=before, trial_items=rescue.trials, event_items=rescue.events
    )
    if rescue.answers is not None:
        # The trials are worth keeping even if others are missing or the answers are unusable.
        with suppress(ConflictError, FieldError):
            session = get_session(connection, before.id)
            finish(connection, session=session, answers=rescue.answers, visit=rescue.visit)
    after = get_session(connection, before.id)
    ending = "is finished" if after.status == "finished" else "is not complete yet"
    return after, (
        f"Took in {after.participant}'s file: {after.trials_stored - before.trials_stored} new "
        f"trials, {receipt.set_aside} set aside. The session {ending}."
    )


def _parse(content: bytes) -> Rescue:
    try:
        # As with uploads, this parser lets one broken item through to be set aside.
        return Rescue.model_validate(json.loads(content))
    except (ValidationError, ValueError, RecursionError):
        raise YokedError(
            "This is not a file of unsent answers. Ask for the .json file that the participant's "
            "last page offered, unchanged."
        ) from None
