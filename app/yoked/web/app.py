"""Puts the web server together."""

import asyncio
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager

from anyio import CapacityLimiter
from fastapi import Depends, FastAPI
from fastapi.middleware.gzip import GZipMiddleware
from fastapi.staticfiles import StaticFiles
from starlette.types import ASGIApp

from yoked import __version__
from yoked.config import Config
from yoked.db.engine import POOL_SIZE, conninfo, open_engine
from yoked.resources import STATIC_DIR
from yoked.sessions.writer import TrialWriter
from yoked.tasks.registry import task_classes
from yoked.web import health, vega
from yoked.web.access import SignedOutError
from yoked.web.dashboard.held_forms import ask_to_sign_in
from yoked.web.dashboard.routers import ROUTERS as DASHBOARD_ROUTERS
from yoked.web.errors import handle_errors
from yoked.web.headers import SecurityHeaders
from yoked.web.participant import entry, experiment, files, lab, session, uploads
from yoked.web.repeats import answer_repeats, once_per_form

MAX_BODY_BYTES = 4_000_000
"""A route that takes files sets its own limit."""

# Routes are tried in this order, so the busiest comes first.
_ROUTERS = (
    uploads.router,
    session.router,
    lab.router,
    entry.router,
    files.router,
    experiment.router,
    health.router,
    vega.router,
)


class _App(FastAPI):
    def build_middleware_stack(self) -> ASGIApp:
        usual_way = super().build_middleware_stack()
        return uploads.UploadShortcut(self, usual_way, most_bytes=MAX_BODY_BYTES)


@asynccontextmanager
async def _lifespan(app: FastAPI) -> AsyncIterator[None]:
    config: Config = app.state.config
    app.state.engine = open_engine(config)
    app.state.transactions = asyncio.Semaphore(POOL_SIZE)
    app.state.password_checks = asyncio.Semaphore(1)
    app.state.form_threads = CapacityLimiter(2)
    app.state.results = {}
    app.state.writer = TrialWriter(app.state.engine, conninfo(config))
    try:
        async with app.state.writer.running():
            yield
    finally:
        app.state.engine.dispose()


def create_app(config: Config) -> FastAPI:
    """`config` must name a database that is up to date."""
    app = _App(
        title="Yoked",
        version=__version__,
        lifespan=_lifespan,
        openapi_url="/api/openapi.json",
        # FastAPI's own documentation pages load scripts from another host.
        docs_url=None,
        redoc_url=None,
        max_body_size=MAX_BODY_BYTES,
        # A trace would hold recruiters' identifiers, and looking for a tracer slows every upload.
        telemetry={"tracing": False, "metrics": False, "logs": False},
    )
    app.state.config = config
    for router in _ROUTERS:
        app.include_router(router)
    for router in DASHBOARD_ROUTERS:
        app.include_router(router, dependencies=[Depends(once_per_form)])
    for task in task_classes():
        files = StaticFiles(directory=task.static_dir, check_dir=False)
        app.mount(f"/static/tasks/{task.name}", GZipMiddleware(files))
    app.mount("/static", GZipMiddleware(StaticFiles(directory=STATIC_DIR)))
    answer_repeats(app)
    app.add_middleware(SecurityHeaders)
    handle_errors(app)
    app.add_exception_handler(SignedOutError, ask_to_sign_in)
    return app
