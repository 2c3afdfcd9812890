"""The closing questions that a study adds to its task's."""

from typing import Annotated, Literal, Self

from pydantic import Field, StringConstraints, model_validator

from yoked.tasks.columns import Schema

Key = Annotated[str, StringConstraints(pattern=r"^[a-z][a-z0-9_]{0,39}$")]
Line = Annotated[str, StringConstraints(min_length=1, max_length=1_000)]


class QuestionSpec(Schema):
    key: Key = Field(description="The answer's name in exports: small letters, digits and `_`.")
    prompt: Line = Field(description="The question as the participant reads it.")
    type: Literal["choice", "number", "text"] = Field(
        default="text", description="One of the options, a whole number, or free text."
    )
    options: dict[Annotated[str, StringConstraints(min_length=1, max_length=100)], Line] = Field(
        default_factory=dict,
        max_length=300,
        description="For a choice: each stored value with the label that the participant reads.",
    )
    required: bool = Field(default=False, description="Whether it must be answered.")
    minimum: int | None = Field(
        default=None, ge=-(10**9), le=10**9, description="The smallest number allowed."
    )
    maximum: int | None = Field(
        default=None, ge=-(10**9), le=10**9, description="The largest number allowed."
    )

    @model_validator(mode="after")
    def _answerable(self) -> Self:
        if self.type == "choice" and len(self.options) < 2:
            raise ValueError("A choice needs at least two options.")
        if self.type != "choice" and self.options:
            raise ValueError('Only a question with type = "choice" has options.')
        if self.minimum is not None and self.maximum is not None and self.minimum > self.maximum:
            raise ValueError("The minimum is above the maximum.")
        return self


DEFAULT_QUESTIONS = (
    QuestionSpec(key="age", prompt="How old are you?", type="number", minimum=0, maximum=120),
    QuestionSpec(
        key="gender",
        prompt="What is your gender?",
        type="choice",
        options={
            "woman": "Woman",
            "man": "Man",
            "other": "Another gender",
            "undisclosed": "I would rather not say",
        },
    ),
)
