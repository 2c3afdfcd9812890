"""The seed task's columns: steps, responses, trials and measures."""

from typing import Any, Literal

from pydantic import Field

from yoked.printing import capitalised
from yoked.tasks.columns import Milliseconds, Response, Schema, Step, Trial, optional
from yoked.tasks.limits import NOT_NEGATIVE, SHARE, SIGNED_SHARE
from yoked.tasks.seeds.settings import Feature
from yoked.tasks.seeds.stimuli import Band, Domain, Outcome

Novelty = Literal["old", "other_domain", "unseen"]
Side = Literal["left", "right"]

MAX_PATH_POINTS = 300
_FEATURE = "(100|[1-9][0-9]?)"
_POINT = rf"\[(0|[1-9][0-9]{{0,8}}),{_FEATURE},{_FEATURE}\]"
_LONGEST_POINT = "[999999999,100,100],"


class SeedStep(Step):
    block: int = Field(description="Block of the session, from 1. A break precedes each new one.")
    domain: Domain = Field(
        description="Which features decide: water and sun (brown seed) or position (grey seed)."
    )
    water: Feature = Field(description="Water, 1–100. In navigation, the value at the start.")
    sun: Feature = Field(description="Sun, 1–100. In navigation, the value at the start.")
    x: Feature = Field(description="Position from the left, 1–100. In navigation, at the start.")
    y: Feature = Field(description="Position from the bottom, 1–100. In navigation, at the start.")
    band: Band = Field(
        description="This seed's rule: it grows near f1 = f2 (rising) or f1 + f2 = 101 (falling)."
    )
    outcome: Outcome = Field(description="The right answer. In navigation, the outcome asked for.")
    grow_side: Side = Field(description="The side of the key and button that mean grow.")
    novelty: Novelty | None = optional(
        "In tests: trained with this seed (old), only with the other (other_domain), or with "
        "neither (unseen)."
    )
    boundary_distance: float | None = optional(
        "Distance from the band's edge along the task-relevant axis, in feature units."
    )
    congruent: bool | None = optional(
        "The irrelevant features would give the other seed the same outcome."
    )
    switched: bool | None = optional(
        "The seed differs from the last trial's. Empty on the first trial of a block, and in "
        "blocked training."
    )


class SeedResponse(Response):
    choice: Outcome | None = optional("The prediction. Empty if missed, and in navigation.")
    end_f1: Feature | None = optional("In navigation, water or x where the seed was planted.")
    end_f2: Feature | None = optional("In navigation, sun or y where the seed was planted.")
    path: str | None = optional(
        f"In navigation, the way taken, as a JSON list of up to {MAX_PATH_POINTS} [ms, f1, f2].",
        pattern=rf"^\[{_POINT}(,{_POINT}){{0,{MAX_PATH_POINTS - 1}}}\]$",
        max_length=MAX_PATH_POINTS * len(_LONGEST_POINT) + 1,
    )
    fixation_intended_ms: Milliseconds | None = optional("How long fixation was meant to last.")
    fixation_actual_ms: Milliseconds | None = optional("How long fixation lasted.")
    seed_intended_ms: Milliseconds | None = optional("How long the seed was meant to be shown.")
    seed_actual_ms: Milliseconds | None = optional("How long the seed was shown.")
    features_intended_ms: Milliseconds | None = optional("The longest the features could stay.")
    features_actual_ms: Milliseconds | None = optional(
        "How long the features stayed. A response ends them."
    )
    previous_feedback_delay_ms: Milliseconds | None = optional(
        "From the last trial's press, or its deadline, to the first frame of its feedback."
    )
    previous_feedback_intended_ms: Milliseconds | None = optional(
        "How long the last trial's feedback was meant to last. A trial is stored before its own."
    )
    previous_feedback_actual_ms: Milliseconds | None = optional(
        "How long the last trial's feedback lasted. Empty after a reload."
    )
    dropped_frames: int | None = optional(
        "Animation frames that the browser skipped in the timed displays before the response.",
        ge=0,
        le=1_000_000_000,
    )
    refresh_hz: float | None = optional(
        "The display's refresh rate, as measured by the browser.", gt=0, le=10_000
    )


class SeedTrial(Trial, SeedResponse, SeedStep):
    missed: bool = Field(default=False, description="No answer came in time. It counts as wrong.")


def _share(trials: str) -> Any:
    return optional(f"Share correct, 0–1, {trials}.", title=f"Correct {trials}", limits=SHARE)


