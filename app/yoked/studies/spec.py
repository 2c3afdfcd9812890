"""A study as a researcher writes it, in a TOML file or in the dashboard."""

from typing import Annotated, Any, Literal

from pydantic import Field, StrictBool, StringConstraints, field_validator

from yoked.lab.settings import LabSettings
from yoked.studies.amounts import with_plain_amounts
from yoked.studies.questionnaire import DEFAULT_QUESTIONS, QuestionSpec
from yoked.studies.recruiting import PaySettings, RecruiterSettings
from yoked.tasks.columns import Name, Schema
from yoked.tasks.file_names import FileName
from yoked.tasks.hosted.settings import stored_digest_of
from yoked.tasks.table.map import TableMap

SLUG_PATTERN = r"^[a-z0-9][a-z0-9_-]{0,62}$"
DIGEST_PATTERN = r"^[0-9a-f]{64}$"
DEFAULT_TARGET = 50
MOST_FILES = 100
PLACEHOLDER_CONSENT = "Replace this with the consent text that your ethics committee approved."

Page = Annotated[str, StringConstraints(max_length=50_000)]
DeviceKind = Literal["desktop", "tablet", "phone"]


class FileEntry(Schema):
    sha256: str | None = Field(
        default=None,
        pattern=DIGEST_PATTERN,
        description="The digest of the stored file, which Yoked fills in.",
    )
    description: str = Field(
        default="", max_length=300, description="What a screen reader says in its place."
    )


class Yoking(Schema):
    study: str | None = Field(
        default=None,
        max_length=100,
        description="The study whose finishers are the donors, by its name in the link. Leave it "
        "out for donors from this study.",
    )
    factor: Name | None = Field(
        default=None, description="The factor whose levels tell donors from partners."
    )
    donors: Name | None = Field(
        default=None,
        description="The donors' level of that factor. In another study, any by default.",
    )
    partners: Name | None = Field(
        default=None,
        description="The level whose people are yoked. With another study, everyone by default.",
    )

    def __bool__(self) -> bool:
        return any(vars(self).values())


class StudySpec(Schema):
    slug: str = Field(
        pattern=SLUG_PATTERN,
        description="The study's name in its link: small letters, digits, `-` and `_`.",
    )
    title: str = Field(min_length=1, max_length=200, description="Participants see it.")
    task: str = Field(max_length=100, description="The kind of experiment.")
    settings: dict[str, Any] = Field(
        default_factory=dict, description="The task's settings, which make up the design."
    )
    factors: dict[Name, dict[Name, dict[str, Any]]] = Field(
        default_factory=dict,
        description="By factor and level, the settings that differ. Each person gets one level of "
        "every factor, and one of the task's conditions.",
    )
    yoking: Yoking = Field(
        default=Yoking(),
        description="Gives each partner exactly the trials that one finisher, their donor, had.",
    )
    twins: dict[str, dict[str, StrictBool | int | float | str]] = Field(
        default_factory=dict,
        description="By name, a `model` and its settings. They are added to the task's twins, or "
        "change those of the same name. Every session gets those of the latest version.",
    )
    map: TableMap | None = Field(
        default=None,
        description="For an uploaded experiment, what the columns of its trials mean. Every "
        "session is read by that of the latest version.",
    )
    early_ends: Literal["undecided", "exclude", "include"] = Field(
        default="undecided",
        description="For an uploaded experiment that can cut its own timeline short. Choose "
        "`exclude` if that screens people out, and `include` if it is a normal end, as at a time "
        "limit. You can change it at any time, and it applies to everyone.",
    )
    targets: dict[str, Annotated[int, Field(ge=0, le=100_000)]] = Field(
        default_factory=dict,
        description="Usable finishers wanted in each condition; one left out is not run. With "
        "factors, a condition's target is for each of its cells, and a cell such as `near/blocked` "
        f"may have its own. If empty, {DEFAULT_TARGET} in every one.",
    )
    max_enrolments: int | None = Field(
        default=None,
        ge=1,
        le=1_000_000,
        description="The most people who may finish or be under way in one design, excluded ones "
        "included. If unset, one and a half times the targets.",
    )
    timeout_minutes: float = Field(
        default=30,
        gt=0,
        le=10_080,
        description="Silence after which a person's place is freed. They can still finish.",
    )
    max_gap_minutes: float = Field(
        default=5, gt=0, le=10_080, description="A longer break raises a quality flag."
    )
    check_attempts: int = Field(
        default=2, ge=2, le=10, description="Tries allowed at the comprehension check."
    )
    devices: tuple[DeviceKind, ...] = Field(
        default=("desktop", "tablet"), min_length=1, description="The kinds of device allowed."
    )
    once_across_studies: bool = Field(
        default=False,
        description="Turn away anyone whom the recruiter has sent to another study on this server.",
    )
    meet_twin: bool = Field(
        default=True, description="Show each finisher their curve beside their twin's."
    )
    language: str = Field(
        default="en",
        pattern=r"^[a-z]{2,3}(-[A-Za-z0-9]{2,8}){0,3}$",
        description="The language tag of the participant's pages.",
    )
    consent: Page = Field(default=PLACEHOLDER_CONSENT, description="The consent page, in Markdown.")
    debrief: Page = Field(default="", description="Shown to finishers, in Markdown.")
    texts: dict[str, Page] = Field(
        default_factory=dict, description="Replacements, by key, for any words that people see."
    )
    files: dict[FileName, FileEntry] = Field(
        default_factory=dict,
        max_length=MOST_FILES,
        description="The study's own pictures, by the names that its pages and settings use.",
    )
    questionnaire: tuple[QuestionSpec, ...] = Field(
        default=DEFAULT_QUESTIONS, max_length=100, description="Asked after the task's questions."
    )
    recruiter: RecruiterSettings = Field(
        default=RecruiterSettings(), description="Where participants come from and return to."
    )
    pay: PaySettings = Field(default=PaySettings(), description="The reward and the bonus.")
    lab: LabSettings = Field(
        default=LabSettings(), description="For sessions that an experimenter starts."
    )

    @property
    def experiments(self) -> set[str]:
        """The digests of the uploaded experiments that its settings and factors name."""
        levels = (level for factor in self.factors.values() for level in factor.values())
        named = (stored_digest_of(table.get("files")) for table in (self.settings, *levels))
        return set(filter(None, named))

    @field_validator("pay", mode="before")
    @classmethod
    def _amounts_as_typed(cls, pay: Any) -> Any:
        return with_plain_amounts(pay) if isinstance(pay, dict) else pay
