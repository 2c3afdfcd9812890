"""`yoked models`."""

import textwrap
from contextlib import suppress
from typing import TYPE_CHECKING, Annotated

import typer

if TYPE_CHECKING:
    from collections.abc import Iterator


def models(
    names: Annotated[
        list[str] | None, typer.Argument(help="Models, or files ending in .py. By default, all.")
    ] = None,
    check: Annotated[
        bool, typer.Option("--check", help="Also train each on made-up trials, to find mistakes.")
    ] = False,
    folder: Annotated[
        bool, typer.Option("--folder", help="Only print the folder for your own models.")
    ] = False,
) -> None:
    """List the models, or check one of your own.

    It gives each model's parameters and the tasks that it suits, and names the folder for your own.
    """
    from yoked.config import models_dir, process_config
    from yoked.errors import YokedError
    from yoked.models.registry import model_names

    if folder:
        # The data folder usually holds it, and must stay private.
        process_config().data_dir.mkdir(mode=0o700, parents=True, exist_ok=True)
        models_dir().mkdir(parents=True, exist_ok=True)
        typer.echo(models_dir())
        return
    failed = []
    for name in names or model_names():
        typer.echo(name)
        try:
            for paragraph in _about(name, check=check):
                typer.echo(
                    textwrap.fill(paragraph, 100, initial_indent="  ", subsequent_indent="    ")
                )
        except YokedError as error:
            failed.append(name)
            typer.echo(textwrap.indent(str(error), "  "))
        typer.echo()
    if not names:
        typer.echo(f"To add a model of your own, put its file in {models_dir()}")
    if failed and (names or check):
        raise YokedError(f"Mend {', '.join(failed)}, as described above.")


def _about(name: str, *, check: bool) -> "Iterator[str]":
    from yoked.analysis.sandbox import contained
    from yoked.analysis.settings import description_of
    from yoked.models.registry import find_model, named_on_command_line
    from yoked.tasks.registry import task_classes
    from yoked.testing.models import advice_on

    source = find_model(named_on_command_line(name))
    description = description_of(source)
    kinds = {}
    for task in task_classes():
        with suppress(Exception):  # It may need settings, or be broken.
            kinds[task.name] = task(task.settings_model()).layout.kind
    suited = ", ".join(task for task, kind in kinds.items() if kind in description.suits)
    yield description.about or "It has no docstring."
    yield f"Suits {', '.join(description.suits)} responses, and so: {suited or 'no task here'}."
    for each in description.parameters:
        span = f"{each.range.low:g} to {each.range.high:g}" if each.range else ""
        allowed = span or ", ".join(each.options)
        yield f"{each.name} = {each.default!r}{f' ({allowed})' if allowed else ''}  {each.about}"
    if check:
        yield from contained(source, advice_on, once=True)(source)
        yield "It passed every check."
