import io

import mlflow.pyfunc
import numpy as np
import pandas as pd
import pytest
from sklearn.linear_model import LinearRegression, Ridge

import bench
from bench.cli import main
from bench.execute import retrain
from bench.plan import compose
from bench.store import find_run
from bench.sweep import sweep

N = 100
SMALL = ["study=predict", "network.hidden=[],[4]", "network.activation=tanh", "algorithm=lbfgs", "restarts=5"]
SMALL += ["weight_decay=0.001,0.1", "stop.max_iterations=60", "report.enabled=false", "parallel.n_jobs=1"]


def shops(seed=0):
    rng = np.random.default_rng(seed)
    frame = pd.DataFrame({"size": rng.uniform(-2, 2, N).round(3), "town": rng.choice(["Lund", "Umeå", "Ystad"], N)})
    return frame.assign(
        sales=(500 + 100 * frame["size"] ** 2 + 50 * (frame.town == "Lund") + rng.normal(0, 9, N)).round(2)
    )


def run(folder, frame, *overrides, target="sales"):
    return bench.run_study(*SMALL, f"runs_dir={folder}", f"problem.target={target}", *overrides, data=frame)


def rmse(rows):
    return np.sqrt(((rows["actual_sales"] - rows["predicted_sales"]) ** 2).mean())


def own_rows(study):
    return pd.read_csv(study.folder / "predictions.csv")


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    return tmp_path_factory.mktemp("predict")


@pytest.fixture(scope="module")
def study(folder):
    return run(folder, shops(), "name=shops")


@pytest.fixture
def command(folder, study, capsys):
    def call(*words):
        capsys.readouterr()
        return main([*map(str, words), f"runs_dir={folder}"]), *capsys.readouterr()

    return call


def test_the_reported_error_is_that_of_the_held_out_rows(study):
    rows, frame, model = own_rows(study), shops(), study.results.plan.recommendation
    held = rows["part"] == "heldout"
    assert rows["part"].value_counts().to_dict() == {"training": 64, "heldout": 20, "validation": 16}
    assert rows["actual_sales"].tolist() == frame["sales"][rows["row"]].tolist()
    assert model.errors[0].value == pytest.approx(rmse(rows[held]))
    assert model.errors[0].low < 9 < model.errors[0].high < 20
    x = pd.get_dummies(frame.drop(columns="sales"))
    line = rows.assign(predicted_sales=LinearRegression().fit(x[~held], frame["sales"][~held]).predict(x))
    assert model.references["a linear fit"]["rmse"] == pytest.approx(rmse(line[held]))
    assert study.verdict.startswith("The recommended model is the mean of 10 networks with a hidden layer of 4 tanh")
    assert "luck" not in study.verdict


def test_changing_the_held_out_rows_changes_no_choice(study, tmp_path):
    before, frame = own_rows(study), shops()
    held = before["row"][before["part"] == "heldout"]
    frame.loc[held, "sales"] = np.random.default_rng(1).normal(0, 1e5, len(held))
    other = run(tmp_path, frame)
    chosen, again = (
        [(each.configuration, each.error) for each in one.results.plan.recommendation.candidates]
        for one in (study, other)
    )
    assert chosen == again
    assert own_rows(other)["predicted_sales"].tolist() == before["predicted_sales"].tolist()
    assert not np.allclose(other.predict(frame), study.predict(frame))  # the model itself learns from all rows


def test_changing_the_held_out_classes_changes_no_choice_even_to_one_that_no_other_row_has(tmp_path):
    frame = shops().drop(columns="sales")
    first = run(tmp_path, frame, "network.hidden=[]", "restarts=2", "name=first", target="town")
    before = own_rows(first)
    frame.loc[before["row"][before["part"] == "heldout"], "town"] = ["Kiruna"] * 3 + ["Lund"] * 17
    second = run(tmp_path, frame, "network.hidden=[]", "restarts=2", "name=second", target="town")
    after, (one, other) = own_rows(second), (each.results.plan.recommendation for each in (first, second))
    assert one.candidates == other.candidates
    kept = before.columns.drop("actual_town")
    pd.testing.assert_frame_equal(after[kept], before[kept])
    held = after[after["part"] == "heldout"]
    assert other.errors[1].value == pytest.approx((held["actual_town"] != held["predicted_town"]).mean())
    assert (after["P(town=Kiruna)"] == 0).all()
    assert "Only held-out rows are of Kiruna" in second.verdict
    assert "No held-out row is of Umeå or Ystad" in " ".join(second.results.plan.arenas[0].problem.notes)
    assert second.predict(frame, probabilities=True)["Kiruna"].mean() == pytest.approx(0.03, abs=0.01)


