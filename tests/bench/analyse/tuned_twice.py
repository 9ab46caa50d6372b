"""How often one algorithm, tuned independently twice on real runs, is declared different from itself.

python -m tests.bench.analyse.tuned_twice        # prints the figure in docs/statistics.md
"""

import contextlib
import io
import tempfile
from dataclasses import replace
from itertools import combinations

import numpy as np

import bench
from bench.analyse.comparisons import compare
from bench.analyse.family import family
from bench.analyse.sample import samples
from bench.costs import COSTS, ITERATIONS
from bench.records import ReportSettings

SHARED_SEED = 1_000_000


def tuned_samples(count, runs_dir, *overrides):
    """Tuning uses the lowest of a sweep's seeds, so these share nothing but the starts of one seed."""
    found = []
    for seed in range(count):
        settings = [f"seed={seed},{SHARED_SEED}", f"name=seed{seed}", f"runs_dir={runs_dir}", "report.enabled=false"]
        results = bench.run_study("algorithm=momentum", "tune.trials=16", *settings, *overrides).results
        ((sample,),) = samples(results.plan.arenas, results.runs[results.runs.seed == SHARED_SEED], None)
        found.append(replace(sample, configuration=replace(sample.configuration, label=f"tuning {seed}")))
    return found


def false_verdicts(tuned):
    """For each cost, the share of pairs with a winner."""
    families = [family(list(pair), ReportSettings()) for pair in combinations(tuned, 2)]
    return {
        name: np.mean([bool(test.winner) for each in families for test in compare(each, cost)])
        for name, cost in COSTS.items()
    }


def factor_of_two_found(tuned):
    """The share of pairs in which the first wins once the second's iterations are doubled."""
    slowed = {b: replace(b, runs=b.runs | {"iterations": np.minimum(2 * b.spent(ITERATIONS), b.cap)}) for b in tuned}
    pairs = ([a, slowed[b]] for a, b in combinations(tuned, 2))
    tests = (compare(family(pair, ReportSettings()), ITERATIONS)[0] for pair in pairs)
    return np.mean([test.winner == test.a for test in tests])


def main(count=60):
    with tempfile.TemporaryDirectory() as runs_dir, contextlib.redirect_stdout(io.StringIO()):
        tuned = tuned_samples(count, runs_dir)
    by_restart = [replace(each, configuration=replace(each.configuration, tuning=None)) for each in tuned]
    for unit, each in [("repeat", tuned), ("restart", by_restart)]:
        print(f"With the {unit} as the unit:", {cost: f"{share:.1%}" for cost, share in false_verdicts(each).items()})
    print(f"A factor of 2 is found in {factor_of_two_found(tuned):.1%}")


if __name__ == "__main__":
    main()
