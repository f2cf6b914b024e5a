"""A backtest's results as tables, every row beside the baselines."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import asdict, dataclass, field, replace
from functools import cached_property, partial
from html import escape
from itertools import combinations, pairwise
from math import comb
from typing import Any

import numpy as np
import pandas as pd

from nextclose.bands import LEVELS
from nextclose.errors import NextcloseError
from nextclose.evaluation.backtest.cautions import cautions
from nextclose.evaluation.backtest.outsiders import Outsiders, why
from nextclose.evaluation.backtest.plan import Plan
from nextclose.evaluation.backtest.runner import Kept
from nextclose.evaluation.backtest.screening import screening
from nextclose.evaluation.backtest.sheet import Sheet
from nextclose.evaluation.backtest.tasks import Output, Task
from nextclose.evaluation.scores import COVERS, Scores
from nextclose.evaluation.significance import FEWEST_DAYS, compare, usual_spread
from nextclose.market.bars import Floats, Notice
from nextclose.market.calendars import Days
from nextclose.market.tickers import Ticker
from nextclose.models.config import Config

REFERENCES = ("garch", "naive")
_ERRORS = "origins", "pinball", "vs_garch", "vs_naive", "mae", "rmse", "mape"
SHOWN = ("market", "model", *_ERRORS, "direction", "always_up", *COVERS)


@dataclass(frozen=True)
class Contender:
    kept: dict[int, list[Kept | Output]]  # by seed
    config: Config | None  # of one that was trained as the test walked
    learned_from: int | None  # how many series, unless it is a baseline
    is_outside: bool = False  # the user's own, of which nextclose knows only the rows
    is_point: bool = False  # with no bands

    @cached_property
    def runs(self) -> list[Scores]:
        """One a seed."""
        return [Scores.total([part.scores for part in parts]) for parts in self.kept.values()]

    @cached_property
    def scores(self) -> Scores:
        return Scores.mean(self.runs)

    @property
    def first_seed(self) -> list[Kept | Output]:
        return next(iter(self.kept.values()))

    def first_steps(self, tickers: list[Any]) -> pd.DataFrame:
        """The nearest step's rows of a few tickers."""
        parts, step = (part.rows for part in self.first_seed), self.scores.steps[0]
        return pd.concat(rows[(rows["step"] == step) & rows["ticker"].isin(tickers)] for rows in parts).sort_values(
            "date"
        )