def test_a_linear_model_is_ridge_regression_on_all_rows_and_a_better_reference_comes_first(tmp_path):
    frame = shops().assign(sales=lambda frame: 3 * frame["size"] + np.random.default_rng(0).normal(0, 0.1, N))
    study = run(tmp_path, frame[["size", "sales"]], "network.hidden=[]", "weight_decay=1")
    x = ((frame["size"] - frame["size"].mean()) / frame["size"].std(ddof=0)).to_frame()
    assert study.predict(frame)["sales"].to_numpy() == pytest.approx(
        Ridge(N).fit(x, frame["sales"]).predict(x), abs=1e-5
    )
    assert study.verdict.startswith("A linear fit predicts better than the best model found")


def test_a_second_sweep_trains_nothing_and_every_run_replays(study, folder):
    plans = sorted((study.folder / "store" / "plans").iterdir())
    assert (
        sweep(compose([*SMALL, f"runs_dir={folder}", "problem.target=sales", "name=shops"], data=shops())).trained == 0
    )
    assert sorted((study.folder / "store" / "plans").iterdir()) == plans
    assert study.runs["fold"].tolist() == [0, 1, 2, 3, 4] * 4
    for each in (study.runs["run"].iloc[-2], study.results.plan.recommendation.final.configurations[0].runs[3]):
        stored = find_run(folder, each)
        assert retrain(stored).weights.tolist() == stored.row["weights"]


def test_new_rows_are_read_as_a_file_is_and_the_export_agrees(study, command, tmp_path):
    new = pd.DataFrame({"town": ["Umeå", "Kiruna", None], "size": [1.5, -0.25, 0.5]}, index=["a", "b", "c"])
    (tmp_path / "new.csv").write_text("Shops to open\n\nTown;id;SIZE\nUmeå;1;1,5\nKiruna;2;-0,25\n;3;0,5\n", "utf-8")
    status, out, err = command("predict", "shops", tmp_path / "new.csv")
    assert (status, "Kiruna" in err, "town has a gap on line 6" in err) == (0, True, True)
    assert command("export", "shops", tmp_path / "model")[0] == 0
    with pytest.warns(UserWarning, match="Kiruna|gap"):
        predicted, exported = study.predict(new), mlflow.pyfunc.load_model(tmp_path / "model").predict(new)
    assert predicted.loc["a", "sales"] == pytest.approx(725, abs=15)
    pd.testing.assert_frame_equal(exported, predicted)
    printed = pd.read_csv(io.StringIO(out), index_col="row")
    pd.testing.assert_frame_equal(printed, predicted.set_axis(pd.Index([4, 5, 6], name="row")))
    assert printed["sales"].tolist() == [float(f"{each:.7g}") for each in predicted["sales"]]
    own = own_rows(study)
    own["predicted_sales"] = [float(f"{each:.7g}") for each in own["predicted_sales"]]
    pd.testing.assert_frame_equal(pd.read_csv(io.StringIO(command("predict", "shops")[1])), own, check_exact=True)


