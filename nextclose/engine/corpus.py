"""The cleaned series that a caller's data gives to training or to a backtest."""

from datetime import date

from nextclose.engine.data import Data, select
from nextclose.engine.workspace import Workspace
from nextclose.training.corpus import Corpus
from nextclose.training.progress import Progress


def load_corpus(
    workspace: Workspace,
    data: "Data | None",
    until: date | None,
    chosen_on: date | None,
    market: str | None,
    progress: Progress,
    columns: tuple[str, ...] = (),
) -> Corpus:
    """With no data: all of a local source, else the watchlist."""
    default = ["LOCAL"] if workspace.settings.paths else workspace.settings.watched
    selection = select(workspace, default if data is None else data, chosen_on, market, columns)
    corpus = Corpus.of(selection.load(until, patient=True), len(selection.requested), until, progress)
    for text, refusal in corpus.left_out.items():
        # The caller named this one, and would not get the result that they asked for.
        if data is not None and text in selection.named and refusal.code != "too_little_history":
            raise refusal
    return corpus
