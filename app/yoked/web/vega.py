"""Serves the chart library, which vl-convert bundles, so that no JavaScript is vendored."""

import asyncio
import gzip
from concurrent.futures import ThreadPoolExecutor
from multiprocessing.context import SpawnProcess
from pathlib import Path

from fastapi import APIRouter, Request, Response
from fastapi.concurrency import run_in_threadpool

from yoked.reports.figures import vega_bundle_path, write_vega_bundle
from yoked.web.access import open_to
from yoked.web.dependencies import ServerConfig

router = APIRouter(include_in_schema=False)

_in_turn = ThreadPoolExecutor(1)


def _build_once(path: Path) -> None:
    """Not at low priority like other heavy work, since every figure waits for these few seconds."""
    if not path.exists():
        child = SpawnProcess(target=write_vega_bundle, args=(path,))
        child.start()
        child.join()
        if child.exitcode:
            raise RuntimeError("The chart library could not be built.")


@router.get("/static/vega.js")
@open_to("anyone")
async def vega_bundle(request: Request, config: ServerConfig) -> Response:
    path = vega_bundle_path(config.data_dir)
    headers = {"etag": f'"{path.stem}"', "vary": "accept-encoding"}
    if request.headers.get("if-none-match") == headers["etag"]:
        return Response(status_code=304, headers=headers)
    if not path.exists():
        await asyncio.wrap_future(_in_turn.submit(_build_once, path))
    script = await run_in_threadpool(path.read_bytes)
    if "gzip" in request.headers.get("accept-encoding", ""):
        headers["content-encoding"] = "gzip"
    else:
        script = await run_in_threadpool(gzip.decompress, script)
    return Response(script, media_type="text/javascript", headers=headers)
