"""What a network's SavedModel reads, for programs that serve it themselves."""

from dataclasses import dataclass
from datetime import date
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from nextclose.engine.admission import Admitted, admit
from nextclose.engine.data import Data, select
from nextclose.engine.options import ForecastOptions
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
    line = workspace.registry.line(wanted, as_of)
    selection = select(workspace, data, as_of, market, line.columns)
    loaded, options = dict(selection.load(as_of, whole=False)), ForecastOptions(as_of=as_of)
    ready: list[Admitted] = []
    for outcome in map(loaded.__getitem__, selection.requested):
        checked = outcome if isinstance(outcome, NextcloseError) else admit(line, outcome, options)
        if isinstance(checked, NextcloseError):
            raise checked
        ready.append(checked)
    if not isinstance(model := ready[0].model, Network):
        raise InvalidRequestError(f"{model.card.name} is a baseline, and has no SavedModel.")
    if len(versions := dict.fromkeys(each.model.card.version for each in ready)) > 1:
        raise InvalidRequestError(f"These series end in the years of {' and '.join(versions)}: name one as the model.")
    origins = [Origins.latest(each.status.history) for each in ready]
    inputs = model.inputs(origins)
    closes = np.concatenate([each.closes for each in origins])
    arrays = {"windows": inputs.windows(slice(None)), "scale": inputs.scales, "last_close": closes}
    return ModelInputs(
        workspace.registry.catalogue.folder(model.card) / "saved_model",
        [each.history.ticker.code for each in origins],
        [each.status.day for each in ready],
        {name: values.astype(np.float32) for name, values in arrays.items()},
    )
