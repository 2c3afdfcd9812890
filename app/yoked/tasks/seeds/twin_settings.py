"""The networks that are trained on each session's trials."""

from typing import Annotated, Literal

from pydantic import Field

from yoked.tasks.columns import Model
from yoked.tasks.records import TwinSpec

Architecture = Annotated[
    Literal["relu", "tanh", "linear"], Field(description="The hidden units' activation function.")
]
Passes = Annotated[
    int, Field(ge=1, le=200, description="Passes through the training trials, in the order seen.")
]
LearningRate = Annotated[float, Field(gt=0, le=10, description="Adam's learning rate.")]
InputScale = Annotated[
    float, Field(gt=0, le=100, description="The input for a feature at its highest value.")
]
ContextOff = Annotated[
    float, Field(ge=-100, le=100, description="The context input of the seed that is not shown.")
]
ContextOn = Annotated[
    float, Field(ge=-100, le=100, description="The context input of the seed that is shown.")
]


class NetworkSettings(Model):
    """One twin. The defaults are those of the paper's network."""

    architecture: Architecture = "relu"
    hidden_layers: int = Field(default=1, ge=1, le=3, description="Number of hidden layers.")
    hidden_units: int = Field(default=100, ge=2, le=1000, description="Units in each hidden layer.")
    init_scale: float = Field(
        default=1.0, gt=0, le=100, description="Multiplies the Glorot-uniform starting weights."
    )
    feature_similarity: float = Field(
        default=0.7,
        ge=0,
        le=1,
        description="The paper's c: the cosine between the inputs for water and x, and for sun "
        "and y.",
    )
    passes: Passes = 10
    learning_rate: LearningRate = 0.001
    input_scale: InputScale = 0.5
    context_off: ContextOff = -0.5
    context_on: ContextOn = 0.0


class LiveSettings(NetworkSettings):
    """Tuned to learn about as much from one pass as people do."""

    passes: Passes = 1
    learning_rate: LearningRate = 0.01
    input_scale: InputScale = 2.0
    context_off: ContextOff = 0.0
    context_on: ContextOn = 1.0


class LinearSettings(NetworkSettings):
    """The paper's network without its nonlinearity."""

    architecture: Architecture = "linear"


class TwinSettings(Model):
    live: LiveSettings = Field(
        default=LiveSettings(), description="The twin that sees each trial once, as it happens."
    )
    replay: NetworkSettings = Field(
        default=NetworkSettings(), description="The paper's network, which repeats the training."
    )
    linear: LinearSettings = Field(
        default=LinearSettings(), description="A control that cannot learn a band."
    )
    checkpoints: int = Field(
        default=8,
        ge=1,
        le=40,
        description="How many times during training a twin's representational similarity is "
        "measured, besides before it starts.",
    )

    def network(self, twin: TwinSpec) -> NetworkSettings:
        return {"live": self.live, "replay": self.replay, "linear": self.linear}[twin.name]


def twin_specs(settings: TwinSettings) -> list[TwinSpec]:
    return [
        TwinSpec(
            name="live",
            pace="trial",
            description="Learns from each trial as it happens. With the default settings it "
            "performs at people's level, but does not show their group effect in training.",
        ),
        TwinSpec(
            name="replay",
            pace="phase",
            from_paper=settings.replay == NetworkSettings(),
            description="Goes over the participant's training repeatedly. With the default "
            "settings it is the paper's network and shows the group effect, which it loses when "
            "the feature similarity c is 0.",
        ),
        TwinSpec(
            name="linear",
            pace="phase",
            description="A control. A linear network cannot learn a band, and stays at chance.",
        ),
    ]
