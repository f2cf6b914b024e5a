"""How a series gets from one close to the next: a jump overnight, and then a walk. Constants are of 2017 to 2022."""

from dataclasses import dataclass

import numpy as np

from nextclose.market.bars import Bars, Floats

SESSION_DAYS = 60
_SMALLEST_BREAK = 0.4
_USUAL_DAYS = 10  # a series is taken to have had so many usual days besides its own
_USUAL_SHARE, _USUAL_NOISE, _USUAL_STRAY = 0.25, 0.4, 0.9  # of a stock. What trades all night has no gaps.
_NOISE_SHARE = 0.85  # gaps have heavy tails, so most are smaller than a normal law of their mean size gives


@dataclass(frozen=True)
class Session:
    """Deviations are beside that of the move from close to close."""

    gap_share: float  # of a day's move, that is made by the open
    gap_noise: float  # the deviation of the rest of the gap, which the day takes back
    strays: dict[int, float]  # by side, the deviation of the walk. KRX's highs reach far further than its lows.

    @classmethod
    def of(cls, recent: Bars) -> "Session":
        before, (opened, high, low, close) = np.log(recent.close[:-1]), np.log(recent.values[:4, 1:])
        moves = np.where(np.abs(close - before) < _SMALLEST_BREAK, close - before, np.nan)
        has_nights = recent.ticker.market.name not in ("FX", "CRYPTO")

        def beside_moves(sizes: Floats, usual: float) -> float:
            known = np.isfinite(sizes + moves)
            own = np.clip(sizes[known].sum() / (np.abs(moves[known]).sum() + 1e-12), 0, 2)
            return float(known.sum() * own + _USUAL_DAYS * usual) / (int(known.sum()) + _USUAL_DAYS)

        share = beside_moves((opened - before) * np.sign(moves), _USUAL_SHARE * has_nights)
        noise = beside_moves(np.abs(opened - before - share * moves), _USUAL_NOISE * has_nights)
        opened, strays = np.where(np.isnan(opened), before + share * moves, opened), {}
        for side, extreme in ((-1, low), (1, high)):
            beyond = np.maximum(side * (extreme - opened), 0) * np.maximum(side * (extreme - close), 0)
            # In a random walk, the root of twice that product is on average 1.11 times the size of the move.
            strays[side] = beside_moves(np.sqrt(2 * beyond) / 1.11, _USUAL_STRAY if has_nights else 1)
        return cls(share, _NOISE_SHARE * noise, strays)
