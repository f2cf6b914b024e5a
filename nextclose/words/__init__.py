"""What nextclose says to people. Each entry of the files here is [English, Korean], with {names} for its values."""

import re
import tomllib
from collections.abc import Mapping
from dataclasses import dataclass
from datetime import date
from functools import cache
from importlib.resources import files
from typing import Any, Literal, Protocol, get_args

Language = Literal["en", "ko"]
Catalogue = dict[str, dict[str, list[str]]]

_LISTED = 5
_VALUE = re.compile(r"\{(\w+)\}")


class Noticed(Protocol):
    @property
    def code(self) -> str: ...
    @property
    def message(self) -> str: ...
    @property
    def values(self) -> Mapping[str, Any]: ...


@cache
def catalogue() -> Catalogue:
    """By section and key."""
    sections: Catalogue = {}
    for file in files(__package__).iterdir():
        if file.name.endswith(".toml"):
            sections |= tomllib.loads(file.read_text("utf-8"))
    return sections


def language_of(text: str) -> Language | None:
    """From ko, KO, ko-KR or ko_KR.UTF-8."""
    return next((each for each in get_args(Language) if re.fullmatch(rf"{each}([-_.].*)?", text.strip().lower())), None)


@dataclass(frozen=True)
class Words:
    language: Language = "en"

    def __call__(self, key: str, /, **values: object) -> str:
        text = self.of("commands", key) or self.of("brief", key) or self.of("words", key)
        if text is None:
            raise KeyError(key)
        return self._filled(text, values)

    def of(self, section: str, key: str) -> str | None:
        entry = catalogue()[section].get(key)
        return entry[self.language == "ko"] if entry else None

    def day(self, day: date) -> str:
        weekday, month = self("weekdays").split()[day.weekday()], self("months").split()[day.month - 1]
        return self("shortDay", weekday=weekday, month=month, day=day.day)

    def notice(self, notice: Noticed) -> str:
        """In English it is the notice's own message, which also says what to ask for."""
        key = f"{notice.code}_{notice.values.get('reason')}"
        if self.language == "en" or not (text := self.of("notices", key) or self.of("notices", notice.code)):
            return notice.message
        own = notice.values.get("by_ticker", {"": notice.values})
        said = [self._filled(f"{ticker}: {text}".lstrip(": "), values) for ticker, values in own.items()]
        return " ".join(said[:_LISTED] + [self("andMore", count=len(said) - _LISTED)] * (len(said) > _LISTED))

    def problem(self, code: str, detail: str, values: Mapping[str, Any]) -> str:
        """A cause that the catalogue lacks is given in English, and not dropped."""
        if self.language == "en":
            return detail
        if values.get("reason") == "holdings_refused":
            first = self.problem(code, detail, {**values, "reason": values.get("cause")})
            cause, advice = f"{values.get('ticker', '')}: {first}".lstrip(": "), self("couldGoOn")
            return self("holdingsRefused", tickers=values["tickers"], cause=cause) + advice * bool(
                values["could_go_on"]
            )
        cause = self.of("causes", values.get("reason") or values.get("unit") or code) or ""
        is_whole = cause and values.keys() >= set(_VALUE.findall(cause))
        return f"{self.of('titles', code)} {self._filled(cause, values) if is_whole else detail}"

    def _filled(self, text: str, values: Mapping[str, object]) -> str:
        return _VALUE.sub(lambda name: self._written(values[name[1]]), text)

    def _written(self, value: object) -> str:
        if not isinstance(value, list | tuple):
            return f"{value:,}" if isinstance(value, int | float) else str(value)
        more = f" {self('andMore', count=len(value) - _LISTED)}" * (len(value) > _LISTED)
        return ", ".join(map(str, value[-_LISTED:])) + more


ENGLISH = Words()
