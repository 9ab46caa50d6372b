"""How often the verdict is wrong, and how often it finds a difference, on real runs.

python -m tests.bench.analyse.error_rates [OVERRIDE...]        # prints the table of docs/statistics.md
"""

import contextlib
import io
import sys
import tempfile
from dataclasses import replace

import numpy as np
import pandas as pd

import bench
from bench.analyse.comparisons import compare
from bench.analyse.family import family
from bench.costs import COSTS
from bench.plan.counts import RESTARTS_A_REPEAT
from bench.records import ReportSettings

RULES = ("momentum", "chan_fallside")  # the second often fails
COPIES, REPEATS, STUDIES = 13, 80, 200


def trained(runs_dir, repeats, *overrides):
    """One rule, tuned so many times independently. Each repeat is evaluated from starts of its own."""
    counts = [f"tune.repeats={repeats}", f"restarts={repeats * RESTARTS_A_REPEAT}"]
    study = bench.run_study(*counts, f"runs_dir={runs_dir}", "report.enabled=false", *overrides)
    (sample,) = study.analysis.findings[0].samples
    return sample


def dealt(pool, copies, rng):
    """The pool's repeats, shuffled and dealt out as that many configurations. No two share a repeat or a start."""
    tuning = pool.configuration.tuning
    hands = rng.permutation(tuning.repeats).reshape(copies, -1)
    found = []
    for number, hand in enumerate(hands):
        rows = (tuning.repeats * np.arange(RESTARTS_A_REPEAT)[:, None] + hand).ravel()
        runs = {name: values[rows] for name, values in pool.runs.items()}
        runs |= dict.fromkeys(("start", "restart"), np.arange(len(rows)))
        own = {"label": f"copy {number}", "restarts": len(rows), "tuning": replace(tuning, repeats=len(hand))}
        found.append(replace(pool, configuration=replace(pool.configuration, **own), stored=runs, runs=runs, others={}))
    return found


def sped_up(sample, cost, factor):
    """Its solved runs cost less by the factor, and it fails as often as before."""
    spent = sample.spent(cost)
    return replace(sample, runs=sample.runs | {cost.column: np.where(sample.solved, spent / factor, spent)})


def error_rates(pool, cost, copies=COPIES, studies=STUDIES):
    """False verdicts as a share of studies; the others as shares of the pairs of one copy that is made faster."""
    rng, rows = np.random.default_rng(0), []
    for _ in range(studies):
        first, *rest = dealt(pool.judged_in(cost), copies, rng)
        equal, at_margin, beyond = (
            compare(family([sped_up(first, cost, factor), *rest], ReportSettings()), cost) for factor in (1, 1.2, 1.3)
        )
        rows.append(
            {
                "false verdicts": any(test.ahead for test in equal),
                "equal pairs equivalent": np.mean([test.outcome == "equivalent" for test in equal]),
                "equivalent at 1.2": np.mean([test.outcome == "equivalent" for test in at_margin[: len(rest)]]),
                "1.3 found": np.mean([test.winner == first.label for test in beyond[: len(rest)]]),
            }
        )
    return {"solved": pool.judged_in(cost).solved.mean()} | pd.DataFrame(rows).mean().to_dict()


def main(overrides):
    rows = []
    for rule in RULES:
        with tempfile.TemporaryDirectory() as runs_dir, contextlib.redirect_stdout(io.StringIO()):
            pool = trained(runs_dir, COPIES * REPEATS, f"algorithm={rule}", "tune.trials=16", *overrides)
        rows += [{"rule": rule, "cost": name} | error_rates(pool, cost) for name, cost in COSTS.items()]
    print(pd.DataFrame(rows).to_markdown(index=False, floatfmt=".1%"))


if __name__ == "__main__":
    main(sys.argv[1:])
