"""A market that is open now, and a book whose stops are all reached, for the drills.

The stocks' quotes are of this moment, so they are used only while Seoul trades. The book is of coins, which always do.
"""

from collections import Counter
from datetime import timedelta

from nextclose.market.calendars import Markets
from nextclose.market.clock import utc_now
from tests.prices import walk

COINS = [f"COIN{number}/USD" for number in range(12)]
MESSAGES = len(COINS) + 1  # a stop each, and the loss


class Ticking(dict):
    """Prices by symbol, which the stand-in reads as quotes of this second."""

    def __getitem__(self, symbol):
        return self.get(symbol)

    def get(self, symbol, default=None):
        if symbol not in self:
            return default
        previous, price = super().__getitem__(symbol)
        return {"time": utc_now().isoformat(timespec="seconds"), "price": price, "previous": previous}


def open_market(provider, folder, last_closes=()):
    """Returns the settings of a schedule that sends alerts."""
    yesterday, rows = utc_now().date() - timedelta(days=1), ["ticker,shares,stop"]
    assert Markets()["CRYPTO"].last_final_day(utc_now()) == yesterday, "coins' closes are final from 00:30 UTC"
    provider.quotes = Ticking({code: (close, close) for code, close in dict(last_closes).items()})
    for seed, coin in enumerate(COINS):
        symbol, frame = coin.replace("/", "-"), walk(coin, end=str(yesterday), seed=seed)
        provider.prices[symbol], provider.zones[symbol], last = frame, "UTC", frame["Close"].iloc[-1]
        provider.quotes[symbol] = last, round(0.9 * last, 2)
        rows.append(f"{coin},1,{0.95 * last:.0f}")
    (folder / "holdings.csv").write_text("\n".join(rows))
    return {"holdings": folder / "holdings.csv", "notify": "tgram://123456789:token/42"}


def alerts_received(provider):
    """How often each has come."""
    titles = (sent["text"].splitlines()[0] for _, sent in provider.messages)
    return Counter(title for title in titles if "stop" in title or "VaR" in title)
