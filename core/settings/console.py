"""`[console]`: the web server."""

from pathlib import Path
from typing import Self
from urllib.parse import urlsplit

from pydantic import Field, field_validator, model_validator

from .section import Section

DEFAULT_PORT = 8470


class ConsoleSettings(Section):
    host: str = Field("127.0.0.1", description="Where the console listens; `0.0.0.0` is every interface.")
    port: int | None = Field(
        None,
        ge=0,
        le=65535,
        description=f"Its port. Unset, {DEFAULT_PORT} or the next free one; 0 takes any.",
    )
    url: str | None = Field(
        None, description="The address that operators type, such as `https://192.168.1.20:8470`."
    )
    allowed_hosts: tuple[str, ...] = Field(
        (), description="Names that the console answers to, beside loopback and the one in `url`."
    )
    certificate: Path | None = Field(
        None, description="A PEM certificate chain. Set, the console speaks TLS."
    )
    key: Path | None = Field(None, description="Its private key, unless the certificate's file holds it.")
    trusted_proxies: tuple[str, ...] = Field(
        (), description="Addresses or networks of proxies whose `X-Forwarded-For` and `-Proto` are believed."
    )
    session_hours: float = Field(
        24, gt=0, le=720, description="A browser left closed this long is signed out."
    )
    tiles: str | None = Field(
        None, description="Your map tile server, such as `https://tiles.example.org/{z}/{x}/{y}.png`."
    )
    tiles_credit: str = Field("", description="The credit that the tiles' terms ask for, shown on the map.")

    @field_validator("url")
    @classmethod
    def _bare_address(cls, url: str | None) -> str | None:
        if url is not None and url.rstrip("/").lower() != origin(url):
            raise ValueError("give a scheme, a host and perhaps a port, with no path")
        return url and origin(url)

    @field_validator("tiles")
    @classmethod
    def _tile_template(cls, tiles: str | None) -> str | None:
        if tiles is not None and not (origin(tiles) and all(part in tiles for part in ("{z}", "{x}", "{y}"))):
            raise ValueError("the address must hold {z}, {x} and {y}")
        return tiles

    @model_validator(mode="after")
    def _key_has_certificate(self) -> Self:
        if self.key and not self.certificate:
            raise ValueError("`key` needs `certificate`")
        return self


def origin(url: str) -> str:
    """The scheme, host and port of an address. Raises `ValueError` unless it is plain HTTP or HTTPS."""
    parts = urlsplit(url)
    plain = all(letter.isascii() and (letter.isalnum() or letter in "-._:[]") for letter in parts.netloc)
    if parts.scheme not in ("http", "https") or not parts.hostname or not plain or parts.port == 0:
        raise ValueError("the address must start with http:// or https:// and one host name")
    return f"{parts.scheme}://{parts.netloc.lower()}"
