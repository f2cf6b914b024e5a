"""A backtest's results as tables, every row beside the baselines."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import asdict, dataclass, field
from functools import cached_property, partial
from html import escape
from itertools import combinations, pairwise
from math import comb
from typing import Any

import numpy as np
import pandas as pd

from nextclose.errors import NextcloseError
from nextclose.evaluation.backtest.plan import Plan
from nextclose.evaluation.backtest.runner import Kept
from nextclose.evaluation.backtest.screening import screening
from nextclose.evaluation.backtest.tasks import Task
from nextclose.evaluation.scores import COVERS, Scores
from nextclose.evaluation.significance import FEWEST_DAYS, compare, usual_spread
from nextclose.market.bars import Floats
from nextclose.market.calendars import Days
from nextclose.market.tickers import Ticker
from nextclose.models.config import Config

REFERENCES = ("garch", "naive")
_ERRORS = "origins", "pinball", "vs_garch", "vs_naive", "mae", "rmse", "mape"
SHOWN = ("market", "model", *_ERRORS, "direction", "always_up", *COVERS)


@dataclass(frozen=True)
class Contender:
    kept: dict[int, list[Kept]]  # by seed
    config: Config | None  # of one that was trained as the test walked
    learned_from: int | None  # how many series, unless it is a baseline

    @cached_property
    def runs(self) -> list[Scores]:
        """One a seed."""
        return [Scores.total([part.scores for part in parts]) for parts in self.kept.values()]

    @cached_property
    def scores(self) -> Scores:
        return Scores.mean(self.runs)

    @property
    def first_seed(self) -> list[Kept]:
        return next(iter(self.kept.values()))

    def next_days(self, tickers: list[str]) -> pd.DataFrame:
        """The first step's rows of a few tickers."""
        wanted: list[tuple[str, str, Any]] = [("step", "==", 1), ("ticker", "in", tickers)]
        return pd.concat([part.forecasts(wanted) for part in self.first_seed]).sort_values("date")