class Accuracies(Schema):
    """What people and twins have in common. A twin's training covers all of its passes."""

    conceptual_accuracy: float | None = _share("with the conceptual seed, in training and tests")
    spatial_accuracy: float | None = _share("with the spatial seed, in training and tests")
    training_accuracy: float | None = _share("in training (for a twin, over all its passes)")
    training_conceptual_accuracy: float | None = _share("in training with the conceptual seed")
    training_spatial_accuracy: float | None = _share("in training with the spatial seed")
    training_q1_accuracy: float | None = _share("in the first quarter of training")
    training_q2_accuracy: float | None = _share("in the second quarter of training")
    training_q3_accuracy: float | None = _share("in the third quarter of training")
    training_q4_accuracy: float | None = _share("in the last quarter of training")
    training_near_accuracy: float | None = _share("in training, near the band's edge")
    training_far_accuracy: float | None = _share("in training, far from the band's edge")
    training_congruent_accuracy: float | None = _share("on congruent training trials")
    training_incongruent_accuracy: float | None = _share("on incongruent training trials")
    training_repeat_accuracy: float | None = _share("in training, after the same seed")
    training_switch_accuracy: float | None = _share("in training, after the other seed")
    test_accuracy: float | None = _share("in the tests together")
    test_1_accuracy: float | None = _share("in the test before navigation")
    test_2_accuracy: float | None = _share("in the test after navigation")
    test_conceptual_accuracy: float | None = _share("in tests with the conceptual seed")
    test_spatial_accuracy: float | None = _share("in tests with the spatial seed")
    test_old_accuracy: float | None = _share("on test items trained with the same seed")
    test_new_accuracy: float | None = _share("on new test items, of both kinds")
    test_other_domain_accuracy: float | None = _share("on items trained only with the other seed")
    test_unseen_accuracy: float | None = _share("on test items trained with neither seed")
    test_conceptual_old_accuracy: float | None = _share("on old conceptual test items")
    test_conceptual_new_accuracy: float | None = _share("on new conceptual test items")
    test_spatial_old_accuracy: float | None = _share("on old spatial test items")
    test_spatial_new_accuracy: float | None = _share("on new spatial test items")
    test_near_accuracy: float | None = _share("in tests, near the band's edge")
    test_far_accuracy: float | None = _share("in tests, far from the band's edge")
    test_congruent_accuracy: float | None = _share("on congruent test trials")
    test_incongruent_accuracy: float | None = _share("on incongruent test trials")
    test_repeat_accuracy: float | None = _share("in tests, after the same seed")
    test_switch_accuracy: float | None = _share("in tests, after the other seed")


def _median_rt(trials: str) -> Any:
    return optional(
        f"Median response time {trials}, right or wrong; misses have none.",
        title=f"Median ms {trials}",
        limits=NOT_NEGATIVE,
    )


class SeedMeasures(Accuracies):
    navigation_accuracy: float | None = _share("in navigation")
    navigation_conceptual_accuracy: float | None = _share("in navigation with the conceptual seed")
    navigation_spatial_accuracy: float | None = _share("in navigation with the spatial seed")
    missed_share: float | None = optional(
        "Share of training and test trials missed, 0–1.",
        title="Missed in training and tests",
        limits=SHARE,
    )
    training_rt_ms: float | None = _median_rt("in training")
    test_rt_ms: float | None = _median_rt("in the tests")
    conceptual_rt_ms: float | None = _median_rt("with the conceptual seed")
    spatial_rt_ms: float | None = _median_rt("with the spatial seed")
    repeat_rt_ms: float | None = _median_rt("after the same seed")
    switch_rt_ms: float | None = _median_rt("after the other seed")
    navigation_rt_ms: float | None = optional(
        "Median time taken to plant a seed in navigation.",
        title="Median ms in navigation",
        limits=NOT_NEGATIVE,
    )


def _rsa(model: str, scope: str) -> Any:
    return optional(
        f"Spearman correlation of the twin's hidden distances with the {model} model, {scope}, "
        "over the training configurations, after training.",
        title=f"{capitalised(model)} model, {scope}",
        limits=SIGNED_SHARE,
    )


class SeedTwinMeasures(Accuracies):
    rsa_stimulus_conceptual: float | None = _rsa("stimulus-bound", "within the conceptual domain")
    rsa_stimulus_spatial: float | None = _rsa("stimulus-bound", "within the spatial domain")
    rsa_stimulus_across: float | None = _rsa("stimulus-bound", "across the domains")
    rsa_relevant_conceptual: float | None = _rsa("task-relevant", "within the conceptual domain")
    rsa_relevant_spatial: float | None = _rsa("task-relevant", "within the spatial domain")
    rsa_relevant_across: float | None = _rsa("task-relevant", "across the domains")
