"""Korean names as they are typed and as they sound."""

import re
import unicodedata

# On the usual keyboard, with Shift ignored. In Unicode's order of initials, vowels and finals.
_INITIAL_KEYS = "r r s e e f a q q t t d w w c z x v g"
_VOWEL_KEYS = "k p i p j p u p h hk hp hl y n nj np nl b m ml l"  # ㅐ is taken for ㅔ, which sounds the same
_FINAL_KEYS = "r r rt s sw sg e f fr fa fq ft fx fv fg a q qt t t d w c z x v g"
_INITIAL_SOUNDS = "k k n t t l m p p s s - j j j k t p h"
_VOWEL_SOUNDS = "a e ia ie o e io ie o oa oe oe io o o oe oi io - i i"  # ㅡ mostly stands for no vowel in a loanword
_FINAL_SOUNDS = "k k k n n n t l l l l l l l l m p p t t nk t t k t p h"
# Consonants that an input method has joined, when only initials are typed.
_JOINED = str.maketrans(
    {
        "ㄳ": "ㄱㅅ",
        "ㄵ": "ㄴㅈ",
        "ㄶ": "ㄴㅎ",
        "ㅄ": "ㅂㅅ",
        **{joined: f"ㄹ{second}" for joined, second in zip("ㄺㄻㄼㄽㄾㄿㅀ", "ㄱㅁㅂㅅㅌㅍㅎ", strict=True)},
    }
)
# English spelling, brought as near to those sounds as rules can. Applied in this order.
_SPELLINGS = [
    (re.compile(pattern), sound)
    for pattern, sound in (
        ("sh|c(?=[eiy])", "s"),
        ("ch|z", "j"),
        ("wh", "hw"),
        ("ph|[bfv]", "p"),
        ("x", "ks"),
        ("[cgq]", "k"),
        ("th|d", "t"),
        ("r", "l"),
        ("eu", ""),
        ("ee|y", "i"),
        ("eo|[uw]", "o"),
        ("a[ei]", "e"),
    )
]
_DOUBLED = re.compile(r"(.)\1+")
_INITIAL = re.compile("[ᄀ-ᄒ]")


def _by_letter(*tables: str) -> dict[int, str]:
    firsts = map(ord, "ᄀ\u1161\u11a8")
    return {
        first + place: word.strip("-")
        for first, table in zip(firsts, tables, strict=True)
        for place, word in enumerate(table.split())
    }


_KEYS = _by_letter(_INITIAL_KEYS, _VOWEL_KEYS, _FINAL_KEYS)
_SOUNDS = _by_letter(_INITIAL_SOUNDS, _VOWEL_SOUNDS, _FINAL_SOUNDS)


def unjoined(typed: str) -> str:
    return typed.translate(_JOINED)


def keystrokes(text: str) -> str:
    """In lower case. A syllable that is still being typed (삼서, 삼ㅅ) is then a prefix of 삼성."""
    return unicodedata.normalize("NFKD", text).translate(_KEYS)


def struck(latin: str) -> str:
    """The keystrokes of a Korean word that was typed with the keyboard still set to English."""
    return latin.lower().replace("o", "p")


def initials_pattern(text: str) -> re.Pattern[str] | None:
    """In which a lone consonant stands for any syllable that it starts. None if the text has no such consonant."""

    def syllables(consonant: re.Match[str]) -> str:
        first = ord(unicodedata.normalize("NFC", f"{consonant[0]}\u1161"))
        return f"[{chr(first)}-{chr(first + 21 * 28 - 1)}]"

    pattern, count = _INITIAL.subn(syllables, re.escape(text))
    return re.compile(pattern) if count else None


def sound(text: str) -> str:
    """Roughly the same for a name in Hangul and in Latin letters: 현대 and Hyundai are both hionte."""
    text = text.lower()
    for spelling, spoken in _SPELLINGS:
        text = spelling.sub(spoken, text)
    return _DOUBLED.sub(r"\1", unicodedata.normalize("NFKD", text).translate(_SOUNDS))
