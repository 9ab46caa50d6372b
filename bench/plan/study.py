"""From overrides to a request: the steps of planning, in order."""

import json
import shlex
from collections.abc import Mapping, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

import yaml

from bench.errors import BadInput
from bench.plan import arenas, naming, settings
from bench.plan.configurations import require_hyperparameters
from bench.plan.grammar import Axes, split
from bench.plan.groups import groups_in
from bench.plan.keys import PREFER_MINIBATCH, PRESET_KEYS
from bench.plan.labels import show
from bench.plan.paths import is_file
from bench.plan.request import Request
from bench.plan.rules import Rule, defaults_of, load_rules, renamings
from bench.plan.sweeps import Layout, lay_out
from bench.preset_modules import require_analysis
from bench.records import Plan, Range, ReportSettings
from bench.tracking_uri import redact


@settings.without_credentials()
def plan_study(overrides: Sequence[str], config_dir: str | Path | None, data: object = None) -> Request:
    table, targets, table_id = None, None, ""
    if data is not None:
        from bench.problems.frames import content_id, from_data  # here, since it loads pandas

        table, targets = from_data(data)
        table_id = content_id(table)
    layout = lay_out(overrides, groups_in(config_dir), targets)
    chosen = layout.settings
    runs_dir, uri, parallel = settings.runs_dir(chosen), settings.tracking_uri(chosen), settings.parallel(chosen)
    if chosen["name"] is not None:
        naming.require_name(chosen["name"])
    require_analysis(chosen["analysis"])
    rules = load_rules(name for sweep in layout.sweeps for name in sweep["algorithm"])
    _require_effect(layout, rules)

    expansion = arenas.expand(layout.sweeps, rules, table, chosen["recommend"])
    report = settings.report(chosen, ReportSettings())
    settings.require_reportable(report, expansion.arenas)
    subject = naming.describe_data(expansion.specs, runs_dir, table_id)
    name = chosen["name"] or naming.default_name(chosen["study"], expansion.arenas, layout.typed.get("problem.tag", ()))
    if layout.typed.get("name") != (name,):
        name = naming.unclaimed(name, runs_dir, subject, expansion.arenas)
    if is_file(runs_dir / name):
        raise BadInput(f"{runs_dir / name} is a file, so the study needs another name.")

    whole = {key: value for key, value in chosen.items() if key not in PRESET_KEYS}
    resolved = _resolved(whole | {"name": name, "tracking.uri": uri and redact(uri), "data": subject}, layout, rules)
    command = _command(overrides, config_dir, from_python=data is not None)
    notes = (*chosen["notes"], *expansion.notes, *renamings(rules))
    plan = Plan(name, chosen["study"], expansion.arenas, report, command, resolved, expansion.skipped, notes)
    plan = replace(plan, experiment=chosen["tracking.experiment"], analysis=chosen["analysis"] or "")
    plan = replace(plan, track_tuning=chosen["tracking.tuning"])
    used = {each.algorithm for _, each in plan.configurations()}
    algorithms = {rule.name(): rule for rule in rules.values() if rule.name() in used}
    return Request(plan, expansion.problems, algorithms, runs_dir, parallel, uri, expansion.folded)


def _require_effect(layout: Layout, rules: Mapping[str, Rule]) -> None:
    """A setting that nothing uses is a mistake, and ignoring it would answer another question than was asked."""
    swept = list(rules.values())
    require_hyperparameters(layout.typed, swept)
    # A preset's own may be left without an algorithm once the user has chosen others.
    for sweep in () if "algorithm" in layout.typed else layout.sweeps:
        require_hyperparameters(sweep, swept)
    if {"algorithm.lr", "algorithm.learning_rate"} <= layout.typed.keys() and not any(
        each.name in ("lr", "learning_rate") and not each.alias for rule in swept for each in rule.hyperparameters()
    ):
        raise BadInput("algorithm.learning_rate stands for algorithm.lr here, so give only one of them.")
    for key, (value, *_) in layout.typed.items():
        if isinstance(value, Range) and not any(any(sweep["tune.trials"]) for sweep in layout.sweeps):
            raise BadInput(f"{key} is given a range to tune in, but nothing is tuned. Add tune.trials=16.")
    if "batch_size" in layout.typed and not any(
        {"minibatch", PREFER_MINIBATCH} & {*each["mode"]} for each in layout.sweeps
    ):
        raise BadInput("batch_size applies only to minibatch mode. Add mode=minibatch.")


def _command(overrides: Sequence[str], config_dir: str | Path | None, *, from_python: bool) -> str:
    # A URI without its credentials would be refused by the server, so it is left to MLFLOW_TRACKING_URI.
    shown = [each for each in overrides if split(each)[0] != "tracking.uri" or redact(each) == each]
    folder = [] if config_dir is None else [f"--config-dir={config_dir}"]
    start = "# No command repeats this study. bench.run_study got data= and:" if from_python else "mlpbench sweep"
    return f"{start} {shlex.join([*folder, *shown])}".rstrip()


def _resolved(whole: Mapping[str, Any], layout: Layout, rules: Mapping[str, Rule]) -> str:
    """Every setting as YAML. What all sweeps agree on stands once, and a swept key is a `choice`."""
    first, *others = layout.sweeps
    shared = {key: values for key, values in first.items() if all(each.get(key) == values for each in others)}
    own = [{key: values for key, values in sweep.items() if key not in shared} for sweep in layout.sweeps]
    tree = {
        **whole,
        **_written(shared),
        "sweeps": [_written(each) for each in own if each],
        "defaults": defaults_of(rules),
    }
    plain = json.loads(json.dumps(tree, default=show))  # or YAML would write a tuple that is used twice as an alias
    return yaml.safe_dump(plain, sort_keys=False, allow_unicode=True, default_flow_style=None, width=120)


def _written(axes: Axes) -> dict[str, object]:
    return {key: values[0] if len(values) == 1 else {"choice": values} for key, values in axes.items()}
