"""How long work reports on itself, without knowing who listens."""

from collections.abc import Callable

Progress = Callable[[str, int, int], None]  # the stage, how much of it is done, and of how much


def silent(stage: str, done: int, total: int) -> None:
    """For callers who do not watch."""


def is_a_milestone(done: int, total: int, parts: int) -> bool:
    """Whether the last piece that was done completes one of so many equal parts of the work."""
    return done > 0 and done * parts // total > (done - 1) * parts // total
