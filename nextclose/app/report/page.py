"""A backtest or a training run as one self-contained HTML page, with its tables beside it as CSV."""

from collections.abc import Mapping
from pathlib import Path
from typing import TYPE_CHECKING, Any

import pandas as pd
from jinja2 import Environment, PackageLoader, StrictUndefined

from nextclose.app.csv_replies import frame_csv, inert
from nextclose.app.report import figures
from nextclose.evaluation.backtest.result import BacktestResult

if TYPE_CHECKING:
    from nextclose.training.run import TrainingResult

_MODELS_DRAWN = _TICKERS_DRAWN = 3
_DAYS_DRAWN = 120
_ENCODING = "utf-8-sig"  # with a byte-order mark, Excel reads Korean names as UTF-8


def write_report(result: BacktestResult, folder: Path) -> Path:
    by_ticker, by_id = result.by_ticker.copy(), {ticker.id: ticker for ticker in result.tickers.values()}
    by_ticker.insert(2, "name", [by_id[each].name or "" for each in by_ticker["ticker"]])
    tables = {
        "ranking": result.ranking,
        "pairs": result.pairs,
        "screening": result.screening,
        "by_step": result.by_step,
        "by_ticker": by_ticker,
        "by_month": result.over_time.reset_index(),
        **({"unmatched": result.unmatched} if len(result.unmatched) else {}),
    }
    _write_tables(folder, tables)
    with open(folder / "forecasts.csv", "w", encoding=_ENCODING, newline="") as file:
        file.writelines(frame_csv(rows, header=not place) for place, rows in enumerate(result.forecast_parts()))
    ranked = list(dict.fromkeys(result.ranking["model"]))
    models = [name for name in ranked if name not in result.references][:_MODELS_DRAWN] or ranked[:1]
    codes = by_ticker.drop_duplicates("ticker").nlargest(_TICKERS_DRAWN, "origins")["ticker"].tolist()
    return _write_page(
        folder,
        "backtest.html",
        result=result,
        paths=[
            (name, by_id[code], figures.closes_and_returns(path.tail(_DAYS_DRAWN)))
            for name in models
            for code, path in result.contenders[name].first_steps(codes).groupby("ticker")
        ],
        coverage=figures.coverage(result),
        over_time=figures.skill_over_time(result),
        curves=figures.learning_curves(
            {
                name: each.first_seed[-1].curve
                for name, each in result.contenders.items()
                if name not in result.references
            }
        ),
        heat_map=figures.heat_map(result),
        tables=[*tables, "forecasts"],
    )


def write_training_report(trained: "TrainingResult", folder: Path) -> Path:
    assert trained.card.training
    tables = {"scores": trained.scores, "held_out": trained.held_out}
    _write_tables(folder, tables)
    curve = pd.DataFrame([point.model_dump() for point in trained.card.training.curve])
    by_ticker = trained.held_out.groupby("ticker") if len(trained.held_out) else ()
    paths = [(code, figures.closes_and_returns(path)) for code, path in by_ticker]
    curves = figures.learning_curves({trained.name: curve})
    return _write_page(folder, "training.html", trained=trained, paths=paths, curves=curves, tables=list(tables))


def _write_tables(folder: Path, tables: Mapping[str, pd.DataFrame]) -> None:
    folder.mkdir(parents=True, exist_ok=True)
    for name, table in tables.items():
        table.map(inert).rename(columns=inert).to_csv(
            folder / f"{name}.csv", index=False, encoding=_ENCODING, float_format="%.8g"
        )


def _write_page(folder: Path, template: str, **values: Any) -> Path:
    pages = Environment(loader=PackageLoader(__package__ or "", "."), autoescape=True, undefined=StrictUndefined)
    (folder / "index.html").write_text(pages.get_template(template).render(values), encoding="utf-8")
    return folder / "index.html"
