"""The `yoked` command."""

import atexit
import gc
import sys
from typing import Annotated, Any

import typer
from typer.core import TyperGroup

from yoked import __version__
from yoked.cli import (
    analyse,
    brain,
    compare,
    data,
    freeze,
    markers,
    models,
    operations,
    power,
    serve,
    simulate,
    study,
    sweep,
    user,
)
from yoked.pauses import keep_pauses_short

_ORDER_OF_WORK = (
    *("serve", "study", "models", "power", "sweep", "freeze", "verify", "simulate", "markers"),
    *("import", "export", "analyse", "compare", "brain", "replicate"),
    *("user", "worker", "doctor", "backup", "restore", "make-secret"),
)


class _InOrderOfWork(TyperGroup):
    """Typer would list `study`, which a newcomer needs first, after every single command."""

    def list_commands(self, ctx: Any) -> list[str]:
        return sorted(self.commands, key=_ORDER_OF_WORK.index)


# Plain help, as drawing it with Rich would double the time that `--help` takes.
app = typer.Typer(
    cls=_InOrderOfWork,
    no_args_is_help=True,
    add_completion=False,
    rich_markup_mode=None,
    pretty_exceptions_enable=False,
)


def _print_version(asked: bool) -> None:
    if asked:
        typer.echo(__version__)
        raise typer.Exit


@app.callback()
def options(
    _version: Annotated[
        bool, typer.Option("--version", callback=_print_version, help="Show the version.")
    ] = False,
) -> None:
    """Online learning experiments in which every participant has a twin: a model, such as a
    neural network, that learns from the same trials.

    Start with `yoked serve`, and open the link that it prints. `yoked COMMAND --help` explains a
    command. Commands name a study by its slug, the short name in its link.
    """


app.command("serve")(serve.serve)
app.command("worker")(serve.work)
app.add_typer(study.app, name="study")
app.add_typer(user.app, name="user")
app.command("analyse")(analyse.analyse)
app.command("compare")(compare.compare)
app.command("brain")(brain.brain)
app.command("models")(models.models)
app.command("replicate")(analyse.replicate)
app.command("sweep")(sweep.sweep)
app.command("power")(power.power)
app.command("freeze")(freeze.freeze)
app.command("verify")(freeze.verify)
app.command("simulate")(simulate.simulate)
app.command("markers")(markers.markers)
app.command("backup")(operations.backup)
app.command("restore")(operations.restore)
app.command("doctor")(operations.doctor)
app.command("make-secret")(operations.make_secret)
app.command("import")(data.import_study)
app.command("export")(data.export_study)


def main() -> None:
    # Python would spend most of a second collecting, at exit, the modules that were imported.
    atexit.register(gc.freeze)
    keep_pauses_short()
    try:
        app()
    except Exception as error:
        # Imported only now, because it loads pydantic.
        from yoked.errors import YokedError

        if not isinstance(error, YokedError | OSError):
            raise
        sys.exit(f"Error: {error}")
