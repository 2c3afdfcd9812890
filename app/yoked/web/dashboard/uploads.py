"""Describes the API's uploads. FastAPI would store a declared form before asking who sent it."""

from yoked.tasks.records import Json

FILES = {"type": "array", "items": {"type": "string", "format": "binary"}}


def multipart_body(required: Json, optional: Json | None = None) -> Json:
    """A route's `openapi_extra`, from the schema of each field."""
    form = {"type": "object", "properties": required | (optional or {}), "required": list(required)}
    return {"requestBody": {"required": True, "content": {"multipart/form-data": {"schema": form}}}}
