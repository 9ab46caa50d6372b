"""A sweep from start to finish: pilot, tuning, evaluation, and then the report and MLflow."""

from __future__ import annotations

import contextlib
import functools
import platform
import sys
from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass, replace

import mlp
from bench.execute import pilot, stages
from bench.execute.backends import open_pool, short_gil_waits
from bench.execute.checking import check_rules
from bench.execute.compiling import compile_all
from bench.execute.identity import id_of, identified
from bench.execute.machine import versions
from bench.execute.pool import Pool
from bench.execute.runner import Runner
from bench.execute.worker import Workload
from bench.model import private_files
from bench.plan.request import Request
from bench.publish import Published, drawers_for, publish
from bench.recommend import recommend
from bench.records import Plan, Results
from bench.report.manifest import write_files
from bench.store import Store
from bench.track import Tracked, Tracker
from bench.track.attachments import Attachments

_MOST_INPUTS_NAMED = 40
_MANY_RULES = 12  # so many take about as long to load as a helper that draws takes to start


@dataclass(frozen=True)
class Outcome:
    results: Results
    published: Published
    tracked: Tracked
    trained: int  # runs that this sweep added to the store, with the pilot's and the tuning's


def sweep(request: Request) -> Outcome:
    """Train what the study's store lacks, then publish and track the results."""
    store = Store(request.runs_dir, request.plan.name)
    tracker = Tracker(store, request.tracking_uri, request.plan.experiment)
    tracker.check()
    for line in _introduction(request.plan):
        print(line, flush=True)
    workload = _workload(request, store)
    if _reports_other_stop(request.plan) and not any(arena.stop.auto for arena in request.plan.arenas):
        _require_reportable(replace(request.plan, arenas=identified(request.plan.arenas, workload.fingerprints)))

    @functools.cache
    def compile_once() -> None:
        if len(workload.sources) >= _MANY_RULES:
            drawers.start(1)  # on a core that would be idle
        compile_all(workload, request.parallel.n_jobs)
        check_rules(request.plan, request.algorithms)
        drawers.wait_until_idle()  # runs are about to be timed

    with contextlib.ExitStack() as held:
        drawers = held.enter_context(drawers_for(request.plan.report, bool(request.folded), request.parallel.n_jobs))
        if not store.exists() and any(workload.sources.values()):
            compile_once()  # so that a user's rule that is refused leaves no study behind
        held.enter_context(_resume_hint_on_ctrl_c())
        held.enter_context(store.locked())
        with tracker.following(), contextlib.ExitStack() as pools:

            def start() -> Pool:
                compile_once()
                return pools.enter_context(open_pool(request.parallel, workload))

            runner = Runner(store, start)
            _train(request, workload, store, runner)
        print("Analysing the runs.\n" if runner.trained else "Nothing new was trained.\n", flush=True)
        with short_gil_waits():  # tracking goes on in a thread
            store.merge()
            results = store.results()
            announce = functools.partial(print, flush=True)
            private = functools.partial(private_files, store, results.plan, results.plan.report.enabled)
            with Attachments(results) as files:
                prepare = functools.partial(tracker.prepare, files)
                published = publish(results, store.folder, results.plan.report, announce, drawers, private, prepare)
                announce(published.console)
                tracked = tracker.finish(published, files)
        print(tracked.message, flush=True)
    runner.raise_for_crashes()
    return Outcome(results, published, tracked, runner.trained)


def _train(request: Request, workload: Workload, store: Store, runner: Runner) -> None:
    libraries = dict(pair for source in workload.sources.values() if source for pair in source.libraries().items())
    plan = pilot.settle(replace(request.plan, versions=versions() | libraries), workload.fingerprints, runner)
    for arena in plan.arenas:
        if arena.stop.reason:
            print(f"{arena.label}: {arena.stop.reason}", flush=True)
    if _reports_other_stop(plan):
        _require_reportable(plan)
    plan = stages.tune(plan, request.algorithms, runner)
    if runner.trained:
        check_rules(plan, request.algorithms)  # a tuning can end outside the ranges that were checked
    stored = store.plans()
    earlier = [each.resolved.encode() for each in stored]
    # Before evaluation, because MLflow follows the runs that a stored plan lists.
    sources = {name: source for name, source in workload.sources.items() if source}
    if not (stored and stored[-1].recommendation and plan == replace(stored[-1], recommendation=None)):
        store.save_plan(plan, request.problems, sources)
    for line in write_files(store.folder, {"config.yaml": plan.resolved.encode()}, earlier):
        print(line, flush=True)
    stages.evaluate(plan.arenas, runner)
    if crashed := Counter(each.configuration for each in runner.crashes):
        plan = plan.changed(lambda _, each: replace(each, crashed=crashed[each.id]))
        store.save_plan(plan, request.problems, sources)
    if request.folded:
        recommendation, table = recommend(plan, request.folded, workload.fingerprints, store, runner)
        store.save_plan(replace(plan, recommendation=recommendation), request.problems, sources, table)


def _reports_other_stop(plan: Plan) -> bool:
    return plan.report.target is not None or plan.report.max_iterations is not None


def _require_reportable(plan: Plan) -> None:
    """Refuse now a report.target or report.max_iterations that the report would refuse after all the training."""
    from bench.analyse.sample import kept_level, reported_cap

    for arena in plan.arenas:
        kept_level(arena, plan.report.target)
        reported_cap(arena, plan.report)


def _workload(request: Request, store: Store) -> Workload:
    algorithms = pilot.needed_by(request.plan) | request.algorithms
    return Workload(
        key=f"mlpbench-{id_of(platform.node(), str(store.folder))}",
        problems=request.problems,
        sources={name: algorithm.source for name, algorithm in algorithms.items()},
        fingerprints={name: mlp.fingerprint(algorithm) for name, algorithm in algorithms.items()},
    )


def _introduction(plan: Plan) -> Iterator[str]:
    said = set()
    for facts in dict.fromkeys(arena.problem for arena in plan.arenas):
        more = len(facts.inputs) - _MOST_INPUTS_NAMED
        inputs = ", ".join(facts.inputs[:_MOST_INPUTS_NAMED]) + (f" and {more:,} more" if more > 0 else "")
        yield (
            f"{facts.name}: {facts.training_rows:,} training rows, {facts.validation_rows:,} for validation, "
            f"{facts.heldout_rows:,} held out."
        )
        for line in (f"Predicts {', '.join(facts.targets)} from {inputs}.", *facts.notes):
            if (facts.name, line) not in said:
                said.add((facts.name, line))
                yield f"  {line}"
    yield from dict.fromkeys(f"{each.problem.name}: {each.counts_reason}" for each in plan.arenas if each.counts_reason)
    yield from plan.skipped


@contextlib.contextmanager
def _resume_hint_on_ctrl_c() -> Iterator[None]:
    try:
        yield
    except KeyboardInterrupt:
        print("\nInterrupted. The runs that had finished are stored: run the same command to go on.", file=sys.stderr)
        raise
