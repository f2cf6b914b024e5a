"""Whether a challenger may replace the champion.

A wider margin lets worse models through, and a longer wait keeps a service on an old one for half a year.
benchmarks/gate.py measures both.
"""

import zlib
from dataclasses import dataclass
from datetime import date, datetime, timedelta
from typing import Any

import numpy as np

from nextclose.errors import TooLittleHistoryError
from nextclose.evaluation.outcomes import with_outcomes
from nextclose.evaluation.scores import Scores
from nextclose.evaluation.significance import compare
from nextclose.market.calendars import Days
from nextclose.market.origins import Origins
from nextclose.market.panel import Panel
from nextclose.models.baselines import BASELINES
from nextclose.models.config import DEFAULT_HORIZON
from nextclose.models.model import Model
from nextclose.records.decisions import Decision
from nextclose.sources.source import Source

UNIVERSES = {"KRX": "KRX", "US": "S&P500"}
REFERENCE_SIZES = {"KRX": 150, "US": 60}
FEWEST_STOCKS = 20
_STOPPED_AFTER = timedelta(days=21)  # longer than any holiday


@dataclass(frozen=True)
class Rules:
    days: int = 60  # origins with all their outcomes, unseen by both models
    steps: int = DEFAULT_HORIZON
    margin: float = 0.1  # percent more loss than the champion that still passes
    garch_margin: float = 1.0
    coverage_margin: float = 5.0  # of the 80% band; or two points further off than the champion's
    fewest_tickers: int = 50  # a model of fewer must be better beyond doubt


RULES = Rules()


def sample_of_universes(source: Source, sizes: dict[str, int]) -> dict[str, list[str]]:
    """So many stocks of each market, by a hash of the code: large and small alike, and the same next week."""
    return {
        market: sorted(
            (entry.ticker for entry in source.members(UNIVERSES[market])), key=lambda code: zlib.crc32(code.encode())
        )[:size]
        for market, size in sizes.items()
    }


class CannotJudgeError(TooLittleHistoryError):
    """The gate lacks the days or the stocks. `cause` tells a wait from what no wait will mend."""

    def __init__(self, detail: str, cause: str) -> None:
        super().__init__(detail)
        self.cause = cause


def too_few_stocks() -> CannotJudgeError:
    return CannotJudgeError(
        f"The gate needs {FEWEST_STOCKS} KRX or US stocks, and the source has fewer.", "too_few_stocks"
    )


@dataclass(frozen=True, eq=False)
class Reference:
    """The stocks that challengers are judged on, in the markets that can judge."""

    origins: Origins
    days: dict[str, Days]  # on which enough of a market's stocks have all their outcomes
    last_day: date

    @classmethod
    def of(cls, panel: Panel, rules: Rules = RULES) -> "Reference":
        """A market with too few stocks, or whose prices stop while another's go on, would be waited for in vain."""
        known, days = with_outcomes(panel, rules.steps), {}
        for market in UNIVERSES:
            dates, stocks = np.unique(known.dates[known.calendars.are(market)], return_counts=True)
            if (stocks >= FEWEST_STOCKS).any():
                days[market] = dates[stocks >= FEWEST_STOCKS]
        if not days:
            raise too_few_stocks()
        newest = max(each[-1] for each in days.values())
        going = {market: own for market, own in days.items() if newest - own[-1] <= _STOPPED_AFTER}
        last_day = panel.dates[panel.stops[panel.calendars.are(*going)] - 1].max().item()
        return cls(known[known.calendars.are(*going)], going, last_day)

    def last_day_to_have_seen(self, rules: Rules) -> date | None:
        """For a model that is to be judged now."""
        if any(len(days) <= rules.days for days in self.days.values()):
            return None
        day: date = min(days[-rules.days - 1] for days in self.days.values()).item()
        return day

    def refuse_if_stopped(self, today: date) -> None:
        if today - self.last_day > _STOPPED_AFTER:
            raise CannotJudgeError(f"The gate needs new prices, and the source's end on {self.last_day}.", "old_prices")

    def unseen(self, seen: date, today: date, rules: Rules) -> Origins:
        for market, days in self.days.items():
            if (count := int((days > np.datetime64(seen)).sum())) < rules.days:
                self.refuse_if_stopped(today)
                raise CannotJudgeError(
                    f"The gate needs {rules.days} days after {seen}, each with {rules.steps} more behind it and "
                    f"{FEWEST_STOCKS} stocks, and {market} has {count}.",
                    "too_few_days",
                )
        return self.origins[self.origins.dates > np.datetime64(seen)]


def judge(challenger: Model, champion: Model, reference: Reference, now: datetime, rules: Rules = RULES) -> Decision:
    """Raises `CannotJudgeError` while any of the reference's markets has too few days that neither model has seen."""
    seen = max(model.card.trained_until or date.min for model in (challenger, champion))
    origins = reference.unseen(seen, now.date(), rules)
    scores = [Scores.of(model, origins, rules.steps) for model in (challenger, champion, BASELINES["garch"])]
    narrow = challenger.card.training is not None and challenger.card.training.tickers < rules.fewest_tickers
    figures = [_metrics(market, *scores) for market in reference.days]
    faults = [f"{row['market']}: {fault}" for row in figures for fault in faults_of(row, narrow, rules)]
    reason = "; ".join(faults) or "no worse than the champion and garch in any market, with bands that hold"
    return Decision(challenger.card.version, champion.card.version, now, not faults, reason, figures)


def faults_of(row: dict[str, Any], narrow: bool, rules: Rules = RULES) -> list[str]:
    faults = []
    for rival, margin in (("champion", rules.margin), ("garch", rules.garch_margin)):
        if not row[f"vs_{rival}"] >= -margin:
            faults.append(f"{-row[f'vs_{rival}']:.2f}% more loss than {rival}")
    # A calm or wild quarter moves every model's coverage, so the champion's shows what was possible.
    if not abs(row["cover80"] - 80) <= max(rules.coverage_margin, abs(row["champion_cover80"] - 80) + 2):
        faults.append(f"its 80% band held {row['cover80']:.1f}% of outcomes")
    if narrow and row["verdict"] != "better":
        faults.append(f"a model of under {rules.fewest_tickers} tickers must be clearly better than the champion")
    return faults


def _metrics(market: str, challenger: Scores, champion: Scores, garch: Scores) -> dict[str, Any]:
    row = challenger.metrics(["market"], ("champion", champion), ("garch", garch)).round(3).to_dict("index")[market]
    daily = challenger.daily_loss(market)
    return {
        "market": market,
        "days": len(daily),
        **{
            name: row[name]
            for name in ("origins", "pinball", "vs_champion", "vs_garch", "cover50", "cover80", "cover95")
        },
        "champion_cover80": round(float(champion.metrics(["market"])["cover80"][market]), 3),
        "verdict": compare([daily], [champion.daily_loss(market)]).verdict,
    }
