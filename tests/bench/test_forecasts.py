from dataclasses import replace

import mlflow.pyfunc
import numpy as np
import pandas as pd
import pytest

import bench
from bench.errors import BadInput
from bench.model import predict_file
from bench.presets.predict import answer
from bench.presets.predict.wording import headline, notes
from bench.problems import Problem, ProblemSpec, prepare
from bench.problems.dates import Clock
from bench.problems.encoding import Feature, encode
from bench.problems.folds import Folded
from bench.problems.frames import from_frame
from bench.problems.periods import with_calendar
from bench.recommend import _chosen
from bench.rolling import rolled, rolled_errors
from mlp import Network

T = np.arange(132)
NOISE = np.random.default_rng(1).normal(size=(2, len(T)))
MONTHS = pd.date_range("2010-01-31", periods=len(T), freq="ME")
TRUTH = 100 * np.exp(0.01 * T + 0.2 * np.sin(T * np.pi / 6))
WHOLE = pd.DataFrame({"month": MONTHS, "price": NOISE[1], "y": TRUTH * np.exp(0.01 * NOISE[0])})
SALES = WHOLE[:120]
AUTO = {"lags": "auto", "differences": "auto", "logarithm": "auto"}


def problem(frame, **settings):
    return prepare(
        ProblemSpec("data", **{"target": "y", "validation": 0.2, **AUTO, **settings}), None, from_frame(frame)
    )


def swept(frame, folder, *overrides):
    small = ["network.hidden=[]", "algorithm=lbfgs", "weight_decay=0.001", "report.enabled=false", f"runs_dir={folder}"]
    return bench.run_study("study=predict", "problem.target=y", *small, *overrides, data=frame)


def errors_by_distance(recipe):
    return rolled_errors(recipe.table, rolled(recipe.table, [*recipe.folds, recipe.checked], 12))


@pytest.fixture(scope="module")
def study(tmp_path_factory):
    return swept(SALES.drop(index=[50, 115]), tmp_path_factory.mktemp("forecasts"))


def test_follows_trend_and_season_on_the_calendar_from_the_past_alone(study):
    found = study.forecast(12)
    assert (list(found), found.index.name, list(found.index)) == (["y"], "month", list(MONTHS[120:]))
    np.testing.assert_allclose(found["y"], TRUTH[120:], rtol=0.15)
    band = study.forecast(12, intervals=True)
    assert ((band["y_low"] < TRUTH[120:]) & (TRUTH[120:] < band["y_high"])).mean() > 0.8
    errors = errors_by_distance(study.recipe)
    assert errors["network_rmse"].mean() < errors["last_season_rmse"].mean()
    assert errors["last_value_rmse"].iloc[-1] == errors["last_season_rmse"].iloc[-1]
    with pytest.raises(BadInput, match="horizon"):
        study.forecast(0)


def test_the_export_forecasts_and_predicts_as_the_study_does(study, tmp_path):
    study.export(tmp_path / "model")
    model, history = mlflow.pyfunc.load_model(str(tmp_path / "model")), SALES.drop(index=[50, 115])
    pd.testing.assert_frame_equal(model.predict(history, params={"horizon": 12}), study.forecast(12))
    extended = model.predict(pd.concat([history, WHOLE[120:].assign(y=np.nan)]))["y"]
    np.testing.assert_allclose(extended.tail(12), study.forecast(12)["y"])
    with pytest.warns(UserWarning, match="only 1 of its last"):
        model.predict(history.iloc[[60, -1]], params={"horizon": 1})
    final = study.recipe.final
    np.testing.assert_allclose(extended.iloc[final.rows.training], final.predict(final.problem.training)[:, 0])


