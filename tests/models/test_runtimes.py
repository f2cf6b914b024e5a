"""SavedModels, and their LiteRT copies."""

import shutil

import numpy as np
import pytest

from nextclose.app.library import Engine
from nextclose.models import bundle
from nextclose.models.runtimes.lite import converted
from nextclose.models.runtimes.saved_model import SavedModel
from tests.prices import ROOT, walk


@pytest.mark.parametrize(
    ("name", "expected", "is_converted"), [("small", [39214.8, 40746.2], True), ("carried", [39216.2, 40771.9], False)]
)
def test_a_released_homes_model_answers_as_it_did_and_gets_a_copy_if_it_can(home, name, expected, is_converted):
    shutil.copytree(ROOT / "tests/homes/format3/models", home / "models")
    prices = {"005930": walk().assign(Flag=1.0 * (np.arange(400) % 7 == 0))}
    for runtime in ("tensorflow", "lite", "lite"):
        with Engine(home, runtime=runtime) as engine:
            assert engine.forecast(prices, model=name)["005930"].quantile(0.9)[[0, -1]] == pytest.approx(
                expected, rel=1e-5
            )
        assert [path.stat().st_size > 0 for path in home.rglob(bundle.LITE)] == [is_converted] * (runtime == "lite")


def test_a_copy_that_answers_otherwise_is_not_kept(tiny):
    class Shifted(SavedModel):
        def __call__(self, windows):
            return super().__call__(windows) + 0.01

    assert converted(Shifted(tiny / "saved_model")) == b""
