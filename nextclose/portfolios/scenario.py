"""What a portfolio does if a series, held or not, moves as given."""

from math import log1p

import numpy as np

from nextclose.errors import InvalidRequestError, unless_refused
from nextclose.forecasting.results import Forecast
from nextclose.market.rounding import significant
from nextclose.portfolios.portfolio import Portfolio
from nextclose.portfolios.results import Part, Scenario
from nextclose.portfolios.shared_days import Questions, in_step
from nextclose.simulation.scenarios import change_given


def movers_of(portfolio: Portfolio) -> Questions[dict[str, Forecast]]:
    """The forecasts of the given series. They change none of the portfolio's other figures."""
    asked = portfolio.options.forecast._replace(model=portfolio.rate_options.model, for_a_holder=False)
    answers = yield list(portfolio.options.moves), asked
    # Another day's forecast would count a move that the holdings' prices know nothing of.
    if ahead := [text for text, each in answers.items() if isinstance(each, Forecast) and each.as_of > portfolio.as_of]:
        answers = {**answers, **(yield ahead, asked._replace(as_of=portfolio.as_of))}
    movers = {text: unless_refused(each) for text, each in in_step(answers, portfolio.as_of).items()}
    if len({each.ticker for each in movers.values()}) < len(movers):
        raise InvalidRequestError("given names one series twice.")
    return movers


def scenario_of(portfolio: Portfolio) -> Scenario:
    moves = {portfolio.movers[text].ticker: move for text, move in portfolio.options.moves.items()}
    simulation, day = portfolio.simulation(portfolio.movers.values()), portfolio.dates[-1]
    logs = {code: log1p(move) for code, move in moves.items()}
    for code in moves:
        if not (steps := simulation.traded[code][-1]):
            raise InvalidRequestError(f"{code} does not trade by {day}: ask for a longer horizon.")
        outlook = simulation.marginals[code].outlook
        edges = (
            each[steps - 1] - (outlook.start or 0)
            for each in (outlook.distribution.lowest, outlook.distribution.highest)
        )
        if not next(edges) <= logs[code] <= next(edges):
            raise InvalidRequestError(
                f"The daily limit keeps {code} from moving {moves[code]:+.1%} by {day}.", reason="too_far"
            )
    if (change := change_given(simulation, portfolio.exposures, logs, (0.5, 0.1, 0.9))) is None:
        said = " together with ".join(f"{code} {move:+.1%}" for code, move in moves.items())
        raise InvalidRequestError(
            f"{said} by {day} is further out than any of {simulation.paths:,} paths, so its effect cannot be "
            "estimated. Give a smaller move or a longer horizon. A fall of 5% is written -0.05.",
            reason="too_far",
        )
    codes = [each.code for each in portfolio.exposures]
    parts = map(Part, codes, significant(np.array([change.parts[code] for code in codes])).tolist())
    median, low, high = significant(change.quantiles).tolist()
    return Scenario(moves, day, median, low, high, list(parts))
