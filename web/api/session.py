"""Signing in and out."""

import asyncio
import math
from concurrent.futures import ThreadPoolExecutor
from datetime import timedelta
from typing import Annotated

from fastapi import APIRouter, HTTPException, Request, Response
from fastapi.concurrency import run_in_threadpool
from pydantic import BaseModel, Field

from ...storage.users import Role, User
from ..access import accounts, callers, credentials
from ..access.attempts import allowances
from ..access.callers import Viewer
from ..context import Context, Here
from .values import Body, Line

router = APIRouter(tags=["session"])

# Guesses queue here, and take no thread or memory from the operators who are at work.
_HASHING = ThreadPoolExecutor(2, "passwords")


class Me(BaseModel):
    name: str
    role: Role


class Password(Body):
    name: Line
    password: Annotated[str, Field(max_length=accounts.MAX_PASSWORD)]


class Link(Body):
    secret: Line


@router.get("/session")
def who_am_i(user: Viewer) -> Me:
    return Me(name=user.name, role=user.role)


@router.post("/session")
async def sign_in(given: Password, request: Request, response: Response, context: Here) -> Me:
    """Sets a session cookie. A program uses a token instead."""
    name = accounts.canonical(given.name)
    device = await run_in_threadpool(_device, request, context, name)
    allowed = allowances(name, request.client.host if request.client else "", device)
    if wait := math.ceil(context.attempts.take(allowed)):
        advice = f"Wait {math.ceil(wait / 60)} min, or ask an admin for a sign-in link."
        raise HTTPException(429, f"Too many wrong passwords. {advice}", {"Retry-After": str(wait)})
    verifying = _HASHING.submit(accounts.verify, context.database, name, given.password)
    if (user := await asyncio.wrap_future(verifying)) is None:
        raise HTTPException(401, "The name or the password is wrong.")
    context.attempts.refund(allowed)
    return await run_in_threadpool(_begin, user, request, response, context)


@router.post("/session/link")
def sign_in_by_link(given: Link, request: Request, response: Response, context: Here) -> Me:
    """Spends the secret of a sign-in link, and sets a session cookie."""
    if (user := credentials.redeem(context.database, given.secret)) is None:
        raise HTTPException(
            401, "This link has been used, or has expired. `tocsin users link` makes another."
        )
    return _begin(user, request, response, context)


@router.delete("/session", status_code=204)
def sign_out(_: Viewer, request: Request, response: Response, context: Here) -> None:
    if secret := callers.cookie(request, "session"):
        credentials.revoke(context.database, secret)
    callers.set_cookie(request, response, "session", "", timedelta(0))


def _device(request: Request, context: Context, name: str) -> str | None:
    """The browser's device secret, if it has signed in as `name` before."""
    secret = callers.cookie(request, "device")
    user = credentials.holder(context.database, "device", secret) if secret else None
    return secret if user and user.name == name else None


def _begin(user: User, request: Request, response: Response, context: Context) -> Me:
    if earlier := callers.cookie(request, "session"):
        credentials.revoke(context.database, earlier)
    session = credentials.issue(context.database, "session", user.name, callers.session_life(context))
    callers.set_cookie(request, response, "session", session, credentials.LONGEST_SESSION)
    if not _device(request, context, user.name):
        device = credentials.issue(context.database, "device", user.name, credentials.DEVICE_LIFE)
        callers.set_cookie(request, response, "device", device, credentials.DEVICE_LIFE)
    return Me(name=user.name, role=user.role)
