"""The design and the targets that planning ends in, and applying them to a study."""

import hashlib
import math
from collections.abc import Collection, Sequence
from dataclasses import dataclass

from pydantic import Field
from sqlalchemy import Connection

from yoked.analysis.forecast import Forecast
from yoked.analysis.sample_sizes import Aim, Need, needs
from yoked.config import Config
from yoked.db.engine import temporary_engine
from yoked.errors import ConflictError, FieldError
from yoked.planning.store import read_forecast, request_plan
from yoked.recruitment.launch import StaleEditError, revise_study
from yoked.sessions.roster import has_real_sessions
from yoked.studies.changes import Change, changes_between, outline_of
from yoked.studies.spec import StudySpec
from yoked.studies.store import Study, get_study
from yoked.studies.validation import parse_spec
from yoked.studies.versions import enrolment_cap, targets_of
from yoked.sweeps.designs.findings import SIZES, Findings, read_findings
from yoked.sweeps.designs.grid import CandidateDesign, with_targets
from yoked.sweeps.designs.store import current_sweep, get_design_sweep
from yoked.sweeps.designs.wording import best_in_words
from yoked.tasks.protocol import AnyTask

_ROOM_ABOVE_FINISHERS = 1.15


class Wishes(Aim):
    test: list[str] | None = Field(
        default=None,
        description="The main tests that the targets must give power to. By default, all that "
        f"need at most {SIZES[-1]} people in each condition, or that the targets already serve.",
    )
    sweep: int | None = Field(
        default=None,
        ge=1,
        le=2**63 - 1,
        description="The sweep of designs to go by. By default, the newest that is up to date.",
    )

    @property
    def aim(self) -> Aim:
        return Aim(power=self.power, alpha=self.alpha)


@dataclass(frozen=True, kw_only=True)
class Recommendation:
    before: StudySpec
    spec: StudySpec
    summary: str
    reasons: Sequence[str]
    changes: Sequence[Change]
    tests: Sequence[Need]
    """The main tests, if this design has a plan."""
    powered: Collection[str]

    @property
    def key(self) -> str:
        """It changes with the study and with the advice, so only what was seen can be applied."""
        both = self.before.model_dump_json() + self.spec.model_dump_json()
        return hashlib.sha256(both.encode()).hexdigest()[:16]


def recommend(
    spec: StudySpec,
    task: AnyTask,
    *,
    forecast: Forecast | None,
    findings: Findings | None,
    wishes: Wishes,
) -> Recommendation | None:
    """The sweep's best design, with enough people for its recovery and for the main tests."""
    if not (forecast or findings):
        return None
    design = present = CandidateDesign({}, spec, task)
    reasons, sizes, share = [], [], 1.0
    if findings and findings.standings:
        best, count = findings.standings[0], len(findings.tried)
        if not best.tried.design.is_that_of(spec, task):
            design, forecast = best.tried.design, None
        rank = "needs the least of participants' time" if best.people else "does best"
        chosen = f"Of the {count} designs in sweep {findings.sweep.id}, this one {rank}. "
        reasons.append(chosen * (count > 1) + best_in_words(findings))
        sizes.append(best.people or 0)
        share = best.tried.included_share(findings.truths)
    tests = needs(forecast, targets=design.targets, aim=wishes.aim) if forecast else []
    powered = _powered(tests, wishes)
    if forecast:
        share = forecast.included_share
        sizes += [each.included or 0 for each in powered]
        reasons += _about_power(tests, powered, wishes)
        if not all(sizes):
            reasons.append("Fewer people would recover the models less, so no target is lowered.")
    elif not reasons:
        return None
    else:
        reasons.append("The main tests have no plan for this design yet, so no target is lowered.")
    people = max(sizes, default=0)
    # Recovery alone can take very few people, and must not leave the main tests without power.
    may_lower = forecast and (powered or wishes.test is not None) and sizes and all(sizes)
    present_targets = design.targets | {
        c: n for c, n in present.targets.items() if c in design.cells
    }
    targets = {cell: max(people, 0 if may_lower else now) for cell, now in present_targets.items()}
    finishers = math.ceil(sum(targets.values()) / max(share, 0.01))
    after = spec.model_copy(update={"settings": design.spec.settings})
    if targets != targets_of(spec, task) or design is not present:
        after = with_targets(after, design.task, targets)
    if enrolment_cap(after, targets) < finishers:
        cap = math.ceil(_ROOM_ABOVE_FINISHERS * finishers)
        after = after.model_copy(update={"max_enrolments": cap})
    if (minutes := round(design.minutes)) != (usual := round(present.minutes)):
        reasons.append(f"A session would take {minutes} minutes and not {usual}, so check the pay.")
    which = "Keep this design" if design is present else f"Run the design ({design.words})"
    size = " to ".join(f"{n:,}" for n in sorted({min(targets.values()), max(targets.values())}))
    return Recommendation(
        before=spec,
        spec=after,
        summary=f"{which}, with {size} included people in each condition. Expect to pay about "
        f"{finishers:,} finishers in all.",
        reasons=reasons,
        changes=changes_between(outline_of(spec, task), outline_of(after, design.task)),
        tests=tests,
        powered=[each.name for each in powered],
    )


