"""`auto` for the repeats of a tuning and for the restarts: one count for an arena, from the size of its work."""

from __future__ import annotations

from dataclasses import replace

from bench.records import Arena, Configuration

AUTO = 0  # stands for a count until its arena is known
RESTARTS_A_REPEAT = 10  # an evaluation is cheap beside a tuning
# Repeats, by the most training rows times weights that they are for.
_REPEATS = ((25_000, 80), (100_000, 40), (400_000, 24), (2_000_000, 14))
FEWEST_REPEATS = 10


def counted(arena: Arena) -> Arena:
    """With a number for every AUTO, and a sentence that gives it."""
    work = arena.problem.training_rows * arena.network.size
    repeats = next((count for most, count in _REPEATS if work <= most), FEWEST_REPEATS)
    configurations = tuple(_counted(each, repeats) for each in arena.configurations)
    chosen: dict[str, str] = {}
    for before, after in zip(arena.configurations, configurations, strict=True):
        if before.tuning and after.tuning and before.tuning.repeats == AUTO:
            chosen["tune.repeats"] = f"tune.repeats={after.tuning.repeats}"
        if before.restarts == AUTO:
            chosen["restarts"] = f"restarts={after.restarts}"
    size = f"{arena.problem.training_rows:,} training rows and {arena.network.size:,} weights"
    reason = f"For {size}, auto is {' and '.join(chosen.values())}." if chosen else ""
    return replace(arena, configurations=configurations, counts_reason=reason)


def _counted(configuration: Configuration, repeats: int) -> Configuration:
    tuning = configuration.tuning
    repeats = (tuning and tuning.repeats) or repeats
    restarts = configuration.restarts or RESTARTS_A_REPEAT * repeats
    # A repeat of the tuning is of no use unless some restart is trained with its winner.
    return replace(configuration, restarts=restarts, tuning=tuning and replace(tuning, repeats=min(repeats, restarts)))
