"""The saved view on which the UI opens. Left to itself it shows the newest hundred runs, which hides the parents.

The format of a saved view is MLflow's own, so it is tested in a browser.
"""

import json
import os
from collections.abc import Sequence
from urllib.parse import urlencode

from bench.records import Arena, Plan
from bench.track.backend import STUDY
from bench.track.entries import arena_settings
from mlp import digest

_NAME, _ARENA = "attributes.`Run Name`", "tags.`arena`"
_CURVES = {
    "compareRunSections": [{"uuid": "curves", "name": "Learning curves", "display": True, "columns": 1}],
    "compareRunCharts": [
        {
            "uuid": "median_curve",
            "metricSectionId": "curves",
            "type": "LINE",
            "metricKey": "median_curve",
            "scaleType": "log",
            "xAxisKey": "step",
            "xAxisScaleType": "log",
            "lineSmoothness": 0,
        }
    ],
}


def tags(plans: Sequence[Plan], study: str, experiment: str | None) -> dict[str, str]:
    """The tags of an experiment that holds the configurations of these plans."""
    arenas = [arena for plan in plans for arena in plan.arenas]
    racing = any(arena.stop.target is not None for arena in arenas)
    metrics = [
        "runs",
        *(["reached", "median_iterations", "ert_iterations", "ert_seconds"] if racing else ["median_error"]),
    ]
    metrics += dict.fromkeys(f"median_heldout_{arena.stop.metric}" for arena in arenas if arena.problem.heldout_rows)
    columns = [*_distinguishing_columns(arenas), *(f"metrics.`{name}`" for name in metrics)]
    longest = max((len(each.label) for arena in arenas for each in arena.configurations), default=0)
    # A filter has no way to escape a quote, but a pattern's _ matches one.
    test = "LIKE '" + study.replace("'", "_") if "'" in study else f"= '{study}"
    view = {
        "searchFilter": f"tags.level = 'configuration' and tags.{STUDY} {test}'",
        "orderByKey": _ARENA if _ARENA in columns else f"metrics.`{'ert_iterations' if racing else 'median_error'}`",
        "orderByAsc": True,
        "selectedColumns": columns,
        "columnOrder": [_NAME, *columns],
        # In pixels, so that labels and headings are not cut.
        "columnWidths": {_NAME: min(max(60 + 6 * longest, 200), 480)}
        | {f"metrics.`{name}`": 50 + 7 * len(name) for name in metrics},
        **_CURVES,
    }
    return {
        f"mlflow.sharedViewState.{_key(study, experiment)}": json.dumps(view),
        "mlflow.experimentKind": "custom_model_development",
    }


def page(experiment_id: str, study: str, experiment: str | None) -> str:
    """What follows a server's address in the link to a study."""
    workspace = {"workspace": name} if (name := os.environ.get("MLFLOW_WORKSPACE")) else {}
    query = {"workflowType": "machine_learning", **workspace, "viewStateShareKey": _key(study, experiment)}
    return f"/#/experiments/{experiment_id}/runs?{urlencode(query)}"


def _key(study: str, experiment: str | None) -> str:
    """Each study in an experiment has a view of its own."""
    return "configurations" if experiment in (None, study) else f"configurations-{digest(study)[:12]}"


def _distinguishing_columns(arenas: Sequence[Arena]) -> list[str]:
    """Columns that show which rows may be compared. A label is enough unless sweeps gave it different meanings."""
    meanings: dict[str, dict[str, str]] = {}
    changed: dict[str, None] = {}
    for arena in arenas:
        settings = arena_settings(arena)
        first = meanings.setdefault(arena.label, settings)
        changed |= {f"params.`{key}`": None for key in first | settings if first.get(key) != settings.get(key)}
    return [*([_ARENA] if len(meanings) > 1 else []), *changed]
