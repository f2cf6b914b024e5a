"""What a network's SavedModel reads, for programs that serve it themselves."""

from dataclasses import dataclass
from datetime import date
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from nextclose.engine.data import Data, select
from nextclose.engine.forecast import Admitted, admit
from nextclose.engine.workspace import Workspace
from nextclose.errors import InvalidRequestError, NextcloseError
from nextclose.models.model import Origins
from nextclose.models.network import Network


@dataclass(frozen=True)
class ModelInputs:
    saved_model: Path
    tickers: list[str]  # one for each row of the arrays
    as_of: list[date]
    arrays: dict[str, NDArray[np.float32]]  # by the names of the SavedModel's inputs


def model_inputs(
    workspace: Workspace, data: Data, wanted: str | None, as_of: date | None, market: str | None = None
) -> ModelInputs:
    """Any series that a forecast would refuse is refused, since the caller gets no list of errors."""
    workspace.follow_promotions()
    card = workspace.registry.choose(wanted, as_of)
    if not isinstance(model := workspace.registry.cache.load(card), Network):
        raise InvalidRequestError(f"{card.name} is a baseline, and has no SavedModel.")
    selection = select(workspace, data, as_of, market)
    loaded = dict(selection.load(as_of, whole=False))
    ready: list[Admitted] = []
    for outcome in map(loaded.__getitem__, selection.requested):
        checked = outcome if isinstance(outcome, NextcloseError) else admit(model, outcome, as_of)
        if isinstance(checked, NextcloseError):
            raise checked
        ready.append(checked)
    origins = [Origins.latest(each.status.history) for each in ready]
    inputs = model.inputs(origins)
    closes = np.concatenate([each.closes for each in origins])
    arrays = {"windows": inputs.windows(slice(None)), "scale": inputs.scales, "last_close": closes}
    return ModelInputs(
        workspace.registry.catalogue.folder(card) / "saved_model",
        [each.history.ticker.code for each in origins],
        [each.status.day for each in ready],
        {name: values.astype(np.float32) for name, values in arrays.items()},
    )
