"""How good the tuner is, on real runs.

python -m tests.bench.execute.tuner_quality                  # prints the tables of docs/statistics.md
python -m tests.bench.execute.tuner_quality --problems xor,sine --rules rprop --repeats 200 --tables defaults
"""

import argparse
import time
from dataclasses import dataclass, replace

import numpy as np
import pandas as pd
from scipy.stats import qmc

import mlp
from bench.costs import COSTS, ITERATIONS
from bench.execute.space import Space
from bench.execute.tuning import tuned
from bench.execute.work import REACHED, Setup, Work
from bench.execute.worker import Worker, Workload
from bench.plan import compose
from bench.records import Tuning

FACTOR = 30
# The steps of other rules cost the same whatever their values, so one tuning serves every cost.
UNEVEN = ("lbfgs", "levenberg_marquardt")


@dataclass(frozen=True)
class Case:
    """One rule on one problem."""

    problem: str
    setup: Setup
    tuning: Tuning
    worker: Worker
    starts: int  # on which each repeat's values are judged
    seed: int

    def space(self, range_factor=1, default_factor=1):
        """With the first range, which is a step's size for most rules, and its default multiplied."""
        first, *others = self.tuning.ranges
        moved = replace(first, low=first.low * range_factor, high=first.high * range_factor)
        space = Space(mlp.ALGORITHMS[self.setup.algorithm], [moved, *others])
        space.defaults[0] *= default_factor
        return space

    def space_all_off(self, factor):
        """With every range on a log scale multiplied. None unless there are several."""
        ranges = self.tuning.ranges
        moved = [replace(each, low=each.low * factor, high=each.high * factor) for each in ranges]
        chosen = [new if old.scale == "log" else old for old, new in zip(ranges, moved, strict=True)]
        is_several = sum(each.scale == "log" for each in ranges) > 1
        return Space(mlp.ALGORITHMS[self.setup.algorithm], chosen) if is_several else None

    def train(self, values, restart, stage="evaluate"):
        """Endings, in the order of `values`."""
        texts = list(map(self.setup.hyperparameters, values))
        runs = self.setup.runs(stage, len(texts), hyperparameters=texts, seed=self.seed, restart=restart)
        parts = [Work(stage, {0: self.setup}, runs, timed=True)]
        while len(parts[-1].runs):
            chunk = self.worker.train(parts[-1])
            parts[-1:] = chunk.endings[: len(chunk.rows)], parts[-1].part(slice(len(chunk.rows), None))
        return np.concatenate(parts[:-1])

    def tune(self, space, cost=ITERATIONS):
        """Each repeat's values, and the CPU seconds of training and of the tuner itself."""
        steps, endings, training = tuned(self.setup, space, self.tuning, self.seed, cost), None, 0
        began = time.thread_time()
        try:
            while True:
                work = steps.send(endings)
                training -= time.thread_time()
                endings = self.worker.train(work).endings
                training += time.thread_time()
        except StopIteration as end:
            return end.value[0], training, time.thread_time() - began - training

    def best_of_sobol(self):
        """The lowest mean of iterations, among Sobol points that share their starts."""
        space, (trials, restarts) = self.space(), (self.tuning.trials, self.tuning.restarts)
        for repeat in range(self.tuning.repeats):
            values = space.named(space.values(qmc.Sobol(space.dimensions, rng=repeat).random(trials)))
            totals, cap = [], self.setup.stop.max_iterations
            for each in values:  # none need be trained past the best total so far
                capped = replace(self.setup, stop=replace(self.setup.stop, max_iterations=min([cap, *totals])))
                found = replace(self, setup=capped).train(
                    [each] * restarts, repeat * restarts + np.arange(restarts), "tune"
                )
                totals.append(int(np.where(found["status"] == REACHED, found["iterations"], cap).sum()))
            yield values[np.argmin(totals)]

    def judge(self, winners):
        """Endings on new starts, as (repeats, starts)."""
        values = [each for each in winners for _ in range(self.starts)]
        return self.train(values, np.arange(len(values))).reshape(-1, self.starts)

    def log_costs(self, cost, *judged):
        """An unsolved run is charged the cap, or the most that any of these runs spent."""
        most = max(each[cost.column].max() for each in judged)
        charge = self.setup.stop.max_iterations if cost.unsolved == "cap" else most
        return [np.log(np.where(each["status"] == REACHED, each[cost.column], charge)) for each in judged]


