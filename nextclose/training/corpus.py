"""The cleaned series that a training run or a backtest may read."""

import hashlib
from collections.abc import Sequence
from dataclasses import dataclass
from datetime import date

from nextclose.market import bulk
from nextclose.market.cleaning import MIN_DAYS, History, clean
from nextclose.market.source import Source
from nextclose.models.quantiles import HORIZON
from nextclose.refusals import InvalidRequest, Refusal, SourceUnavailable, TooLittleHistory
from nextclose.training.progress import Progress, silent


@dataclass(frozen=True)
class Corpus:
    histories: list[History]  # in order of code, so that a run does not depend on who answered first
    left_out: dict[str, Refusal]

    @classmethod
    def load(
        cls, source: Source, tickers: Sequence[str], until: date | None = None, progress: Progress = silent
    ) -> "Corpus":
        histories, left_out = {}, {}
        for done, (text, outcome) in enumerate(bulk.load(source, tickers, until), start=1):
            progress("Reading prices", done, len(tickers))
            if isinstance(outcome, Refusal):
                left_out[text] = outcome
            elif len(history := clean(outcome.bars.until(until))) < MIN_DAYS + HORIZON:
                left_out[text] = TooLittleHistory(f"{text} has {len(history)} traded days, too few to learn from.")
            else:
                histories[history.ticker.code] = history
        if not histories:
            raise next(iter(left_out.values()), InvalidRequest("The source has no tickers."))
        return cls([histories[code] for code in sorted(histories)], left_out)

    def despite_outages(self) -> "Corpus":
        """Refuses if they took more than a few of the series."""
        outages = [refusal for refusal in self.left_out.values() if refusal.retry_after]
        if len(outages) > len(self.histories) / 10:
            raise SourceUnavailable(f"The prices of {len(outages)} tickers could not be had. {outages[0]}", 600)
        return self


def until(histories: Sequence[History], day: date) -> list[History]:
    cut = (history.until(day) for history in histories)
    return [history for history in cut if len(history) >= MIN_DAYS + HORIZON]


def last_day(histories: Sequence[History]) -> date:
    return max(history.bars.last_day for history in histories)


def fingerprint(histories: Sequence[History]) -> str:
    digest = hashlib.sha256()
    for history in histories:
        for part in (history.ticker.code.encode(), history.dates.tobytes(), history.bars.values.tobytes()):
            digest.update(part)
    return digest.hexdigest()
