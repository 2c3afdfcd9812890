"""The links that a server prints as it starts."""

import typer
from sqlalchemy import Engine

from yoked.accounts.invitations import first_account_link
from yoked.config import Config
from yoked.recruitment.links import entry_link
from yoked.studies.pilots import pilot_slug
from yoked.studies.store import list_studies


def print_welcome(config: Config, engine: Engine) -> None:
    links = {"Dashboard": f"{config.public_url}/admin"}
    with engine.begin() as connection:
        if link := first_account_link(connection, public_url=config.public_url):
            links = {"Create your account": link} | links
        for study in list_studies(connection):
            if study.slug == pilot_slug(study.version.task.name) and study.status == "open":
                links[f"Try {study.slug}"] = entry_link(config.public_url, study.version)
    width = max(map(len, links))
    typer.echo("Yoked is running. Stop it with Ctrl-C.")
    for label, link in links.items():
        typer.echo(f"  {label:<{width}}  {link}")
