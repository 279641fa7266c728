"""A source's token, checked before a library can quote it in an error."""

import re

from pydantic import SecretStr

from ..core.errors import SettingsError


def bearer_token(secret: SecretStr | None, variable: str) -> str:
    token = secret.get_secret_value().strip().removeprefix("Bearer ") if secret else ""
    if not token:
        raise SettingsError(f"This source needs a token. Set {variable}.")
    if not re.fullmatch("[!-~]+", token):
        raise SettingsError(f"{variable} has a space or another character that no token has.")
    return token
