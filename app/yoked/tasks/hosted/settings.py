"""What a study says about its uploaded experiment."""

import re
from typing import Annotated, Self
from urllib.parse import urlsplit

from pydantic import AfterValidator, Field, StringConstraints, model_validator

from yoked.tasks.columns import Name, Schema

STORED = "sha256:"
"""Once the files are on the server, the setting is this and their digest."""
OWN_VARIABLES = ("condition", "seed", "participant", "run")

_HOST = re.compile(r"[a-z0-9]([a-z0-9-]*[a-z0-9])?(\.[a-z0-9]([a-z0-9-]*[a-z0-9])?)*(:\d{1,5})?")


def host_of(address: str) -> str | None:
    """Of an address or a bare name, with its port unless that is the usual one."""
    try:
        host = urlsplit(address if "//" in address else f"//{address}").netloc
    except ValueError:
        return None
    host = re.sub(r":(80|443)$", "", host.lower())
    return host if len(host) < 260 and _HOST.fullmatch(host) else None


def _checked_host(given: str) -> str:
    if host := host_of(given.strip()):
        return host
    raise ValueError("Give one host's name, such as unpkg.com, without a * in it.")


def stored_digest_of(setting: object) -> str | None:
    found = isinstance(setting, str) and re.fullmatch(STORED + "([0-9a-f]{64})", setting)
    return found[1] if found else None


class HostedSettings(Schema):
    files: str = Field(
        default="",
        max_length=1_000,
        pattern=r"^[^\x00]*$",
        description="The folder or zip with the experiment's `index.html`, from the study file's "
        "folder. Yoked replaces it with the digest of what it has stored.",
    )
    conditions: tuple[Name, ...] = Field(
        default=("all",),
        min_length=1,
        max_length=30,
        description="One a line. The experiment is told each person's as `condition`.",
    )
    minutes: int = Field(default=10, ge=1, le=600, description="About how long it takes.")
    points_column: str = Field(
        default="",
        max_length=100,
        description="The column of the experiment's data that has each trial's points for the "
        "bonus: a whole number, or true for 1.",
    )
    may_restart: bool = Field(
        default=False,
        description="Whether someone who reloads part of the way through may start again. Only "
        "their last run is then analysed, and they are flagged.",
    )
    hosts: tuple[Annotated[str, AfterValidator(_checked_host)], ...] = Field(
        default=(),
        max_length=20,
        description="Other hosts that the experiment may load from or send to, one a line. Each "
        "sees participants' IP addresses.",
    )
    variables: dict[
        Annotated[str, StringConstraints(pattern=r"^[A-Za-z]\w{0,39}$")],
        Annotated[str, StringConstraints(max_length=200)],
    ] = Field(
        default={},
        max_length=20,
        description="Further URL variables for the experiment. A factor's levels can set them.",
    )

    @model_validator(mode="after")
    def _distinct(self) -> Self:
        if len(set(self.conditions)) < len(self.conditions):
            raise ValueError("conditions has a name twice. Remove one.")
        if taken := self.variables.keys() & OWN_VARIABLES:
            raise ValueError(f"Yoked sets {min(taken)} itself. Take it out of variables.")
        return self
