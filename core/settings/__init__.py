"""Settings, from `TOCSIN_*` variables first and `tocsin.toml` second."""

import os
import tomllib
from pathlib import Path
from typing import Any

from pydantic import Field, SecretStr, ValidationError, field_validator
from pydantic_settings import BaseSettings, PydanticBaseSettingsSource, SettingsConfigDict
from pydantic_settings import SettingsError as UnparsedVariable

from ..errors import SettingsError
from .alerts import AlertSettings
from .console import ConsoleSettings
from .desk import DeskSettings
from .model import ModelSettings
from .retrain import RetrainSettings
from .sources import SourceSettings
from .stream import BrokerSettings, WorkerSettings

FILE_NAME = "tocsin.toml"


def _default_home() -> Path:
    return Path(os.environ.get("XDG_DATA_HOME") or "~/.local/share").expanduser() / "tocsin"


class Settings(BaseSettings):
    model_config = SettingsConfigDict(
        env_prefix="TOCSIN_", env_nested_delimiter="__", env_ignore_empty=True, frozen=True, extra="forbid"
    )

    home: Path = Field(default_factory=_default_home, description="The data folder.")
    kafka: str | None = Field(None, description="Kafka brokers, as `host:port`, with commas between.")
    database_url: SecretStr | None = Field(
        None, description="The database. Unset, SQLite in the data folder."
    )
    metrics_host: str = Field("127.0.0.1", description="Where `/metrics` and `/health` listen.")
    metrics_port: int | None = Field(
        None, ge=0, le=65535, description="Their port. Unset, each service has its own; 0 takes any free one."
    )
    model: ModelSettings = ModelSettings()
    broker: BrokerSettings = BrokerSettings()
    worker: WorkerSettings = WorkerSettings()
    sources: SourceSettings = SourceSettings()
    desk: DeskSettings = DeskSettings()
    console: ConsoleSettings = ConsoleSettings()
    alerts: AlertSettings = AlertSettings()
    retrain: RetrainSettings = RetrainSettings()

    @field_validator("home")
    @classmethod
    def _expand(cls, home: Path) -> Path:
        return home.expanduser().absolute()

    @classmethod
    def settings_customise_sources(
        cls,
        settings_cls: type[BaseSettings],
        init_settings: PydanticBaseSettingsSource,
        env_settings: PydanticBaseSettingsSource,
        dotenv_settings: PydanticBaseSettingsSource,
        file_secret_settings: PydanticBaseSettingsSource,
    ) -> tuple[PydanticBaseSettingsSource, ...]:
        return env_settings, init_settings

    def folder(self, *names: str) -> Path:
        """A folder in the data folder, made if need be. The data folder is private to its owner."""
        try:
            self.home.mkdir(mode=0o700, parents=True, exist_ok=True)
            folder = self.home.joinpath(*names)
            folder.mkdir(mode=0o700, parents=True, exist_ok=True)
        except OSError as error:
            raise SettingsError(
                f"Cannot use {self.home} as the data folder: {error.strerror}. Set TOCSIN_HOME to another."
            ) from None
        return folder


def settings_file() -> Path | None:
    """`TOCSIN_CONFIG`, or else the `tocsin.toml` of this folder or of the data folder."""
    if named := os.environ.get("TOCSIN_CONFIG"):
        return Path(named)
    home = Path(os.environ.get("TOCSIN_HOME") or _default_home()).expanduser()
    return next((path for path in (Path(FILE_NAME), home / FILE_NAME) if path.is_file()), None)


def load_settings() -> Settings:
    values: dict[str, Any] = {}
    if path := settings_file():
        try:
            values = tomllib.loads(path.read_text("utf-8-sig"))
        except (OSError, UnicodeDecodeError, tomllib.TOMLDecodeError) as error:
            raise SettingsError(f"Cannot read the settings in {path}: {error}") from None
    try:
        return Settings(**values)
    except UnparsedVariable as error:
        raise SettingsError(f"A TOCSIN_ variable cannot be read: {error}") from None
    except ValidationError as error:
        # Built by hand, because pydantic's own message repeats the value, which may be a secret.
        faults = (
            f"{'.'.join(map(str, fault['loc']))}: "
            + ("there is no such setting" if fault["type"] == "extra_forbidden" else fault["msg"])
            for fault in error.errors()
        )
        raise SettingsError(f"Wrong settings. {'; '.join(faults)}.") from None