@dataclass(frozen=True, repr=False)
class BacktestResult:
    """Each table is a DataFrame. Errors are of the log return, times 10,000; the other scores are percentages."""

    contenders: dict[str, Contender]
    tickers: dict[str, Ticker]
    days: Days  # that were forecast from
    steps: int
    left_out: dict[str, NextcloseError] = field(default_factory=dict)

    @classmethod
    def of(cls, plan: Plan, tasks: Sequence[Task], kept: Sequence[Kept], stored: Mapping[str, int]) -> "BacktestResult":
        """`stored` says how many series each stored network learned from."""
        contenders: dict[str, Contender] = {}
        for task, part in zip(tasks, kept, strict=True):
            config = task.model if isinstance(task.model, Config) else None
            learned_from = len(plan.origins.panel) if config else stored.get(task.contender)
            contenders.setdefault(task.contender, Contender({}, config, learned_from)).kept.setdefault(
                task.seed, []
            ).append(part)
        scored = map(plan.origins.panel.tickers.__getitem__, np.unique(plan.origins.series))
        return cls(contenders, {ticker.code: ticker for ticker in scored}, plan.days, plan.steps)

    @property
    def heading(self) -> str:
        period = f"Forecasts from {self.days[0]} to {self.days[-1]}"
        tickers = f"{len(self.tickers)} ticker{'s' * (len(self.tickers) > 1)}"
        return f"{period} of {tickers}, scored over steps 1 to {self.steps}."

    def __repr__(self) -> str:
        return "\n".join([self.heading, self.ranking[list(SHOWN)].round(2).to_string(index=False), *self.verdicts()])

    def _repr_html_(self) -> str:
        table = self.ranking[list(SHOWN)].round(2).to_html(index=False, na_rep="", border=0)
        verdicts = "".join(f"<li>{escape(verdict)}</li>" for verdict in self.verdicts())
        return f"<p>{self.heading}</p>{table}<ul>{verdicts}</ul>"

    @property
    def forecasts(self) -> pd.DataFrame:
        """Every forecast, as `nextclose.history` gives them. Of a model with several seeds, the first's."""
        return pd.concat(self.forecast_parts(), ignore_index=True)

    def forecast_parts(self) -> Iterator[pd.DataFrame]:
        """The same, a few tickers at a time."""
        for name, contender in self.contenders.items():
            for part in contender.first_seed:
                rows = part.forecasts()
                rows.insert(len(rows.columns) - 1, "model", name)
                yield rows

    @cached_property
    def screening(self) -> pd.DataFrame:
        """The daily rank correlation of the median with the outcome, and the top fifth's return less the bottom's."""
        tables = {name: screening(contender.scores) for name, contender in self.contenders.items()}
        return pd.concat(tables, names=["model"]).reset_index("model").reset_index(drop=True)

    @cached_property
    def ranking(self) -> pd.DataFrame:
        table = self._table(["market"], lambda market, scores: scores.daily_loss(market))
        return table.sort_values(["market", "pinball"], ignore_index=True)

    @cached_property
    def by_step(self) -> pd.DataFrame:
        return self._table(["market", "step"], lambda key, scores: scores.daily_loss(*key))

    @cached_property
    def by_ticker(self) -> pd.DataFrame:
        table = self._table(
            ["ticker"],
            lambda ticker, scores: scores.by_origin["loss"].loc[self.tickers[ticker].market.name, ticker].to_numpy(),
        )
        return table.assign(ticker=pd.Index([self.tickers[code].id for code in table["ticker"]]))

    @cached_property
    def pairs(self) -> pd.DataFrame:
        """Every two models in each market, the higher-ranked first."""
        rows = [
            {"market": market, "model": first, "against": second}
            | self._compare(first, second, partial(Scores.daily_loss, market=str(market)))
            for market, names in self.ranking.groupby("market")["model"]
            for first, second in combinations(names, 2)
        ]
        return pd.DataFrame(rows)

    @cached_property
    def over_time(self) -> pd.DataFrame:
        """Percent less loss than GARCH in each month."""

        def monthly(name: str) -> "pd.Series[float]":
            days = self.contenders[name].scores.by_day.sum(axis=1).groupby("day").sum()
            return days.resample("MS").sum(min_count=1)

        return pd.DataFrame(
            {name: 100 * (1 - monthly(name) / monthly("garch")) for name in self.contenders}
        ).rename_axis("month")

    def verdicts(self) -> list[str]:
        """In plain words: each model against the baselines, and against the next in the ranking."""
        sentences = []
        for market, ranked in self.ranking.groupby("market")["model"]:
            names = [name for name in ranked if name not in REFERENCES]
            wanted = [(name, reference) for name in names for reference in REFERENCES]
            for name, other in [*wanted, *pairwise(names)] or [REFERENCES]:
                found = self._compare(name, other, partial(Scores.daily_loss, market=str(market)))
                size = f"{abs(found['gain']):.2f}% {'less' if found['gain'] >= 0 else 'more'} loss"
                doubt = f"95% interval of the gain {found['low']:+.2f} to {found['high']:+.2f}, {_p(found['p_value'])}"
                if pd.isna(found["p_value"]):
                    doubt = f"fewer than {FEWEST_DAYS} days"
                sentences.append(f"{market}, {name} against {other}: {found['verdict']} ({size}; {doubt}).")
        return sentences

    def _compare(self, name: str, other: str, daily: Callable[[Scores], Floats], rows: int = 1) -> dict[str, Any]:
        """A stored network against a baseline is a question about those weights. Any other is about a recipe."""
        sides = [self.contenders[name], self.contenders[other]]
        trained = [(each, each.learned_from) for each in sides if each.learned_from]
        lone = [series for each, series in trained if len(each.kept) == 1 and (each.config or len(trained) == 2)]
        models = len(self.contenders) - len(REFERENCES)
        among = rows * max(1, models if {name, other} & set(REFERENCES) else comb(models, 2))
        own, others = ([daily(run) for run in each.runs] for each in sides)
        return asdict(compare(own, others, list(map(usual_spread, lone)), among))

    def _table(self, by: list[str], daily: Callable[[Any, Scores], Floats]) -> pd.DataFrame:
        references = [(name, self.contenders[name].scores) for name in REFERENCES]
        tables = {}
        for name, contender in self.contenders.items():
            table = contender.scores.metrics(by, *references)
            for reference in REFERENCES:
                rows = len(table) if by == ["ticker"] else 1  # the steps tell one story, and each ticker its own
                tests = [self._compare(name, reference, partial(daily, key), rows) for key in table.index]
                table = table.join(pd.DataFrame(tests, table.index).drop(columns="gain").add_prefix(f"{reference}_"))
            tables[name] = table
        return pd.concat(tables, names=["model"]).reset_index()


def _p(value: float) -> str:
    return "p < 0.001" if value < 0.001 else f"p = {value:.3f}"
