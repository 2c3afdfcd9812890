"""What the participant's browser and the server say to each other."""

from datetime import datetime
from typing import Annotated, Any, Literal

from pydantic import BaseModel, Field, StringConstraints, computed_field

from yoked.lab.settings import LabSettings
from yoked.studies.pictures import ShownPicture
from yoked.studies.recruiting import Outcome
from yoked.studies.store import StudyStatus
from yoked.tasks.columns import Schema
from yoked.tasks.records import Json

Kind = Literal["real", "test", "preview", "simulated"]
Status = Literal[
    "started", "running", "timed_out", "waiting", "finished", "screened_out", "withdrawn"
]

MAX_BATCH = 200
MAX_ANSWER_LENGTH = 5_000

Token = Annotated[str, StringConstraints(pattern=r"^[A-Za-z0-9_-]{32,128}$")]
Label = Annotated[str, StringConstraints(max_length=200)]
Answers = Annotated[
    dict[Label, Annotated[str, StringConstraints(max_length=MAX_ANSWER_LENGTH)] | int | None],
    Field(max_length=200),
]


class Device(Schema):
    kind: Literal["desktop", "tablet", "phone"] = "desktop"
    width_px: int = Field(default=0, ge=0, le=100_000)
    height_px: int = Field(default=0, ge=0, le=100_000)
    automated: bool = Field(default=False, description="The browser's `navigator.webdriver`.")


class Arrival(Schema):
    token: Token = Field(description="Made up by the browser, so that a repeat is harmless.")
    link: dict[Label, Annotated[str, StringConstraints(max_length=2_000)]] = Field(
        default_factory=dict, max_length=50, description="The entry link's query parameters."
    )


class Consent(Arrival):
    version: int = Field(ge=1, le=1_000_000, description="The study version that was shown.")
    device: Device = Device()
    earlier_tokens: list[Token] = Field(
        default_factory=list,
        max_length=20,
        description="Those that this browser already holds for the study. They raise a flag.",
    )


class CheckAttempt(Schema):
    attempt: int = Field(ge=1, le=100, description="From 1. A repeat uses up no further try.")
    answers: Answers


class Upload(Schema):
    """Items are checked one by one, so that a bad one cannot hold up the others."""

    trials: list[Any] = Field(
        default_factory=list, max_length=MAX_BATCH, description="Each is the task's response."
    )
    events: list[Any] = Field(default_factory=list, max_length=MAX_BATCH)


class Event(Schema):
    """Something that happened around the trials, such as a hidden tab."""

    run: int = Field(ge=1, le=1_000_000, description="The page load that reported it, from 1.")
    number: int = Field(ge=0, le=200_000, description="Counts up within the run.")
    name: Annotated[str, StringConstraints(pattern=r"^[a-z0-9_]{1,40}$")] = Field(
        description="What happened."
    )
    at_ms: float = Field(ge=0, le=1e12, description="On the run's monotonic clock.")
    trial_index: int | None = Field(
        default=None, ge=0, le=1_000_000, description="The trial during which it happened."
    )
    value: float | None = Field(default=None, description="A duration in ms, or another amount.")
    detail: Annotated[str, StringConstraints(max_length=500, pattern=r"^[^\x00]*$")] | None = Field(
        default=None, description="For a problem in an uploaded experiment, what it was."
    )


class Receipt(BaseModel):
    """Every item of the upload is committed, and the browser may forget it."""

    acknowledged: int
    set_aside: int


class Questionnaire(Schema):
    answers: Answers
    visit: int | None = Field(
        default=None, description="The visit to end, so that a late repeat ends no other."
    )


class Rescue(Schema):
    """The file that a browser offers when it cannot save."""

    token: Token
    trials: list[Any] = Field(max_length=20_000)
    events: list[Any] = Field(default_factory=list, max_length=20_000)
    answers: Answers | None = None
    visit: int | None = None


