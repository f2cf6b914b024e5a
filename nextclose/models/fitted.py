"""Numbers that were fitted beside the networks, by `scripts/fit_updates.py`. Each set saw prices up to its own day."""

from collections.abc import Iterator, Mapping
from datetime import date
from functools import cache
from pathlib import Path

import numpy as np

from nextclose.market.bars import Flags, Floats
from nextclose.market.calendars import Days, as_days

FOLDER = Path(__file__).with_name("updates")

Numbers = Mapping[str, Floats]


@cache
def sets_of(name: str) -> dict[date, Numbers]:
    """Oldest first."""
    paths = sorted(FOLDER.glob(f"{name}-*.npz"))
    return {date.fromisoformat(path.stem.partition("-")[2]): dict(np.load(path)) for path in paths}


def answering(name: str, days: Days) -> Iterator[tuple[Numbers, Flags]]:
    """Each day gets the newest set that had not seen it. Days that all have seen get the oldest."""
    sets = sets_of(name)
    places = np.maximum(as_days(sets).searchsorted(days, side="right") - 1, 0)
    return ((numbers, own) for place, numbers in enumerate(sets.values()) if (own := places == place).any())
