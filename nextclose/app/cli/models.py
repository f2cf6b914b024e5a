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
    from nextclose.models.registry import SCHEDULED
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
                "default": "yes" if card.version == default else "",
                "vs_garch": " ".join(f"{score.market} {score.vs_garch:+.1f}" for score in card.own_scores),
                "gate": verdicts.get(card.version, "waiting" if card.name == SCHEDULED else ""),
            }
            for card in workspace.registry.cards()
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
    from nextclose.records import runs
    from nextclose.refusals import TooLittleHistory
    from nextclose.training.promotion import Promotions

    with console.open_workspace() as workspace, runs.exclusive(workspace.database, workspace.settings.home):
        promotions = Promotions(workspace.registry, workspace.database, workspace.source, workspace.clock)
        try:
            decision = promotions.consider(workspace.registry.choose(wanted), force)
        except TooLittleHistory as refusal:
            raise TooLittleHistory(f"{refusal} --force skips the gate.") from refusal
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
    from nextclose.records import decisions

    with console.open_workspace() as workspace:
        undone = decisions.roll_back(workspace.database, workspace.clock())
        workspace.follow_promotions()
        default = workspace.registry.choose()
    print(f"{undone} is rolled back. The default is {default.name} {default.version}.")


def print_card(card: "Card") -> None:
    print(f"{card.name} {card.version}: {card.description}")
    if not (training := card.training):
        return
    print(f"Trained until {card.trained_until}: {training.parameters:,} parameters, {training.seconds:.0f} s.")
    for part, period in training.periods.items():
        print(f"  {part}: {period.first} to {period.last}, {period.days:,} days, {period.windows:,} windows")
    if errors := training.test_mse:
        print(
            f"Test mean squared error, standardised: {errors['model']:.6f}. "
            f"Repeating the last close: {errors['last_close']:.6f}. "
            f"Ratio: {errors['model'] / errors['last_close']:.2f}."
        )
    if card.scores:
        print("\nScores on days held out from fitting (vs_garch: percent less loss than GARCH):")
        console.print_table(score.model_dump() for score in card.scores)
    else:
        print("There are no scores: every validation day was seen by the model that it started from.")
