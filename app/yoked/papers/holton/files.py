"""The layout of the raw files of Holton et al. (2025), which their analysis scripts read."""

import math
import re
from collections.abc import Sequence
from functools import partial
from typing import Literal

import polars as pl
from pydantic import Field

from yoked.stats.circular import accuracy, signed
from yoked.tasks.columns import Schema, table_schema
from yoked.tasks.formats import FileFormat, SourceSession, SourceTable
from yoked.tasks.plants.columns import PlantResponse, PlantStep, PlantTrial
from yoked.tasks.plants.course import read_course
from yoked.tasks.plants.questions import AIDS
from yoked.tasks.plants.scoring import RIGHT_ONSET, dial_points
from yoked.tasks.plants.settings import FEWEST_INPUTS, PlantSettings
from yoked.tasks.protocol import Task
from yoked.tasks.records import SessionData

_Task = Task[PlantSettings, PlantStep, PlantResponse]

_PHASES = {"A1": "a", "B": "b", "A2": "retest", "debrief": "onset"}
_SEASONS = {0: "summer", 1: "winter"}
_AIDS = dict(zip(("no", "yes-pen", "yes-other"), AIDS.options, strict=True))
_ANGLES = ("feat_val", "noisy_feedback_value", "dial_resp")
_ROUNDING_RAD = 0.02
_RULE_TOLERANCE_DEG = 3
_NEEDED = (
    *("participant", "condition", "index", "task_section", "feature_idx", "stimID"),
    *(*_ANGLES, "correct_afc", "debrief_tools"),
)
_USED = (*_NEEDED, "resp_reactiontime", "click_reactiontime", "points", "kind")

_IS_DIAL = pl.col("task_section") != "debrief"
_OTHER_DESIGN = "For another design, give the whole folder that Yoked exported."


class HoltonRow(Schema):
    participant: str = Field(description="study1, the condition and the participant's code.")
    index: int = Field(description="Trial number, from 0.")
    task_section: Literal["A1", "B", "A2", "debrief"] = Field(
        description="Task A, task B, the retest of A, or the onset test."
    )
    feature_idx: int | None = Field(description="0 for summer, 1 for winter.")
    stimID: int = Field(description="The plant, from 0 to 11.")
    taskID: int = Field(description="0 for a plant of task A, 1 for one of task B.")
    feat_val: float | None = Field(description="The true location, in radians.")
    noisy_feedback_value: float | None = Field(
        description="The location shown as feedback, in radians; empty if none was shown."
    )
    resp_reactiontime: float | None = Field(description="Seconds to the confirmed response.")
    dial_resp: float | None = Field(description="The response, in radians.")
    resp_error: float | None = Field(description="Its distance from the true location, in radians.")
    points: int = Field(description="Points for the trial.")
    correct_afc: int | None = Field(description="1 if the onset question was answered rightly.")
    resp_left: int | None = Field(description="1 if the answer was the left one: at the start.")
    click_reactiontime: float | None = Field(description="Seconds to the first input on the dial.")
    aggregatePoints: int = Field(description="The running total of points.")
    debrief_tools: Literal["no", "yes-pen", "yes-other"] | None = Field(
        description="The aids that the participant reported: none, pen and paper, or another."
    )
    condition: str = Field(description="How rule B relates to rule A.")
    block: int = Field(description="Block within the whole session, from 0.")
    kind: str | None = Field(description="Only in the files of simulated sessions, to mark them.")


class HoltonFormat(FileFormat):
    name = "holton"
    title = "Holton et al.'s layout"
    row_model = HoltonRow
    telltale_columns = ("task_section", "feat_val", "dial_resp")

    def holds(self, task: _Task) -> bool:
        """Its sections are the paper's phases, and it has no place for the time between them."""
        design = task.settings.design
        names = [phase.name for phase in design.phases if not phase.wait_hours]
        return task.settings.has_papers_course and names == ["a", "b", "retest"]

    def holds_donated(self, task: _Task, trials: pl.DataFrame) -> bool:
        return read_course(task.settings, trials).is_regular

    def participant_name(self, participant: str, condition: str) -> str:
        """Their scripts take the study and the condition from the name."""
        if re.match(rf"study[12]_{condition}_.", participant):
            return participant
        return f"study1_{condition}_{participant}"

    def read(self, task: _Task, table: SourceTable) -> Sequence[SourceSession]:
        schema = {**table_schema(HoltonRow), "correct_afc": pl.Boolean()}
        table = table.typed(
            {name: schema[name] for name in _USED}, required=_NEEDED, verbatim=["participant"]
        )
        table = _numbered(_with_known_labels(task, table))
        people = _people(table)
        answered = _answered_in_order(task, table)
        _require_rules_of_design(task.settings, answered, people)
        trials = _as_trials(task, answered)
        parts = trials.partition_by("participant", as_dict=True, include_key=False)
        return [
            SourceSession(
                participant=participant,
                condition=condition,
                trials=parts.get((participant,), trials.drop("participant").clear()),
                answers={AIDS.key: _AIDS[tools]} if tools else {},
                simulated=kind == "simulated",
            )
            for participant, condition, tools, kind in people.iter_rows()
        ]

    def write(self, task: _Task, session: SessionData, *, simulated: bool) -> pl.DataFrame:
        is_onset = pl.col("phase") == "onset"
        tools = {ours: theirs for theirs, ours in _AIDS.items()}
        rows = session.trials.select(
            participant=pl.lit(session.participant),
            index="trial_index",
            task_section=pl.col("phase").replace(list(_PHASES.values()), list(_PHASES)),
            feature_idx=(pl.col("season") == "winter").cast(pl.Int64),
            stimID="plant",
            taskID=(pl.col("plant_set") == "b").cast(pl.Int64),
            feat_val="location_rad",
            noisy_feedback_value="feedback_rad",
            resp_reactiontime=pl.col("rt_ms") / 1000,
            dial_resp="response_rad",
            resp_error=pl.col("error_rad").abs(),
            points="points",
            correct_afc=pl.when(is_onset).then("accuracy").cast(pl.Int64),
            resp_left=(pl.col("onset_choice") == "start").cast(pl.Int64),
            click_reactiontime=pl.col("first_input_ms") / 1000,
            aggregatePoints=pl.col("points").cum_sum(),
            debrief_tools=pl.lit(tools.get(str(session.answers.get(AIDS.key))), pl.String),
            condition=pl.lit(session.condition),
            block=pl.col("trial_index") // task.settings.block_trials,
        )
        return rows.with_columns(kind=pl.lit("simulated")) if simulated else rows