def test_a_named_input_is_asked_for_and_used(tmp_path):
    whole = WHOLE.assign(y=50 + T + 5 * NOISE[1] + 0.1 * NOISE[0])
    study = swept(whole[:120], tmp_path, "problem.inputs=[price]", "problem.logarithm=false")
    assert "study.forecast(12, known=plans)" in answer(study.analysis).commands[0].text
    with pytest.raises(BadInput, match="needs price for 3 periods from 2020-01-31"):
        study.forecast(3)
    for known in (whole[["month", "price"]][::-1], whole[["price"]][120:]):
        np.testing.assert_allclose(study.forecast(3, known)["y"], whole["y"][120:123], atol=1)
    unplanned = pd.concat([whole[:120], whole[["month"]][120:]])
    with pytest.raises(ValueError, match="Add a row with price"):
        study.recipe.final.predictor.predict(unplanned, {"horizon": 3})


def test_a_trend_goes_on_beside_inputs_with_gaps_and_forecasts_read_them_as_training_does(tmp_path):
    size, fair = 500 + 2 * T + NOISE[1].cumsum(), np.where(T % 5 == 2, "fair", None)
    whole = WHOLE.assign(size=size, fair=fair, y=T + 3 * size + 20 * (T % 5 == 2) + 0.1 * NOISE[0])[:60]
    history, plans = whole[:48].assign(size=np.where(T[:48] == 0, np.nan, size[:48])), whole[48:].drop(columns="y")
    study = swept(history, tmp_path, "problem.inputs=[size,fair]", "problem.logarithm=false", "problem.differences=1")
    model = study.recipe.final.predictor
    with pytest.warns(UserWarning, match="fair has a gap"):
        found = study.forecast(12, plans)
    np.testing.assert_allclose(found["y"], whole["y"][48:], atol=1)
    pd.testing.assert_frame_equal(model.forecast(pd.concat([history, plans]), 12), found)
    with (
        pytest.raises(BadInput, match=r"needs (size and fair|fair and size) for 13"),
        pytest.warns(UserWarning, match="a gap"),
    ):
        study.forecast(13, plans)
    gappy = history.assign(size=history["size"].mask(T[:48] == 46))
    filled = gappy.assign(size=gappy["size"].ffill())
    pd.testing.assert_frame_equal(model.predict(gappy), model.predict(filled))
    assert model.forecast(gappy.assign(y=gappy["y"][:47]), 1)["y"].item() == pytest.approx(
        model.predict(gappy)["y"][47]
    )


def test_an_input_is_not_made_up_for_the_seasons_before_a_short_series(tmp_path):
    history = WHOLE.assign(price=T + NOISE[1], y=TRUTH + 5 * (T + NOISE[1]))[:48]
    model = swept(history, tmp_path, "problem.inputs=[price]", "problem.differences=[1,12]").recipe.final.predictor
    ahead = model.forecast(history.assign(y=history["y"][:47]), 1)
    assert ahead["y"].item() == pytest.approx(model.predict(history)["y"][47])


def test_a_late_zero_leaves_forecasts_of_logarithms_in_range(tmp_path):
    study = swept(SALES.assign(y=SALES["y"].mask(T[:120] == 112, 0)), tmp_path)
    found = study.forecast(12, intervals=True)
    assert (found["y"] > 0.4 * TRUTH[120:]).all()
    np.testing.assert_allclose(found["y_high"] - found["y"], found["y"] - found["y_low"])  # as amounts
    assert "y has no logarithm on row 112" in " ".join(study.recipe.final.problem.facts.notes)


def test_the_command_forecasts_without_intervals_where_there_are_none(tmp_path):
    study = swept(SALES, tmp_path, "problem.split=random", "problem.lags=2", "restarts=1")
    assert list(predict_file(study.recipe, None, 2, {})) == ["month", "y"]


def test_three_rows_do_not_tell_that_a_reference_is_better(tmp_path):
    plan = swept(SALES[:14], tmp_path).recipe.plan
    model = replace(plan.recommendation, references={"the mean": {"rmse": 0.8 * plan.recommendation.errors[0].value}})
    assert headline(plan, model)[0].startswith("The recommended model")
    assert "It does not beat the mean on these rows, which are too few to tell more." in notes(plan, model)


