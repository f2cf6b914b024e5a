"""Every route to every provider, tried once from this machine. Nothing is stored."""

from collections.abc import Callable
from concurrent.futures import Future
from dataclasses import dataclass, replace
from datetime import date, datetime
from functools import partial
from typing import Any

from nextclose.errors import NextcloseError
from nextclose.market.calendars import Markets
from nextclose.market.tickers import Ticker, symbol
from nextclose.sources.providers import listings, replies
from nextclose.sources.providers.krx import DAUM_DAYS
from nextclose.sources.providers.pool import Ask, DownloadPool, Limits, close
from nextclose.sources.providers.replies import Reply

STOCK = "005930"
_COMPARED_DAYS = 3
_VOTERS = {"Yahoo": f"Yahoo, {STOCK}", "Daum": f"Daum, {STOCK}", "Naver's 15:30 bar": f"Naver's 15:30 bar, {STOCK}"}
_DAILY = f"Naver, {STOCK}"


@dataclass(frozen=True)
class Route:
    name: str
    works: bool
    found: str


@dataclass(frozen=True)
class Checkup:
    routes: list[Route]
    closes: dict[date, dict[str, float]]  # of STOCK, by day and by each provider that has a vote
    after_market: dict[date, float]  # Naver's daily closes, which have none

    @property
    def disputed(self) -> list[date]:
        return [day for day, closes in self.closes.items() if len(set(closes.values())) > 1]


def check_up(markets: Markets, now: datetime, limits: Limits | None = None) -> Checkup:
    def ticker(code: str, **facts: Any) -> Ticker:
        found = symbol(code, markets)
        assert found
        return replace(found, **facts)

    due = markets["KRX"].last_final_day(now)
    days = [markets["KRX"].on_or_before(due, shift) for shift in range(1 - _COMPARED_DAYS, 1)]
    yahoo = partial(replies.from_yahoo, first=due.replace(year=due.year - 1, day=1))
    prices: dict[str, tuple[str, Callable[[Ask], Reply]]] = {
        _DAILY: ("naver", partial(replies.from_naver, ticker(STOCK), now)),
        _VOTERS["Naver's 15:30 bar"]: ("naver-bars", partial(replies.from_naver_bars, ticker(STOCK), days[0], due)),
        "Naver, KS11": ("naver", partial(replies.from_naver, ticker("KS11"), now)),
        _VOTERS["Daum"]: ("daum", partial(replies.from_daum, ticker(STOCK), DAUM_DAYS)),
        _VOTERS["Yahoo"]: ("yahoo", partial(yahoo, ticker(STOCK, symbol=f"{STOCK}.KS"), now)),
        "Yahoo, KS11": ("yahoo", partial(yahoo, ticker("KS11", symbol="^KS11"), now)),
        **{f"Yahoo, {code}": ("yahoo", partial(yahoo, ticker(code), now)) for code in ("AAPL", "USD/KRW")},
    }
    others: dict[str, tuple[str, dict[str, Any], Callable[[Any], tuple[bool, str]]]] = {
        f"Naver's quote, {STOCK}": ("naver-quotes", {"symbols": [STOCK]}, _of_a_quote),
        "Yahoo's quote, AAPL": ("yahoo-quotes", {"symbol": "AAPL"}, _of_a_quote),
        "Nasdaq's earnings": ("nasdaq", {"day": str(markets["US"].last_final_day(now))}, _of_a_calendar),
    }
    lists = {f"Listing of {name}": {"route": "listing", "name": name} for name in listings.ALL}
    lists["Listing of KRX, earlier days"] = {"route": "earlier listing", "today": str(due)}
    names = {"listings", *(each[0] for each in prices.values()), *(each[0] for each in others.values())}
    # All of a provider's routes start at once, so that its pause after a failure hides none.
    limits = replace(limits or Limits(), in_flight=len(lists))
    pools = {name: DownloadPool(name, limits, lambda: now, lambda *_: None) for name in names}
    try:
        asked = {name: pools[provider].call(route) for name, (provider, route) in prices.items()}
        listed = {name: pools["listings"].call(partial(_answer, request)) for name, request in lists.items()}
        answers = {
            name: pools[route].call(partial(_answer, {"route": route, **request}))
            for name, (route, request, _) in others.items()
        }
        routes = [_tried(name, future, partial(_of_prices, now)) for name, future in asked.items()]
        routes += [_tried(name, future, _of_a_listing) for name, future in listed.items()]
        routes += [_tried(name, future, others[name][2]) for name, future in answers.items()]
    finally:
        close(pools.values())

    def closes_of(route: str) -> dict[date, float]:
        if asked[route].exception():
            return {}
        bars = (reply := asked[route].result()).bars[reply.bars.priced]
        return {day: close for day, close in zip(bars.dates.tolist(), bars.close.tolist(), strict=True) if day in days}

    voters = {name: closes_of(route) for name, route in _VOTERS.items()}
    by_day = {day: {name: closes[day] for name, closes in voters.items() if day in closes} for day in days}
    return Checkup(routes, by_day, closes_of(_DAILY))


def _answer(request: dict[str, Any], ask: Ask) -> dict[str, Any]:
    return ask(request)


def _tried(name: str, future: Future[Any], judge: Callable[[Any], tuple[bool, str]]) -> Route:
    try:
        return Route(name, *judge(future.result()))
    except NextcloseError as refusal:
        return Route(name, False, str(refusal.values.get("cause", refusal)))


def _of_prices(now: datetime, reply: Reply) -> tuple[bool, str]:
    market = reply.bars.ticker.market
    if not len(bars := reply.bars[reply.bars.priced].until(due := market.last_final_day(now))):
        return False, "no prices"
    behind = market.days_between(bars.last_day, due)
    found = f"to {bars.last_day}" + f", {behind} behind" * bool(behind)
    return behind <= 1, found + (", with dividends" if reply.dividends else "")


def _of_a_listing(answer: dict[str, Any]) -> tuple[bool, str]:
    return bool(answer["rows"]), f"names: {len(answer['rows']):,}"


def _of_a_quote(answer: dict[str, Any]) -> tuple[bool, str]:
    said = [f"{each['values'][0]} at {each['time'][:16].replace('T', ' ')}" for each in answer["quotes"].values()]
    return bool(said), "".join(said) or "no quote"


def _of_a_calendar(answer: dict[str, Any]) -> tuple[bool, str]:
    return True, f"companies: {len(answer['announced']):,}"
