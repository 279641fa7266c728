"""The routes and the page, put together."""

from collections.abc import Awaitable, Callable
from importlib.metadata import version
from pathlib import Path
from typing import Any

from fastapi import FastAPI, Request
from fastapi.exceptions import RequestValidationError
from fastapi.responses import JSONResponse
from starlette.middleware.gzip import GZipMiddleware
from starlette.routing import Mount, Route
from starlette.staticfiles import StaticFiles

from ..core.errors import InputError, StorageError
from ..core.handover import Stopped
from ..core.incident import Conflict, NotFound
from .access.callers import VIEWER
from .access.guard import Guard
from .api import acting, export, live, reading, session, system
from .api.routes import PROBLEMS, components
from .context import Context
from .outlines import outlines

STATIC = Path(__file__).parent / "static"
MAX_BODY = 512 * 1024
_STATUSES = {NotFound: 404, Conflict: 409, InputError: 422, StorageError: 503, Stopped: 503}


def create_app(context: Context) -> FastAPI:
    app = FastAPI(
        title="Tocsin",
        summary="The incidents that Tocsin has found, and what operators do about them.",
        version=version("tocsin"),
        openapi_url=None,
        redirect_slashes=False,
        max_body_size=MAX_BODY,
        generate_unique_id_function=lambda route: route.name,
        # A trace would carry what operators search for.
        telemetry={"tracing": False, "metrics": False, "logs": False, "auto_configure": False},
    )
    app.state.context = context
    for module in (session, reading, acting, live, export, system):
        app.include_router(module.router, prefix="/api", responses=PROBLEMS)

    @app.get("/api/openapi.json", include_in_schema=False, dependencies=[VIEWER])
    def openapi() -> JSONResponse:
        document: dict[str, Any] = app.openapi()
        document["components"]["schemas"].update(components())
        return JSONResponse(document)

    # Not under /api, where nothing is cached. Its finer coasts would tell a stranger the region.
    app.get("/outlines.json", include_in_schema=False, dependencies=[VIEWER])(outlines)
    files = StaticFiles(directory=STATIC, html=True)
    app.routes.extend([Route("/", files), Mount("/static", files)])
    for kind, status in _STATUSES.items():
        app.add_exception_handler(kind, _answering(status))
    app.exception_handler(RequestValidationError)(_invalid)
    app.add_middleware(GZipMiddleware, compresslevel=1)
    app.add_middleware(Guard, settings=context.settings.console)
    return app


def _answering(status: int) -> Callable[[Request, Exception], Awaitable[JSONResponse]]:
    async def answer(_: Request, error: Exception) -> JSONResponse:
        return JSONResponse({"detail": str(error)}, status)

    return answer


async def _invalid(_: Request, error: RequestValidationError) -> JSONResponse:
    """FastAPI's own answer repeats the value, which may be a password."""
    faults = (
        f"{'.'.join(map(str, fault['loc'][1:] or fault['loc']))[:80]}: {fault['msg']}"
        for fault in error.errors()[:5]
    )
    return JSONResponse({"detail": "; ".join(faults).encode(errors="replace").decode()}, 422)
