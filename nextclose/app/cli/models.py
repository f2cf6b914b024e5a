"""`nextclose models`"""

from typing import TYPE_CHECKING, Annotated

import typer

from nextclose.app.cli import console

if TYPE_CHECKING:
    from nextclose.models.card import Card

app = typer.Typer(help="See the stored models, and change which one is the default.")
Wanted = Annotated[str, typer.Argument(metavar="MODEL", help="A name or a version.", show_default=False)]


@app.command("list")
def list_models() -> None:
    """List every model that can be asked for, and whatever holds up the schedule."""
    from nextclose.models.registry.catalogue import SCHEDULED
    from nextclose.records import decisions, runs

    with console.open_workspace() as workspace:
        workspace.follow_promotions()
        default = workspace.registry.choose().version
        verdicts = {decision.version: decision.verdict for decision in decisions.history(workspace.database)}
        console.print_table(
            {
                "name": card.name,
                "version": card.version,
                "trained_until": card.trained_until,
                "steps": card.steps,
                "default": "yes" if card.version == default else "",
                "vs_garch": " ".join(f"{score.market} {score.vs_garch:+.1f}" for score in card.own_scores),
                "gate": verdicts.get(card.version, "waiting" if card.name == SCHEDULED else ""),
            }
            for card in workspace.registry.catalogue.cards()
        )
        for job, report in runs.last_reports(workspace.database).items():
            if report.blocked_by:
                print(f"The job {job} is blocked ({report.blocked_by}). {report.detail}")


@app.command()
def show(
    wanted: Annotated[str | None, typer.Argument(metavar="[MODEL]", help="Default: the default model.")] = None,
    as_json: Annotated[bool, typer.Option("--json", help="Print the whole card.")] = False,
) -> None:
    """Show a model's card, and what the gate decided about it."""
    from nextclose.records import decisions

    with console.open_workspace() as workspace:
        workspace.follow_promotions()
        card = workspace.registry.choose(wanted)
        if as_json:
            print(card.model_dump_json(indent=2))
            return
        print_card(card)
        for decision in decisions.history(workspace.database):
            if decision.version == card.version:
                outcome = "Promoted" if decision.promoted else "Rejected"
                print(f"{outcome} on {decision.decided_at:%Y-%m-%d}: {decision.reason}.")
                if decision.rolled_back:
                    print(f"Rolled back on {decision.ended_at:%Y-%m-%d}.")


@app.command()
def promote(wanted: Wanted, force: Annotated[bool, typer.Option("--force", help="Skip the gate.")] = False) -> int:
    """Make a model the default, if it passes the gate."""
    from nextclose.errors import TooLittleHistoryError
    from nextclose.operations import challengers

    with console.open_workspace() as workspace:
        try:
            decision = challengers.promote(workspace, wanted, force)
        except TooLittleHistoryError as refusal:
            raise TooLittleHistoryError(f"{refusal} --force skips the gate.") from refusal
    if decision.figures:
        console.print_table(decision.figures)
    if not decision.promoted:
        console.warn(f"{decision.version} was not promoted. {decision.reason}.")
        return 1
    print(f"{decision.version} is the default. Running servers take it up within seconds.")
    return 0


@app.command()
def rollback() -> None:
    """Undo the latest promotion. The challengers that are waiting will not be promoted."""
    from nextclose.operations import challengers

    with console.open_workspace() as workspace:
        undone = challengers.roll_back(workspace)
        default = workspace.registry.choose()
    print(f"{undone} is rolled back. The default is {default.name} {default.version}.")


def print_card(card: "Card") -> None:
    print(*card.summary(), sep="\n")
    if card.scores:
        console.print_table(score.model_dump() for score in card.scores)
