"""`nextclose fetch`"""

from typing import Annotated

import typer

from nextclose.app.cli import console
from nextclose.errors import NextcloseError, SourceUnavailableError


def fetch(wanted: Annotated[list[str], typer.Argument(metavar="TICKER_OR_UNIVERSE...", show_default=False)]) -> int:
    """Download prices into the cache. Fresh ones are skipped, so running it again resumes."""
    from nextclose.sources import bulk

    failures: dict[str, NextcloseError] = {}
    with console.open_workspace() as workspace, console.progress() as report:
        tickers = bulk.expand(workspace.source, wanted)
        for done, (text, outcome) in enumerate(bulk.load(workspace.source, tickers), start=1):
            report("Fetching", done, len(tickers))
            if isinstance(outcome, NextcloseError):
                failures[text] = outcome
            elif outcome.stale:
                failures[text] = SourceUnavailableError(f"The prices of {text} still end on {outcome.bars.last_day}.")
    for text, refusal in failures.items():
        console.warn_refused(text, refusal)
    print(f"{len(tickers) - len(failures)} of {len(tickers)} tickers are up to date.")
    return int(bool(failures))
