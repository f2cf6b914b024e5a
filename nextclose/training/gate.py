"""Whether a challenger may replace the champion. docs/operations.md gives the limits' error rates."""

import zlib
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from datetime import date, datetime
from typing import Any

import numpy as np

from nextclose.market.cleaning import History
from nextclose.market.source import Source
from nextclose.models.baselines import BASELINES
from nextclose.models.model import Model, Origins
from nextclose.models.quantiles import HORIZON
from nextclose.records.decisions import Decision
from nextclose.refusals import TooLittleHistory
from nextclose.training.significance import compare
from nextclose.training.tally import Tally

UNIVERSES = {"KRX": "KRX", "US": "S&P500"}
REFERENCE_SIZES = {"KRX": 150, "US": 60}
FEWEST_STOCKS = 20


@dataclass(frozen=True)
class Rules:
    days: int = 60  # origins with all ten outcomes, unseen by both models
    margin: float = 0.1  # percent more loss than the champion that still passes
    garch_margin: float = 1.0
    coverage_margin: float = 5.0  # of the 80% band; or two points further off than the champion's
    fewest_tickers: int = 50  # a model of fewer must be better beyond doubt


RULES = Rules()


def spread(source: Source, sizes: dict[str, int]) -> dict[str, list[str]]:
    """So many stocks of each market, by a hash of the code: large and small alike, and the same next week."""
    return {
        market: sorted(
            (entry.ticker for entry in source.members(UNIVERSES[market])), key=lambda code: zlib.crc32(code.encode())
        )[:size]
        for market, size in sizes.items()
    }


def judge(
    challenger: Model,
    champion: Model,
    reference: Sequence[History],
    markets: Sequence[str],
    now: datetime,
    rules: Rules = RULES,
) -> Decision:
    """Raises `TooLittleHistory` while any of `markets` has too few unseen days or stocks."""
    seen = max(model.card.trained_until or date.min for model in (challenger, champion))
    if not markets:
        raise TooLittleHistory("The source has no KRX or US stocks to judge on.")
    origins = [each for market in markets for each in _unseen(reference, market, seen, rules)]
    tallies = [Tally.of(model, origins) for model in (challenger, champion, BASELINES["garch"])]
    narrow = challenger.card.training is not None and challenger.card.training.tickers < rules.fewest_tickers
    figures = [_figures(market, *tallies) for market in markets]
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


def _unseen(reference: Sequence[History], market: str, seen: date, rules: Rules) -> list[Origins]:
    known = [Origins.with_outcomes(history) for history in reference if history.ticker.market.name == market]
    later = [each.where(each.dates > np.datetime64(seen)) for each in known]
    stocks = Counter(day for each in later for day in each.dates.tolist())
    if (days := sum(count >= FEWEST_STOCKS for count in stocks.values())) < rules.days:
        raise TooLittleHistory(
            f"The gate needs {rules.days} days after {seen}, each with {HORIZON} more behind it and "
            f"{FEWEST_STOCKS} stocks, and {market} has {days}."
        )
    return [each for each in later if len(each)]


def _figures(market: str, challenger: Tally, champion: Tally, garch: Tally) -> dict[str, Any]:
    row = challenger.figures(["market"], ("champion", champion), ("garch", garch)).round(3).to_dict("index")[market]
    daily = challenger.daily_loss(market)
    return {
        "market": market,
        "days": len(daily),
        **{
            name: row[name]
            for name in ("origins", "pinball", "vs_champion", "vs_garch", "cover50", "cover80", "cover95")
        },
        "champion_cover80": round(float(champion.figures(["market"])["cover80"][market]), 3),
        "verdict": compare([daily], [champion.daily_loss(market)]).verdict,
    }
