import gc
import os
import uuid
from contextlib import ExitStack
from types import SimpleNamespace

import pytest
from fastapi.testclient import TestClient
from hypothesis import settings
from sqlalchemy import create_engine, make_url

from nextclose import Engine
from nextclose.app.api.application import create_app
from nextclose.app.api.metrics import Metrics
from nextclose.app.cli.main import main
from nextclose.forecasting.settings import Settings
from nextclose.forecasting.workspace import Workspace
from nextclose.models.config import configure
from nextclose.models.registry import Registry
from tests.prices import Clock, long_table, walked
from tests.standin import StandIn
from tests.stored import copy_model

gc.set_threshold(50_000)  # as in the commands' own processes
settings.register_profile("seeded", derandomize=True, deadline=None, database=None, max_examples=60)
settings.load_profile("seeded")

POSTGRES = os.environ.get("TEST_POSTGRES_URL")
TINY = {"width": 4, "head_width": 8, "members": 1, "window": 3, "steps": 10, "epochs": 0.3, "refit": False}


@pytest.fixture(scope="session", autouse=True)
def standin(tmp_path_factory):
    """Every test runs behind the stand-in, and with none of the developer's own settings."""
    server = StandIn(tmp_path_factory.mktemp("standin"))
    with pytest.MonkeyPatch.context() as patch:
        for name in [name for name in os.environ if name.startswith("NEXTCLOSE_")]:
            patch.delenv(name)
        for name, value in server.environment.items():
            patch.setenv(name, value)
        yield server
    server.reset()
    server.shutdown()


@pytest.fixture
def provider(standin):
    standin.reset()
    yield standin
    standin.reset()


@pytest.fixture
def home(tmp_path):
    return tmp_path / "home"


@pytest.fixture
def clock():
    return Clock()


@pytest.fixture
def open_workspace(home, clock):
    with ExitStack() as stack:

        def opened(limits=None, **values):
            options = {"starter": values.pop("starter").parent} if "starter" in values else {}
            values["source"] = str(values.get("source", "fdr"))
            return stack.enter_context(
                Workspace(Settings(**{"home": home, "wait_seconds": 60} | values), clock, limits, **options)
            )

        yield opened


@pytest.fixture
def open_client(open_workspace):
    with ExitStack() as stack:
        yield lambda **values: stack.enter_context(TestClient(create_app(open_workspace(**values), Metrics())))


@pytest.fixture(scope="module")
def table(request, tmp_path_factory):
    """The test module's `FRAMES`, as one file."""
    return long_table(tmp_path_factory.mktemp("table") / "prices.parquet", request.module.FRAMES)


@pytest.fixture(scope="module")
def engine(table):
    with Engine(table.parent / "home", table) as opened:
        yield opened


@pytest.fixture
def cli(home, monkeypatch, capsys):
    monkeypatch.setenv("NEXTCLOSE_HOME", str(home))

    def run(*arguments, **values):
        for name, value in values.items():
            monkeypatch.setenv(f"NEXTCLOSE_{name.upper()}", str(value))
        code = main([str(argument) for argument in arguments])
        return SimpleNamespace(code=code, **capsys.readouterr()._asdict())

    return run


@pytest.fixture(scope="session")
def tiny_config(tmp_path_factory):
    path = tmp_path_factory.mktemp("config") / "tiny.toml"
    path.write_text("".join(f"{name} = {str(value).lower()}\n" for name, value in TINY.items()))
    return path


@pytest.fixture(scope="session")
def tiny(tmp_path_factory):
    """The folder of a real, very small network that has seen prices up to 2024-06-28."""
    from nextclose.training.trainer import train

    registry = Registry(tmp_path_factory.mktemp("tiny"))
    trained = train(walked(end="2024-06-28"), configure(**TINY), "tiny")
    trained.store(registry.catalogue)
    return registry.catalogue.folder(trained.card)


@pytest.fixture
def tiny_starter(tiny, tmp_path):
    return tmp_path / "models/starter" / copy_model(tiny, tmp_path, "starter")


@pytest.fixture(params=["sqlite", "postgresql"])
def database_url(request):
    if request.param == "sqlite":
        yield None
        return
    if not POSTGRES:
        pytest.skip("TEST_POSTGRES_URL names no PostgreSQL server")
    name, address = f"test_{uuid.uuid4().hex}", make_url(POSTGRES)
    admin = create_engine(address.set(drivername="postgresql+psycopg"), isolation_level="AUTOCOMMIT")
    with admin.connect() as connection:
        connection.exec_driver_sql(f"CREATE DATABASE {name}")
        yield address.set(database=name).render_as_string(hide_password=False)
        connection.exec_driver_sql(f"DROP DATABASE {name} WITH (FORCE)")
    admin.dispose()
