"""What other systems do, as far as it can be simulated here."""

import os
import runpy
import subprocess
import tomllib

import pytest

from nextclose.errors import SourceUnavailableError
from nextclose.market.tickers import parse
from nextclose.models import bundle
from nextclose.sources.providers.cache import PriceCache
from nextclose.storage import atomically
from tests.prices import MARKETS, ROOT, walk
from tests.servers import NEXTCLOSE, environment


def test_an_unsupported_python_or_platform_is_named():
    script = runpy.run_path(str(ROOT / "scripts/platforms.py"))
    assert "3.11 to 3.13, and this is 3.14" in script["objection"]("3.14", "Linux", "x86_64")
    assert "Darwin on x86_64" in script["objection"]("3.12", "Darwin", "x86_64")
    assert script["objection"]("3.13", "Windows", "AMD64") is None
    claimed = tomllib.loads((ROOT / "pyproject.toml").read_text("utf-8"))["project"]["requires-python"]
    assert claimed == f">={script['PYTHONS'][0]},<3.{int(script['PYTHONS'][-1][2:]) + 1}"


def test_korean_names_survive_redirected_output(home, tmp_path):
    walk().to_csv(path := tmp_path / "삼성전자.csv")
    settings = environment(home=home) | {"PYTHONIOENCODING": "cp1252"}
    printed = subprocess.check_output([NEXTCLOSE, "forecast", path, "--model", "naive"], env=settings)
    assert printed.decode().startswith("삼성전자 (KRX)")


def test_tensorflow_is_never_given_a_path_with_korean_letters(tiny, tmp_path, monkeypatch):
    import tensorflow as tf

    def only_ascii(function):
        def checked(*arguments, **options):
            assert str(arguments[-1]).isascii()
            return function(*arguments, **options)

        return checked

    for name in ("save", "load"):
        monkeypatch.setattr(tf.saved_model, name, only_ascii(getattr(tf.saved_model, name)))
    bundle.save(folder := tmp_path / "홍길동/model", bundle.load_weights(tiny), bundle.read_card(tiny))
    assert bundle.load(folder).card == bundle.read_card(tiny)


def test_no_file_gets_the_name_of_a_device(tmp_path, cli):
    names = [PriceCache(tmp_path).path(parse(code, MARKETS)).name for code in ("CON", "PRN.L", "CONN")]
    assert names == ["%43ON.parquet", "%50RN.L.parquet", "CONN.parquet"]
    assert "reserved" in cli("train", "SAMPLE:SP500", "--name", "aux").err


def test_a_file_that_is_open_elsewhere_is_replaced_once_it_is_closed(tmp_path, monkeypatch):
    refusals, replace = [PermissionError(), PermissionError()], os.replace

    def as_on_windows(*paths):
        if refusals:
            raise refusals.pop()
        replace(*paths)

    monkeypatch.setattr(os, "replace", as_on_windows)
    with atomically(tmp_path / "file") as scratch:
        scratch.write_text("new")
    assert (refusals, (tmp_path / "file").read_text()) == ([], "new")


def test_a_price_file_that_cannot_be_opened_is_not_taken_for_absent(tmp_path):
    (tmp_path / "AAPL.parquet").mkdir()
    with pytest.raises(SourceUnavailableError, match="cannot be read"):
        PriceCache(tmp_path).stored(parse("AAPL", MARKETS))
