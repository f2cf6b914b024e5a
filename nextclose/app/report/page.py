"""A backtest as one self-contained HTML page, with its tables beside it as CSV."""

from pathlib import Path

from jinja2 import Environment, PackageLoader, StrictUndefined

from nextclose.app.replies import inert
from nextclose.app.report import figures
from nextclose.training.backtest.findings import REFERENCES, Findings
from nextclose.training.backtest.plan import Plan

_MODELS_DRAWN = 3


def write_report(findings: Findings, plan: Plan, folder: Path) -> Path:
    folder.mkdir(parents=True, exist_ok=True)
    tickers = {each.history.ticker.code: each.history.ticker for each in plan.origins.values()}
    by_ticker = findings.by_ticker.copy()
    by_ticker.insert(2, "name", [tickers[code].name or "" for code in by_ticker["ticker"]])
    tables = {
        "ranking": findings.ranking,
        "pairs": findings.pairs,
        "by_step": findings.by_step,
        "by_ticker": by_ticker,
        "by_month": findings.over_time.reset_index(),
    }
    for name, table in tables.items():
        # With a byte-order mark, Excel reads Korean names as UTF-8.
        table.map(inert).to_csv(folder / f"{name}.csv", index=False, encoding="utf-8-sig", float_format="%.8g")
    ranked = list(dict.fromkeys(findings.ranking["model"]))
    drawn = [name for name in ranked if name not in REFERENCES][:_MODELS_DRAWN] or ranked[:1]
    pages = Environment(loader=PackageLoader(__package__ or "", "."), autoescape=True, undefined=StrictUndefined)
    page = pages.get_template("report.html").render(
        days=plan.days,
        tickers=len(tickers),
        verdicts=findings.verdicts(),
        ranking=findings.ranking.to_dict("records"),
        paths=[
            (name, tickers[str(code)], figures.closes_and_returns(path))
            for name in drawn
            for code, path in findings.contenders[name].paths.groupby("ticker")
        ],
        coverage=figures.coverage(findings),
        over_time=figures.skill_over_time(findings),
        curves=figures.learning_curves(findings),
        heat_map=figures.heat_map(findings),
        tables=list(tables),
    )
    (folder / "index.html").write_text(page, encoding="utf-8")
    return folder / "index.html"
