"""Changing the default model, and clearing away the schedule's old versions. Hold the run lock."""

from dataclasses import dataclass
from datetime import date
from functools import cached_property

from nextclose import storage
from nextclose.market.cleaning import History
from nextclose.market.source import Clock, Source
from nextclose.models.card import Card
from nextclose.models.quantiles import HORIZON
from nextclose.models.registry import SCHEDULED, Registry
from nextclose.records import decisions
from nextclose.records.database import Database
from nextclose.records.decisions import ROLLBACK_DEPTH, Decision
from nextclose.refusals import InvalidRequest, TooLittleHistory
from nextclose.training import gate
from nextclose.training.corpus import Corpus


@dataclass(frozen=True)
class Promotions:
    registry: Registry
    database: Database
    source: Source
    clock: Clock
    rules: gate.Rules = gate.RULES

    def champion(self) -> Card:
        self.registry.follow(decisions.promoted(self.database), warm=True)
        return self.registry.choose()

    def consider(self, card: Card, force: bool = False) -> Decision:
        """Judges a version and stores the decision. Raises `TooLittleHistory` if it is too early."""
        champion = self.champion()
        if card.training is None or card.training.only_ticker:
            raise InvalidRequest(f"{card.name} cannot be the default: only a network for all tickers can.")
        if card.version == champion.version:
            raise InvalidRequest(f"{card.version} is already the default.")
        challenger = self.registry.load(card)  # a version that does not load is never promoted
        if force:
            decision = Decision(card.version, champion.version, self.clock(), True, "forced", [])
        else:
            self._refuse_a_second_try(card)
            self._refuse_by_the_calendar(card, champion)
            decision = gate.judge(challenger, self.registry.load(champion), *self._reference, self.clock(), self.rules)
        decisions.record(self.database, decision)
        return decision

    def reject(self, card: Card, reason: str) -> None:
        decisions.record(
            self.database, Decision(card.version, self.champion().version, self.clock(), False, reason, [])
        )

    def waiting(self) -> list[Card]:
        """The schedule's challengers that have not been judged, oldest first."""
        judged = {decision.version for decision in decisions.history(self.database)}
        return [card for card in reversed(self.registry.stored(SCHEDULED)) if card.version not in judged]

    def prune(self) -> None:
        kept = {*decisions.promoted(self.database)[:ROLLBACK_DEPTH], *(card.version for card in self.waiting())}
        kept.add(self.champion().version)
        for card in self.registry.stored(SCHEDULED):
            if card.version not in kept:
                decisions.end(self.database, card.version, self.clock())
                storage.remove(self.registry.folder(card))

    @cached_property
    def _reference(self) -> tuple[list[History], list[str]]:
        stocks = {market: codes for market, codes in gate.spread(self.source, gate.REFERENCE_SIZES).items() if codes}
        tickers = [code for codes in stocks.values() for code in codes]
        return Corpus.load(self.source, tickers).histories if tickers else [], list(stocks)

    def _refuse_a_second_try(self, card: Card) -> None:
        # Asked often enough, any model would pass once.
        for earlier in decisions.history(self.database):
            if earlier.version == card.version:
                raise InvalidRequest(
                    f"{card.version} was judged on {earlier.decided_at:%Y-%m-%d} ({earlier.reason}), "
                    "and is judged only once: --force skips the gate."
                )

    def _refuse_by_the_calendar(self, *cards: Card) -> None:
        """Saves downloading the reference stocks when the days cannot have passed."""
        seen = max(card.trained_until or date.min for card in cards)
        needed = self.rules.days + HORIZON
        if (passed := self.source.markets["OTHER"].days_between(seen, self.clock().date())) < needed:
            raise TooLittleHistory(
                f"The gate needs {needed} trading days after {seen}, and at most {passed} have passed."
            )
