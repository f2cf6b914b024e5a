"""The environment, read once at the entry point. docs/operations.md lists the variables."""

import os
from datetime import date
from pathlib import Path
from typing import Annotated, Any

from platformdirs import user_data_path
from pydantic import AfterValidator, BeforeValidator, Field, SecretStr, ValidationError
from pydantic_settings import BaseSettings, NoDecode, SettingsConfigDict

from nextclose.errors import InvalidRequestError
from nextclose.models.runtimes import Runtime
from nextclose.words import Language, language_of


def _split(value: object) -> object:
    return [part.strip() for part in value.split(",") if part.strip()] if isinstance(value, str) else value


def _pair(value: object) -> object:
    return value.split(":") if isinstance(value, str) else value


_Commas = BeforeValidator(_split)


class Settings(BaseSettings):
    model_config = SettingsConfigDict(env_prefix="NEXTCLOSE_", env_ignore_empty=True, frozen=True)

    home: Annotated[Path, AfterValidator(Path.expanduser)] = Field(
        default_factory=lambda: user_data_path("nextclose", appauthor=False)
    )
    source: str = "fdr"
    watchlist: Annotated[list[str], NoDecode, _Commas] = []
    closures: Annotated[list[Annotated[tuple[str, date], BeforeValidator(_pair)]], NoDecode, _Commas] = []
    database_url: SecretStr | None = None
    api_keys: Annotated[list[SecretStr], NoDecode, _Commas] = []
    cors_origins: Annotated[list[str], NoDecode, _Commas] = []
    downloads_per_minute: int = Field(600, ge=1)
    wait_seconds: float = Field(13, gt=0)
    runtime: Runtime | None = None  # by default lite, except in a server
    train_cron: str = "0 3 * * sun"
    train_config: Path | None = None
    hosts: Annotated[list[str], NoDecode, _Commas] = []  # the names under which /mcp is reached, besides this machine's
    notify: SecretStr | None = None  # Apprise's URLs
    holdings: Annotated[Path, AfterValidator(Path.expanduser)] | None = None
    lang: Annotated[Language, BeforeValidator(lambda text: language_of(text) or text)] = "en"

    @classmethod
    def from_environment(cls, **overrides: Any) -> "Settings":
        try:
            settings = cls(**overrides)
        except ValidationError as error:
            named = [{**fault, "loc": [f"NEXTCLOSE_{fault['loc'][0]}".upper()]} for fault in error.errors()]
            raise InvalidRequestError.of(named) from error
        if "api_keys" in settings.model_fields_set - overrides.keys() and not settings.api_keys:
            raise InvalidRequestError("NEXTCLOSE_API_KEYS is set but holds no key: add one, or unset it.")
        return settings

    @property
    def paths(self) -> list[Path]:
        """Empty for the default source."""
        return (
            [] if self.source == "fdr" else [Path(part).expanduser() for part in self.source.split(os.pathsep) if part]
        )

    @property
    def watched(self) -> list[str]:
        default = (
            ["LOCAL:50"] if self.paths else ["KOSPI:40", "KOSDAQ:10", "KS11", "AAPL", "MSFT", "NVDA", "AMZN", "GOOGL"]
        )
        return self.watchlist or default
