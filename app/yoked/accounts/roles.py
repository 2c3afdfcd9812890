"""What an account may do."""

from dataclasses import dataclass
from typing import Literal, get_args

Role = Literal["viewer", "researcher", "admin"]

ROLES: tuple[Role, ...] = get_args(Role)
"""Each may do all that the one before it may."""

ROLE_DESCRIPTIONS: dict[Role, str] = {
    "viewer": "Reads results and data. Sees no identifiers, codes or free text. Changes nothing.",
    "researcher": "Creates and runs studies, and pays participants.",
    "admin": "Runs studies, manages accounts and reads the audit log.",
}


@dataclass(frozen=True, kw_only=True)
class Account:
    """Whoever makes a request, with the role that their sign-in or token gives them."""

    id: int
    name: str
    role: Role
    sign_in_id: int | None = None
    token_label: str | None = None

    def may(self, role: Role) -> bool:
        return ROLES.index(self.role) >= ROLES.index(role)

    @property
    def actor(self) -> str:
        """Their name in the audit log."""
        return f"{self.name} (token: {self.token_label})" if self.token_label else self.name
