import pytest

from nextclose.engine.recording import refresh
from nextclose.engine.settings import Settings
from nextclose.engine.workspace import Workspace
from tests.prices import Clock, long_table, walk
from tests.servers import eventually, free_port, serving

KEY = "a-very-secret-key"
MARKUP = "<img src=x onerror=alert(1)>"


@pytest.fixture(scope="package")
def server(tmp_path_factory):
    folder = tmp_path_factory.mktemp("server")
    names = {"005930": "삼성전자", "028260": "삼성물산", "030200": "KT", "111110": MARKUP}
    frames = {code: walk(seed=seed).round().assign(Name=name) for seed, (code, name) in enumerate(names.items())}
    frames["030200"].iloc[-1, :4] = [44_100, 44_600, 44_000, 44_500]
    frames["030200"].iloc[:-1, :4] *= 44_000 / frames["030200"]["Close"].iloc[-2]
    settings = {"home": folder / "home", "source": str(long_table(folder / "prices.parquet", frames))}
    with Workspace(Settings(**settings), clock := Clock("2025-06-20 12:00")) as workspace:
        for _ in range(8):
            refresh(workspace)
            clock.advance(days=1)
    other = f"http://127.0.0.1:{free_port()}"
    with serving("--workers", "2", log=folder / "log", api_keys=KEY, cors_origins=other, **settings) as client:
        eventually(lambda: (folder / "log").read_text().count("startup complete") == 2)
        client.headers.update({"Authorization": f"Bearer {KEY}", "Connection": "close"})
        client.folder, client.url, client.other_origin = folder, str(client.base_url).rstrip("/"), other
        yield client
