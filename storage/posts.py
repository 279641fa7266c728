"""A post's key, and a post as the workers hold it once it has a row."""

from hashlib import blake2b
from typing import Any

from msgspec import Struct
from sqlalchemy import Row

from ..core.assessment import Assessment, Dialect
from ..core.post import Post


class StoredPost(Struct, frozen=True, gc=False):
    pk: int
    key: bytes
    original_key: bytes | None
    """The key of the post that this one passes on."""
    post: Post
    assessment: Assessment
    again: bool = False
    """It had been assessed before: it was edited, or marked pending again."""


def post_key(source: str, scope: str, id: str) -> bytes:
    """Of one size whatever the id, so that the index stays small and a tombstone names nobody."""
    spelt = f"{len(source)}:{source}{len(scope)}:{scope}{id}"
    return blake2b(spelt.encode(errors="surrogatepass"), digest_size=16).digest()


def post_of(row: Row[Any]) -> Post:
    """From a row of `posts`."""
    return Post(
        source=row.source,
        scope=row.scope,
        id=row.id,
        text=row.text,
        author=row.author,
        url=row.url,
        lang=row.lang,
        created_at=row.created_at,
        received_at=row.received_at,
        lat=row.lat,
        lon=row.lon,
        media=tuple(row.media or ()),
        repost_of=row.repost_of,
        direct=row.direct,
    )


def assessment_of(row: Row[Any]) -> Assessment:
    """From an assessed row of `posts`. Its features stay in their own table."""
    dialect = row.dialect_country and Dialect(
        country=row.dialect_country,
        province=row.dialect_province,
        region=row.dialect_region,
        confidence=row.dialect_confidence,
        standard=row.dialect_standard,
        show=row.dialect_show,
    )
    return Assessment(
        lang=row.detected_lang,
        urgent=row.urgent,
        urgency=row.urgency,
        level=row.level,
        needs=row.needs,
        votes=row.votes,
        dialect=dialect,
        model=row.model,
        cues=tuple(row.cues or ()),
    )