def _with_known_labels(task: _Task, table: SourceTable) -> SourceTable:
    table = table.with_columns(pl.col("participant").str.strip_chars())
    past_the_end = (pl.col("index") >= task.phase_ends()[-1]).fill_null(False)
    table = table.filter(pl.col("task_section").is_not_null() | ~past_the_end)
    table.require_identifiers()
    table.require_values("task_section", where=pl.col("dial_resp").is_not_null())
    table.require_values("index", where=pl.col("task_section").is_not_null())
    for name in _ANGLES:
        table.reject(
            pl.col(name).abs() > math.tau + _ROUNDING_RAD,
            f"{name} is {{{name}:g}}, more than a full turn in radians. "
            "If the angles are in degrees, multiply them by π/180.",
        )
    return (
        table.one_of("task_section", _PHASES)
        .one_of("condition", task.conditions())
        .one_of("debrief_tools", _AIDS)
        .one_of("kind", ["real", "simulated"])
    )


def _numbered(table: SourceTable) -> SourceTable:
    """Adds `trial_index`. Rows with no section are stray key presses, which `index` counts too."""
    index, stray = pl.col("index"), pl.col("task_section").is_null()
    rows = table.rows.sort("participant", "index", stray, nulls_last=True, maintain_order=True)
    counted = stray & pl.struct("participant", "index").is_first_distinct()
    from_one = (index.first() == 1) & (pl.col("feature_idx").first() == 0)
    return (
        SourceTable(rows)
        .with_columns(counted=counted)
        .with_columns(
            trial_index=index
            - (pl.col("counted").cum_sum() + from_one.fill_null(False)).over("participant")
        )
        .filter(~stray)
        .without_repeats("participant", "index")
    )


def _people(table: SourceTable) -> pl.DataFrame:
    """What holds for a whole session may stand in all of its rows, or only in some."""
    facts = {
        name: pl.col(name).drop_nulls().first() for name in ("condition", "debrief_tools", "kind")
    }
    for name, first in facts.items():
        table.reject(
            pl.col(name) != first.over("participant"),
            f"{{participant}} has {name} {{{name}}} here, but another in earlier rows. Correct it.",
        )
    table.require_values("condition", where=facts["condition"].over("participant").is_null())
    return table.rows.group_by("participant", maintain_order=True).agg(**facts)


def _answered_in_order(task: _Task, table: SourceTable) -> SourceTable:
    """The rows with a response, once it is clear that each stands where the design puts it."""
    position, season = pl.col("trial_index"), pl.col("feature_idx")
    sections = {ours: theirs for theirs, ours in _PHASES.items()}
    due = [sections[phase.name] for phase in task.phases() for _ in range(phase.trials)]
    table = table.filter(_IS_DIAL | (position < len(due))).with_columns(
        due=position.replace_strict(dict(enumerate(due)), default="no section")
    )
    table.reject(
        pl.col("task_section") != pl.col("due"),
        "task_section is {task_section}, but index {index} belongs to {due}. The sections have "
        f"{', '.join(str(phase.trials) for phase in task.phases())} trials, counted from 0. "
        f"{_OTHER_DESIGN}",
    )
    answer = pl.when(_IS_DIAL).then("dial_resp").otherwise(pl.col("correct_afc").cast(pl.Float64))
    table = table.filter(answer.is_not_null())
    table.require_values("stimID")
    table.require_values("feature_idx", "feat_val", where=_IS_DIAL)
    table.require_values("noisy_feedback_value", where=_IS_DIAL & (season == 0))
    follows = position == position.shift() + 1
    faults = {
        "stimID is {stimID}, but plants are numbered from 0 to 11.": (
            ~pl.col("stimID").is_between(0, FEWEST_INPUTS - 1)
        ),
        "feature_idx is {feature_idx}, but summer (0) and winter (1) alternate.": (
            _IS_DIAL & (season != position % 2)
        ),
        "stimID is {stimID}, but the summer trial before it shows another plant.": (
            _IS_DIAL & (season == 1) & follows & (pl.col("stimID") != pl.col("stimID").shift())
        ),
        "noisy_feedback_value must be empty: the retest gives no feedback in winter.": (
            (pl.col("due") == "A2") & (season == 1) & pl.col("noisy_feedback_value").is_not_null()
        ),
    }
    for cause, wrong in faults.items():
        table.reject(wrong, cause)
    return table


