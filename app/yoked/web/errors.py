"""Turns errors into responses: JSON for the API, a page for people."""

import logging

import psycopg
import sqlalchemy.exc
from fastapi import FastAPI, Request, Response
from fastapi.exceptions import RequestValidationError
from fastapi.responses import JSONResponse
from starlette.exceptions import HTTPException
from starlette.requests import ClientDisconnect

from yoked import errors
from yoked.operations.storage import explain_outage
from yoked.web.templating import templates

log = logging.getLogger(__name__)

_STATUSES: dict[type[Exception], int] = {
    errors.UnknownTokenError: 401,
    errors.NotFoundError: 404,
    errors.ConflictError: 409,
    errors.GoneError: 410,
    errors.TooLargeError: 413,
    errors.FieldError: 422,
    errors.ThrottledError: 429,
    errors.UnavailableError: 503,
    errors.YokedError: 400,
}
_FAILURES = (sqlalchemy.exc.DBAPIError, sqlalchemy.exc.TimeoutError, psycopg.Error, OSError)


def error_response(
    request: Request, status: int, detail: str, problems: dict[str, str] | None = None
) -> Response:
    # Messages may quote the input, and half of a surrogate pair cannot be encoded.
    def clean(text: str) -> str:
        return text.encode(errors="replace").decode()

    if not request.url.path.startswith("/api/") and "text/html" in request.headers.get(
        "accept", ""
    ):
        context = {"status": status, "detail": clean(detail)}
        return templates.TemplateResponse(request, "error.html", context, status_code=status)
    by_field = {clean(path): clean(problem) for path, problem in (problems or {}).items()}
    return JSONResponse({"detail": clean(detail), "problems": by_field}, status_code=status)


async def _refused(request: Request, error: Exception) -> Response:
    status = next(_STATUSES[kind] for kind in type(error).__mro__ if kind in _STATUSES)
    return error_response(request, status, str(error), getattr(error, "problems", None))


async def _malformed(request: Request, error: Exception) -> Response:
    assert isinstance(error, RequestValidationError)
    problems = {
        ".".join(map(str, item["loc"][1:])) or "body": item["msg"] for item in error.errors()
    }
    return await _refused(request, errors.FieldError(problems))


async def _http_error(request: Request, error: Exception) -> Response:
    assert isinstance(error, HTTPException)
    response = error_response(request, error.status_code, error.detail)
    response.headers.update(error.headers or {})
    return response


async def _outage(request: Request, error: Exception) -> Response:
    cause = explain_outage(request.app.state.config, error)
    if cause is None:
        raise error
    log.warning("A request failed with %s. %s", type(error).__name__, cause)
    return error_response(request, 503, cause)


async def _hung_up(_request: Request, _error: Exception) -> Response:
    return Response(status_code=400)


def handle_errors(app: FastAPI) -> None:
    app.add_exception_handler(errors.YokedError, _refused)
    app.add_exception_handler(RequestValidationError, _malformed)
    app.add_exception_handler(HTTPException, _http_error)
    app.add_exception_handler(ClientDisconnect, _hung_up)
    for failure in _FAILURES:
        app.add_exception_handler(failure, _outage)
