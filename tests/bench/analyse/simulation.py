"""How often the verdict is wrong, on simulated studies with a known truth.

python -m tests.bench.analyse.simulation        # prints the tables of docs/statistics.md
"""

from dataclasses import dataclass, replace

import numpy as np
import pandas as pd
from scipy import stats

from bench.analyse.comparisons import compare
from bench.analyse.family import family
from bench.analyse.sample import Sample
from bench.analyse.summary import summarise
from bench.costs import COSTS, ITERATIONS, SECONDS
from bench.records import ReportSettings
from tests.bench import made_up

MEDIAN, RESTARTS, REPEATS = 1000, 30, made_up.TUNING.repeats
SHARED, OWN, LUCK = 0.3, 0.5, 0.5  # spreads of log iterations: of a start, of a run, and of a tuning
SPREADS = {False: np.hypot(SHARED, OWN), True: np.linalg.norm([SHARED, OWN, LUCK])}


@dataclass(frozen=True)
class World:
    unsolved: float
    stuck: bool  # runs fail at random, whatever they would have needed; else the cap cuts off the slowest
    tuned: bool
    restarts: int = RESTARTS
    repeats: int = REPEATS
    luck: float = LUCK

    @property
    def cap(self):
        if self.stuck or not self.unsolved:
            return 100 * MEDIAN
        return round(MEDIAN * np.exp(SPREADS[self.tuned] * stats.norm.isf(self.unsolved)))

    def needed(self, factors, restarts, repeats, rng):
        """Iterations to the target, a row for each configuration. `factors` are their true speeds."""
        shape = len(factors), restarts
        logs = rng.normal(0, SHARED, restarts) + rng.normal(0, OWN, shape)
        if self.tuned:
            logs += rng.normal(0, self.luck, (len(factors), repeats))[:, np.arange(restarts) % repeats]
        needed = np.ceil(MEDIAN * np.exp(logs) / np.array(factors)[:, None])
        return np.where((needed > self.cap) | (rng.random(shape) < self.unsolved * self.stuck), np.inf, needed)

    def studies(self, factors, count, rng):
        """Samples as the analysis would make them from stored runs."""
        tuning = replace(made_up.TUNING, trials=1, restarts=1, repeats=self.repeats) if self.tuned else None
        methods = [made_up.Method(f"m{number}", tuning=tuning) for number in range(len(factors))]
        arena = made_up.results(methods, restarts=self.restarts, cap=self.cap).plan.arenas[0]
        restarts = np.arange(self.restarts)
        stored = {
            "start": restarts,
            "restart": restarts,
            "cpu": np.full(self.restarts, "cpu"),
            "diverged": np.zeros(self.restarts, bool),
            "pooled_rmspe": np.ones(self.restarts),
        }
        for _ in range(count):
            samples = []
            truths = self.needed(factors, self.restarts, self.repeats, rng)
            for each, needed in zip(arena.configurations, truths, strict=True):
                spent = np.minimum(needed, self.cap)
                seconds = spent * 1e-5 * rng.lognormal(0, 0.05, self.restarts)
                runs = stored | {"status": np.where(np.isfinite(needed), "reached", "capped")}
                runs |= {"iterations": spent, "evaluations": spent, "wall_seconds": seconds, "cpu_seconds": seconds}
                samples.append(Sample(arena, each, runs, {}, "cpu", 1.0, runs))
            yield samples


WORLDS = [
    World(unsolved, stuck, tuned)
    for tuned in (False, True)
    for unsolved, stuck in [(0.0, False), (0.3, False), (0.7, False), (0.3, True), (0.7, True)]
]


# With the counts of the presets, and a luck like that of real tunings.
PRESETS = [World(stuck, True, True, restarts=480, repeats=48, luck=0.15) for stuck in (0.0, 0.002, 0.02, 0.1, 0.3)]


def outcomes(world, factors, count, cost=ITERATIONS, seed=1):
    for samples in world.studies(factors, count, np.random.default_rng(seed)):
        yield compare(family(samples, ReportSettings()), cost)


def false_verdicts(world, count, configurations=4, seed=1):
    """In iterations and in seconds, the share of studies of equal configurations in which any is said to be ahead."""
    studies = {cost.name: outcomes(world, [1] * configurations, count, cost, seed) for cost in (ITERATIONS, SECONDS)}
    return {name: np.mean([any(test.ahead for test in tests) for tests in each]) for name, each in studies.items()}


def share_of(world, factor, count, configurations=2):
    """How often each outcome comes up between a configuration that is faster by the factor and the others."""
    studies = outcomes(world, [factor] + [1] * (configurations - 1), count)
    own = [test for tests in studies for test in tests[: configurations - 1]]
    return {
        "found": np.mean([test.winner == test.a for test in own]),
        "equivalent": np.mean([test.outcome == "equivalent" for test in own]),
    }


def twice_as_fast(world, count):
    """How often a true factor of 2 is found, and how often each interval covers its true value."""
    rng = np.random.default_rng(2)
    fast, slow = world.needed([2, 1], 1_000_000, 1_000_000, rng)
    spent = np.minimum(slow, world.cap)
    truths = {
        "success_rate": np.isfinite(slow).mean(),
        "median": np.quantile(slow, 0.5, method="inverted_cdf"),
        "restricted_mean": spent.mean(),
        "ert": spent.sum() / np.isfinite(slow).sum(),
    }
    truths["speedup"] = np.exp(np.mean(np.log(np.minimum(slow, world.cap + 1) / np.minimum(fast, world.cap + 1))))
    rows = []
    for samples in world.studies([2, 1], count, rng):
        pairs = family(samples, ReportSettings())
        (test,) = compare(pairs, ITERATIONS)
        _, row = summarise(samples, pairs, dict.fromkeys(COSTS, ()))
        estimates = {"speedup": test.speedup} | row.costs["iterations"]._asdict()
        covered = {name: estimates[name].low <= truth <= estimates[name].high for name, truth in truths.items()}
        rows.append({"found": test.winner == test.a} | covered)
    return pd.DataFrame(rows).mean().to_dict()


def among_13(world, count):
    return {
        "false verdicts": np.mean([any(test.ahead for test in tests) for tests in outcomes(world, [1] * 13, count)]),
        "equal pairs equivalent": share_of(world, 1, count)["equivalent"],
        "equivalent at 1.2": share_of(world, 1.2, 2 * count)["equivalent"],
        "1.3 found": share_of(world, 1.3, count // 5, 13)["found"],
    }


def main(count=1000):
    def show(rows):
        print(pd.DataFrame(rows).to_markdown(index=False, floatfmt=".1%"), flush=True)

    show({"stuck": world.unsolved} | among_13(world, count) for world in PRESETS)
    names = ({"tuned": world.tuned, "unsolved": world.unsolved, "stuck": world.stuck} for world in WORLDS)
    rows = (false_verdicts(world, count) | twice_as_fast(world, count) for world in WORLDS)
    show(name | row for name, row in zip(names, rows, strict=True))


if __name__ == "__main__":
    main()
