"""`yoked serve` and `yoked worker`."""

import signal
import sys
from contextlib import nullcontext
from typing import Annotated

import typer


def exit_on_sigterm() -> None:
    """As an ordinary exit, which stops everything that the command started."""
    signal.signal(signal.SIGTERM, lambda _signal, _frame: sys.exit(0))


def serve(
    host: Annotated[str, typer.Option(help="The address to listen on.")] = "127.0.0.1",
    port: Annotated[int, typer.Option(min=0, max=65535, help="The port to listen on.")] = 8000,
    worker: Annotated[bool, typer.Option(help="Also run a worker.")] = True,
) -> None:
    """Start Yoked, and print the links to open.

    It runs the web server and a worker, which trains twins in the background. Without
    YOKED_DATABASE_URL it also runs a Postgres of its own. The database is first brought up to date.
    """
    from yoked.cli.database import open_database
    from yoked.cli.welcome import print_welcome
    from yoked.config import Config
    from yoked.jobs.supervisor import running_worker
    from yoked.operations.address import storing_address
    from yoked.operations.backup import clear_leftovers
    from yoked.recruitment.checklist import is_local
    from yoked.sessions.erase import erase_again
    from yoked.studies.pilots import add_pilots
    from yoked.web.server import listen, run_server

    exit_on_sigterm()
    with listen(host, port) as socket, open_database() as database:
        config = database.config
        if "public_url" not in Config().model_fields_set:
            local = f"http://localhost:{socket.getsockname()[1]}"
            config = config.model_copy(update={"public_url": local})
        clear_leftovers(config)
        with database.engine.begin() as connection:
            add_pilots(connection, local=is_local(config.public_url))
            # In case the database was put back by other means than `yoked restore`.
            erase_again(connection, ledger=config.erasure_ledger)
        with storing_address(config), running_worker(config) if worker else nullcontext():
            print_welcome(config, database.engine)
            run_server(config, socket)


def work() -> None:
    """Run a worker, which trains twins in the background.

    `yoked serve` already runs one. Add as many as you like, on any machine that reaches the
    database.
    """
    from yoked.cli.database import open_database
    from yoked.jobs.supervisor import running_worker

    exit_on_sigterm()
    with open_database() as database, running_worker(database.config):
        typer.echo("The worker is running. Stop it with Ctrl-C.")
        while True:
            signal.pause()
