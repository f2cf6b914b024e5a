"""The API's replies, cut down to what an assistant should pass on. Each says its units, its time and its notices."""

from collections.abc import Iterable, Mapping
from typing import Any

from nextclose.words import ENGLISH

Json = dict[str, Any]

CAUTION = (
    "The range is the product: give it, and not only the median, which is hardly better than the last price. "
    "The model knows no news, and a sudden crash passes its ranges. This is not investment advice."
)
_STEPS = 1, 5, 10, 20
_HOLDINGS_SHOWN = 10


def percent(share: float | None) -> float | None:
    return None if share is None else round(100 * share, 2)


def _ending(reply: Mapping[str, Any]) -> Json:
    # That a market is shut is no news beside the time.
    notices = [each["message"] for each in reply["notices"] if each["values"].get("reason") != "closed"]
    left_out = [f"{each['requested']}: {each['detail']}" for each in reply.get("errors", ())[:_HOLDINGS_SHOWN]]
    return {"notices": notices + left_out, "caution": CAUTION}


def _time(reply: Mapping[str, Any]) -> str:
    if live := reply["live"]:
        return f"the quote of {live['time']}"
    return f"the close of {reply['as_of']}" + ", and New York's night since" * bool(reply.get("overnight"))


def _series(made: Mapping[str, Any]) -> Json:
    live = made["live"]
    return {
        **{field: made[field] for field in ("ticker", "name", "currency")},
        "time": _time(made),
        "price": live["price"] if live else made["last_close"],
        "day_change_percent": percent(live["change"] if live else made["last_change"]),
    }


def _some_steps(rows: Iterable[Json], last: int) -> list[Json]:
    return [row for row in rows if row["step"] in (*_STEPS, last)]


def forecast(made: Mapping[str, Any]) -> Json:
    closes = [
        {
            "date": row["date"],
            "trading_days_ahead": row["step"],
            "range_80_percent": [row["lo_80"], row["hi_80"]],
            "range_95_percent": [row["lo_95"], row["hi_95"]],
            "median": row["close"],
        }
        for row in _some_steps(made["forecast"], len(made["forecast"]))
    ]
    why = {ENGLISH.of("reasons", each["code"]): round(each["factor"], 2) for each in made["width"]["reasons"][:3]}
    width = {"first_range_times_usual": round(made["width"]["vs_usual"], 2), "largest_factors_of_that": why}
    return _series(made) | {"closes": closes} | width | _ending(made)


def stops(made: Mapping[str, Any]) -> Json:
    by_chance = [
        {"chance_percent": percent(each["chance"]), "stop_of_a_long": each["below"], "stop_of_a_short": each["above"]}
        for each in made.get("stops", ())
    ]
    by_price = [
        {
            "price": each["price"],
            "chance_percent": percent(each["prob_intraday"]),
            "chance_at_a_close_percent": percent(each["prob_close"]),
            **({"reached_today": True} if each["reached_today"] else {}),
        }
        for each in made.get("touch", ())
    ]
    meaning = f"Each chance is that of trading at that price at some time from now to {made['forecast'][-1]['date']}."
    return _series(made) | {"meaning": meaning, "stops": by_chance + by_price} | _ending(made)


def size(found: Mapping[str, Any]) -> Json:
    meaning = (
        f"The most whole shares to add while the {100 * found['confidence']:g}% value at risk to {found['date']} "
        f"stays within {found['loss']:,.10g}. Amounts are in `currency`, and `price` is in the stock's own."
    )
    fields = "ticker", "name", "currency", "price", "shares", "value", "var", "var_before"
    return {field: found[field] for field in fields} | {"time": _time(found), "meaning": meaning} | _ending(found)


def risk(found: Mapping[str, Any]) -> Json:
    last, value = len(found["bands"]), found["value"]
    ahead = [
        {
            "date": band["date"],
            "change_range_80_percent": [round(band[edge] - value, 2) for edge in ("lo_80", "hi_80")],
            **{
                f"{field}_{100 * row['confidence']:g}": row[field]
                for row in found["risk"]
                for field in ("var", "es")
                if row["step"] == band["step"]
            },
        }
        for band in found["bands"]
        if band["step"] in (1, last)
    ]
    largest = [
        {"ticker": each["ticker"], "name": each["name"], "value": round(each["value"], 2)}
        | {"share_of_risk_percent": percent(each["share_of_es"])}
        for each in sorted(found["positions"], key=lambda each: -abs(each["share_of_es"]))[:_HOLDINGS_SHOWN]
    ]
    meaning = "var_95 is the loss that is passed 1 time in 20 by that date, and es_95 the mean of the losses past it."
    figures = {
        "currency": found["currency"],
        "time": _time(found),
        "value": round(value, 2),
        "day_gain": found["day_gain"],
    }
    scenario = {name: figure for name, figure in found.get("scenario", {}).items() if name != "positions"}
    what_if = {"change_in_value_if_given": scenario} if scenario else {}
    return figures | {"meaning": meaning, "ahead": ahead, "largest_risks": largest} | what_if | _ending(found)


def scores(summary: Mapping[str, Any]) -> Json:
    figures = {
        "held_in_80_range_percent": summary["cover80"],
        "held_in_95_range_percent": summary["cover95"],
        "less_loss_than_garch_percent": summary["vs_garch"],
        "median_error_percent": summary["mape"],
        "last_price_error_percent": summary["mape_last_close"],
    }
    return {"forecasts": summary["settled"]} | {
        name: round(each, 2) for name, each in figures.items() if each is not None
    }
