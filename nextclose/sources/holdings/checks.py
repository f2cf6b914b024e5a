"""What a table can check of itself: shares times price against value, and the rows against their totals."""

from collections.abc import Callable, Iterator, Sequence
from math import fsum, isclose, isnan

from nextclose.market.holdings import rough_rate
from nextclose.sources.holdings.columns import Columns
from nextclose.sources.holdings.lines import Line

_DELAY = 0.03  # by which a price may be older than the value beside it
_RATES_MOVE = 1.4
_UNSTATED_UNITS = (1.0, 1e3, 1e6, 1e4, 1e8, 1e-3)  # of the value. The last is of shares in thousands.
_HOME_CURRENCIES = ("EUR", "GBP", "CHF", "CAD", "AUD")


def check_products(lines: list[Line], own: dict[Line, str | None], columns: Columns) -> None:
    """Settles the unit of the shares, and pence. Values may be converted, if all rows agree on the rate."""
    whole = [line for line in lines if line.is_held and abs(line.shares * line.price * line.value) > 0]
    if not (whole and columns.shares and columns.value):
        return
    share_unit, value_unit, rates = columns.shares.unit, columns.value.unit, columns.figures("Rate")

    def fits(line: Line, unit: float, rate: float = 1.0) -> bool:
        rounding = rate * (0.0051 * abs(line.shares) + 0.51 * (share_unit > 1) * share_unit * line.price)
        slack = rounding + 0.6 * value_unit * unit
        return isclose(abs(line.value) * unit, abs(line.shares) * line.price * rate, rel_tol=_DELAY, abs_tol=slack)

    def fits_as_stated(line: Line, unit: float) -> bool:
        stated = [rate for figures in rates if (rate := figures.values[line.place]) > 0]
        pence = [1.0, 0.01] if own[line] == "GBP" else [1.0]
        factors = [1.0, *(each for rate in stated for each in (rate, 1 / rate, rate / 100))]  # yen go by the hundred
        return any(fits(line, unit, factor * share) for factor in factors for share in pence)

    quoted = {line: line.currency or own[line] for line in whole}
    units = _UNSTATED_UNITS if value_unit == share_unit == 1 else (1.0,)
    unit = next((unit for unit in units if all(fits_as_stated(line, unit) for line in whole)), None)
    if unit is None and not any(_are_converted(quoted, home, fits) for home in _home_currencies(quoted, columns)):
        usual = max(units, key=lambda unit: sum(fits_as_stated(line, unit) for line in whole))
        line = next(line for line in whole if not fits_as_stated(line, usual))
        raise line.fault(
            f"{line.shares:,.10g} shares of {line.label} at {line.price:,.10g} do not make its value, "
            f"{line.value:,.10g}",
            "not_multiplying",
        )
    for line in whole:
        line.currency = "GBX" if quoted[line] == "GBP" and fits(line, unit or 1, 0.01) else line.currency
    for line in lines if unit == _UNSTATED_UNITS[-1] else ():
        line.shares *= 1000


def _home_currencies(lines: dict[Line, str | None], columns: Columns) -> set[str | None]:
    """Those that the values might be in. Several rows at one rate are evidence of a currency that is not named."""
    named = {each for line in lines for each in (lines[line], line.value_currency)} | {columns.noted_currency}
    return named | {"KRW" if columns.is_korean else None, *(_HOME_CURRENCIES if len(lines) > 1 else ())}


def _are_converted(lines: dict[Line, str | None], home: str | None, fits: Callable[[Line, float, float], bool]) -> bool:
    rates: dict[str | None, float] = {}
    for line in sorted(lines, key=lambda line: -abs(line.value)):
        rough, shares = rough_rate(lines[line], home), (1, 0.01) if lines[line] == "GBP" else (1,)
        rate = rates.setdefault(lines[line], 1.0 if rough == 1 else abs(line.value / line.shares / line.price))
        is_near = rough and any(1 / _RATES_MOVE < rate / rough / share < _RATES_MOVE for share in shares)
        if not is_near or not fits(line, 1.0, rate):
            return False
    return True


def find_nameless_totals(lines: list[Line], earlier: list[Line]) -> None:
    """A row with no stock, whose shares are those of the rows above it. With any other shares it is a fault."""
    for place, line in enumerate(lines):
        if line.is_held and not line.label:
            field = "shares" if isnan(line.value) else "value"
            line.kind = "total"
            groups = _groups(lines[: place + 1], place, earlier)
            sums = (each for group in groups for each in _sums(group, line, field))
            if not any(isclose(each, getattr(line, field), rel_tol=1e-3) for each in sums):
                raise line.fault("it has an amount, and no code or name")


def check_totals(lines: list[Line], earlier: list[Line], columns: Columns) -> None:
    """`earlier` are the lines of the tables above, which a grand total may count."""
    has_a_total = False
    for place, total in enumerate(lines):
        if total.kind != "total":
            has_a_total = False
            continue
        field = "shares" if isnan(total.value) else "value"
        figures = columns.shares if isnan(total.value) else columns.value
        if not figures or isnan(stated := getattr(total, field)):
            continue
        groups = list(_groups(lines, place, earlier))
        sums = (each for group in groups for each in _sums(group, total, field))
        is_rounded = figures.unit > 1 or (stated % 1 == 0 and field == "value")
        slack = len(lines) * (0.51 * figures.unit if is_rounded else 0.006)
        if any(isclose(each, stated, rel_tol=5e-4, abs_tol=slack) for each in sums):
            has_a_total = True
            continue
        # Values in several currencies have no sum to check, and a second total may be the first one converted.
        counted = [line for line in groups[0] or groups[1] if line.is_held]
        is_mixed = len({line.value_currency for line in counted}) > 1
        is_unknown = is_mixed or all(isnan(getattr(line, field)) for line in counted)
        if not (has_a_total or is_unknown) or not isnan(total.price):
            found = fsum(amount for line in groups[0] if not isnan(amount := getattr(line, field)))
            advice = "if it is a stock, give its ticker" if total.label else "give its code or name"
            raise total.fault(
                f"{total.label or 'it'} gives a total of {stated:,.12g}, and the rows above add up to {found:,.12g}: "
                f"mend the rows, or {advice}",
                "not_adding_up",
            )


def _groups(lines: list[Line], place: int, earlier: list[Line]) -> Iterator[list[Line]]:
    """What a total may be of: the rows since the last one, the table, the file, its own part, or the rows below."""
    before = next((at + 1 for at in range(place - 1, -1, -1) if lines[at].kind == "total"), 0)
    after = next((at for at in range(place + 1, len(lines)) if lines[at].kind == "total"), len(lines))
    part = [line for line in lines[:place] if line.title == lines[place].title]
    above = lines[:place]
    for group in (lines[before:place], lines, above, [*earlier, *above], part, lines[place + 1 : after]):
        yield [line for line in group if line.kind != "total"]


def _sums(group: Sequence[Line], total: Line, field: str) -> Iterator[float]:
    """With and without cash, of all currencies or of its own, and with shorts added or taken away."""
    known = [line for line in group if not isnan(getattr(line, field))]
    alike = [line for line in known if line.value_currency == total.value_currency]
    for counted in filter(None, (known, [line for line in known if line.is_held], alike)):
        amounts = [getattr(line, field) for line in counted]
        yield from (fsum(amounts), fsum(map(abs, amounts)))
        yield fsum(abs(amount) * line.sign for amount, line in zip(amounts, counted, strict=True))
