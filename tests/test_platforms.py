"""What other systems do, as far as it can be simulated here."""

import os
import runpy
import shutil
import subprocess
import sys
import tomllib

import pytest
from packaging.requirements import Requirement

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
    assert bundle.load(folder, "tensorflow").card == bundle.read_card(tiny)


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


def test_the_slim_lock_has_every_dependency_but_tensorflow_at_the_full_locks_versions():
    def pins(name):
        return dict(line.split()[0].split("==") for line in (ROOT / name).read_text().splitlines())

    slim, full = pins("requirements-slim.lock"), (ROOT / "requirements.lock").read_text()
    wanted = {
        Requirement(each).name
        for each in tomllib.loads((ROOT / "pyproject.toml").read_text("utf-8"))["project"]["dependencies"]
    }
    assert wanted - slim.keys() == {"keras", "tensorflow", "tensorflow-cpu"}
    assert all(f"{name}=={version}" in full for name, version in slim.items())


def test_a_first_forecast_needs_no_tensorflow_and_no_folder_for_compiled_loops(home, tmp_path):
    """A file in a folder's place stops root from writing too."""
    shutil.copytree(ROOT / "nextclose", tmp_path / "nextclose", ignore=shutil.ignore_patterns("__pycache__"))
    for folder in {path.parent for path in tmp_path.rglob("*.py")}:
        (folder / "__pycache__").touch()
    walk().to_csv(tmp_path / "005930.csv")
    script = "import sys, nextclose as n; print(n.forecast('005930.csv'), n.__file__, 'tensorflow' in sys.modules)"
    nowhere = dict.fromkeys(["HOME", "XDG_CACHE_HOME", "NUMBA_CACHE_DIR"], os.devnull)
    printed = subprocess.check_output(
        [sys.executable, "-c", script], env=environment(home=home) | nowhere, cwd=tmp_path, text=True
    )
    assert printed.startswith("005930 (KRX) closed at")
    assert printed.endswith(f"{tmp_path}/nextclose/__init__.py False\n")
    assert not list(tmp_path.rglob("*.nbi"))
