"""Changing the default model, and clearing away the schedule's old versions. Hold the run lock."""

from dataclasses import dataclass
from datetime import date, timedelta
from functools import cached_property

from nextclose import storage
from nextclose.errors import BusyError, InvalidRequestError
from nextclose.evaluation.corpus import Corpus
from nextclose.market.clock import Clock
from nextclose.models.card import Card
from nextclose.models.registry import Registry
from nextclose.models.registry.catalogue import SCHEDULED
from nextclose.operations import gate
from nextclose.records import decisions
from nextclose.records.database import Database
from nextclose.records.decisions import ROLLBACK_DEPTH, Decision
from nextclose.sources.source import Source

_WORTH_TRAINING_ON = timedelta(days=30)


@dataclass(frozen=True)
class Promotions:
    registry: Registry
    database: Database
    source: Source
    clock: Clock
    rules: gate.Rules = gate.RULES

    def champion(self) -> Card:
        self.registry.champion.follow(decisions.promoted(self.database), warm=True)
        return self.registry.choose()

    def consider(self, card: Card, force: bool = False) -> Decision:
        """Judges a version and stores the decision. Raises `CannotJudgeError` if it is too early."""
        champion = self.champion()
        if not card.serves_any_series:
            raise InvalidRequestError(
                f"{card.name} cannot be the default: only a network for all tickers, that reads prices alone, can."
            )
        if card.version == champion.version:
            raise InvalidRequestError(f"{card.version} is already the default.")
        challenger = self.registry.cache.load(card)  # a version that does not load is never promoted
        if force:
            decision = Decision(card.version, champion.version, self.clock(), True, "forced", [])
        else:
            self._refuse_a_second_try(card)
            self._refuse_by_the_calendar(card, champion)
            decision = gate.judge(
                challenger, self.registry.cache.load(champion), self._reference, self.clock(), self.rules
            )
            if self.champion().version != champion.version:  # a rollback waits for no lock
                raise BusyError(f"{champion.version} was rolled back while {card.version} was judged: ask again.", 60)
        decisions.record(self.database, decision)
        return decision

    def consider_challenger(self, card: Card) -> Decision:
        """The schedule's own. What was learned by the day of a rollback may share the fault that caused it."""
        if not card.has_seen_after(day := self._last_rollback()):
            return self.reject(card, f"it has learned nothing since the rollback of {day}")
        if self._is_outdated(card) and not self._is_outdated(self.champion()):
            return self.reject(card, "it descends from a starter that an upgrade has replaced")
        return self.consider(card)

    def reject(self, card: Card, reason: str) -> Decision:
        decision = Decision(card.version, self.champion().version, self.clock(), False, reason, [])
        decisions.record(self.database, decision)
        return decision

    def next_training_day(self) -> date | None:
        """The last day that a new challenger should see, or None if it would see nothing new.

        Raises `CannotJudgeError` if it would wait for ever. Where no model has seen the last months, as on a
        fresh install, it leaves the gate its days, and can be judged at once.
        """
        # A version starts with the last day that it saw, and judged ones may have been pruned.
        judged = (date.fromisoformat(each.version[:8]) for each in decisions.history(self.database) if each.figures)
        stored = (
            card.trained_until or date.min for card in [self.champion(), *self.registry.catalogue.stored(SCHEDULED)]
        )
        seen, reference = max(self._last_rollback(), *judged, *stored), self._reference
        if (early := reference.last_day_to_have_seen(self.rules)) and early - seen >= _WORTH_TRAINING_ON:
            return early
        reference.refuse_if_stopped(self.clock().date())
        return reference.last_day if reference.last_day > seen else None

    def waiting(self) -> list[Card]:
        """The schedule's challengers that have not been judged, oldest first."""
        return self._unjudged(self.registry.catalogue.stored(SCHEDULED)[::-1])

    def new_starter(self) -> list[Card]:
        """After an upgrade, the starter challenges a champion that descends from an older one, which would hide it."""
        return self._unjudged(self.registry.catalogue.starters[:1]) if self._is_outdated(self.champion()) else []

    def prune(self) -> None:
        kept = {*decisions.promoted(self.database)[:ROLLBACK_DEPTH], *(card.version for card in self.waiting())}
        kept |= {self.champion().version, *list(decisions.rollbacks(self.database))[-ROLLBACK_DEPTH:]}
        for card in self.registry.catalogue.stored(SCHEDULED):
            if card.version not in kept:
                decisions.end(self.database, card.version, self.clock())
                storage.remove(self.registry.catalogue.folder(card))

    def _unjudged(self, cards: list[Card]) -> list[Card]:
        judged = {decision.version for decision in decisions.history(self.database)}
        return [card for card in cards if card.version not in judged]

    def _is_outdated(self, card: Card) -> bool:
        """Whether it descends from a starter that a retrained one of the same year has replaced."""
        known = {each.version: each for each in self.registry.catalogue.cards()}
        while card.training and card.training.fine_tuned_from in known:
            card = known[card.training.fine_tuned_from]
        return card.name == "starter" and self.registry.choose("starter", card.trained_until).version != card.version

    def _last_rollback(self) -> date:
        return max((moment.date() for moment in decisions.rollbacks(self.database).values()), default=date.min)

    @cached_property
    def _reference(self) -> gate.Reference:
        tickers = [
            code for codes in gate.sample_of_universes(self.source, gate.REFERENCE_SIZES).values() for code in codes
        ]
        if len(tickers) < gate.FEWEST_STOCKS:
            raise gate.too_few_stocks()
        # An outage must not pass for a market with too few stocks, which would go unjudged.
        return gate.Reference.of(Corpus.load(self.source, tickers).despite_outages().panel, self.rules)

    def _refuse_a_second_try(self, card: Card) -> None:
        # Asked often enough, any model would pass once.
        for earlier in decisions.history(self.database):
            if earlier.version == card.version:
                raise InvalidRequestError(
                    f"{card.version} was judged on {earlier.decided_at:%Y-%m-%d} ({earlier.reason}), "
                    "and is judged only once: --force skips the gate."
                )

    def _refuse_by_the_calendar(self, *cards: Card) -> None:
        """Saves downloading the reference stocks when the days cannot have passed."""
        seen = max(card.trained_until or date.min for card in cards)
        needed = self.rules.days + self.rules.steps
        if (passed := self.source.markets["OTHER"].days_between(seen, self.clock().date())) < needed:
            raise gate.CannotJudgeError(
                f"The gate needs {needed} trading days after {seen}, and at most {passed} have passed.", "too_few_days"
            )
