import pytest
from fastapi import FastAPI, Request, Response

from tests.support.browser import LAPTOP, PATIENCE_MS
from tests.support.experiments import library
from tests.support.server import serving


@pytest.fixture
def faulty_browser(chromium):
    """For experiments whose errors are the point."""
    context = chromium.new_context(**LAPTOP)
    context.set_default_timeout(PATIENCE_MS)
    yield context
    context.close()


@pytest.fixture
def other_host():
    """A second server, which stands for a CDN. It notes what it is asked."""
    app, asked = FastAPI(), []

    @app.get("/{path:path}")
    def give(path: str, request: Request):
        asked.append((path, dict(request.headers)))
        files = library(8, "html-keyboard-response")[0]
        return Response(files.get(path, b""), media_type="text/javascript")

    with serving(lambda _url: app) as url:
        yield url, asked