def test_large_values_keep_their_small_differences_and_a_lucky_lead_is_called_so(command, folder):
    frame = shops()[["size"]]
    frame["sales"] = 1e9 + frame["size"] + np.random.default_rng(5).normal(0, 0.1, N)
    study = run(folder, frame, "name=large", "network.hidden=[]", "weight_decay=0.01", "restarts=1")
    printed, own = pd.read_csv(io.StringIO(command("predict", "large")[1])), own_rows(study)
    assert printed["actual_sales"].equals(own["actual_sales"])
    assert 1e-6 < (printed["predicted_sales"] - own["predicted_sales"]).abs().max() < 1e-4
    model = study.results.plan.recommendation
    assert model.errors[0].value < model.references["a linear fit"]["rmse"]
    assert model.beyond_luck == {"a linear fit": False, "the mean": True}
    assert "Its lead over a linear fit is within the luck of these rows." in study.verdict


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("town,sales\nLund,3\n", "needs size"),
        ("town,size\nLund,big\n", "'big'"),
        ("town,size\n", "no rows"),
        ("town,size,size\nLund,1,2\n", "both named size"),
        ("town,size\nLund,50%\n", "size is in %"),
        ('town,size\nLund,"1,250"\n', "decimals or thousands"),
    ],
)
def test_rows_that_cannot_be_predicted_are_refused(command, tmp_path, text, message):
    (tmp_path / "new.csv").write_text(text)
    status, out, err = command("predict", "shops", tmp_path / "new.csv")
    assert (status, out, message in err) == (2, "", True)


def test_each_prediction_has_its_line_and_a_far_value_is_named(command, tmp_path):
    (tmp_path / "new.csv").write_text("id,town,size\n#1,Lund,1\n\n,,\n#2,Lund,-999\n#3,Lund,2.5\n")
    _, out, err = command("predict", "shops", tmp_path / "new.csv")
    assert pd.read_csv(io.StringIO(out))["row"].tolist() == [2, 5, 6]
    assert "size on line 5 is far outside" in err


def test_a_short_file_is_read_as_the_training_file_was(command, folder, tmp_path):
    rng, path, new = np.random.default_rng(0), tmp_path / "old.csv", tmp_path / "new.csv"
    days = pd.Timestamp("2021-01-01") + pd.to_timedelta(day := rng.integers(0, 365, N), "D")
    frame = pd.DataFrame({"kg": rng.uniform(1, 9, N).round(2), "den": days.strftime("%d/%m/%Y")})
    frame["obec"] = rng.choice(["Děčín", "Plzeň", "Třebíč", "Příbram"], N)
    frame["y"] = 10 * frame["kg"] + day + 100 * (frame["obec"] == "Plzeň")
    frame.to_csv(path, sep=";", decimal=",", encoding="cp1250", index=False)
    line = "name=czech problem=file problem.inputs=[kg,den,obec] problem.time=none network.hidden=[] weight_decay=0"
    line = [*line.split(), "restarts=1", f"problem.path={path}"]

    def predicted(weight, encoding):
        new.write_text(f"kg;den;obec\n{weight};03/02/2021;Plzeň\n", encoding)
        status, out, err = command("predict", "czech", new)
        return err if status else pd.read_csv(io.StringIO(out))["y"].item()

    run(folder, None, *line, target="y")
    assert predicted("1,234", "cp1250") == pytest.approx(12.34 + 33 + 100, abs=0.01)
    assert "decimals or thousands" in predicted("1.234", "cp1250")  # training had no mark between thousands
    again = run(folder, None, *line, "problem.encoding=cp1250", target="y")
    assert predicted("1,234", "utf-8") == pytest.approx(12.34 + 33 + 100, abs=0.01)
    path.write_bytes(path.read_bytes().replace(b"\n", b"\n\n", 2))  # the same rows on other lines
    run(folder, None, *line, "problem.encoding=cp1250", target="y")
    assert own_rows(again)["row"].tolist() == [3, *range(5, N + 4)]


def test_dates_may_be_spelled_otherwise_but_are_never_misread(tmp_path):
    days = pd.date_range("2020-01-01", periods=N, freq="9D")
    frame = pd.DataFrame({"opened": days.strftime("%Y-%m-%d"), "sales": np.arange(N)})
    study = run(tmp_path, frame, "problem.time=none", "problem.inputs=opened", "network.hidden=[]", "weight_decay=0")
    for spelled in (days, days.strftime("%d/%m/%Y"), days.strftime("%m/%d/%y")):
        assert study.predict({"opened": spelled})["sales"].tolist() == pytest.approx(range(N), abs=1e-3)
    with pytest.raises(bench.BadInput, match="'43831' is not a date"):
        study.predict({"opened": [43831]})
    with pytest.raises(bench.BadInput, match="the day or the month"):
        study.predict({"opened": ["03/04/2021"]})


