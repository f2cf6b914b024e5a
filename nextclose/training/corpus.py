"""The cleaned series that a training run or a backtest may read."""

import hashlib
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from datetime import date

from nextclose.errors import InvalidRequestError, NextcloseError, SourceUnavailableError, TooLittleHistoryError
from nextclose.market import bulk
from nextclose.market.cleaning import MIN_DAYS, History, clean
from nextclose.market.source import Source
from nextclose.models.config import DEFAULT_HORIZON
from nextclose.training.progress import Progress, silent

_FEWEST_DAYS = MIN_DAYS + DEFAULT_HORIZON  # for one origin and its outcome


@dataclass(frozen=True)
class Corpus:
    histories: list[History]  # in order of code, so that a run does not depend on who answered first
    left_out: dict[str, NextcloseError]

    @classmethod
    def load(
        cls, source: Source, tickers: Sequence[str], until: date | None = None, progress: Progress = silent
    ) -> "Corpus":
        return cls.of(bulk.load(source, tickers, until), len(tickers), until, progress)

    @classmethod
    def of(cls, outcomes: Iterable[bulk.Outcome], count: int, until: date | None, progress: Progress) -> "Corpus":
        histories, left_out = {}, {}
        for done, (text, outcome) in enumerate(outcomes, start=1):
            progress("Reading prices", done, count)
            if isinstance(outcome, NextcloseError):
                left_out[text] = outcome
            elif len(history := clean(outcome.bars.until(until))) < _FEWEST_DAYS:
                left_out[text] = TooLittleHistoryError(f"{text} has {len(history)} traded days, too few to learn from.")
            else:
                histories[history.ticker.code] = history
        if not histories:
            raise next(iter(left_out.values()), InvalidRequestError("The source has no tickers."))
        return cls([histories[code] for code in sorted(histories)], left_out)

    def despite_outages(self) -> "Corpus":
        """Refuses if they took more than a few of the series."""
        outages = [refusal for refusal in self.left_out.values() if refusal.retry_after]
        if len(outages) > len(self.histories) / 10:
            raise SourceUnavailableError(f"The prices of {len(outages)} tickers could not be had. {outages[0]}", 600)
        return self


def until(histories: Sequence[History], day: date) -> list[History]:
    cut = (history.until(day) for history in histories)
    return [history for history in cut if len(history) >= _FEWEST_DAYS]


def last_day(histories: Sequence[History]) -> date:
    return max(history.bars.last_day for history in histories)


def fingerprint(histories: Sequence[History]) -> str:
    digest = hashlib.sha256()
    for history in histories:
        ticker = history.ticker
        digest.update(f"{ticker.code} {ticker.market}".encode())
        for values in (history.dates, history.bars.values, history.returns, ticker.daily_limits(history.dates[-1:])):
            digest.update(values.tobytes())
        for column, extra in history.bars.extras.items():
            digest.update(column.encode() + extra.dates.tobytes() + extra.values.tobytes())
    return digest.hexdigest()
