"""A backtest's results as tables, every row beside the baselines."""

from collections.abc import Callable, Sequence
from dataclasses import asdict, dataclass
from functools import cached_property, partial
from itertools import combinations, pairwise
from typing import Any

import pandas as pd

from nextclose.market.bars import Floats
from nextclose.models.config import Config
from nextclose.training.backtest.tasks import Result, Task
from nextclose.training.significance import FEWEST_DAYS, compare
from nextclose.training.tally import Tally

REFERENCES = ("garch", "naive")


@dataclass(frozen=True)
class Contender:
    runs: list[Tally]  # one a seed
    paths: pd.DataFrame  # of the first seed
    curve: pd.DataFrame  # of the first seed's last fit
    config: Config | None

    @cached_property
    def tally(self) -> Tally:
        return Tally.mean(self.runs)


@dataclass(frozen=True)
class Findings:
    contenders: dict[str, Contender]

    @classmethod
    def of(cls, tasks: Sequence[Task], results: Sequence[Result]) -> "Findings":
        grouped: dict[str, dict[int, list[Result]]] = {}
        for task, result in zip(tasks, results, strict=True):
            grouped.setdefault(task.contender, {}).setdefault(task.seed, []).append(result)
        configs = {task.contender: task.model for task in tasks if isinstance(task.model, Config)}
        contenders = {}
        for name, seeds in grouped.items():
            runs = [Tally.total([part.tally for part in parts]) for parts in seeds.values()]
            first = next(iter(seeds.values()))
            contenders[name] = Contender(
                runs, pd.concat([part.paths for part in first]), first[-1].curve, configs.get(name)
            )
        return cls(contenders)

    @cached_property
    def ranking(self) -> pd.DataFrame:
        table = self._table(["market"], lambda market, tally: tally.daily_loss(market))
        return table.sort_values(["market", "pinball"], ignore_index=True)

    @cached_property
    def by_step(self) -> pd.DataFrame:
        return self._table(["market", "step"], lambda key, tally: tally.daily_loss(*key))

    @cached_property
    def by_ticker(self) -> pd.DataFrame:
        return self._table(["ticker"], lambda ticker, tally: tally.by_origin["loss"].loc[ticker].to_numpy())

    @cached_property
    def pairs(self) -> pd.DataFrame:
        """Every two models in each market, the higher-ranked first."""
        rows = [
            {"market": market, "model": first, "against": second}
            | self._compare(first, second, partial(Tally.daily_loss, market=str(market)))
            for market, names in self.ranking.groupby("market")["model"]
            for first, second in combinations(names, 2)
        ]
        return pd.DataFrame(rows)

    @cached_property
    def over_time(self) -> pd.DataFrame:
        """Percent less loss than GARCH in each month."""

        def monthly(name: str) -> "pd.Series[float]":
            days = self.contenders[name].tally.by_day.sum(axis=1).groupby("day").sum()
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
                found = self._compare(name, other, partial(Tally.daily_loss, market=str(market)))
                size = f"{abs(found['gain']):.2f}% {'less' if found['gain'] >= 0 else 'more'} loss"
                doubt = (
                    f"95% interval of the gain {found['low']:+.2f} to {found['high']:+.2f}, p = {found['p_value']:.3f}"
                )
                if pd.isna(found["p_value"]):
                    doubt = f"fewer than {FEWEST_DAYS} days"
                sentences.append(f"{market}, {name} against {other}: {found['verdict']} ({size}; {doubt}).")
        return sentences

    def _compare(self, name: str, other: str, daily: Callable[[Tally], Floats]) -> dict[str, Any]:
        own, others = ([daily(run) for run in self.contenders[each].runs] for each in (name, other))
        return asdict(compare(own, others))

    def _table(self, by: list[str], daily: Callable[[Any, Tally], Floats]) -> pd.DataFrame:
        references = [(name, self.contenders[name].tally) for name in REFERENCES]
        tables = {}
        for name, contender in self.contenders.items():
            table = contender.tally.figures(by, *references)
            for reference in REFERENCES:
                tests = [self._compare(name, reference, partial(daily, key)) for key in table.index]
                table = table.join(pd.DataFrame(tests, table.index).drop(columns="gain").add_prefix(f"{reference}_"))
            tables[name] = table
        return pd.concat(tables, names=["model"]).reset_index()