def cases(options):
    request = compose(["study=suite", f"tune.trials={options.trials}", "tune.repeats=1", f"mode={options.mode}"])
    rules = options.rules.split(",") if options.rules else request.algorithms
    fingerprints = {name: mlp.fingerprint(request.algorithms[name]) for name in rules}
    worker = Worker(Workload("quality", request.problems, dict.fromkeys(fingerprints), fingerprints))
    worker.prepare()
    for arena, each in request.plan.configurations():
        if each.algorithm in rules and (not options.problems or arena.problem.name in options.problems.split(",")):
            tuning = replace(each.tuning, repeats=options.repeats)
            yield Case(arena.problem.name, Setup.of(arena, each), tuning, worker, options.starts, options.seed)


def ratio(logs, others):
    """Of geometric means, and the standard error of its logarithm."""
    differences = (logs - others).mean(axis=1)
    return {"ratio": np.exp(differences.mean()), "error": differences.std(ddof=1) / np.sqrt(len(differences))}


def summary(logs, endings):
    """Luck is the standard deviation between tunings of the mean log cost, less what the starts account for."""
    luck = np.sqrt(max(0, logs.mean(axis=1).var(ddof=1) - logs.var(axis=1, ddof=1).mean() / logs.shape[1]))
    return {"luck": luck, "solved": (endings["status"] == REACHED).mean()}


def against_defaults(case):
    """Tuned cost over that of the defaults. The target is at most 1.05."""
    space, runs = case.space(), case.tuning.repeats * case.tuning.trials * case.tuning.restarts
    for cost in COSTS.values() if case.setup.algorithm in UNEVEN else [ITERATIONS]:
        winners, training, python = case.tune(space, cost)
        ours, defaults = case.judge(winners), case.judge(space.named(space.defaults[None]) * len(winners))
        logs = case.log_costs(cost, ours, defaults)
        spent = {"training s": training, "Python µs a run": 1e6 * python / runs}
        yield {"cost": cost.name} | ratio(*logs) | summary(logs[0], ours) | spent


def against_sobol(case):
    """Tuned iterations over those of the best of as many Sobol trials."""
    ours, theirs = case.judge(case.tune(case.space())[0]), case.judge(case.best_of_sobol())
    logs = case.log_costs(ITERATIONS, ours, theirs)
    yield ratio(*logs) | summary(logs[0], ours) | {f"Sobol {k}": v for k, v in summary(logs[1], theirs).items()}


def with_bad_ranges(case):
    """Iterations with ranges off by a factor of 30, over those with them right. The target is at most 1.2."""
    if case.setup.algorithm == "lbfgs":  # its first range is of a count, which cannot be 30 times less
        return
    good = case.judge(case.tune(case.space())[0])
    for name, factor in (("low", 1 / FACTOR), ("high", FACTOR)):
        spaces = {
            "the first range": case.space(factor),
            "and its default": case.space(factor, factor),
            "every log range": case.space_all_off(factor),
        }
        for wrong, space in spaces.items():
            if space:
                bad = case.judge(case.tune(space)[0])
                logs = case.log_costs(ITERATIONS, bad, good)
                yield {"range": name, "wrong": wrong} | ratio(*logs) | summary(logs[0], bad)


TABLES = {"defaults": against_defaults, "sobol": against_sobol, "ranges": with_bad_ranges}


def markdown(table):
    cells = table.map(lambda each: each if isinstance(each, str) else f"{each:.2f}")
    return "\n".join(f"| {' | '.join(row)} |" for row in [table.columns, ["---"] * table.shape[1], *cells.to_numpy()])


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    for name, default in {"problems": "", "rules": "", "tables": ",".join(TABLES)}.items():
        parser.add_argument(f"--{name}", default=default, help="separated by commas; all by default")
    for name, default in {"repeats": 48, "starts": 10, "trials": 16, "seed": 0}.items():
        parser.add_argument(f"--{name}", default=default, type=int)
    parser.add_argument("--mode", default="batch", choices=mlp.MODES)
    options = parser.parse_args()
    for measure in map(TABLES.get, options.tables.split(",")):
        rows = [
            {"problem": case.problem, "rule": case.setup.algorithm} | row
            for case in cases(options)
            for row in measure(case)
        ]
        print(f"{measure.__doc__}\n\n{markdown(pd.DataFrame(rows))}\n", flush=True)


if __name__ == "__main__":
    main()
