"""Did a value at risk hold? Its past days, and two likelihood-ratio tests of its breaches."""

from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

import numpy as np
import pandas as pd
from scipy.special import chdtrc, xlogy

from nextclose.errors import NextcloseError
from nextclose.evaluation.significance import LEVEL
from nextclose.market.bars import Flags, Notice
from nextclose.words import ENGLISH, Words

if TYPE_CHECKING:
    from matplotlib.figure import Figure


@dataclass(frozen=True, eq=False, repr=False)
class RiskHistory:
    """Amounts are in `currency`, and a loss is positive."""

    rows: list[dict[str, Any]]
    confidence: float
    horizon: int
    currency: str | None
    notices: tuple[Notice, ...]
    errors: dict[str, NextcloseError]  # of the holdings that `skip_errors` left out on some day

    def to_frame(self) -> pd.DataFrame:
        """A row for each day. `loss` and `breach` are missing until the outcome is known."""
        kinds: dict[str, Any] = {
            "as_of": "datetime64[ms]",
            "date": "datetime64[ms]",
            "loss": float,
            "breach": "boolean",
        }
        return pd.DataFrame(self.rows).astype(kinds)

    @property
    def summary(self) -> dict[str, Any]:
        """The tests take every `horizon`th day, so that no two outcomes overlap."""
        breaches = np.array([row["breach"] for row in self.rows if row["breach"] is not None], bool)
        apart, chance = breaches[:: self.horizon], 1 - self.confidence
        return {
            "days": len(breaches),
            "breaches": int(breaches.sum()),
            "expected": round(chance * len(breaches), 2),
            "kupiec_p": round(kupiec(apart, chance), 4) if len(apart) else None,
            "christoffersen_p": round(christoffersen(apart), 4) if len(apart) > 1 else None,
        }

    def sentences(self, say: Words = ENGLISH) -> list[str]:
        found, span = self.summary, say("manyDays" if self.horizon > 1 else "oneDay", count=self.horizon)
        period = {"first": self.rows[0]["as_of"], "last": self.rows[-1]["as_of"], "span": span}
        counts = {"breaches": found["breaches"], "days": str(found["days"]), "expected": f"{found['expected']:.1f}"}
        said = [say("varPassed", level=f"{100 * self.confidence:g}%", **period, **counts)]
        if found["christoffersen_p"] is not None:
            how = "tooOften" if found["breaches"] > found["expected"] else "tooSeldom"
            rate = say(how if found["kupiec_p"] < LEVEL else "mayBeChance")
            runs = say("inRuns" if found["christoffersen_p"] < LEVEL else "noRuns")
            said.append(
                f"{rate} (Kupiec, p = {found['kupiec_p']:.3f}). "
                f"{runs} (Christoffersen, p = {found['christoffersen_p']:.3f})."
            )
        return said

    def plot(self) -> "Figure":
        """Each day's gain, the VaR below it, and the breaches."""
        from nextclose.portfolios import plots

        return plots.breaches(self.to_frame(), self.confidence, self.currency)

    def __repr__(self) -> str:
        return "\n".join([*self.sentences(), *(each.message for each in self.notices)])


def kupiec(breaches: Flags, chance: float) -> float:
    """The p-value that they come as often as `chance` says (Kupiec, 1995)."""
    return _p_value(_likelihood(breaches) - _likelihood(breaches, chance))


def christoffersen(breaches: Flags) -> float:
    """The p-value that one is no likelier on the day after another (Christoffersen, 1998)."""
    before, after = breaches[:-1], breaches[1:]
    return _p_value(_likelihood(after[before]) + _likelihood(after[~before]) - _likelihood(after))


def _likelihood(breaches: Flags, chance: float | None = None) -> float:
    """In logs, at that chance or at their own rate."""
    count = int(breaches.sum())
    rate = count / max(len(breaches), 1) if chance is None else chance
    return float(xlogy(count, rate) + xlogy(len(breaches) - count, 1 - rate))


def _p_value(gain: float) -> float:
    return float(chdtrc(1, 2 * np.maximum(gain, 0)))
