"""The cleaned series that a training run or a backtest may read."""

import hashlib
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from datetime import date

import numpy as np

from nextclose.errors import InvalidRequestError, NextcloseError, SourceUnavailableError, TooLittleHistoryError
from nextclose.forecasting.forecast import in_lots
from nextclose.forecasting.selection import Data, select
from nextclose.forecasting.workspace import Workspace
from nextclose.market.cleaning import MIN_DAYS, clean
from nextclose.market.panel import Panel
from nextclose.models.config import DEFAULT_HORIZON
from nextclose.progress import Progress, silent
from nextclose.sources import bulk
from nextclose.sources.bulk import Loaded
from nextclose.sources.source import Source

_FEWEST_DAYS = MIN_DAYS + DEFAULT_HORIZON  # for one origin and its outcome


@dataclass(frozen=True)
class Corpus:
    panel: Panel  # in order of code, so that a run does not depend on who answered first
    left_out: dict[str, NextcloseError]

    @classmethod
    def load(cls, source: Source, tickers: Sequence[str], until: date | None = None) -> "Corpus":
        return cls.of(bulk.load(source, tickers, until), len(tickers), until, silent)

    @classmethod
    def of(cls, loaded: Iterator[Loaded], count: int, until: date | None, progress: Progress) -> "Corpus":
        def counted() -> Iterator[Loaded]:
            for done, each in enumerate(loaded, start=1):
                progress("Reading prices", done, count)
                yield each

        panels, texts, left_out = [], list[str](), dict[str, NextcloseError]()
        for lot in in_lots(counted(), left_out):
            panels.append(clean([each.bars.until(until) for each in lot.values()]).panel)
            texts += lot
        by_code = {}
        for series, (ticker, days) in enumerate(
            pair for each in panels for pair in zip(each.tickers, each.lengths, strict=True)
        ):
            if days >= _FEWEST_DAYS:
                by_code[ticker.code] = series
            else:
                left_out[texts[series]] = TooLittleHistoryError(
                    f"{texts[series]} has {days} traded days, too few to learn from."
                )
        if not by_code:
            raise next(iter(left_out.values()), InvalidRequestError("The source has no tickers."))
        return cls(Panel.join(panels).select([by_code[code] for code in sorted(by_code)]), left_out)

    def despite_outages(self) -> "Corpus":
        """Refuses if they took more than a few of the series."""
        outages = [refusal for refusal in self.left_out.values() if refusal.retry_after]
        if len(outages) > len(self.panel) / 10:
            raise SourceUnavailableError(f"The prices of {len(outages)} tickers could not be had. {outages[0]}", 600)
        return self


def load_corpus(
    workspace: Workspace,
    data: "Data | None",
    until: date | None,
    chosen_on: date | None,
    market: str | None,
    progress: Progress,
    columns: tuple[str, ...] = (),
) -> Corpus:
    """With no data: all of a local source, else the watchlist."""
    default = ["LOCAL"] if workspace.settings.paths else workspace.settings.watched
    selection = select(workspace, default if data is None else data, chosen_on, market, columns)
    corpus = Corpus.of(selection.load(until, patient=True), len(selection.requested), until, progress)
    for text, refusal in corpus.left_out.items():
        # The caller named this one, and would not get the result that they asked for.
        if data is not None and text in selection.named and refusal.code != "too_little_history":
            raise refusal
    return corpus


def until(panel: Panel, day: date) -> Panel:
    earlier = panel.until(day)
    return earlier.select(np.flatnonzero(earlier.lengths >= _FEWEST_DAYS))


def fingerprint(panel: Panel) -> str:
    digest, said = hashlib.sha256(), panel.announcements
    for values in (panel.offsets, panel.dates, panel.values, panel.returns, said.offsets, said.dates, said.values):
        digest.update(values.tobytes())
    for ticker, covariates, paid in zip(panel.tickers, panel.covariates, panel.dividends, strict=True):
        digest.update(f"{ticker.code} {ticker.id!r} {ticker.market} {ticker.daily_limits}".encode())
        for column, extra in [*covariates.items(), *([("dividends", paid)] if paid else ())]:
            digest.update(column.encode() + extra.dates.tobytes() + extra.values.tobytes())
    return digest.hexdigest()
