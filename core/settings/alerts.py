"""`[alerts]`: the webhook for teams with no Prometheus."""

from urllib.parse import urlsplit

from pydantic import Field, SecretStr, field_validator

from .section import Section


class AlertSettings(Section):
    webhook: SecretStr | None = Field(
        None, description="An address to POST to when a level-3 incident is left unclaimed."
    )
    token: SecretStr | None = Field(None, description="Sent to it as `Authorization: Bearer`.")
    unclaimed_minutes: float = Field(
        5, ge=0, le=1440, description="How long an incident may wait for a claim before the call."
    )
    include_text: bool = Field(
        False, description="Send each post's text too. It may hold the address of someone in danger."
    )

    @field_validator("webhook")
    @classmethod
    def _web_address(cls, webhook: SecretStr | None) -> SecretStr | None:
        url = webhook.get_secret_value() if webhook is not None else None
        if url is not None and not _is_web_address(url):
            raise ValueError("give one address that starts with http:// or https://")
        return webhook

    @field_validator("token")
    @classmethod
    def _fits_a_header(cls, token: SecretStr | None) -> SecretStr | None:
        if token and not all("!" <= letter <= "~" for letter in token.get_secret_value()):
            raise ValueError("a token is ASCII, with no spaces")
        return token


def _is_web_address(url: str) -> bool:
    try:
        parts = urlsplit(url)
        whole = parts.scheme in ("http", "https") and bool(parts.hostname) and parts.port != 0
    except ValueError:  # its message quotes a part of the address, which is a secret
        return False
    return whole and url.isprintable() and " " not in url
