"""The task of a study whose experiment was uploaded.

It stores whatever the experiment records. Once the study has a map, all that concerns learning is
left to the table task, which is given the trials of the last run that the map keeps.
"""

import zlib
from collections.abc import Mapping, Sequence
from dataclasses import replace
from functools import cached_property
from typing import Any, ClassVar

import polars as pl

from yoked.lessons import Lessons, Probes, Run, Stage
from yoked.resources import STATIC_DIR
from yoked.stats.forecasts import Estimate
from yoked.tasks import defaults
from yoked.tasks.cohorts import Cohorts, Contrast
from yoked.tasks.columns import Schema, Step, Trial
from yoked.tasks.hosted.reading import Read, Reader
from yoked.tasks.hosted.settings import HostedSettings, stored_digest_of
from yoked.tasks.hosted.trials import PHASE, HostedResponse, ended_early, own_columns, points_in
from yoked.tasks.panels import Panel
from yoked.tasks.protocol import Task
from yoked.tasks.records import Flag, Json, Measured, Person, Phase, SessionData, Summary
from yoked.tasks.table.settings import TableSettings
from yoked.tasks.table.task import TableTask
from yoked.tasks.twins import Twin

UNREAD, BEYOND = "unread_trials", "trials_beyond_phases"
"""In a summary's detail. They are the trials for which the map may need a new survey."""
ENDED_EARLY = "ended_early"
"""A flag, and if the study says so a reason for exclusion."""

_ENGINE_VERSION = 1
_LONGEST_MS = 1e12
_WITHOUT_A_MAP = TableSettings(phases=((PHASE, 1),), options=("no", "yes"))


