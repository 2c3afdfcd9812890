"""Everything that a study of the seed task can set."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Annotated, Any, Literal, Self

from pydantic import Field, field_validator, model_validator

from yoked.tasks.adaptive import AdaptiveSettings
from yoked.tasks.columns import Schema
from yoked.tasks.former import Formerly
from yoked.tasks.seeds import stimuli
from yoked.tasks.seeds.stimuli import BANDS, HIGHEST, LOWEST, Band, Configuration, Domain

Feature = Annotated[int, Field(ge=LOWEST, le=HIGHEST)]
Configurations = Annotated[tuple[tuple[Feature, Feature], ...], Field(min_length=2, max_length=60)]


@dataclass(frozen=True)
class Lengths:
    """The settings that a preset decides, unless the study does."""

    test_repetitions: int
    navigation_trials: int
    second_test_repetitions: int


PRESETS = {"online": Lengths(2, 8, 0), "paper": Lengths(8, 32, 8)}
PAPERS_THRESHOLD = 0.56


class StimulusSets(Schema):
    """Pairs of features, each from 1 to 100: water and sun, or x and y."""

    conceptual_training: Annotated[Configurations, Formerly(stimuli.FORMER_CONCEPTUAL)] = Field(
        default=stimuli.CONCEPTUAL_TRAINING, description="The [water, sun] pairs of training."
    )
    spatial_training: Annotated[Configurations, Formerly(stimuli.FORMER_SPATIAL)] = Field(
        default=stimuli.SPATIAL_TRAINING, description="The [x, y] pairs of training."
    )
    test: Annotated[Configurations, Formerly(stimuli.FORMER_TEST)] = Field(
        default=stimuli.TEST, description="The pairs on which both seeds are tested."
    )

    def training(self, domain: Domain) -> tuple[Configuration, ...]:
        return self.conceptual_training if domain == "conceptual" else self.spatial_training

    @property
    def are_yokeds(self) -> bool:
        """Whether they are the defaults, of today or of before."""
        return (self.conceptual_training, self.spatial_training, self.test) in (
            (stimuli.CONCEPTUAL_TRAINING, stimuli.SPATIAL_TRAINING, stimuli.TEST),
            (stimuli.FORMER_CONCEPTUAL, stimuli.FORMER_SPATIAL, stimuli.FORMER_TEST),
        )


class SeedsSettings(AdaptiveSettings):
    preset: Literal["online", "paper"] = Field(
        default="online",
        description="The length of the tests and of navigation, and the exclusion rule: a short "
        "session for online studies, or the paper's, of about two hours.",
    )
    regime: Literal["interleaved", "blocked"] = Field(
        default="interleaved",
        description="Whether training mixes the two seeds, as in the paper, or finishes one "
        "before the other, in counterbalanced order. Tests are always mixed.",
    )
    training_repetitions: int = Field(
        default=8,
        ge=2,
        le=32,
        multiple_of=2,
        description="How often each training configuration is shown. Even, so that the irrelevant "
        "features say grow as often as die.",
    )
    test_repetitions: int | None = Field(
        default=None,
        ge=0,
        le=16,
        multiple_of=2,
        description="How often the first test shows each configuration; even. Left empty, it is "
        "the preset's: 2 online, 8 in the paper.",
    )
    navigation_trials: int | None = Field(
        default=None,
        ge=0,
        le=200,
        multiple_of=4,
        description="Navigation trials, a multiple of 4 (two seeds, two outcomes). Left empty, it "
        "is the preset's: 8 online, 32 for the paper's length.",
    )
    second_test_repetitions: int | None = Field(
        default=None,
        ge=0,
        le=16,
        multiple_of=2,
        description="The same for the test after navigation. Left empty, it is the preset's: none "
        "online, 8 in the paper.",
    )
    phase_trials_limit: int | None = Field(
        default=None,
        ge=2,
        le=4000,
        multiple_of=2,
        description="Cuts every phase to this many trials, half for each seed. It breaks the "
        "balance of the design, so it is for trying a study out.",
    )
    block_trials: int = Field(
        default=72, ge=2, le=4000, description="The most trials between two self-paced breaks."
    )

    fixation_ms: int = Field(
        default=500, ge=0, le=10_000, description="How long the fixation cross is shown."
    )
    seed_ms: int = Field(
        default=1000, ge=50, le=10_000, description="How long the seed is shown alone."
    )
    response_limit_ms: int = Field(
        default=2500,
        ge=200,
        le=60_000,
        description="How long the features wait for an answer before the trial is missed.",
    )
    feedback_ms: int = Field(
        default=1000, ge=50, le=10_000, description="How long feedback is shown in training."
    )
    opacity_floor: float = Field(
        default=0.1,
        ge=0,
        le=0.5,
        description="Opacity of the drop and the sun at a value of 0. It rises to 1 at 100.",
    )
    practice_trials: int = Field(
        default=4, ge=0, le=20, description="Practice trials in the instructions; not recorded."
    )
    opacity_check_pairs: int = Field(
        default=14,
        ge=0,
        le=50,
        description="Pairs of neighbouring opacities to tell apart before starting; 0 for none.",
    )
    opacity_check_gap: int = Field(
        default=13,
        ge=1,
        le=99,
        description="The difference within each pair. In the default sets, items with different "
        "outcomes are further apart than 13 in at least one feature.",
    )
    opacity_check_mistakes: int = Field(
        default=2,
        ge=0,
        le=20,
        description="Mistakes allowed in the opacity check; fewer than its pairs.",
    )
    points_per_correct: int = Field(
        default=1, ge=0, le=1000, description="Points for a right answer, in any phase."
    )

    band_half_width: int = Field(
        default=17,
        ge=0,
        le=98,
        description="A seed grows when its features lie no further than this from the diagonal. "
        "The paper's equation gives 17.",
    )
    stimuli: StimulusSets = Field(
        default=StimulusSets(), description="The configurations shown. The defaults are Yoked's."
    )
    near_boundary: float = Field(
        default=15,
        gt=0,
        le=100,
        description="Configurations at most this far from the band's edge count as near it.",
    )
    chance_threshold: Annotated[float | None, Formerly(PAPERS_THRESHOLD)] = Field(
        default=None,
        ge=0,
        le=1,
        description="Whoever is less accurate than this with both seeds, over training and tests, "
        "is excluded; 0 excludes nobody. Left empty, the rule is the preset's: 0.56 in the paper, "
        "and online a test over both seeds that at most 1% of guessers pass.",
    )

    @field_validator("chance_threshold", mode="before")
    @classmethod
    def _preset_by_name(cls, threshold: Any) -> Any:
        """TOML has no empty value, and a study keeps its former default if that is left out."""
        return None if threshold == "preset" else threshold

    @property
    def threshold_for_each_seed(self) -> float | None:
        """None where one binomial test over both seeds decides instead."""
        if self.chance_threshold is None and self.preset == "paper":
            return PAPERS_THRESHOLD
        return self.chance_threshold

    @property
    def lengths(self) -> Lengths:
        preset = PRESETS[self.preset]
        given = {name: getattr(self, name) for name in vars(preset)}
        return replace(preset, **{name: n for name, n in given.items() if n is not None})

    @property
    def tested(self) -> bool:
        return bool(self.lengths.test_repetitions or self.lengths.second_test_repetitions)

    @model_validator(mode="after")
    def _check_stimuli(self) -> Self:
        sets, half_width = self.stimuli, self.band_half_width
        problems = [
            *_imbalances("conceptual_training", sets.conceptual_training, ["rising"], half_width),
            *_imbalances("spatial_training", sets.spatial_training, BANDS, half_width),
            *_imbalances("test", sets.test, BANDS, half_width),
        ]
        if len(sets.conceptual_training) != len(sets.spatial_training):
            problems.append(
                f"stimuli.conceptual_training has {len(sets.conceptual_training)} configurations "
                f"but stimuli.spatial_training has {len(sets.spatial_training)}; give both seeds "
                "the same number."
            )
        if problems:
            raise ValueError(" ".join(problems))
        return self


_BAND_RULES = {
    "rising": "|f1 − f2| ≤ {}",
    "falling": "|f1 + f2 − 101| ≤ {}, the different group's spatial rule",
}


def _imbalances(
    name: str, configurations: tuple[Configuration, ...], bands: Sequence[Band], half_width: int
) -> list[str]:
    problems = [
        f"stimuli.{name} lists {list(point)} {count} times; list it once."
        for point, count in Counter(configurations).items()
        if count > 1
    ]
    for band in bands:
        grow, die = stimuli.split_by_outcome(configurations, band, half_width)
        if len(grow) != len(die):
            problems.append(
                f"stimuli.{name} is unbalanced: {len(grow)} grow and {len(die)} die under "
                f"{_BAND_RULES[band].format(half_width)}; make the two equal."
            )
    return problems
