"""Routes that answer with msgspec's structs, which FastAPI can neither encode nor describe."""

from collections.abc import Callable
from functools import wraps
from typing import Any, TypeVar, get_type_hints

import msgspec
from fastapi import APIRouter, Response, params

Handler = TypeVar("Handler", bound=Callable[..., Any])

_REFERENCE = "#/components/schemas/{name}"
_described: list[Any] = []


class Problem(msgspec.Struct, frozen=True):
    detail: str
    """What went wrong, in words that can be shown."""


def content(kind: Any) -> dict[str, Any]:
    """The OpenAPI description of a JSON body of this type."""
    _described.append(kind)
    (schema,), _ = msgspec.json.schema_components([kind], ref_template=_REFERENCE)
    return {"content": {"application/json": {"schema": schema}}}


def components() -> dict[str, Any]:
    """The schemas that `content` has referred to."""
    return msgspec.json.schema_components(_described, ref_template=_REFERENCE)[1]


PROBLEMS: dict[int | str, dict[str, Any]] = {
    status: {"description": meaning, **content(Problem)}
    for status, meaning in {
        400: "The request cannot be read, or names an unknown host.",
        401: "Not signed in.",
        403: "The role does not allow it, or another site sent it.",
        404: "There is no such thing.",
        409: "Someone else holds the incident, or its state has changed.",
        422: "A value is wrong.",
        429: "Too many wrong passwords.",
        503: "The database is away. Try again.",
    }.items()
}


class Routes(APIRouter):
    def __init__(self, tag: str, role: params.Depends) -> None:
        """Every route here needs at least `role`."""
        super().__init__(tags=[tag], dependencies=[role])

    def json(self, method: str, path: str) -> Callable[[Handler], Handler]:
        """The handler may block. Its return annotation is what the API documents."""

        def add(handler: Handler) -> Handler:
            @wraps(handler)
            def encoded(**arguments: Any) -> Response:
                return Response(msgspec.json.encode(handler(**arguments)), media_type="application/json")

            answer = content(get_type_hints(handler)["return"])
            self.add_api_route(path, encoded, methods=[method], response_model=None, responses={200: answer})
            return handler

        return add
