"""What someone typed can identify a person, so it is kept from those who may see no identifiers."""

from collections.abc import Iterable

from yoked.sessions.messages import Question
from yoked.tasks.records import Scalar

WITHHELD = "(withheld)"


def is_free_text(questions: Iterable[Question], key: str, answer: Scalar) -> bool:
    """Any text but one of the question's options, since an imported file can hold anything."""
    offered = (answer in question.options for question in questions if question.key == key)
    return isinstance(answer, str) and not any(offered)
