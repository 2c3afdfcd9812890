"""The task of any study that was read with a map. Its sessions may differ in length and order."""

from collections.abc import Mapping, Sequence
from functools import cached_property
from typing import Any, NoReturn

import numpy as np
import polars as pl

from yoked.errors import ConflictError
from yoked.lessons import Floats, Lessons, Run
from yoked.stats.forecasts import Estimate
from yoked.tasks import defaults
from yoked.tasks.cohorts import Cohorts, Contrast, is_companion
from yoked.tasks.columns import Response, Schema, Step, Trial, table_schema
from yoked.tasks.panels import Panel
from yoked.tasks.protocol import NOT_PLAYABLE, Task
from yoked.tasks.records import Json, Measured, Person, Phase, SessionData, Summary
from yoked.tasks.session_curves import PARTICIPANT, learner_columns
from yoked.tasks.table import results
from yoked.tasks.table.settings import TableSettings, input_columns, reward_columns, trial_models
from yoked.tasks.twins import Twin

_NETWORK_TWIN = Twin(
    name="network",
    model="mlp",
    stream=3,
    description="A plain network, which learns from each trial's feedback once.",
)
_MOST_PAIRED_CONDITIONS = 6


class TableTask(Task[TableSettings, Step, Response]):
    name, title, answer_column = "table", "A table of trials", "response"
    settings_model, step_model, response_model = TableSettings, Step, Response
    playable, looks_back = False, 0
    default_twins = (defaults.LIVE_TWIN, _NETWORK_TWIN)
    suggested_sweep = ("network", {"learning_rate": (0.001, 0.003, 0.01, 0.03)})

    def __init__(self, settings: TableSettings) -> None:
        super().__init__(settings)
        models = trial_models(settings.model_dump_json())
        self.step_model, self.response_model, self.trial_model = models

    def conditions(self) -> Sequence[str]:
        return self.settings.conditions

    def phases(self) -> list[Phase]:
        return [Phase(*each) for each in self.settings.phases]

    def held_out(self) -> Sequence[str]:
        return self.settings.held_out

    def fewest_trials(self) -> int:
        return 1

    def whole_phase_trials(self, trials: int) -> int:
        return trials

    def problems(self, texts: Mapping[str, str]) -> Mapping[str, str]:
        advice = "A study of this task is made by importing a table with a map."
        return {"task": advice} if self.settings == TableSettings() else {}

    def draw_schedule(self, condition: str, seed: int) -> NoReturn:
        raise ConflictError(NOT_PLAYABLE)

    def reveal(self, step: Step) -> NoReturn:
        raise ConflictError(NOT_PLAYABLE)

    def score(self, step: Step, response: Response) -> Trial:
        trial = pl.DataFrame([vars(step) | vars(response)], schema=table_schema(self.trial_model))
        return self.scored(step, response, accuracy=self.accuracy(trial).item())

    def accuracy(self, trials: pl.DataFrame) -> pl.Series:
        """Null where nothing was right. Otherwise a missed trial is wrong."""
        lessons = self.lessons(trials)
        accuracy = lessons.layout.accuracy(lessons.responses, lessons.correct)
        judged = np.where(np.isnan(lessons.correct), np.nan, np.nan_to_num(accuracy))
        return pl.Series("accuracy", judged, nan_to_null=True)

    def lessons(self, trials: pl.DataFrame) -> Lessons:
        settings, source = self.settings, self.settings.map
        contexts = settings.contexts
        return Lessons.of(
            source.kind,
            options=settings.options,
            bounds=(source.bounds[0], source.bounds[1]) if source.bounds else (0.0, 1.0),
            response=trials["response"],
            correct=trials["correct"],
            feedback=self._outcomes(trials),
            context=_positions(trials["context"], contexts) if contexts else 0,
            contexts=len(contexts) or 1,
            **self._features(trials),
        )

    def _features(self, trials: pl.DataFrame) -> dict[str, Any]:
        inputs, features = self.settings.inputs, []
        for each, name in zip(
            inputs, input_columns(self.settings.map.inputs).values(), strict=True
        ):
            if not each.levels:
                low, high = each.span
                features.append((2 * trials[name].to_numpy() - low - high) / (high - low or 1))
                continue
            shown = _positions(trials[name], each.levels)
            if len(inputs) == 1 and not each.ever_empty:
                return {"inputs": shown, "stimuli": len(each.levels)}
            features.append(shown[:, None] == np.arange(len(each.levels)))
        return {"inputs": np.column_stack(features)} if features else {}

    def _outcomes(self, trials: pl.DataFrame) -> Any:
        """As far as they were shown."""
        if (earned := self._earnings(trials)) is None:
            return trials.select(pl.when("feedback").then("correct")).to_series()
        low, high = self.settings.reward_span
        worth = np.clip((earned - low) / (high - low), 0, 1)
        return np.where(trials["feedback"].to_numpy()[:, None], worth, np.nan)

    def _earnings(self, trials: pl.DataFrame) -> Floats | None:
        """A column for each option, which is NaN where the table does not say."""
        options, columns = self.settings.options, reward_columns(self.settings.rewarded)
        if self.settings.map.reward:
            chosen = _positions(trials["response"], options)[:, None] == np.arange(len(options))
            return np.where(chosen, trials["reward"].to_numpy()[:, None], np.nan)
        nothing = np.zeros(len(trials))
        each = [trials[columns[o]].to_numpy() if o in columns else nothing for o in options]
        return np.column_stack(each) if columns else None

    @cached_property
    def _scores(self) -> tuple[list[str], list[str]]:
        """What is averaged over each phase, for people and for twins. The first is the main one."""
        source = self.settings.map
        accuracy = ["accuracy"] * bool(source.correct)
        reward = ["reward"] * bool(source.reward or source.rewards)
        return [*accuracy, *reward], [*accuracy, "agreement"]

    @cached_property
    def measures_model(self) -> type[Schema]:
        return results.measure_columns("Measures", self, self._scores[0])

    @cached_property
    def twin_measures_model(self) -> type[Schema]:
        return results.measure_columns("TwinMeasures", self, self._scores[1])

    def _own_scores(self, trials: pl.DataFrame) -> dict[str, Floats]:
        scores = {"accuracy": trials["accuracy"].to_numpy()}
        if (earned := self._earnings(trials)) is not None:
            chosen = _positions(trials["response"], self.settings.options)
            scores["reward"] = np.where(chosen < 0, np.nan, earned[np.arange(len(trials)), chosen])
        return {name: scores[name][None] for name in self._scores[0]}

    def summarise(self, session: SessionData) -> Summary:
        detail: Json = {}
        measured = results.by_phase(self, session, self._own_scores(session.trials), detail)
        return Summary(defaults.of_member(measured), detail)

    def intervals(self, session: SessionData) -> Mapping[str, Estimate]:
        return results.accuracy_intervals(self, session)

    def measure_twins(self, session: SessionData, run: Run, detail: Json | None) -> Measured:
        against = {"accuracy": run.lessons.correct, "agreement": run.lessons.responses}
        answers = run.first_pass()
        scores = {name: self.layout.accuracy(answers, against[name]) for name in self._scores[1]}
        return results.by_phase(self, session, scores, detail)

    def headlines(self) -> Mapping[str, str]:
        return results.titles(self, self._scores[1][0])

    def contrasts(self) -> Sequence[Contrast]:
        titles = results.titles(self, self._scores[0][0])
        tests = defaults.between_conditions(titles, self.conditions())
        paired = len(self.conditions()) <= _MOST_PAIRED_CONDITIONS
        return [each for each in tests if paired or each.alternative is None]

    def session_panels(
        self, session: SessionData, person: Person, twins: Sequence[Twin]
    ) -> Sequence[Panel]:
        twins, own = list(filter(is_companion, twins)), self._own_scores(session.trials)
        if "accuracy" in own:
            learners = learner_columns(own["accuracy"][0], person, twins, "accuracy")
            return [results.session_panel(session, twins, {"accuracy": learners})]
        chosen, agreement = self.lessons(session.trials).responses, {}
        columns = [
            learner_columns(chosen, person, twins, f"p_{o}") for o in self.layout.options[1:]
        ]
        for twin in twins:
            others = np.array([each[twin.label] for each in columns])
            answers = np.vstack([1 - others.sum(axis=0), others]).argmax(axis=0)
            known = np.where(np.isnan(others[0]), np.nan, answers)
            agreement[twin.label] = self.layout.accuracy(known, chosen)
        scores = {"reward": {PARTICIPANT: own["reward"][0]}, "agreement": agreement}
        return [results.session_panel(session, twins, scores)]

    def study_panels(self, sample: Cohorts) -> Sequence[Panel]:
        return results.study_panels(sample, [each[0] for each in self._scores])

    def methods(self) -> str:
        source = self.settings.map
        shown = ", ".join([*source.inputs, *filter(None, [source.context])]) or "a constant"
        return (
            f"The trials were read from a table, whose column {source.response} held the "
            f"responses. Models were given {shown}, with numbers scaled from −1 to 1 and text as "
            "one feature for each value. Accuracy leaves out trials that had no right answer, and "
            "counts a missed trial as wrong. Nobody was excluded for the number of their trials."
        )


def _positions(column: pl.Series, levels: Sequence[str]) -> Any:
    """−1 for an empty cell."""
    position = {level: at for at, level in enumerate(levels)}
    return np.array([position.get(value, -1) for value in column.to_list()], np.int64)