def _powered(tests: Sequence[Need], wishes: Wishes) -> list[Need]:
    if (asked := wishes.test) is None:
        # A large study may be large for the sake of one demanding test.
        return [
            each
            for each in tests
            if each.included
            and (each.included <= SIZES[-1] or each.power_at_targets >= wishes.power)
        ]
    refuse_unknown_tests(asked, [each.name for each in tests])
    return [each for each in tests if each.included and each.name in asked]


def refuse_unknown_tests(asked: Collection[str], names: Sequence[str]) -> None:
    if names and (unknown := set(filter(None, asked)) - set(names)):
        problem = f"No main test is called {min(unknown)!r:.60}. Choose from: {', '.join(names)}."
        raise FieldError({"test": problem})


def _about_power(tests: Sequence[Need], powered: Sequence[Need], aim: Aim) -> list[str]:
    reasons = []
    if powered:
        most = max(powered, key=lambda each: each.included or 0)
        reasons.append(
            f"For {100 * aim.power:g}% power at α = {aim.alpha:g}, the most demanding test needs "
            f"{most.included:,} in each condition: {most.title}."
        )
    if rest := [each.title for each in tests if each not in powered]:
        reasons.append(f"The targets are not set for these tests: {'; '.join(rest)}.")
    return reasons


def findings_for(connection: Connection, study: Study, sweep_id: int | None) -> Findings | None:
    if sweep_id is None:
        sweep = current_sweep(connection, study=study)
        return read_findings(connection, sweep) if sweep else None
    sweep = get_design_sweep(connection, sweep_id, study=study)
    unfinished = sweep.status != "finished" and f"Sweep {sweep.id} has not finished."
    if problem := unfinished or sweep.outdated_for(study.version):
        raise ConflictError(f"{problem} Start a new sweep.")
    return read_findings(connection, sweep)


def stored_recommendation(config: Config, slug: str, wishes: Wishes) -> Recommendation | None:
    """None without a finished plan or sweep of designs. It can run in another process."""
    with temporary_engine(config) as engine, engine.connect() as connection:
        study = get_study(connection, slug)
        forecast = read_forecast(connection, study=study)
        findings = findings_for(connection, study, wishes.sweep)
    spec, task = study.version.spec, study.version.task
    return recommend(spec, task, forecast=forecast, findings=findings, wishes=wishes)


def apply_recommendation(
    connection: Connection,
    *,
    study: Study,
    recommendation: Recommendation | None,
    key: str,
    despite_participants: bool,
    public_url: str,
    actor: str,
) -> Study:
    """`key` is that of the recommendation that was seen. A repeat changes nothing."""
    if recommendation and not recommendation.changes:
        return study
    if not recommendation or (key, study.version.spec) != (
        recommendation.key,
        recommendation.before,
    ):
        raise StaleEditError(
            "The study or its recommendation has changed since you saw it, so nothing was saved. "
            "Look at the recommendation again."
        )
    if not despite_participants and has_real_sessions(connection, study=study):
        raise ConflictError(
            "This study has real participants, so nothing was saved. A new design would split its "
            "data, and new targets would move the point at which it stops. Confirm it, on "
            "the Plan tab or with --despite-participants, or copy the study instead."
        )
    study = revise_study(
        connection,
        study=study,
        spec=parse_spec(recommendation.spec.model_dump()),
        based_on=study.version.number,
        new_design=despite_participants,
        public_url=public_url,
        actor=actor,
    )
    request_plan(connection, study=study)
    return study


def applied_in_words(before: Study, after: Study) -> str:
    if after.version.id == before.version.id:
        return "The study is already as recommended, so there is no new version."
    return f"Saved the recommendation as version {after.version.number}."
