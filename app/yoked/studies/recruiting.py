"""The parts of a study that say where people come from and what they are paid."""

from decimal import Decimal
from typing import Annotated, Literal
from urllib.parse import parse_qs, urlsplit

from pydantic import Field, StringConstraints, field_validator

from yoked.tasks.columns import Schema

Outcome = Literal[
    "finished", "no_consent", "failed_comprehension", "unsuitable_device", "study_full", "withdrawn"
]
RecruiterName = Literal["open", "prolific", "sona", "connect"]

Code = Annotated[str, StringConstraints(strip_whitespace=True, pattern=r"^[A-Za-z0-9_-]{1,64}$")]
Url = Annotated[
    str, StringConstraints(strip_whitespace=True, pattern=r"^https?://[!-~]+$", max_length=2_000)
]
Money = Annotated[Decimal, Field(ge=0, le=10_000, decimal_places=2)]


class RecruiterSettings(Schema):
    name: RecruiterName = Field(
        default="open", description="Who sends the participants; `open` is a link for anyone."
    )
    codes: dict[Outcome, Code] = Field(
        default_factory=dict, description="The code shown for each way out of the study."
    )
    visit_codes: tuple[Code, ...] = Field(
        default=(),
        max_length=12,
        description="For a design with waits, the code of each visit but the last, one a line.",
    )
    later_study_ids: tuple[Code, ...] = Field(
        default=(),
        max_length=12,
        description="For a design with waits, the recruiter's ID of the study for each later "
        "visit, one a line. A link from one of these lets a person come back in another browser.",
    )
    redirects: dict[Outcome, Url] = Field(
        default_factory=dict,
        description="Where each way out leads. Prolific's addresses follow from the codes.",
    )
    person_parameter: Code | None = Field(
        default=None, description="The link parameter for the person, if not the recruiter's usual."
    )
    submission_parameter: Code | None = Field(
        default=None, description="Likewise for the submission or assignment."
    )
    project_parameter: Code | None = Field(
        default=None, description="Likewise for the recruiter's study or project."
    )
    prolific_study_id: Code | None = Field(
        default=None,
        description="The study's ID on Prolific. If unset, the one that most arrivals' links held.",
    )
    sona_credit_url: Url | None = Field(
        default=None,
        description="SONA's server-side completion URL, pasted whole. Yoked grants credit with it, "
        "and participants never see it.",
    )

    @field_validator("sona_credit_url")
    @classmethod
    def _is_server_side(cls, url: str | None) -> str | None:
        if url is None:
            return None
        parts = urlsplit(url)
        if not parts.path.endswith("/SonaAPI.svc/WebstudyCredit"):
            raise ValueError("Paste SONA's server-side URL, the one with SonaAPI.svc in it.")
        if not {"experiment_id", "credit_token"} <= parse_qs(parts.query).keys():
            raise ValueError("Paste the whole URL, with its experiment_id and credit_token.")
        if parts.scheme != "https" and parts.hostname != "127.0.0.1":
            raise ValueError("It must start with https://, because it holds a secret.")
        return url


class PaySettings(Schema):
    currency: str = Field(default="GBP", pattern=r"^[A-Z]{3}$", description="An ISO 4217 code.")
    reward: Money = Field(
        default=Decimal(0), description="What the recruiter pays for one visit, to estimate costs."
    )
    later_reward: Money = Field(
        default=Decimal(0),
        description="For a design with waits, the same for each later visit. Someone whose arm "
        "does that visit's trials without the wait is owed it with their bonus.",
    )
    fee_percent: Decimal = Field(
        default=Decimal(0), ge=0, le=200, description="The recruiter's fee, to estimate costs."
    )
    bonus_per_point: Decimal = Field(
        default=Decimal(0), ge=0, le=100, decimal_places=6, description="The bonus for one point."
    )
    bonus_cap: Money = Field(default=Decimal(0), description="The largest bonus for one person.")
