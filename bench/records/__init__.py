"""The frozen records that cross from one stage to the next.

`Plan` and all that it holds are stored as JSON with every study, so a field added here needs a default.
They hold no data rows and no credentials.
"""

from bench.records.arenas import (
    BUILT_IN,
    VALIDATION,
    WEIGHT_DECAY,
    Arena,
    Configuration,
    Fold,
    Stage,
    Stop,
    Tuned,
    Tuning,
    Values,
    error_column,
    in_value_order,
)
from bench.records.facts import ProblemFacts, Reference, Score
from bench.records.recommendation import Candidate, ErrorsAhead, ModelError, Recommendation, linear_margin
from bench.records.study import Plan, ReportSettings, Results
from mlp import Range

__all__ = [
    "BUILT_IN",
    "VALIDATION",
    "WEIGHT_DECAY",
    "Arena",
    "Candidate",
    "Configuration",
    "ErrorsAhead",
    "Fold",
    "ModelError",
    "Plan",
    "ProblemFacts",
    "Range",
    "Recommendation",
    "Reference",
    "ReportSettings",
    "Results",
    "Score",
    "Stage",
    "Stop",
    "Tuned",
    "Tuning",
    "Values",
    "error_column",
    "in_value_order",
    "linear_margin",
]
