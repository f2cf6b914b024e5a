"""What runs a stored network: TensorFlow its SavedModel, or LiteRT the copy that is made from that."""

from collections.abc import Callable
from typing import Any, Literal

Runtime = Literal["lite", "tensorflow"]
Call = Callable[[Any], Any]  # from raw windows to quantiles