class Exit(BaseModel):
    """A way out of the study. Its words are the text `exit_OUTCOME_page`."""

    outcome: Outcome
    code: str | None = None
    url: str | None = None


class Wait(BaseModel):
    """Between two visits."""

    stage: Literal["early", "due", "lapsed"]
    opens_at: datetime
    closes_at: datetime
    minutes: int = Field(description="About how long the next visit's trials take.")
    code: str | None = Field(description="The recruiter's, for the visit that is done.")
    url: str | None


class AdaptiveBlock(BaseModel):
    """Trials whose steps a policy may replace. Until it has, those of the schedule stand."""

    start: int
    stop: int
    due_after: int = Field(description="The choice is begun once this many trials are stored.")
    settled: bool = Field(description="The policy has chosen or failed, so nothing more will come.")
    chosen: int | None = Field(description="Its trials give this as their `played_alternative`.")
    steps: list[Json] = Field(description="Those of the chosen alternative, revealed.")


class Question(BaseModel):
    key: str
    prompt: str
    type: Literal["choice", "number", "text"]
    options: dict[str, str] = Field(default_factory=dict, description="Labels by stored value.")
    required: bool
    minimum: int | None = None
    maximum: int | None = None

    @computed_field  # type: ignore[prop-decorator]
    @property
    def option_order(self) -> list[str]:
        """JavaScript would put keys that look like integers first."""
        return list(self.options)


class Script(BaseModel):
    """Everything that one version of a study shows, apart from the trials."""

    version: int
    title: str
    language: str
    task: str
    briefing: Json
    pictures: list[ShownPicture] = Field(description="The study's own, for the trials.")
    minutes: int = Field(description="About how long the first visit's trials take.")
    texts: dict[str, str] = Field(description="Those ending in `_page` are safe HTML.")
    devices: list[str]
    checks: list[Question]
    questionnaire: list[Question]
    meet_twin: bool
    lab: LabSettings | None = Field(default=None, description="If an experimenter runs it.")


class Entry(BaseModel):
    """What the entry page carries. Reading it creates nothing."""

    slug: str
    script: Script
    status: StudyStatus = Field(description="Unless open, only those with a session can go on.")
    has_room: bool = Field(description="Likewise if not.")
    visitor: str = Field(description="Differs between recruited people; empty on a shared link.")
    link_problem: str | None = Field(description="Why no new session can start from this link.")
    exits: dict[Outcome, Exit] = Field(description="Those that come before consent.")
    recruiter_url: str | None = Field(description="The way back from a page that has no other.")


class SessionState(BaseModel):
    participant: str
    kind: Kind
    trying_out: str | None = Field(description="The condition of a preview or a simulated session.")
    status: Status
    consented_at: datetime | None
    run: int
    script: Script = Field(description="As it was when the session began.")
    check_attempts: int
    check_attempts_left: int
    wrong_checks: list[str] = Field(description="Keys answered wrongly at the last attempt.")
    steps: list[Json] = Field(description="The revealed schedule, up to the end of this visit.")
    blocks: list[AdaptiveBlock]
    responses: dict[int, Json | None] = Field(
        description="By trial index, what the browser sent; null for one that was set aside."
    )
    points: int | None = Field(description="The total, once finished, even after withdrawing.")
    earned: Literal["study", "visit"] | None = Field(
        description="What they have completed, and are paid for even after withdrawing."
    )
    visit: int = Field(description="From 1. While they wait, it is the one that they have done.")
    visits: int
    wait: Wait | None
    exit: Exit | None = Field(description="Present once the session is over.")


class TwinCurves(BaseModel):
    """Accuracy on each trial, for a finished participant who meets their twin."""

    ready: bool
    phase_names: list[str]
    phase_ends: list[int]
    person: list[float | None]
    twin: list[float | None]


class Ticket(BaseModel):
    """A simulated session that has consented, with what a simulator needs in order to play it."""

    token: str
    task: str
    settings: Json
