"""`yoked power`."""

import textwrap
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from yoked.cli.sweep_designs import echo_panels, echo_recommendation

if TYPE_CHECKING:
    from yoked.planning.recommendation import Recommendation, Wishes
    from yoked.studies.spec import StudySpec
    from yoked.studies.store import Study
    from yoked.sweeps.designs.findings import Findings


def power(
    source: Annotated[
        str,
        typer.Argument(
            metavar="STUDY",
            help="A study's slug, a study file ending in .toml, or a task's name for its default "
            "settings. Only a slug needs the database.",
        ),
    ],
    wanted: Annotated[float, typer.Option("--power", help="The power to aim for.")] = 0.8,
    alpha: Annotated[float, typer.Option(help="The level of each test.")] = 0.05,
    out: Annotated[
        Path | None, typer.Option(help="A new folder for the table and a report with the figures.")
    ] = None,
    stored: Annotated[
        bool, typer.Option("--study", help="Take STUDY as a slug, though a task has that name.")
    ] = False,
    test: Annotated[
        list[str] | None,
        typer.Option(
            help="A test that the recommended targets must give power to, by the name that "
            "this command prints. Give it once for each. By default, every test that needs at "
            "most 200 people a condition, or that the present targets serve."
        ),
    ] = None,
    sweep: Annotated[
        int | None,
        typer.Option(help="The sweep of designs to go by. By default, the study's newest."),
    ] = None,
    apply: Annotated[
        bool, typer.Option("--apply", help="Save the recommended design and targets.")
    ] = False,
    despite_participants: Annotated[
        bool, typer.Option("--despite-participants", help="Apply it though real people took part.")
    ] = False,
) -> None:
    """Work out how many people a study needs.

    It simulates people who play the study's design, and prints the sample that each main test
    needs, what the study's twins predict, and a recommended design and targets.
    """
    from contextlib import nullcontext

    from pydantic import ValidationError

    from yoked.analysis.forecast import Planner
    from yoked.analysis.sample_sizes import planned_effects
    from yoked.cli.progress import progress_bar
    from yoked.datasets.staging import staged
    from yoked.errors import FieldError, YokedError
    from yoked.planning.files import write_plan
    from yoked.planning.panels import plan_panels
    from yoked.planning.recommendation import Wishes, recommend, refuse_unknown_tests
    from yoked.studies.validation import bind_task, check_design
    from yoked.studies.versions import targets_of

    try:
        wishes = Wishes(power=wanted, alpha=alpha, test=test, sweep=sweep)
    except ValidationError as error:
        raise FieldError.from_validation(error) from None
    study, findings, aim = None, None, wishes.aim
    if not (spec := _unstored_spec(source, stored=stored)):
        study, findings = _stored(source, wishes)
        spec = study.version.spec
    elif apply or sweep:
        raise YokedError("--apply and --sweep need a stored study. Give its slug.")
    task = bind_task(spec)
    check_design(spec)
    planner, targets = Planner(task, task.twins(spec.twins)), targets_of(spec, task)
    # So that a misspelt name is found before the long work.
    refuse_unknown_tests(test or (), [t.name for t in planner.outlook.effects or task.contrasts()])
    with staged(out) if out else nullcontext() as draft:
        results = []
        with progress_bar("Simulating", len(steps := planner.steps())) as advance:
            for step in steps:
                results.append(step())
                advance(1)
        forecast = planner.forecast(results)
        recommendation = recommend(spec, task, forecast=forecast, findings=findings, wishes=wishes)
        if draft:
            with progress_bar("Drawing figures", None):
                write_plan(draft, title=spec.title, forecast=forecast, targets=targets, aim=aim)
    typer.echo(f"A plan for {spec.title}, from simulations and published results.")
    echo_panels(plan_panels(forecast, targets=targets, aim=aim))
    if recommendation:
        echo_recommendation(recommendation)
    if not test and (names := [each.name for each in planned_effects(forecast, targets)]):
        advice = f"To plan for some tests only, add --test NAME for each: {', '.join(names)}."
        typer.echo(f"\n{textwrap.fill(advice, 100)}")
    if study and recommendation and apply:
        _apply(study, recommendation, despite_participants=despite_participants)
    elif study and recommendation and recommendation.changes:
        typer.echo("\nTo save these changes, add: --apply")
    typer.echo(f"\nWrote {out}" if out else "\nFor the figures, add: --out FOLDER")


def _unstored_spec(source: str, *, stored: bool) -> "StudySpec | None":
    from yoked.studies.files import read_toml
    from yoked.studies.validation import parse_spec
    from yoked.tasks.registry import task_names

    if source.lower().endswith(".toml") or "/" in source:
        return read_toml(Path(source).read_bytes())
    if source in task_names() and not stored:
        return parse_spec(
            {"slug": "plan", "title": f"the {source} task's defaults", "task": source}
        )
    return None


def _stored(slug: str, wishes: "Wishes") -> tuple["Study", "Findings | None"]:
    from yoked.cli.database import open_database
    from yoked.planning.recommendation import findings_for
    from yoked.studies.store import get_study

    with open_database() as database, database.engine.connect() as connection:
        study = get_study(connection, slug)
        return study, findings_for(connection, study, wishes.sweep)


def _apply(study: "Study", recommendation: "Recommendation", *, despite_participants: bool) -> None:
    from yoked.accounts.audit import command_line_actor
    from yoked.cli.database import open_database
    from yoked.planning.recommendation import applied_in_words, apply_recommendation

    with open_database() as database, database.engine.begin() as connection:
        saved = apply_recommendation(
            connection,
            study=study,
            recommendation=recommendation,
            key=recommendation.key,
            despite_participants=despite_participants,
            public_url=database.config.public_url,
            actor=command_line_actor(),
        )
    typer.echo(f"\n{applied_in_words(study, saved)}")
