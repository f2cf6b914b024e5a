import io
import subprocess
import sys
from pathlib import Path

import pandas as pd
import pytest

from tests.prices import walk
from tests.servers import NEXTCLOSE, environment


@pytest.mark.parametrize(
    "arguments", [["--help"], ["models", "list"], ["forecast", "SAMPLE:SP500", "--model", "garch"]]
)
def test_tensorflow_is_imported_only_for_a_network(arguments, home):
    script = "import sys; from nextclose.app.cli.main import main; "
    script += f"sys.exit(main({arguments}) or 'tensorflow' in sys.modules)"
    assert (
        subprocess.run([sys.executable, "-c", script], env=environment(home=home), capture_output=True).returncode == 0
    )


def test_a_failure_after_loading_tensorflow_is_still_one_line(home, tmp_path):
    walk(days=5).to_csv(tmp_path / "few.csv")
    done = subprocess.run(
        [NEXTCLOSE, "forecast", tmp_path / "few.csv"], env=environment(home=home), capture_output=True, text=True
    )
    assert (done.returncode, done.stdout, done.stderr.count("\n")) == (1, "", 1)
    assert done.stderr.startswith("too_little_history")


@pytest.mark.parametrize(
    ("arguments", "settings", "cause"),
    [
        (["forecast", "030200,005930", "--model", "naive"], {}, "is not a ticker"),
        (["forecast", "SAMPLE:SP500", "--horizon", 21], {}, "--horizon"),
        (["forecast", "SAMPLE:SP500", "--horizon", 11, "--model", "20241230-a9fd02"], {}, "forecasts 10 days ahead"),
        (["history", "SAMPLE:SP500", "--from", "2016-01-04"], {}, "look_ahead"),
        (["forecast", "SAMPLE:SP500", "--as-of", "soon"], {}, "--as-of"),
        (["forecast", "SAMPLE:SP500", "--model", "none"], {}, "unknown_model"),
        (["forecast", "absent.csv", "--model", "naive"], {}, "absent.csv: it cannot be opened"),
        (["forecast", "AAPL"], {"source": "absent"}, "NEXTCLOSE_SOURCE"),
        (["train", "SAMPLE:SP500", "--name", "starter"], {}, "reserved"),
        (["train", "SAMPLE:SP500", "--name", "../up"], {}, "name"),
        (["train", "SAMPLE:SP500", "--until", "1999-05-01"], {}, "too_little_history"),
        (["train", "SAMPLE:SP500", "--config", "absent.toml"], {}, "absent.toml"),
        (["models", "rollback"], {}, "Nothing has been promoted"),
        (["models", "list"], {"closures": "KRX:tomorrow"}, "NEXTCLOSE_CLOSURES"),
        (["models", "list"], {"api_keys": " , "}, "NEXTCLOSE_API_KEYS"),
        (["models", "list"], {"database_url": "postgresql://u:secret@127.0.0.1:1/x"}, "database cannot be used"),
        (["schedule", "--once"], {"train_cron": "weekly"}, "NEXTCLOSE_TRAIN_CRON"),
        (["schedule", "--check"], {}, "never"),
    ],
)
def test_a_failure_is_one_line_that_names_its_cause(cli, arguments, settings, cause):
    printed = cli(*arguments, **settings)
    assert (printed.code, printed.out, printed.err.count("\n")) == (1, "", 1)
    assert cause in printed.err
    assert "secret" not in printed.err


def test_files_and_tickers_as_csv_with_a_plot(cli, tmp_path):
    walk().to_csv(named := tmp_path / "=1+$x$ 삼성.csv")
    printed = cli(
        "forecast", named, "SAMPLE:NASDAQ", "--model", "naive", "--format", "csv", "--plot", tmp_path / "fan.svg"
    )
    table = pd.read_csv(io.StringIO(printed.out))
    assert table["ticker"].tolist() == ["'=1+$X$ 삼성"] * 10 + ["SAMPLE:NASDAQ"] * 10
    assert (tmp_path / "fan.svg").read_text("utf-8").count("<!-- 80% band -->") == 2


def test_the_version_is_the_changelogs_newest(cli):
    newest = (Path(__file__).parents[2] / "CHANGELOG.md").read_text("utf-8").split("\n## ")[1].split()[0]
    assert cli("--version").out == f"nextclose {newest}\n"