def test_held_out_targets_change_no_choice_and_errors_are_in_the_datas_units():
    first, second = problem(SALES), problem(SALES.assign(y=np.where(T[:120] < 96, SALES["y"], -NOISE[0, :120])))
    assert (first.coding, first.facts.inputs) == (second.coding, second.facts.inputs)
    assert np.isfinite(second.heldout.x).all()
    assert "problem.differences=[1,12] and problem.logarithm=true" in " ".join(first.facts.notes)
    stored = Problem.from_bytes(first.to_bytes())
    np.testing.assert_allclose(stored.coding.unscaled(stored.heldout, stored.heldout.y)[:, 0], SALES["y"][96:])
    mean = first.training.actual.mean()
    assert first.facts.mean.heldout["mae"] == pytest.approx((SALES["y"][96:] - mean).abs().mean())


def test_a_season_is_compared_with_the_weighted_mean_of_those_that_there_are():
    values = NOISE[0, :40]
    found = encode([Feature("y", differences=(1, 4))], pd.DataFrame({"y": values}), np.arange(40))[:, 0]
    steps = np.r_[np.nan, np.diff(values)]
    assert np.isnan(found[:5]).all()
    for at in range(5, 40):
        before = steps[at - 4 : 0 : -4][:6]
        assert found[at] == pytest.approx(steps[at] - np.average(before, weights=0.7 ** np.arange(len(before))))


@pytest.mark.parametrize("differences", [(1,), (1, 4)])
def test_a_drift_counts_as_far_as_the_latest_spans_agree(differences):
    values = (0.3 + NOISE[0, :60]).cumsum()
    feature = Feature("y", differences=differences, drift_span=4)
    found, steps = encode([feature], pd.DataFrame({"y": values}), np.arange(60))[:, 0], np.r_[np.nan, np.diff(values)]
    assert np.isnan(found[: feature.reach]).all()
    for at in range(feature.reach, 60):
        starts = np.arange(at - 4, 0, -4)
        drifts = np.array([steps[start : start + 4].mean() for start in starts])
        weights = 0.85 ** np.arange(len(drifts[:8]))
        expected = np.average(drifts[:8], weights=weights) ** 3 / np.average(drifts[:8] ** 2, weights=weights)
        if feature.season:
            expected += np.average((steps[starts] - drifts)[:6], weights=0.7 ** np.arange(len(starts[:6])))
        assert found[at] == pytest.approx(steps[at] - expected)


def test_a_line_with_a_season_goes_on_exactly_and_growth_that_has_ended_stays_ended(tmp_path):
    line = 50 + 2.0 * T + 9 * np.sin(T * np.pi / 6)
    study = swept(SALES.assign(y=line[:120]), tmp_path, "problem.logarithm=false")
    np.testing.assert_allclose(study.forecast(12)["y"], line[120:], rtol=1e-6)
    model = study.recipe.plan.recommendation
    exact = replace(model, references=model.references | {"a linear fit": {"rmse": 0.0}})
    assert headline(study.recipe.plan, exact)[0].startswith("The recommended model")  # rounding is no defeat
    ended = 100 + np.minimum(T[:120], 24) + 0.05 * NOISE[0, :120].cumsum()  # it grew by 1 a month
    np.testing.assert_allclose(swept(SALES.assign(y=ended), tmp_path).forecast(24)["y"], ended[-1], atol=1)


def test_a_rolled_forecast_is_the_one_that_its_history_alone_would_give(study):
    fit, table = study.recipe.folds[-1], study.recipe.table
    found, history = rolled(table, [fit], 3).network, SALES.drop(index=[50, 115])
    assert fit.rows.validation[0] < fit.predictor.outputs[0].longest_reach  # so some earlier seasons are unknown
    for origin, first in enumerate(fit.rows.validation):
        if table.periods[first] == table.periods[first - 1] + 1:
            np.testing.assert_allclose(found[origin], fit.predictor.forecast(history[:first], 3))


