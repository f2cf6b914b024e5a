"""`nextclose schedule`"""

import threading
from typing import Annotated

import typer

from nextclose.app.cli import console


def schedule(
    once: Annotated[bool, typer.Option("--once", help="Run every job now and exit, non-zero if one failed.")] = False,
    check: Annotated[
        bool, typer.Option("--check", help="Exit non-zero if no run succeeded in two days, or prices are old.")
    ] = False,
) -> int:
    """Record the watchlist's forecasts after each close, train and judge challengers, and send briefs."""
    from nextclose.app import logs
    from nextclose.app.brief.courier import Courier
    from nextclose.operations.schedule import Schedule, check_health

    with console.open_workspace() as workspace:
        if check:
            print(check_health(workspace))
            return 0
        logs.configure()
        jobs, courier = Schedule(workspace), Courier(workspace) if workspace.settings.notify else None
        if once:
            failures = jobs.once()
            if courier:
                courier.tick()
            return int(bool(failures))
        if courier:
            threading.Thread(target=courier.forever, name="courier", daemon=True).start()
        jobs.forever()
    return 0
