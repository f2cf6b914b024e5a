"""Anyone's forecasts, scored beside nextclose's own on the same rows."""

from dataclasses import replace
from datetime import date
from typing import Any

import numpy as np

from nextclose.errors import InvalidRequestError, NextcloseError, unless_refused
from nextclose.evaluation.backtest.outsiders import Outsiders
from nextclose.evaluation.backtest.result import REFERENCES, BacktestResult
from nextclose.evaluation.backtest.walk import BacktestOptions, run
from nextclose.evaluation.corpus import Corpus
from nextclose.forecasting.lookup import Lookup
from nextclose.forecasting.selection import Data
from nextclose.forecasting.workspace import Workspace
from nextclose.market.prices import Prices
from nextclose.progress import Progress, silent
from nextclose.sources.files.forecasts import read_forecasts
from nextclose.sources.files.rows import label_from

_LEARNED = "starter", "har"  # which cannot answer for the days that they learned from


def score(
    workspace: Workspace, forecasts: Any, prices: "Data | None", market: str | None = None, progress: Progress = silent
) -> BacktestResult:
    rows, lookup = read_forecasts(forecasts, "yours"), Lookup(workspace, prices, None, market, ())
    if rows.keys.empty:
        raise InvalidRequestError("The forecasts have no rows.")
    if rows.keys["as_of"].isna().all() and rows.keys["step"].isna().all():
        raise InvalidRequestError("Forecasts need the column as_of, the last day that each was made from.")
    labels = rows.keys["ticker"].unique().tolist()
    # A frame of one series is often given a made-up id, or none.
    if len(labels) == 1 and len(lookup.own) == 1 and (labels == [""] or _is_unnamed(*lookup.own.values())):
        loaded = {labels[0]: next(iter(lookup.own.values()))}
    elif labels == [""]:
        raise InvalidRequestError(
            "Forecasts need the column ticker, unless the prices are given and are of one series."
        )
    else:
        spelled = {label: label if label in lookup.own else label_from(label) for label in labels}
        found = dict(lookup.selection(list(dict.fromkeys(spelled.values()))).load(None, patient=True))
        loaded = {label: found[text] for label, text in spelled.items()}
    corpus = Corpus.of(iter(loaded.items()), len(loaded), None, progress)
    places = {ticker.code: series for series, ticker in enumerate(corpus.panel.tickers)}
    series_of = {
        label: places[unless_refused(each).bars.ticker.code]
        for label, each in loaded.items()
        if label not in corpus.left_out
    }
    contenders = {name: workspace.registry.versions(name) for name in (*REFERENCES, *_LEARNED)}
    unseen = max(each.first_unseen for each in contenders.values())
    outsiders = Outsiders.of(rows, corpus.panel, series_of, date.min)
    # Whichever loses less: the rows from before that day, or the models that had seen them.
    if (early := np.mean(outsiders.plan.origins.dates < np.datetime64(unseen))) > 0.5:
        contenders = {name: contenders[name] for name in REFERENCES}
    elif early:
        outsiders = Outsiders.of(rows, corpus.panel, series_of, unseen)
    result = run(workspace, outsiders.plan, contenders, BacktestOptions(), progress)
    return replace(result, references=tuple(contenders), left_out=corpus.left_out).beside(outsiders)


def _is_unnamed(prices: Prices | NextcloseError) -> bool:
    return not isinstance(prices, Prices) or prices.bars.ticker.provider is None
