"""`[sources]`: where posts come from."""

from typing import Annotated, Literal

from pydantic import BeforeValidator, Field, SecretStr
from pydantic_settings import NoDecode

from .section import Section


def _listed(value: object) -> object:
    """A variable holds a list as `flood, #rescue`."""
    if isinstance(value, str):
        return [word for part in value.strip("[]").split(",") if (word := part.strip(" \"'"))]
    return value


Words = Annotated[tuple[str, ...], NoDecode, BeforeValidator(_listed)]


class XSettings(Section):
    bearer_token: SecretStr | None = Field(None, description="The app's bearer token.")
    rules: tuple[str, ...] = Field(
        (), description="Rules in X's own query language, watched as well as the keywords."
    )
    daily_cap: int = Field(
        10_000, ge=0, description="The most posts to read, and pay for, in a UTC day. 0 is no cap."
    )
    search_seconds: float = Field(60, gt=0, description="How often `x-search` asks for new posts.")
    search_hours: float = Field(
        1, gt=0, le=167, description="How far back `x-search` reaches when it has no position yet."
    )
    compliance_hours: float = Field(
        12, gt=0, description="How often to ask X which of the posts taken have been deleted."
    )
    url: str = Field("https://api.x.com", pattern="^https?://", description="Where the API is.")


class BlueskySettings(Section):
    url: str = Field(
        "wss://jetstream2.us-east.bsky.network/subscribe",
        pattern="^wss?://",
        description="The Jetstream server.",
    )


class MastodonSettings(Section):
    url: str | None = Field(
        None, pattern="^https?://", description="The server, such as `https://mastodon.social`."
    )
    token: SecretStr | None = Field(None, description="An access token with the scope `read:statuses`.")
    timeline: Literal["hashtags", "public", "local"] = Field(
        "hashtags",
        description="`hashtags` follows each keyword as a tag. `public` and `local` read that whole timeline "
        "as well, and keep what has a keyword, or everything if there are none.",
    )


class EndpointSettings(Section):
    token: SecretStr | None = Field(
        None, description="What a sender must show: 16 characters or more. There is no endpoint without it."
    )
    host: str = Field("127.0.0.1", description="Where the endpoint listens.")
    port: int = Field(8081, ge=0, le=65535, description="Its port.")
    posts_per_second: int = Field(
        20_000, gt=0, description="Senders who pass this rate, over ten seconds, are told to wait."
    )


class SourceSettings(Section):
    keywords: Words = Field(
        (), description="Words, phrases and #tags to watch, until an admin sets them in the console."
    )
    languages: Words = Field((), description="Take only live posts in these languages. Unset, take all.")
    x: XSettings = XSettings()
    bluesky: BlueskySettings = BlueskySettings()
    mastodon: MastodonSettings = MastodonSettings()
    http: EndpointSettings = EndpointSettings()
