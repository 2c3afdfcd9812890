"""What the dashboard does to studies, for scripts with an API token."""

from datetime import datetime
from typing import Literal

from fastapi import APIRouter
from pydantic import BaseModel, Field

from yoked.accounts.roles import Account
from yoked.config import Config
from yoked.recruitment.checklist import Check
from yoked.recruitment.launch import StaleEditError, change_status, revise_study
from yoked.recruitment.links import entry_link
from yoked.recruitment.readiness import study_checklist
from yoked.recruitment.retiring import delete_study, set_archived
from yoked.sessions.clearing import UnrealKind, clear_sessions
from yoked.sessions.messages import Kind, Ticket
from yoked.sessions.preview import start_preview
from yoked.sessions.roster import Tally, tally
from yoked.sessions.simulated import request_simulation, start_simulated
from yoked.sessions.tokens import session_link
from yoked.studies.changes import Change
from yoked.studies.editing import add_study, copied_spec, without_codes
from yoked.studies.history import read_history
from yoked.studies.revisions import as_revision
from yoked.studies.spec import StudySpec
from yoked.studies.store import Study, StudyStatus, get_study_by_id, list_studies
from yoked.studies.validation import parse_spec
from yoked.tasks.columns import Schema
from yoked.web.access import Researcher, Viewer
from yoked.web.dependencies import Database, ServerConfig, StudyInPath

router = APIRouter(prefix="/api/studies", tags=["studies"])


class StudyState(BaseModel):
    slug: str
    status: StudyStatus
    archived: bool
    version: int
    design: str = Field(description="Equal for versions whose data may be pooled.")
    entry_link: str
    spec: StudySpec = Field(description="For a viewer, it holds only the recruiter's name.")


class VersionState(BaseModel):
    version: int
    saved_at: datetime
    author: str | None
    design: str
    changes: list[Change] = Field(description="From the version before.")


class Archiving(Schema):
    archived: bool


class Revision(Schema):
    spec: StudySpec
    based_on: int = Field(description="The version that was edited. 409 if it is not the latest.")
    new_design: bool = Field(
        default=False, description="Needed to change the design of a study with real participants."
    )


class Copy(Schema):
    slug: str
    title: str


class StatusChange(Schema):
    status: Literal["open", "paused", "closed"]


class Preview(Schema):
    condition: str
    phase: str | None = Field(default=None, description="Without one, from the consent page.")
    shortened: bool = False


class Simulation(Schema):
    participants: int
    paced: bool = False


def _state(study: Study, account: Account, config: Config) -> StudyState:
    spec = study.version.spec
    return StudyState(
        slug=study.slug,
        status=study.status,
        archived=study.archived,
        version=study.version.number,
        design=study.version.design,
        entry_link=entry_link(config.public_url, study.version),
        spec=spec if account.may("researcher") else without_codes(spec),
    )


@router.get("")
def read_studies(account: Viewer, connection: Database, config: ServerConfig) -> list[StudyState]:
    return [_state(study, account, config) for study in list_studies(connection)]


@router.post("", status_code=201)
def create_draft(
    account: Researcher, spec: StudySpec, connection: Database, config: ServerConfig
) -> StudyState:
    study = add_study(connection, spec=parse_spec(spec.model_dump()), actor=account.actor)
    return _state(study, account, config)


@router.get("/{slug}")
def read_study(account: Viewer, study: StudyInPath, config: ServerConfig) -> StudyState:
    return _state(study, account, config)


@router.put("/{slug}")
def revise(
    account: Researcher,
    study: StudyInPath,
    revision: Revision,
    connection: Database,
    config: ServerConfig,
) -> StudyState:
    """Store a new version, unless nothing changed."""
    try:
        study = revise_study(
            connection,
            study=study,
            spec=as_revision(connection, study, revision.spec),
            based_on=revision.based_on,
            new_design=revision.new_design,
            public_url=config.public_url,
            actor=account.actor,
        )
    except StaleEditError as error:
        since = (
            f" Version {edit.version.number} changed {', '.join(c.path for c in edit.changes)}."
            for edit in read_history(connection, get_study_by_id(connection, study.id))[1:]
            if edit.version.number > revision.based_on
        )
        raise StaleEditError(f"{error}{''.join(since)}") from None
    return _state(study, account, config)


