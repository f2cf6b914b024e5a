"""What a brief points out, most pressing first. On an ordinary day it is nothing."""

from collections.abc import Callable, Iterator, Mapping
from datetime import date
from functools import partial
from typing import cast

from nextclose.app.brief import writing
from nextclose.app.brief.watched import Watched
from nextclose.errors import NextcloseError, NotTradingError
from nextclose.forecasting.forecast import Answer
from nextclose.forecasting.options import ForecastOptions
from nextclose.forecasting.results import Forecast
from nextclose.market.bars import Notice
from nextclose.words import Words

Remarks = dict[str, str]  # by ticker, a few words or none

DAYS_AHEAD = 3  # within which earnings are told
_WIDE = 1.5  # times the usual
_NAMED = 2
_CAUSES = {
    "unknown_ticker": "unknown",
    "source_unavailable": "noPrices",
    "busy": "noPrices",
    "too_little_history": "tooNew",
}


def unusual_lines(watched: Watched, answers: Mapping[str, Answer], say: Words) -> Iterator[str]:
    """A line for each kind. `answers` have the weightiest first."""
    made = {text: each for text, each in answers.items() if isinstance(each, Forecast)}
    failed = {text: each for text, each in answers.items() if isinstance(each, NextcloseError)}
    stops = [(stop, made[stop.ticker]) for stop in watched.stops if stop.ticker in made]
    noticed = partial(_noticed, made)
    kinds: dict[str, Remarks] = {
        "isHalted": {
            text: say("since", day=each.values["last_trade"]) for text, each in failed.items() if _is_a_halt(each)
        },
        "isLeftOut": {text: _cause(each, say) for text, each in failed.items() if not _is_a_halt(each)},
        "isStale": {text: say("until", day=each.as_of) for text, each in made.items() if each.data.stale},
        "hasNoQuote": noticed("session_not_included", lambda each, notice: ""),
        "isPastStop": {
            stop.ticker: writing.price(each, stop.price) for stop, each in stops if stop.passed_at(each, [each.price])
        },
        "hasBadStop": {stop.ticker: "" for stop, each in stops if not stop.suits(each)},
        "hasSplit": noticed("level_shift", lambda each, notice: "" if _is_recent(each, notice) else None),
        "hasEarnings": noticed("earnings", lambda each, notice: str(notice.values["day"])),
        "closedOutside": _outside_their_bands(watched, made),
        "isWide": _wide(made, say),
    }
    for kind, remarks in kinds.items():
        names = {text: writing.short_name(watched.name_of(text, answers[text])) for text in list(remarks)[:_NAMED]}
        listed = ", ".join(f"{name} ({remarks[text]})" if remarks[text] else name for text, name in names.items())
        if remarks:
            yield f"• {say(kind)}: {listed}" + f" {say('andMore', count=len(remarks) - _NAMED)}" * (
                len(remarks) > _NAMED
            )


def _noticed(made: Mapping[str, Forecast], code: str, remark: Callable[[Forecast, Notice], str | None]) -> Remarks:
    found = {
        text: remark(each, notice) for text, each in made.items() for notice in each.notices if notice.code == code
    }
    return {text: words for text, words in found.items() if words is not None}


def _is_a_halt(refusal: NextcloseError) -> bool:
    return isinstance(refusal, NotTradingError) and "reason" not in refusal.values


def _cause(refusal: NextcloseError, say: Words) -> str:
    if refusal.values.get("reason") == "ends_early":
        return say("until", day=refusal.values["last_trade"])
    return say("seeRisk" if refusal.values.get("reason") == "no_rate" else _CAUSES.get(refusal.code, "seeRisk"))


def _is_recent(made: Forecast, split: Notice) -> bool:
    return made.series.market.days_between(max(cast(list[date], split.values["days"])), made.as_of) < DAYS_AHEAD


def _outside_their_bands(watched: Watched, made: Mapping[str, Forecast]) -> Remarks:
    """Against the forecast that stood when that day opened."""
    by_day: dict[date, list[str]] = {}
    for text, each in made.items():
        if each.last_change:
            by_day.setdefault(each.series.market.on_or_before(each.as_of, shift=-1), []).append(text)
    outside = set()
    for day, tickers in by_day.items():
        if day < watched.workspace.registry.versions().first_unseen:
            continue
        for text, earlier in watched.forecasts(tickers, ForecastOptions(1, day, overnight=True)).items():
            if isinstance(earlier, Forecast) and earlier.dates[0] == made[text].as_of:
                (row,) = earlier.rows()
                if not row["lo_95"] <= made[text].last_close <= row["hi_95"]:
                    outside.add(text)
    return {text: f"{each.last_change:+.1%}" for text, each in made.items() if text in outside}


def _wide(made: Mapping[str, Forecast], say: Words) -> Remarks:
    widths = {text: each.width for text, each in made.items() if each.width and each.width.vs_usual >= _WIDE}
    return {
        text: f"×{width.vs_usual:.1f}, {say.of('reasons', max(width.reasons, key=lambda each: each.factor).code)}"
        for text, width in widths.items()
    }
