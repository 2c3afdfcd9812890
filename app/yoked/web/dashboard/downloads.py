"""Large responses, and those that a browser saves as a file."""

from typing import Annotated, Any

import orjson
from fastapi import Query, Response

from yoked.reports.figures import FIGURE_FORMATS, FigureFormat, render_figure
from yoked.tasks.panels import Figure
from yoked.web.offload import run_in_child_process

PICTURE: dict[int | str, dict[str, Any]] = {
    200: {"content": {media_type: {} for media_type in FIGURE_FORMATS.values()}}
}
HTML: dict[int | str, dict[str, Any]] = {200: {"content": {"text/html": {}}}}
"""A route's `responses`."""
JournalWidth = Annotated[
    float | None, Query(description="The file is this wide, with type of at least 7 pt.")
]


def json_response(content: object) -> Response:
    """Far faster than FastAPI's own, for charts' rows."""
    body = orjson.dumps(content, option=orjson.OPT_SERIALIZE_NUMPY)
    return Response(body, media_type="application/json")


def attachment(content: str | bytes, *, name: str, media_type: str) -> Response:
    headers = {"content-disposition": f'attachment; filename="{name}"'}
    return Response(content, media_type=media_type, headers=headers)


async def picture_response(
    figure: Figure, file_format: FigureFormat, width_mm: float | None, *, stem: str
) -> Response:
    picture = await run_in_child_process(render_figure, figure.spec, file_format, width_mm)
    stem += "" if width_mm is None else f"-{width_mm:g}mm"
    return attachment(picture, name=f"{stem}.{file_format}", media_type=FIGURE_FORMATS[file_format])