def _require_rules_of_design(
    settings: PlantSettings, table: SourceTable, people: pl.DataFrame
) -> None:
    """The rules have no columns, so a wrong place or condition would pass into the measures."""
    shifts = {name: abs(settings.rule_shift_deg(name)) for name in settings.shifts_deg}
    who, section, position = pl.col("participant"), pl.col("task_section"), pl.col("trial_index")
    paired = _IS_DIAL & (pl.col("feature_idx") == 1) & (position.diff() == 1) & (who == who.shift())
    rows = table.rows.drop("condition").join(people, on="participant", maintain_order="left")
    winters = (
        SourceTable(rows).with_columns(rule=pl.col("feat_val").diff().degrees()).filter(paired)
    )
    rule_a = pl.col("rule").filter(section != "B").first().over(who)
    winters = winters.with_columns(
        shift=((pl.col("rule") - rule_a + 180) % 360 - 180).abs(),
        due=(section == "B") * pl.col("condition").replace_strict(shifts, return_dtype=pl.Float64),
    )
    winters.reject(
        (pl.col("shift") - pl.col("due")).abs() > _RULE_TOLERANCE_DEG,
        "feat_val gives a rule {shift:.0f}° from that of the first plant, but section "
        "{task_section} of condition {condition} has {due:g}°. Correct feat_val or condition. "
        f"{_OTHER_DESIGN}",
    )


def _as_trials(task: _Task, table: SourceTable) -> pl.DataFrame:
    phases, ends = task.phases(), task.phase_ends()
    starts = {phase.name: end - phase.trials for phase, end in zip(phases, ends, strict=True)}
    phase = pl.col("task_section").replace(_PHASES)
    in_b = (phase == "b").any().over("participant", "stimID")
    rows = table.rows.with_columns(
        phase=phase,
        block=(pl.col("trial_index") - phase.replace_strict(starts)) // task.settings.block_trials,
        plant="stimID",
        plant_set=pl.when(in_b).then(pl.lit("b")).otherwise(pl.lit("a")),
        season=pl.when(_IS_DIAL).then(pl.col("feature_idx").replace_strict(_SEASONS, default=None)),
        location_rad=_place("feat_val"),
        feedback_rad=_place("noisy_feedback_value"),
        response_rad=_place("dial_resp"),
        rt_ms=_milliseconds("resp_reactiontime"),
        first_input_ms=_milliseconds("click_reactiontime"),
    )
    error = signed((rows["response_rad"] - rows["location_rad"]).to_numpy())
    chose_start = pl.col("correct_afc") == (pl.col("plant_set") == "a")
    rows = rows.with_columns(
        error_rad=pl.Series(error, nan_to_null=True),
        accuracy=pl.Series(accuracy(error), nan_to_null=True).fill_null(rows["correct_afc"]),
        onset_choice=pl.when(~_IS_DIAL).then(
            chose_start.replace_strict({True: RIGHT_ONSET["a"], False: RIGHT_ONSET["b"]})
        ),
    )
    if rows["points"].has_nulls():
        rows = rows.with_columns(pl.col("points").fill_null(_points(task.settings, rows)))
    return rows.select(
        "participant",
        *(
            (pl.col(name) if name in rows else pl.lit(PlantTrial.model_fields[name].default))
            .cast(dtype)
            .alias(name)
            for name, dtype in table_schema(PlantTrial).items()
        ),
    )


def _place(name: str) -> pl.Expr:
    return pl.when(_IS_DIAL).then(pl.col(name) % math.tau)


def _milliseconds(seconds: str) -> pl.Expr:
    """No measure depends on times, so an impossible one is only left out."""
    return pl.when(pl.col(seconds).is_between(0, 1e9)).then((pl.col(seconds) * 1000).round(6))


def _points(settings: PlantSettings, rows: pl.DataFrame) -> pl.Series:
    target = rows["feedback_rad"].fill_null(rows["location_rad"])
    distance = pl.Series(abs(signed((rows["response_rad"] - target).to_numpy())), nan_to_null=True)
    points = distance.map_elements(partial(dial_points, settings), return_dtype=pl.Int64)
    return points.fill_null(rows["correct_afc"].cast(pl.Int64) * settings.onset_points)