def test_a_series_that_returns_to_its_level_keeps_it():
    noise = np.random.default_rng(2).normal(size=300)
    frame = pd.DataFrame({"month": pd.date_range("1990-01-01", periods=300, freq="MS"), "y": noise})
    assert problem(frame).coding.outputs[0].differences == ()
    assert problem(frame.assign(y=noise + 3 * np.sin(np.arange(300) * np.pi / 6))).coding.outputs[0].differences == (
        12,
    )


def test_three_years_show_a_season_and_a_random_walk_has_none():
    assert problem(SALES[:36]).coding.outputs[0].season == 12
    assert problem(SALES.assign(y=NOISE[0, :120].cumsum())).coding.outputs[0].differences == (1,)


def test_the_headline_has_the_errors_further_ahead_and_says_if_a_naive_forecast_wins(study):
    model, errors = study.recipe.plan.recommendation, errors_by_distance(study.recipe)
    [ahead] = model.ahead
    pooled = np.average(errors.filter(like="rmse") ** 2, axis=0, weights=errors["forecasts"]) ** 0.5
    np.testing.assert_allclose([ahead.rmse, ahead.naive["the last value"], ahead.naive["the last season"]], pooled)
    assert "Up to 12 periods ahead" in headline(study.recipe.plan, model)[-1]
    beaten = replace(model, ahead=(replace(ahead, rmse=1.01 * ahead.naive["the last season"]),))
    assert "has been the better forecast" in headline(study.recipe.plan, beaten)[-1]


@pytest.mark.parametrize(
    ("rows", "linear", "place"), [(4000, 1.09, 1), (4000, 1.11, 0), (100, 1.29, 1), (100, 1.31, 0)]
)
def test_hidden_units_must_clearly_beat_a_linear_forecast(study, rows, linear, place):
    [arena], table = study.recipe.plan.arenas, study.recipe.table
    folds = (replace(table.rows, validation=np.arange(rows // 2)),) * 2
    ranked = [(1.0, replace(arena, network=Network((3, 2, 1)))), (linear, arena)]
    for own, expected in ((table, place), (replace(table, lagged=()), 0)):
        assert _chosen(ranked, {arena.problem.digest: Folded(own, folds, (), None, None)}) == expected


def test_auto_leaves_other_tables_alone():
    panel = pd.concat([SALES.assign(land="a"), SALES.assign(land="b")], ignore_index=True)
    for frame in (panel, SALES.drop(columns="month")):
        assert problem(frame).facts == problem(frame, lags=0, differences=0, logarithm=False).facts
    with pytest.raises(BadInput, match="above 0"):
        problem(SALES.assign(y=NOISE[0, :120]), logarithm=True)


@pytest.mark.parametrize("frequency", ["ME", "MS", "QS", "YE", "W", "D", "B", "h", "bh"])
def test_the_next_periods_are_those_of_pandas(frequency):
    dates = pd.date_range("2001-01-01", periods=230, freq=frequency)
    times = (dates[:200] - pd.Timestamp(0)).total_seconds().to_numpy()
    assert list(with_calendar(Clock(("day",), "ymd"), times).following(times, 30)) == list(dates[200:])


@pytest.mark.parametrize("frequency", ["MS", "ME", "W", "D", "B", "h"])
def test_the_next_periods_keep_their_time_zone_through_summer_time(frequency):
    dates = pd.date_range(end="2021-11-01", periods=100, freq=frequency, tz="Europe/Berlin")
    clock = problem(pd.DataFrame({"time": dates[:60], "y": TRUTH[:60]})).coding.clock
    found = clock.following(clock.times(pd.DataFrame({"time": dates[:60]})), 40)
    assert list(found.astype(str)) == list(dates[60:].astype(str))