class HostedTask(Task[HostedSettings, Step, HostedResponse]):
    name, title, answer_column = "jspsych", "Your own jsPsych experiment", "response"
    settings_model, step_model, response_model = HostedSettings, Step, HostedResponse
    static_dir = STATIC_DIR / "tasks" / name
    open_ended, yokable = True, False
    default_twins, suggested_sweep = TableTask.default_twins, TableTask.suggested_sweep
    common_settings = ("conditions", "minutes", "points_column", "may_restart")
    exclusion_reasons: ClassVar[Mapping[str, str]] = {
        ENDED_EARLY: "The experiment cut their timeline short, as when it screens someone out."
    }
    _last_read: tuple[pl.DataFrame, Read] | None = None

    @cached_property
    def engine_version(self) -> int:  # type: ignore[override]
        """It follows the map and the exclusion rule, so that what is derived follows them too."""
        rules = f"{self.reading} {self.excludes_early_ends}"
        versions = f"{_ENGINE_VERSION} {TableTask.engine_version} {rules}"
        return zlib.crc32(versions.encode()) >> 1

    @cached_property
    def _table(self) -> TableTask:
        read = TableSettings.model_validate_json(self.reading) if self.reading else _WITHOUT_A_MAP
        return TableTask(read.model_copy(update={"conditions": self.settings.conditions}))

    @cached_property
    def _reader(self) -> Reader:
        return Reader(self._table)

    def _read(self, trials: pl.DataFrame) -> Read:
        """Measures and each twin ask about the same trials in turn."""
        if not (last := self._last_read) or last[0] is not trials:
            last = self._last_read = (
                trials,
                self._reader.read(trials if self.reading else trials[:0]),
            )
        return last[1]

    def _mapped(self, session: SessionData) -> SessionData:
        return replace(session, trials=self.analysed(session.trials))

    # The design

    def conditions(self) -> Sequence[str]:
        return self.settings.conditions

    def phases(self) -> Sequence[Phase]:
        return self._table.phases()

    def held_out(self) -> Sequence[str]:
        return self._table.held_out()

    def draw_schedule(self, condition: str, seed: int) -> Sequence[Step]:
        return ()

    def fewest_trials(self) -> int:
        return 1

    def whole_phase_trials(self, trials: int) -> int:
        return trials

    def objections(self) -> Mapping[str, str]:
        if self.settings.files and not stored_digest_of(self.settings.files):
            problem = (
                "Only the command `yoked study` can read a folder or zip by its name. Leave this "
                "out, and upload the files under Experiment."
            )
            return {"settings.files": problem}
        return {}

    # The participant

    def minutes(self) -> int:
        return self.settings.minutes

    def briefing(self) -> Json:
        return self.settings.model_dump(include={"points_column", "may_restart"})

    def reveal(self, step: Step) -> Json:
        return {}

    def score(self, step: Step, response: HostedResponse) -> Trial:
        own, column = own_columns(response.data), self.settings.points_column
        rt = own.get("rt")
        timed = isinstance(rt, int | float) and 0 <= rt <= _LONGEST_MS
        points = points_in(own.get(column)) if column else 0
        return self.scored(step, response, phase=PHASE, points=points, rt_ms=rt if timed else None)

    # Measures, lessons and twins

    def analysed(self, trials: pl.DataFrame) -> pl.DataFrame:
        return self._read(trials).trials

    @cached_property
    def measures_model(self) -> type[Schema]:
        return self._table.measures_model if self.reading else Schema

    @cached_property
    def twin_measures_model(self) -> type[Schema]:
        return self._table.twin_measures_model if self.reading else Schema

    def summarise(self, session: SessionData) -> Summary:
        if not self.reading:
            return Summary({})
        read, summary = self._read(session.trials), self._table.summarise(self._mapped(session))
        done = dict(read.trials["phase"].value_counts().rows())
        beyond = sum(max(done.get(phase.name, 0) - phase.trials, 0) for phase in self.phases())
        return Summary(
            summary.measures, {**summary.detail, UNREAD: read.unread.total(), BEYOND: beyond}
        )

    def intervals(self, session: SessionData) -> Mapping[str, Estimate]:
        return self._table.intervals(self._mapped(session)) if self.reading else {}

    def exclusion(self, session: SessionData) -> str | None:
        excluded = self.excludes_early_ends and ended_early(session.trials)
        return ENDED_EARLY if excluded else None

    def quality_flags(self, session: SessionData) -> Sequence[Flag]:
        flags = []
        if ended_early(session.trials):
            flags.append(Flag(ENDED_EARLY, self.exclusion_reasons[ENDED_EARLY]))
        if (runs := session.trials["run"].n_unique()) > 1:
            words = f"They began the experiment {runs} times. Only the last run is analysed."
            flags.append(Flag("restarted", words))
        if unread := self._read(session.trials).unread:
            words = (
                f"{unread.total()} trials are left out of measures and twins, because the map "
                f"cannot read their {' or '.join(unread)}."
            )
            flags.append(Flag("outside_map", words))
        return flags

    def lessons(self, trials: pl.DataFrame) -> Lessons:
        read = self.analysed(trials)
        return replace(self._table.lessons(read), trial=read["trial_index"].to_numpy())

    def watch(
        self, session: SessionData, lessons: Lessons, passes: int, encoding: Any, *, detailed: bool
    ) -> tuple[Sequence[Stage], Probes | None]:
        mapped = self._mapped(session)
        return defaults.session_stages(mapped, self._table.lessons(mapped.trials), passes), None

    def measure_twins(self, session: SessionData, run: Run, detail: Json | None) -> Measured:
        return self._table.measure_twins(self._mapped(session), run, detail)

    # The researcher

    def headlines(self) -> Mapping[str, str]:
        return self._table.headlines() if self.reading else {}

    def contrasts(self) -> Sequence[Contrast]:
        return self._table.contrasts() if self.reading else ()

    def session_panels(
        self, session: SessionData, person: Person, twins: Sequence[Twin]
    ) -> Sequence[Panel]:
        if not self.reading:
            return [_asking_for_a_map()]
        mapped = self._mapped(session)
        rows = mapped.trials["trial_index"].to_numpy()
        records = {
            key: replace(
                record,
                trials_seen=len(seen := rows[rows < record.trials_seen]),
                answers={name: column[seen] for name, column in record.answers.items()},
            )
            for key, record in person.twins.items()
        }
        return self._table.session_panels(mapped, replace(person, twins=records), twins)

    def study_panels(self, sample: Cohorts) -> Sequence[Panel]:
        return self._table.study_panels(sample) if self.reading else [_asking_for_a_map()]

    def methods(self) -> str:
        restarts = (
            "People who reloaded the page could start again, and only their last run was analysed."
            if self.settings.may_restart
            else "People who reloaded the page could not start again."
        )
        hosted = f"The experiment ran in participants' browsers, hosted by Yoked. {restarts}"
        if self.excludes_early_ends:
            hosted += " Anyone whose timeline the experiment cut short was excluded."
        return f"{hosted} {self._table.methods()}" if self.reading else hosted


def _asking_for_a_map() -> Panel:
    advice = "For curves, twins and tests, say under Experiment what the trials' columns mean."
    return Panel(name="map", title="Learning curves", waiting_for=advice)
