"""What `yoked sweep`, `yoked power` and `yoked freeze` share about sweeps of designs."""

import textwrap
from collections.abc import Sequence
from typing import TYPE_CHECKING, Annotated, Any

import typer

if TYPE_CHECKING:
    from sqlalchemy import Engine

    from yoked.planning.recommendation import Recommendation
    from yoked.studies.store import Study
    from yoked.sweeps.designs.grid import NewDesignSweep
    from yoked.sweeps.designs.store import DesignSweep
    from yoked.tasks.panels import Panel

ModelsOption = Annotated[
    str | None,
    typer.Option(
        help="The models that play each design, separated by commas. By default, those of the "
        "study's twins and four built-in ones."
    ),
]
PeopleOption = Annotated[
    int | None,
    typer.Option(
        help="How many people to simulate from each model, in each condition. By default, 40 for "
        "a sweep and 150 for frozen predictions."
    ),
]
PilotOption = Annotated[
    str | None,
    typer.Option(help="A study of the same task, to whose real people the models are fitted."),
]

_WIDTH = 100


def asked_for(
    vary: Sequence[str], models: str | None, people: int | None, pilot: str | None
) -> "NewDesignSweep":
    from pydantic import ValidationError

    from yoked.analysis.grid import split_levels
    from yoked.errors import YokedError
    from yoked.studies.advice import in_plain_words
    from yoked.sweeps.designs.grid import NewDesignSweep, read_values

    levels: dict[str, list[Any]] = {}
    for option in vary:
        name, _, text = option.partition("=")
        if not (values := read_values(text)):
            raise YokedError(f"--vary {option} has no values. Write it as SETTING=1,2,3.")
        levels.setdefault(name.strip(), []).extend(values)
    given = {"vary": levels, "models": split_levels(models or ""), "pilot": pilot}
    try:
        return NewDesignSweep.model_validate(given | ({} if people is None else {"people": people}))
    except ValidationError as error:
        raise in_plain_words(error) from None


def start(engine: "Engine", study: "Study", new: "NewDesignSweep") -> "DesignSweep":
    from yoked.accounts.audit import command_line_actor
    from yoked.sweeps.designs.store import start_design_sweep

    with engine.begin() as connection:
        return start_design_sweep(connection, study=study, new=new, actor=command_line_actor())


def finish(engine: "Engine", study: "Study", sweep: "DesignSweep") -> "DesignSweep":
    """Raises if it fails, or is cancelled meanwhile."""
    from yoked.cli.sweeping import work_beside_workers
    from yoked.errors import YokedError
    from yoked.sweeps.designs.store import get_design_sweep

    def look() -> "DesignSweep":
        with engine.connect() as connection:
            return get_design_sweep(connection, sweep.id, study=study)

    def done_so_far() -> int | None:
        return now.steps_done if (now := look()).status == "running" else None

    work_beside_workers(engine, study.id, sweep.id, "Simulating", sweep.steps, done_so_far)
    if (ended := look()).status == "failed" or ended.status == "cancelled" != sweep.status:
        raise YokedError(ended.error or "Someone cancelled this sweep.")
    return ended


def echo_panels(panels: "Sequence[Panel]") -> None:
    """Those that have tables."""
    from yoked.reports.wording import table_text

    for panel in panels:
        if panel.tables:
            typer.echo(f"\n{panel.title}\n{textwrap.fill(panel.note, _WIDTH)}")
        for table in panel.tables:
            if table.name == "assumptions":
                _echo_list(table.title, [f"{about}: {text}" for about, text in table.rows])
            else:
                typer.echo(f"\n{table_text(table)}")


def echo_recommendation(recommendation: "Recommendation") -> None:
    changes = (
        f"{each.path}: from {each.before or 'nothing'} to {each.after or 'nothing'}"
        for each in recommendation.changes
    )
    _echo_list("Recommendation", [recommendation.summary, *recommendation.reasons, *changes])


def _echo_list(title: str, lines: Sequence[str]) -> None:
    wrapped = (textwrap.fill(line, _WIDTH, subsequent_indent="  ") for line in lines)
    typer.echo("\n".join(["", title, *wrapped]))
