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
from bench.costs import COSTS, ITERATIONS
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
    medians: int = 100  # the cap, unless it is what leaves runs unsolved

    @property
    def cap(self):
        if self.stuck or not self.unsolved:
            return self.medians * MEDIAN
        return round(MEDIAN * np.exp(SPREADS[self.tuned] * stats.norm.isf(self.unsolved)))

    def needed(self, factors, restarts, repeats, rng):
        """Iterations to the target, a row for each configuration. `factors` are their true speeds."""
        shape = len(factors), restarts
        logs = rng.normal(0, SHARED, restarts) + rng.normal(0, OWN, shape)
        if self.tuned:
            logs += rng.normal(0, LUCK, (len(factors), repeats))[:, np.arange(restarts) % repeats]
        needed = np.ceil(MEDIAN * np.exp(logs) / np.array(factors)[:, None])
        return np.where((needed > self.cap) | (rng.random(shape) < self.unsolved * self.stuck), np.inf, needed)

    def studies(self, factors, count, rng):
        """Samples as the analysis would make them from stored runs."""
        methods = made_up.methods(len(factors), self.tuned)
        arena = made_up.results(methods, restarts=self.restarts, cap=self.cap).plan.arenas[0]
        restarts = np.arange(self.restarts)
        stored = {
            "start": restarts,
            "restart": restarts,
            "cpu": np.full(self.restarts, "cpu"),
            "pooled_rmspe": np.ones(self.restarts),
        }
        for _ in range(count):
            samples = []
            truths = self.needed(factors, self.restarts, REPEATS, rng)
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


def false_verdicts(world, count, configurations=4, seed=1):
    """For each cost, the share of studies of equal configurations in which any pair has a winner."""
    wrong = []
    for samples in world.studies([1] * configurations, count, np.random.default_rng(seed)):
        pairs = family(samples, ReportSettings())
        wrong.append([any(test.winner for test in compare(pairs, cost)) for cost in COSTS.values()])
    return dict(zip(COSTS, np.mean(wrong, axis=0), strict=True))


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
        _, row = summarise(samples, pairs)
        estimates = {"speedup": test.speedup, "success_rate": row.success_rate} | row.costs["iterations"]._asdict()
        covered = {name: each.low <= truths[name] <= each.high for name, each in estimates.items()}
        rows.append({"found": test.winner == test.a} | covered)
    return pd.DataFrame(rows).mean().to_dict()


def stuck_runs(count):
    """How often a factor of 2 between the solved runs is found, with a nearer cap or more restarts."""
    worlds = [World(share, True, False, n, medians) for share in (0.3, 0.7) for n in (30, 300) for medians in (100, 3)]
    return pd.DataFrame(vars(world) | {"found": twice_as_fast(world, count)["found"]} for world in worlds)


def main(count=2000):
    rows = [vars(world) | false_verdicts(world, count) | twice_as_fast(world, count) for world in WORLDS]
    print(pd.DataFrame(rows).to_string(index=False, float_format="{:.1%}".format))
    print(stuck_runs(count // 2).to_string(index=False, float_format="{:.1%}".format))
    for tuned in (False, True):
        wrong = false_verdicts(replace(WORLDS[0], tuned=tuned), count // 2, configurations=13)
        print(f"13 configurations, tuned={tuned}:", {cost: f"{share:.1%}" for cost, share in wrong.items()})


if __name__ == "__main__":
    main()
