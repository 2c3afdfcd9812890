"""`yoked simulate`."""

from collections import Counter
from contextlib import AsyncExitStack
from typing import TYPE_CHECKING, Annotated

import typer

from yoked.cli.study import Slug

if TYPE_CHECKING:
    from yoked.simulation.crowd import Fate


def simulate(
    slug: Slug,
    participants: Annotated[
        int, typer.Option(min=1, help="How many to send. A few drop out.")
    ] = 12,
    url: Annotated[
        str | None,
        typer.Option(help="A running server's address. Without it, the command serves itself."),
    ] = None,
    token: Annotated[
        str | None, typer.Option(help="An API token, if this machine cannot reach the database.")
    ] = None,
    paced: Annotated[bool, typer.Option(help="Answer at a human pace, so you can watch.")] = False,
) -> None:
    """Try a study out with simulated participants.

    They make the same requests as a browser does, and are marked as simulated. The study need not
    be open, and no server need be running.
    """
    import asyncio

    fates = asyncio.run(_simulate(slug, participants, url, token, paced=paced))
    typer.echo(
        f"{fates['finished']} simulated participants finished; {fates['dropped out']} dropped out."
    )
    if away := fates["turned away"]:
        typer.echo(f"{away} found no free donor. Simulate more people in the donors' study first.")


async def _simulate(
    slug: str, participants: int, url: str | None, token: str | None, *, paced: bool
) -> "Counter[Fate]":
    from yoked.cli.database import open_database, read_config
    from yoked.cli.progress import progress_bar
    from yoked.simulation import crowd

    async with AsyncExitStack() as stack:
        if token:
            remote = crowd.remote_client(url or read_config().public_url)
            client = await stack.enter_async_context(remote)
            tickets = crowd.tickets_from_api(client, slug, token)
        else:
            database = stack.enter_context(open_database())
            opened = crowd.remote_client(url) if url else crowd.own_client(database.config)
            client = await stack.enter_async_context(opened)
            tickets = crowd.tickets_from_database(database.engine, slug)
        advance = stack.enter_context(progress_bar("Simulating", participants))
        return await crowd.simulate(
            client, tickets, participants=participants, paced=paced, progress=advance
        )
