"""`study=predict`: the report opens with the recommended model, and leaves out the verdicts on speed."""

from collections.abc import Iterator

from bench.analyse.analysis import Analysis
from bench.overrides import name_argument
from bench.phrases import listed
from bench.presets.predict import rows, wording
from bench.records import Plan, Recommendation
from bench.report.answer import Answer, Command
from bench.report.columns import text
from bench.report.commands import command_line, from_python
from bench.report.numbers import UNDEFINED, error, setting, with_interval
from bench.report.offer import Offer
from bench.report.questions import TUNING, Question
from bench.report.sentences import Paragraph
from bench.report.table import Column, Table
from mlp import MEASURES


def answer(analysis: Analysis) -> Answer:
    plan = analysis.plan
    if (model := plan.recommendation) is None:
        return Answer(("The sweep has not got as far as a model. Let it finish, or repeat it.",))
    notes = (*wording.notes(plan, model), *plan.notes)
    return Answer(wording.headline(plan, model), _errors(model), "candidates", notes, commands=tuple(_commands(plan)))


def questions(analysis: Analysis) -> list[Question]:
    return [Question("choice", "How was the model chosen?", ("preset",), ("candidates", "model")), TUNING]


def verdict(analysis: Analysis, paragraphs: Iterator[Paragraph]) -> list[Paragraph]:
    """The runs of the folds are there to choose by. What is said of single runs would not hold for the model."""
    plan, model = analysis.plan, analysis.plan.recommendation
    # The page has the notes in its answer, and asks no question on their topic. `study.verdict` takes them from here.
    notes, choice = (
        ((*wording.notes(plan, model), *plan.notes), tuple(wording.choice(plan, model))) if model else ((), ())
    )
    return [Paragraph("prediction", None, notes), Paragraph("preset", None, choice)]


def offer(analysis: Analysis, ordinary: Offer) -> Offer:
    plan = analysis.plan
    if plan.recommendation is None:
        return ordinary._replace(better="")
    command = command_line(plan, "export", name_argument(plan.name), "model")
    return Offer(
        "", plan.recommendation.candidates[0].configuration, command, wording.headline(plan, plan.recommendation)
    )


def tables(analysis: Analysis) -> list[Table]:
    if analysis.plan.recommendation is None:
        return []
    data, metric = rows.candidates(analysis.plan), analysis.plan.arenas[0].stop.metric
    columns = [
        text("Network", "network"),
        text("Configuration", "configuration"),
        Column("Iterations", lambda row: setting(row.iterations)),
        Column(
            f"Validation\n{MEASURES[metric].label}",
            lambda row: error(row.error, metric, 4) if row.finished else "failed",
        ),
    ]
    caption = f"Every recipe that was tried, the chosen one first. {wording.validation_error(analysis.plan)}"
    return [Table("candidates", data, columns, caption)]


def _errors(model: Recommendation) -> Table:
    def column(metric: str) -> Column:
        def cell(row: object) -> str:
            value, low, high = (getattr(row, metric + end) for end in ("", "_low", "_high"))
            return (
                UNDEFINED
                if value != value
                else with_interval(error(value, metric), low, high, lambda end: error(end, metric))
            )

        return Column(wording.capitalised(MEASURES[metric].label), cell)

    columns = [Column("Predictor", lambda row: wording.capitalised(row.predictor), numeric=False)]
    columns += [column(each.metric) for each in model.errors if not each.target]
    caption = f"Errors on {wording.judged_rows(model)}. The 95% intervals are for the luck of those rows."
    return Table("model", rows.errors(model), columns, caption)


def _commands(plan: Plan) -> Iterator[Command]:
    assert plan.recommendation
    name, is_series = name_argument(plan.name), bool(plan.recommendation.ahead)
    known = plan.recommendation.known_inputs
    if from_python(plan):
        forecast = "study.forecast(12, known=plans)" if known else "study.forecast(12)"
        yield Command(
            "To use it:", "\n".join([*[forecast] * is_series, "study.predict(frame)", 'study.export("model")'])
        )
        return
    if is_series and known:
        purpose = f"To forecast, with {listed(known)} for each period to come:"
        yield Command(purpose, command_line(plan, "predict", name, "plans.csv"))
    elif is_series:
        yield Command("To forecast the next periods:", command_line(plan, "predict", name, "--horizon", "12"))
    else:
        yield Command("To predict new rows:", command_line(plan, "predict", name, "new.csv"))
    yield Command("To save it as an MLflow model:", command_line(plan, "export", name, "model"))
