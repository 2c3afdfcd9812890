"""Freezes a design, its models' predictions and its planned tests, before anyone takes part."""

import os
import tomllib
from collections.abc import Iterator, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Annotated

from pydantic import Field, StringConstraints
from sqlalchemy import Connection, func, insert, select

import yoked
from yoked.accounts.audit import audit
from yoked.analysis.model_people import code_behind
from yoked.analysis.policies import policy_models
from yoked.analysis.steering import POLICY_FILES
from yoked.config import Config
from yoked.db.engine import temporary_engine
from yoked.db.tables.predictions import frozen_predictions
from yoked.db.tables.studies import studies
from yoked.decoding import decode_text
from yoked.errors import ConflictError, FieldError, TooLargeError
from yoked.models.registry import Source, files_of, find_model, find_policy
from yoked.planning.recommendation import findings_for
from yoked.reports.frozen.file import frozen_file
from yoked.reports.frozen.panels import predictions_panel
from yoked.reports.frozen.record import PlannedTest, Prediction, Record
from yoked.reports.frozen.stored import Frozen, list_frozen
from yoked.reports.results import marked_simulated
from yoked.sessions.marking import count_tests
from yoked.sessions.roster import has_real_sessions
from yoked.studies.adaptive import changed_code
from yoked.studies.files import write_toml
from yoked.studies.store import Study, get_study, lock_for_editing
from yoked.studies.versions import Version
from yoked.sweeps.designs.findings import Tried
from yoked.sweeps.designs.wording import assumptions
from yoked.tasks.adaptive import DISCRIMINATE, OUR_POLICIES, TEACH
from yoked.tasks.cohorts import Contrast
from yoked.tasks.columns import Schema
from yoked.tasks.factors import arms_of
from yoked.tasks.panels import Panel

PEOPLE_FOR_PREDICTIONS = 150
TOO_LATE = (
    "This study has real participants, so it is too late to freeze predictions. Copy the study, "
    "and freeze those of the copy."
)

_DESIGN = ("task", "settings", "factors", "yoking", "files")
_MOST_SOURCE_BYTES = 10_000_000
_YOKED = Path(yoked.__file__).parent
_SIMULATING = ("lessons.py", "fitting/*.py", "analysis/model_people.py", "stats/prediction.py")


class Promises(Schema):
    sweep: int | None = Field(
        default=None,
        ge=1,
        le=2**63 - 1,
        description="The sweep of designs whose predictions are frozen. By default, the newest "
        "that is up to date.",
    )
    version: int | None = Field(
        default=None, description="The version that you saw. It is refused if there is a newer."
    )
    tests: list[str] | None = Field(default=None, description="By default, all the main tests.")
    alpha: float = Field(default=0.05, ge=0.0001, le=0.2, description="The level of each test.")
    hypotheses: Annotated[str, StringConstraints(max_length=20_000, strip_whitespace=True)] = Field(
        default="", description="In your own words. They go into the file as they are."
    )


def plannable_tests(version: Version) -> list[Contrast]:
    """The task's main tests, but for those of twins alone or of a condition that is not run."""
    task, arms = version.task, arms_of(version.task).values()
    measures = {
        name for arm in arms for name in arm.counted(dict.fromkeys(arm.measures_model.model_fields))
    }

    def is_possible(test: Contrast) -> bool:
        run = [task.subgroups.get(name, (name,))[0] in version.targets for name in test.groups]
        return test.measure in measures and sum(run) > (test.against is None)

    return list(filter(is_possible, task.tests_to_plan()))


def draft_record(connection: Connection, *, study: Study, promises: Promises) -> Record:
    """What freezing would record now."""
    version, task = study.version, study.version.task
    if not (findings := findings_for(connection, study, promises.sweep)):
        raise ConflictError("This design has no predictions yet. Work them out first.")
    tried = findings.tried[findings.sweep.place_of(version) or 0]
    if not tried.expected:
        raise ConflictError(
            "Too few simulated people pass the exclusions for any prediction. Simulate more, or "
            "choose other models."
        )
    in_full = version.spec.model_copy(update={"settings": task.settings.model_dump(mode="json")})
    written = tomllib.loads(write_toml(in_full))
    counts = list(version.targets.values())
    return Record(
        slug=study.slug,
        title=version.spec.title,
        frozen_at=connection.execute(select(func.now())).scalar_one(),
        yoked_version=yoked.__version__,
        version=version.number,
        design_key=version.design,
        design={name: written[name] for name in _DESIGN if written.get(name)},
        methods=task.methods(),
        targets=version.targets,
        exclusions=dict(task.exclusion_reasons),
        hypotheses=promises.hypotheses.replace("\0", ""),
        tests=planned_tests(version, promises.tests),
        alpha=promises.alpha,
        measures={measure: task.headlines()[measure] for measure, _, _ in tried.expected},
        models=list(tried.models),
        assumptions=dict(assumptions(findings)),
        predictions=list(_predictions(tried, version)),
        included_shares={model: tried.included_share([model]) for model in tried.models},
        recovery={model: tried.recovery(model, counts) for model in tried.scores},
        code=dict(code_behind(task, tried.models)),
        test_sessions=count_tests(connection, study_id=study.id),
        earlier_digests=[each.digest for each in list_frozen(connection, study.id)],
    )