def test_the_data_stay_out_of_the_page_and_mlflow_and_a_colleague_gets_the_report(study, folder, tmp_path):
    (study.folder / "predictions.csv").unlink()
    study.write_report()
    [axes] = study.figures()["candidates"].axes
    assert [len(line.get_xdata()) for line in axes.lines] == [2, 2, 1]  # a line for each network, and the ring
    cell = str(own_rows(study)["predicted_sales"][0])[:12].encode()
    holders = [path for path in folder.rglob("*") if path.is_file() and cell in path.read_bytes()]
    assert holders == [study.folder / "predictions.csv"]
    assert 'predictions.csv"' not in (study.folder / "report.html").read_text("utf-8")
    theirs = bench.open_study(
        "shops", f"runs_dir={tmp_path}", f"tracking.uri=sqlite:///{folder}/mlflow.db", "report.enabled=false"
    )
    assert theirs.verdict == study.verdict
    assert "predictions.csv" not in theirs.write_report()
    with pytest.raises(bench.BadInput, match="only in the folder where it was swept"):
        theirs.predict(shops())


def test_classes_come_back_as_they_were_given_and_a_rare_one_is_kept(tmp_path):
    frame = shops()
    x, y = frame[["size"]].to_numpy(), np.r_[7, (frame["size"][1:] > 0) * 1]
    study = bench.run_study(
        *SMALL, f"runs_dir={tmp_path}", "problem.categories=target", "problem.holdout=0", "restarts=6", data=(x, y)
    )
    chances = study.predict(x, probabilities=True)
    assert list(chances) == [0, 1, 7]
    assert chances.sum(axis=1).to_numpy() == pytest.approx(1)
    assert (study.predict(x)["target"] == y).mean() > 0.95
    assert study.results.plan.recommendation.validated_rows == N - 1
    assert "No rows are held out" in study.verdict


def test_a_study_without_a_model_says_which_command_gives_one(command, folder):
    bench.run_study("problem=xor", "algorithm=lbfgs", "restarts=1", "report.enabled=false", f"runs_dir={folder}")
    for words in (["predict", "xor"], ["export", "xor", folder / "none"]):
        status, out, err = command(*words)
        assert (status, out, "mlpbench sweep study=predict problem=xor" in err) == (2, "", True)


def test_a_decay_that_is_tuned_for_validation_error_is_not_driven_to_nothing(tmp_path):
    rng = np.random.default_rng(0)
    x = rng.normal(size=(80, 30))
    tuning = ["tune.goal=validation", "tune.trials=8", "tune.repeats=2", "weight_decay=tag(log,interval(1e-5,1))"]
    fixed = ["algorithm=lbfgs", "network.hidden=[]", "stop.target=null", "stop.max_iterations=50", "restarts=2"]
    settings = [*tuning, *fixed, "problem.holdout=0", "problem.validation=0.5", "report.enabled=false"]
    study = bench.run_study(*settings, f"runs_dir={tmp_path}", data=(x, x[:, 0] + rng.normal(size=80)))
    runs = study.runs
    trials, final = runs[runs["stage"] == "tune"], runs[runs["stage"] == "evaluate"]
    assert set(runs["tuned_for"]) == {"validation"}
    assert trials["heldout_rmse"].isna().all()
    assert final["weight_decay"].min() > 0.05
    assert final["validation_rmse"].max() < trials["validation_rmse"].median()
    assert "weight_decay" in set(study.analysis.tuning["hyperparameter"])
    stored = find_run(tmp_path, trials["run"].iloc[-1])
    assert retrain(stored).curve[:, 1].tolist() == stored.row["curve_errors"]


@pytest.mark.parametrize(
    ("overrides", "message"),
    [
        ("study=predict problem=concrete,penguins network.output=linear", "one problem"),
        ("study=predict problem.validation=0", "has none"),
        ("study=predict stop.rows=validation", "all rows"),
        ("problem=xor tune.trials=4 tune.goal=validation", "needs validation rows"),
        ("tune.trials=4 weight_decay=interval(0,1)", "Add tune.goal=validation"),
        ("tune.trials=4 tune.goal=validation weight_decay=interval(-1,1)", "0 or more"),
    ],
)
def test_what_cannot_work_is_refused_before_training(overrides, message):
    with pytest.raises(bench.BadInput, match=message):
        compose(overrides.split())
