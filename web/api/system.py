"""What an admin sets, and anyone may see."""

from typing import Annotated

from msgspec import Struct
from pydantic import Field

from ...core.retraining import Promotion, Run
from ...storage import models
from ...storage.one_post import deletion_of
from ...storage.sources import SourceStore
from ..access.callers import VIEWER, Admin
from ..context import Here
from .routes import Routes
from .values import Body, Line, PathKey

router = Routes("system", VIEWER)


class Keywords(Struct, frozen=True):
    words: list[str]
    from_settings: bool
    """No admin has set them, so the settings' own are watched."""


class Training(Struct, frozen=True):
    runs: list[Run]
    promotions: list[Promotion]


class NewKeywords(Body):
    words: Annotated[list[Line], Field(max_length=1000)] | None
    """Null goes back to the settings' own."""


class SourceName(Body):
    name: Annotated[str, Field(max_length=2000, pattern=r"^[^\x00]*$")]


@router.json("GET", "/training")
def training(context: Here) -> Training:
    """The trainer's latest runs, and the models that it has promoted. Newest first."""
    with context.database.read() as connection:
        return Training(models.runs(connection), models.list_promotions(connection))


@router.json("GET", "/keywords")
def keywords(context: Here) -> Keywords:
    words = SourceStore(context.database).keywords()
    return Keywords(list(context.settings.sources.keywords) if words is None else words, words is None)


@router.json("PUT", "/keywords")
def set_keywords(context: Here, user: Admin, given: NewKeywords) -> Keywords:
    """The live sources follow within seconds, with no restart."""
    SourceStore(context.database).set_keywords(given.words, user.name)
    return keywords(context)


@router.post("/sources/retire", status_code=204)
def retire_source(context: Here, _: Admin, given: SourceName) -> None:
    """Stop warning of a source that is gone for good. It is listed again if it reports again."""
    SourceStore(context.database).dismiss(given.name)


@router.delete("/posts/{pk}", status_code=204)
def erase_post(context: Here, _: Admin, pk: PathKey) -> None:
    """Erase its text, and that of its retweets, for good. An incident keeps its level, needs and history."""
    with context.database.read() as connection:
        deletion = deletion_of(connection, pk)
    context.inbox.put([deletion])