def planned_tests(version: Version, asked: Sequence[str] | None) -> list[PlannedTest]:
    possible = {each.name: each for each in plannable_tests(version)}
    if unknown := set(asked or ()) - possible.keys():
        problem = f"No test is called {min(unknown)!r:.60}. Choose from: {', '.join(possible)}."
        raise FieldError({"tests": problem})
    chosen = (each for name, each in possible.items() if asked is None or name in asked)
    return [PlannedTest(**vars(each)) for each in chosen]


def _predictions(tried: Tried, version: Version) -> Iterator[Prediction]:
    for (measure, cell, model), expected in tried.expected.items():
        share = expected.simulated / len(tried.included(model, cell))
        people = max(round(share * version.targets[cell]), 1)
        _, low, high = expected.interval(people)
        place = {"model": model, "measure": measure, "cell": cell}
        yield Prediction(**place, **expected._asdict(), people=people, low=low, high=high)


def preview_panel(config: Config, slug: str, sweep_id: int) -> Panel:
    """It opens its own connection, so that it can run in another process."""
    with temporary_engine(config) as engine, engine.connect() as connection:
        study = get_study(connection, slug)
        try:
            record = draft_record(connection, study=study, promises=Promises(sweep=sweep_id))
        except ConflictError as error:
            return Panel(name="predictions", title="Predictions", note=str(error))
    panel = predictions_panel(record, drawn=True)
    figures = list(map(marked_simulated, panel.figures))
    return replace(panel, title="The predictions, as they would be frozen now", figures=figures)


def freeze(connection: Connection, *, study: Study, promises: Promises, actor: str) -> Frozen:
    """Freezing the same again changes nothing. Anything else adds a file, and all are kept."""
    study = lock_for_editing(connection, study)
    if promises.version not in (None, study.version.number):
        raise ConflictError(
            f"Someone saved version {study.version.number} after you saw version "
            f"{promises.version}, so nothing was frozen. Look at the predictions again."
        )
    earlier = list_frozen(connection, study.id)
    if not earlier:
        refuse_if_too_late(connection, study)
    if problem := changed_code(study.version):
        raise ConflictError(f"{problem} Save the design with the new code first.")
    record, passing = (
        draft_record(connection, study=study, promises=promises),
        {"frozen_at", "earlier_digests"},
    )
    if earlier and earlier[0].record.model_dump(exclude=passing) == record.model_dump(
        exclude=passing
    ):
        return earlier[0]
    file = frozen_file(record, _sources(study.version, record.models))
    if code_behind(study.version.task, record.models) != record.code:
        raise ConflictError("A model's file was changed just now, so nothing was frozen.")
    # An enrolment shares a lock on this row, so none can slip in between the check and the commit.
    connection.execute(select(studies.c.id).where(studies.c.id == study.id).with_for_update())
    refuse_if_too_late(connection, study)
    number = earlier[0].number + 1 if earlier else 1
    connection.execute(
        insert(frozen_predictions).values(
            study_id=study.id,
            number=number,
            version_id=study.version.id,
            record=record.model_dump(mode="json"),
            name=file.name,
            digest=file.digest,
            file=file.content,
        )
    )
    detail = f"Froze the predictions for version {record.version}, with the digest {file.digest}."
    audit(connection, actor=actor, action="edit", study=study.slug, detail=detail)
    return Frozen(number, file.name, file.digest, record)


def refuse_if_too_late(connection: Connection, study: Study) -> None:
    if has_real_sessions(connection, study=study):
        raise ConflictError(TOO_LATE)


def _sources(version: Version, models: Sequence[str]) -> dict[str, str]:
    """By names that say nothing of where the server keeps them."""
    ours = [file for pattern in _SIMULATING for file in sorted(_YOKED.glob(pattern))]
    sources: list[Source] = list(map(find_model, models))
    for arm in (each for each in arms_of(version.task).values() if each.adaptive.phases):
        if arm.adaptive.policy in (DISCRIMINATE, TEACH):
            sources += map(find_model, policy_models(arm))
            ours += POLICY_FILES
        elif arm.adaptive.policy not in OUR_POLICIES:
            sources.append(find_policy(arm.adaptive.policy))
    files: dict[str, Path] = {}
    for source in sources:
        own = files_of(source)
        if source.is_ours:
            ours += own
        elif own:
            folder = Path(os.path.commonpath([file.parent for file in own]))
            files |= {f"{source.name}: {file.relative_to(folder)}": file for file in own}
    files |= {str(file.relative_to(_YOKED.parent)): file for file in sorted(ours)}
    if (size := sum(file.stat().st_size for file in files.values())) > _MOST_SOURCE_BYTES:
        raise TooLargeError(
            f"The models' source has {size:,} bytes, and a frozen file may hold "
            f"{_MOST_SOURCE_BYTES:,}. Move the model into a package of its own."
        )
    return {name: decode_text(file.read_bytes()) for name, file in files.items()}
