"""What a network's SavedModel reads, for programs that serve it themselves."""

from dataclasses import dataclass
from datetime import date
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from nextclose.errors import InvalidRequestError, unless_refused
from nextclose.features.inputs import Inputs
from nextclose.forecasting.admission import admitted
from nextclose.forecasting.selection import Data, select
from nextclose.forecasting.workspace import Workspace
from nextclose.market.trading_status import trading_status
from nextclose.models.config import DEFAULT_HORIZON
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
    versions = workspace.registry.versions(wanted, as_of)
    selection = select(workspace, data, as_of, market, versions.columns)
    prices = [unless_refused(outcome) for _, outcome in selection.in_order(as_of, whole=False)]
    status = trading_status(prices, evenings := [as_of] * len(prices))
    models = {model.card.version: model for model, _ in admitted(versions, status, evenings, DEFAULT_HORIZON)}
    if status.refusals:
        raise status.refusals[min(status.refusals)]
    if len(models) > 1:
        raise InvalidRequestError(f"These series end in the years of {' and '.join(models)}: name one as the model.")
    if not isinstance(model := models.popitem()[1], Network):
        raise InvalidRequestError(f"{model.card.name} is a baseline, and has no SavedModel.")
    inputs = Inputs.of(origins := status.origins, model.spec)
    arrays = {"windows": inputs.windows(slice(None)), "scale": inputs.scales, "last_close": origins.closes}
    return ModelInputs(
        workspace.registry.catalogue.folder(model.card) / "saved_model",
        [ticker.code for ticker in origins.panel.tickers],
        origins.days.tolist(),
        {name: values.astype(np.float32) for name, values in arrays.items()},
    )
