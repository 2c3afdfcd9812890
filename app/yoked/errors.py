"""Errors whose message is meant for the person who caused them."""

from pydantic import ValidationError


class YokedError(Exception):
    """Bad input or an impossible request. The message names the cause and the fix."""


class NotFoundError(YokedError):
    """The thing asked for does not exist."""


class UnknownTokenError(YokedError):
    """The request carries no token that the server knows."""


class ConflictError(YokedError):
    """The request is well formed, but the stored state does not allow it."""


class GoneError(YokedError):
    """The session takes nothing more, now or later."""


class TooLargeError(YokedError):
    """The input is past a stated limit."""


class ThrottledError(YokedError):
    """Too many requests of this kind; a later one may succeed."""


class UnavailableError(YokedError):
    """Something that the server needs, such as a study's task, is missing until it is installed."""


class FieldError(YokedError):
    """Input with mistakes in named fields, keyed by dotted path."""

    def __init__(self, problems: dict[str, str]) -> None:
        super().__init__("\n".join(f"{path}: {problem}" for path, problem in problems.items()))
        self.problems = problems

    def __reduce__(self) -> tuple[type["FieldError"], tuple[dict[str, str]]]:
        """So that it can come back from a child process."""
        return FieldError, (self.problems,)

    @classmethod
    def from_validation(cls, error: ValidationError, *, under: str = "") -> "FieldError":
        prefix = (under,) if under else ()
        return cls(
            {
                ".".join(map(str, prefix + item["loc"])) or "input": item["msg"].removeprefix(
                    "Value error, "
                )
                for item in error.errors()
            }
        )
