"""What earlier releases stored, as today's code expects it."""

from dataclasses import replace

from bench.records import Plan


def current(plan: Plan) -> Plan:
    if plan.analysis is None:  # release 0.1 chose an analysis by the preset's name
        plan = replace(plan, analysis=plan.preset if plan.preset in ("paper", "claims") else "")
    return plan
