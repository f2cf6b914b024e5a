"""`nextclose backup` and `nextclose restore`"""

from pathlib import Path
from typing import Annotated

import typer

from nextclose.app.cli import console

Folder = Annotated[Path, typer.Argument(metavar="DIR", show_default=False)]


def backup(folder: Folder) -> None:
    """Copy the database, the models and the prices to a new folder. The service may keep running."""
    from nextclose.operations.backup import back_up

    with console.open_workspace() as workspace:
        print(back_up(workspace, folder))


def restore(
    folder: Folder,
    skip_damaged: Annotated[
        bool, typer.Option("--skip-damaged", help="Restore what is whole, and list the rest.")
    ] = False,
) -> None:
    """Fill a home and an empty database from a backup."""
    from nextclose.operations.backup import restore

    with console.open_workspace() as workspace:
        print(restore(workspace, folder, skip_damaged))
