"""`nextclose brief`"""

from pathlib import Path
from typing import Annotated

import typer

from nextclose.app.cli import console
from nextclose.words import Language, Words


def brief(
    file: Annotated[Path | None, typer.Argument(help="Default: NEXTCLOSE_HOLDINGS, or else the watchlist.")] = None,
    lang: Annotated[Language | None, typer.Option(help="Default: NEXTCLOSE_LANG, or else en.")] = None,
    send: Annotated[bool, typer.Option("--send", help="Also send it to NEXTCLOSE_NOTIFY.")] = False,
    as_of: console.AsOf = None,
) -> int:
    """Say in a few lines how a holdings file or the watchlist stands."""
    from nextclose.app.brief.summary import brief_of
    from nextclose.app.brief.watched import Watched

    with console.open_workspace() as workspace:
        settings, messenger = workspace.settings, None
        if send:
            from nextclose.app.brief.messenger import Messenger

            messenger = Messenger(settings.notify)
        with console.working("Forecasting the holdings"):
            watched = Watched.of(workspace, file or settings.holdings)
            message = brief_of(watched, Words(lang or settings.lang), console.day(as_of)).message
    print(*message, sep="\n", flush=True)
    return int(messenger is not None and not messenger.send_to_all(message))
