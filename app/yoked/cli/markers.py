"""`yoked markers`."""

from contextlib import suppress
from typing import Annotated

import typer

from yoked.lab import DEFAULT_MARKER_PORT


def markers(
    link: Annotated[
        str, typer.Argument(help="The study's link, as the browser on this computer shows it.")
    ],
    port: Annotated[
        int, typer.Option(min=1024, max=65_535, help="The study's lab.marker_port.")
    ] = DEFAULT_MARKER_PORT,
    name: Annotated[str, typer.Option(help="The stream's name in a recorder.")] = "Yoked",
) -> None:
    """Send a lab session's event markers to a recorder.

    Run it on the stimulus computer. It offers the markers as a stream of Lab Streaming Layer.
    """
    from yoked.extras import require_extra

    if not name.strip():
        raise typer.BadParameter("A stream needs a name.", param_hint="--name")
    require_extra("lab", "pylsl")
    from yoked.lab.bridge import LOOPBACK, StudyPage, open_bridge

    page = StudyPage.at(link)
    with open_bridge(page, port=port, name=name, say=typer.echo) as server:
        typer.echo(f"The stream {name} is on offer. Waiting on {LOOPBACK}:{port} for {page}.")
        typer.echo("Press Ctrl-C to stop.")
        with suppress(KeyboardInterrupt):
            server.serve_forever()
