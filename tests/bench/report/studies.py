"""Made-up studies that are hard to report on."""

from dataclasses import replace

from bench.records import Reference
from bench.report.answering import answer
from bench.report.console import console
from tests.bench.made_up import PROBLEM, TUNING, Method, paper, results

NAMES = (
    r"$\frac{a}$ 50% & #1 {x}^~",
    "<script>alert(1)</script>|`*a*`",
    '=SUM(A1) "Łódź" Rośczak ę Ränta',
    "_продажи 销售 α≥1 --x\x1b[31m",
    "[long] " + "momentum_" * 20,
)

_CLASSES = replace(
    PROBLEM,
    classification=True,
    validation_rows=10,
    linear=Reference(
        {"rmse": 0.0, "rmspe": None, "pooled_rmspe": 0.0, "accuracy": 1.0},
        {"rmse": 0.0, "rmspe": None, "pooled_rmspe": 0.0, "accuracy": 1.0},
    ),
)


def _pair(**truth):
    return [Method("momentum", **truth), Method("adam", **truth)]


def awkward(**options):
    problem = replace(PROBLEM, name=NAMES[0], source=NAMES[1], inputs=NAMES, targets=NAMES[1:2], notes=NAMES[1:2])
    methods = [
        Method(name, median=300 * 2**place, tuning=None if place else TUNING) for place, name in enumerate(NAMES)
    ]
    text = {"name": NAMES[1], "resolved": f"name: {NAMES[1]}", "skipped": NAMES[1:2], "notes": NAMES[1:2]}
    return results(methods, problem=problem, restarts=10, **text, **options)


DEGENERATE = {
    "one configuration": lambda: results(1),
    "one restart": lambda: results(2, restarts=1),
    "nothing solved": lambda: results(_pair(unsolved=1), restarts=6),
    "everything diverged": lambda: results(_pair(diverged=1), restarts=6),
    "all tied": lambda: results(_pair(iterations=(50,) * 6), restarts=6),
    "met before training": lambda: results(_pair(iterations=(0,) * 6), restarts=6),
    "missing runs": lambda: results(
        [Method("adam", missing=2), Method("rprop", missing=6), Method("lbfgs")], restarts=6
    ),
    "no runs": lambda: results(_pair(missing=6), restarts=6),
    "fixed budget": lambda: results(_pair(tuning=TUNING), target=None, cap=1000, restarts=10),
    "some hopeless": lambda: results(
        [Method("adam", unsolved=1), Method("rprop", diverged=1), Method("lbfgs"), Method("mine", compiled=False)],
        restarts=8,
        problem=_CLASSES,
    ),
    "paper, nothing solved": lambda: paper(cap=2, restarts=10),
}


def printed_answer(analysis):
    return console(analysis.plan, answer(analysis))
