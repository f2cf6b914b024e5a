"""The forms in which a company's name, or a query, is compared."""

import re
import tomllib
from dataclasses import dataclass
from functools import lru_cache
from importlib.resources import files
from string import ascii_uppercase

from nextclose.market.tickers import normalise
from nextclose.sources.search import hangul

_KNOWN = tomllib.loads((files(__package__) / "names.toml").read_text("utf-8"))
FOREIGN: dict[str, list[str]] = _KNOWN["foreign"]
_ALSO_CALLED: dict[str, list[str]] = _KNOWN["korean"] | FOREIGN
_WORDS: dict[str, str] = _KNOWN["words"]
_LETTER_NAMES = (
    "에이 비 시 디 이 에프 지 에이치 아이 제이 케이 엘 엠 엔 오 피 큐 알 에스 티 유 브이 더블유 엑스 와이 제트 앤"
)
_LETTERS = str.maketrans(dict(zip(f"{ascii_uppercase}&", _LETTER_NAMES.split(), strict=True)))
_SAME = {"자동차": "차", "금융지주": "금융", "우선주": "우", "쥐": "지", "에치": "에이치"}
_VARIANT = re.compile("|".join(_SAME))
_LATIN = re.compile("[A-Z]+")
_LEGAL_FORM = re.compile(r"\b(INC|CORP|CORPORATION|CO|COMPANY|LTD|PLC|THE)\b|\(주\)|주식회사")
_PUNCTUATION = re.compile(r"[^\w&^/]")


@dataclass(frozen=True)
class Name:
    letters: str  # as it is written, without spaces and punctuation
    reading: str  # wholly in Hangul, as in 엘지화학
    keys: str  # that type the reading
    sound: str

    @classmethod
    def of(cls, text: str) -> "Name":
        spelled = normalise(hangul.unjoined(text))
        spelled = _LEGAL_FORM.sub("", spelled) or spelled
        translated = _PUNCTUATION.sub("", _LATIN.sub(lambda word: _WORDS.get(word[0], word[0]), spelled))
        reading = _in_one_spelling(translated.translate(_LETTERS))
        sound = hangul.sound(_in_one_spelling(translated))
        return cls(_PUNCTUATION.sub("", spelled), reading, hangul.keystrokes(reading), sound)


@lru_cache(maxsize=65_536)
def names_of(code: str, name: str | None) -> tuple[Name, ...]:
    return tuple(map(Name.of, filter(None, [name, *_ALSO_CALLED.get(code, ())])))


def _in_one_spelling(text: str) -> str:
    return _VARIANT.sub(lambda variant: _SAME[variant[0]], text)