@router.delete("/{slug}", status_code=204)
def remove_study(account: Researcher, study: StudyInPath, connection: Database) -> None:
    """409 if it has debts, or sessions that were collected here from real people."""
    delete_study(connection, study=study, actor=account.actor)


@router.put("/{slug}/archived")
def put_archived(
    account: Researcher,
    study: StudyInPath,
    change: Archiving,
    connection: Database,
    config: ServerConfig,
) -> StudyState:
    """Archiving closes a study that is open or paused."""
    study = set_archived(connection, study=study, archived=change.archived, actor=account.actor)
    return _state(study, account, config)


@router.get("/{slug}/versions")
def read_versions(account: Viewer, study: StudyInPath, connection: Database) -> list[VersionState]:
    """Oldest first. A viewer sees no change to the recruiter's codes and addresses."""
    return [
        VersionState(
            version=edit.version.number,
            saved_at=edit.version.created_at,
            author=edit.version.author,
            design=edit.version.design,
            changes=edit.changes,
        )
        for edit in read_history(connection, study, with_codes=account.may("researcher"))
    ]


@router.post("/{slug}/copies", status_code=201)
def copy_study(
    account: Researcher, study: StudyInPath, copy: Copy, connection: Database, config: ServerConfig
) -> StudyState:
    """A draft with the same settings and texts, and without the recruiter's codes."""
    spec = copied_spec(study.version, slug=copy.slug, title=copy.title)
    return _state(add_study(connection, spec=spec, actor=account.actor), account, config)


@router.get("/{slug}/checklist")
def read_checklist(
    _: Researcher, study: StudyInPath, connection: Database, config: ServerConfig
) -> list[Check]:
    return study_checklist(connection, study, public_url=config.public_url)


@router.put("/{slug}/status")
def put_status(
    account: Researcher,
    study: StudyInPath,
    change: StatusChange,
    connection: Database,
    config: ServerConfig,
) -> StudyState:
    """409 if the checklist blocks the opening."""
    study = change_status(
        connection,
        study=study,
        status=change.status,
        public_url=config.public_url,
        actor=account.actor,
    )
    return _state(study, account, config)


@router.get("/{slug}/counts")
def read_counts(_: Viewer, study: StudyInPath, connection: Database) -> dict[Kind, Tally]:
    """How many sessions of each kind are where."""
    return tally(connection, study=study)


@router.post("/{slug}/previews", status_code=201)
def create_preview(
    _: Researcher, study: StudyInPath, preview: Preview, connection: Database, config: ServerConfig
) -> dict[Literal["link"], str]:
    token = start_preview(connection, study=study, **preview.model_dump())
    return {"link": session_link(config.public_url, slug=study.slug, token=token)}


@router.post("/{slug}/simulations", status_code=202)
def create_simulation(
    _: Researcher, study: StudyInPath, simulation: Simulation, connection: Database
) -> Simulation:
    """Have the worker send simulated participants."""
    request_simulation(connection, study=study, **simulation.model_dump())
    return simulation


@router.post("/{slug}/simulated-sessions")
def create_simulated_session(_: Researcher, study: StudyInPath, connection: Database) -> Ticket:
    """One simulated session, for the caller to play through the participant's API."""
    return start_simulated(connection, study=study)


@router.delete("/{slug}/sessions")
def delete_sessions(
    account: Researcher, study: StudyInPath, kind: UnrealKind, connection: Database
) -> dict[Literal["deleted"], int]:
    return {"deleted": clear_sessions(connection, study=study, kind=kind, actor=account.actor)}