@dataclass(frozen=True, repr=False)
class BacktestResult:
    """Each table is a DataFrame. Errors are of the log return, times 10,000; the other scores are percentages."""

    contenders: dict[str, Contender]
    tickers: dict[str, Ticker]
    days: Days  # that were forecast from
    sheet: Sheet
    references: tuple[str, ...] = REFERENCES  # that every other is compared with
    left_out: dict[str, NextcloseError] = field(default_factory=dict)
    unmatched: pd.DataFrame = field(default_factory=pd.DataFrame)  # the user's rows that are not scored, and why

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
        return cls(contenders, {ticker.code: ticker for ticker in scored}, plan.days, plan.sheet)

    def beside(self, outsiders: Outsiders) -> "BacktestResult":
        """They come first. One that has the name of one of ours is told from it."""
        theirs = {
            f"your {name}" if name in self.contenders else name: Contender(
                {0: [outsiders.output(name)]}, None, None, True, outsiders.is_point(name)
            )
            for name in outsiders.prices
        }
        return replace(self, contenders=theirs | self.contenders, unmatched=outsiders.unmatched)

    @property
    def steps(self) -> int:
        """The furthest."""
        return self.sheet.horizon

    @cached_property
    def notices(self) -> list[Notice]:
        """Of the user's own forecasts."""
        found, ours = list[Notice](), [name for name, each in self.contenders.items() if not each.is_outside]
        for name, each in self.contenders.items():
            if each.is_outside:
                others = [self._beside(other, name) for other in ours]
                found += cautions(name, self._beside(name, name), others, each.is_point)
        if count := len(self.unmatched):
            found.append(
                Notice("rows_not_scored", f"{count:,} rows are not scored. {why(self.unmatched)}", {"count": count})
            )
        return found

    @property
    def remarks(self) -> list[str]:
        points = [name for name, each in self.contenders.items() if each.is_point]
        said = [f"Scored on absolute error, for want of bands: {', '.join(points)}."] * bool(points)
        if self.sheet.levels != LEVELS:
            said.append(f"Pinball loss is of the quantiles {', '.join(map(str, self.sheet.levels))}, for every model.")
        return [*said, *(each.message for each in self.notices)]

    @property
    def heading(self) -> str:
        period = f"Forecasts from {self.days[0]} to {self.days[-1]}"
        tickers = f"{len(self.tickers)} ticker{'s' * (len(self.tickers) > 1)}"
        first = self.sheet.steps[0]
        steps = f"at step {first}" if first == self.steps else f"over steps {first} to {self.steps}"
        return f"{period} of {tickers}, scored {steps}."

    def __repr__(self) -> str:
        table = self.ranking[list(SHOWN)].round(2).to_string(index=False, na_rep="-")
        return "\n".join([self.heading, table, *self.verdicts(), *self.remarks])

    def _repr_html_(self) -> str:
        table = self.ranking[list(SHOWN)].round(2).to_html(index=False, na_rep="", border=0)
        verdicts = "".join(f"<li>{escape(verdict)}</li>" for verdict in [*self.verdicts(), *self.remarks])
        return f"<p>{self.heading}</p>{table}<ul>{verdicts}</ul>"

    @property
    def forecasts(self) -> pd.DataFrame:
        """Every forecast, as `nextclose.history` gives them. Of a model with several seeds, the first's."""
        return pd.concat(self.forecast_parts(), ignore_index=True)

    def forecast_parts(self) -> Iterator[pd.DataFrame]:
        """The same, a few tickers at a time."""
        for name, contender in self.contenders.items():
            for part in contender.first_seed:
                rows = part.rows.copy()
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
        has_points = any(each.is_point for each in self.contenders.values())
        return table.sort_values(["market", "mae" if has_points else "pinball"], kind="stable", ignore_index=True)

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

        def monthly(name: str, beside: str) -> "pd.Series[float]":
            days = self._beside(name, beside).by_day.sum(axis=1).groupby("day").sum()
            return days.resample("MS").sum(min_count=1)

        return pd.DataFrame(
            {name: 100 * (1 - monthly(name, name) / monthly("garch", name)) for name in self.contenders}
        ).rename_axis("month")

    def verdicts(self) -> list[str]:
        """In plain words: each model against the baselines, and against the next in the ranking."""
        sentences = []
        for market, ranked in self.ranking.groupby("market")["model"]:
            names = [name for name in ranked if name not in self.references]
            wanted = [(name, reference) for name in names for reference in self.references]
            for name, other in [*wanted, *pairwise(names)] or [REFERENCES]:
                found = self._compare(name, other, partial(Scores.daily_loss, market=str(market)))
                loss = "absolute error" if self._has_a_point(name, other) else "loss"
                size = f"{abs(found['gain']):.2f}% {'less' if found['gain'] >= 0 else 'more'} {loss}"
                doubt = f"95% interval of the gain {found['low']:+.2f} to {found['high']:+.2f}, {_p(found['p_value'])}"
                if pd.isna(found["p_value"]):
                    doubt = f"fewer than {FEWEST_DAYS} days"
                sentences.append(f"{market}, {name} against {other}: {found['verdict']} ({size}; {doubt}).")
        return sentences

    def _has_a_point(self, *names: str) -> bool:
        return any(self.contenders[name].is_point for name in names)

    def _beside(self, name: str, other: str) -> Scores:
        """Its scores, on the loss that both can be scored on."""
        scores = self.contenders[name].scores
        return scores.of_medians if self._has_a_point(name, other) else scores

    def _compare(self, name: str, other: str, daily: Callable[[Scores], Floats], rows: int = 1) -> dict[str, Any]:
        """A stored network against a baseline is a question about those weights. Any other is about a recipe."""
        sides = [self.contenders[name], self.contenders[other]]
        trained = [(each, each.learned_from) for each in sides if each.learned_from]
        lone = [series for each, series in trained if len(each.kept) == 1 and (each.config or len(trained) == 2)]
        models = len(self.contenders) - len(self.references)
        among = rows * max(1, models if {name, other} & set(self.references) else comb(models, 2))
        on_medians = self._has_a_point(name, other)
        own, others = ([daily(run.of_medians if on_medians else run) for run in each.runs] for each in sides)
        return asdict(compare(own, others, list(map(usual_spread, lone)), among))

    def _table(self, by: list[str], daily: Callable[[Any, Scores], Floats]) -> pd.DataFrame:
        tables = {}
        for name, contender in self.contenders.items():
            table = self._beside(name, name).metrics(
                by, *((each, self._beside(each, name)) for each in self.references)
            )
            table["pinball"] = np.nan if contender.is_point else table["pinball"]
            for reference in self.references:
                rows = len(table) if by == ["ticker"] else 1  # the steps tell one story, and each ticker its own
                tests = [self._compare(name, reference, partial(daily, key), rows) for key in table.index]
                table = table.join(pd.DataFrame(tests, table.index).drop(columns="gain").add_prefix(f"{reference}_"))
            tables[name] = table
        return pd.concat(tables, names=["model"]).reset_index()


def _p(value: float) -> str:
    return "p < 0.001" if value < 0.001 else f"p = {value:.3f}"
