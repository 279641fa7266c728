"""Who sent a request, and whether their role allows it."""

from collections.abc import Callable
from datetime import timedelta
from typing import Annotated, get_args

from fastapi import Depends, HTTPException, Request, Response
from fastapi.security import HTTPBearer

from ...storage.users import Kind, Role, User
from ..context import Context, Here
from . import credentials

_RANKS: tuple[Role, ...] = get_args(Role)
_TOKENS = HTTPBearer(auto_error=False, scheme_name="token", description="From `tocsin users token NAME`.")


def cookie(request: Request, kind: Kind) -> str | None:
    return request.cookies.get(_cookie_name(request, kind))


def set_cookie(request: Request, response: Response, kind: Kind, secret: str, life: timedelta) -> None:
    response.set_cookie(
        _cookie_name(request, kind),
        secret,
        max_age=int(life.total_seconds()),
        secure=_secure(request),
        httponly=True,
        samesite="strict",
    )


def session_life(context: Context) -> timedelta:
    return timedelta(hours=context.settings.console.session_hours)


def identify(request: Request, context: Context) -> User | None:
    scheme, _, token = request.headers.get("authorization", "").partition(" ")
    if scheme.lower() == "bearer":
        return credentials.holder(context.database, "token", token.strip())
    secret = cookie(request, "session")
    return credentials.resume(context.database, secret, session_life(context)) if secret else None


def _at_least(role: Role) -> Callable[..., User]:
    def caller(request: Request, context: Here, _documented: Annotated[object, Depends(_TOKENS)]) -> User:
        user = identify(request, context)
        if user is None:
            raise HTTPException(401, "Sign in, or send an API token.", {"WWW-Authenticate": "Bearer"})
        if _RANKS.index(user.role) < _RANKS.index(role):
            raise HTTPException(403, f"This needs the role {role}; yours is {user.role}.")
        return user

    return caller


VIEWER, OPERATOR, ADMIN = (Depends(_at_least(role)) for role in _RANKS)
Viewer = Annotated[User, VIEWER]
Operator = Annotated[User, OPERATOR]
Admin = Annotated[User, ADMIN]


def _secure(request: Request) -> bool:
    """Behind a proxy that ends TLS, the request itself may be plain."""
    public = request.app.state.context.settings.console.url
    return request.url.scheme == "https" or public == f"https://{request.url.netloc.lower()}"


def _cookie_name(request: Request, kind: Kind) -> str:
    """Cookies ignore ports, so two consoles on one machine would sign each other's users out."""
    return f"{'__Host-' if _secure(request) else ''}tocsin-{kind}-{request.url.port or 'main'}"
