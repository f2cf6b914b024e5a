"""`nextclose schedule`"""

from typing import Annotated

import typer

from nextclose.app.cli import console


def schedule(
    once: Annotated[bool, typer.Option("--once", help="Run every job now and exit, non-zero if one failed.")] = False,
    check: Annotated[
        bool, typer.Option("--check", help="Exit non-zero if no run succeeded in two days, or prices are old.")
    ] = False,
) -> int:
    """Record the watchlist's forecasts after each close, and train and judge challengers."""
    from nextclose.app import logs
    from nextclose.operations.schedule import Schedule, check_health

    with console.open_workspace() as workspace:
        if check:
            print(check_health(workspace))
            return 0
        logs.configure()
        if once:
            return int(bool(Schedule(workspace).once()))
        Schedule(workspace).forever()
    return 0
