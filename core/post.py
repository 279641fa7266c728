"""What a source hands over: a post, an edit or a deletion."""

from datetime import UTC, datetime

from msgspec import Struct, field

# The longest post that any platform allows is X's 25,000 characters.
MAX_TEXT = 100_000
MAX_ID = 512


def now() -> datetime:
    return datetime.now(UTC)


class Post(Struct, frozen=True, kw_only=True, omit_defaults=True, tag="post"):
    """One message. Its key is `(source, scope, id)`: the same key twice is the same post."""

    source: str
    """The platform, such as `x` or `bluesky`, however the post reached us; `file` if it has none."""
    id: str
    """The source's own id, to the last digit and leading zero."""
    text: str
    scope: str = ""
    """What makes `id` unique when the source does not: a digest of a file row's content, say."""
    author: str | None = None
    url: str | None = None
    lang: str | None = None
    """As the source gives it. Without one, the assessment's detected language stands in."""
    created_at: datetime | None = None
    received_at: datetime = field(default_factory=now)
    """When Tocsin accepted it. Retention and latency count from here."""
    lat: float | None = None
    lon: float | None = None
    media: tuple[str, ...] = ()
    repost_of: str | None = None
    """The id, at the same source, of the post that this one passes on unchanged."""
    direct: bool = False
    """Sent to us, as an SMS or a phone call is, and not published. Two senders never share an incident."""


class Edit(Struct, frozen=True, kw_only=True, omit_defaults=True, tag="edit"):
    """A newer version of a post. The latest `edited_at` wins, in any order of arrival."""

    post: Post
    edited_at: datetime
    replaces: tuple[str, ...] = ()
    """The ids of earlier versions, where the source gives each version its own."""


class Deletion(Struct, frozen=True, kw_only=True, omit_defaults=True, tag="deletion"):
    """The post is withdrawn. This wins over the post and its edits, in any order of arrival."""

    source: str
    id: str
    scope: str = ""


Message = Post | Edit | Deletion
