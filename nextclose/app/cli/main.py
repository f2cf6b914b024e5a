"""The `nextclose` command. A failure is one line on standard error, and a non-zero exit."""

import io
import sys
from importlib.metadata import version
from typing import Annotated

import typer

from nextclose.app.cli import (
    agent,
    backtest,
    backup,
    brief,
    console,
    doctor,
    fetch,
    forecast,
    history,
    models,
    risk,
    schedule,
    serve,
    train,
)
from nextclose.errors import NextcloseError
from nextclose.models.runtimes.process import claim_process

app = typer.Typer(
    help="Stock forecasts with bands that hold. Not investment advice.",
    add_completion=False,
    pretty_exceptions_enable=False,
)
_ANSWERS = forecast.forecast, history.history, risk.risk, risk.size, risk.risk_history, risk.covariance, brief.brief
_MODELS = train.train, backtest.backtest, backtest.score
for command in (
    serve.serve,
    agent.mcp,
    *_ANSWERS,
    fetch.fetch,
    *_MODELS,
    schedule.schedule,
    doctor.doctor,
    backup.backup,
    backup.restore,
):
    app.command()(command)
app.add_typer(models.app, name="models")


@app.callback(invoke_without_command=True)
def _before_a_command(
    wants_version: Annotated[bool, typer.Option("--version", help="Print the version.")] = False,
) -> None:
    if wants_version:
        print(f"nextclose {version('nextclose')}")
        raise typer.Exit


def main(arguments: list[str] | None = None) -> int:
    claim_process()
    for stream in (sys.stdout, sys.stderr):
        # Redirected on Windows, they get a code page that may have no Korean letters.
        if isinstance(stream, io.TextIOWrapper):
            stream.reconfigure(encoding=None if stream.isatty() else "utf-8", errors="backslashreplace")
    try:
        return int(app(arguments or sys.argv[1:] or ["--help"], prog_name="nextclose", standalone_mode=False) or 0)
    except NextcloseError as refusal:
        message = f"{refusal.code}: {console.explained(refusal)}"
    except typer.TyperException as error:
        message = f"invalid_request: {error.format_message()}"
    except ModuleNotFoundError as error:
        message = f"error: This needs {error.name}, which is not installed. A slim install can only serve."
    except OSError as error:
        message = f"error: {error}"
    print(" ".join(message.split()), file=sys.stderr)
    return 1
