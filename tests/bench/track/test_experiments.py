"""Studies that share an experiment, workspaces, and which reports stay."""

import re
import shlex
import shutil
import sqlite3
from contextlib import closing
from dataclasses import replace
from pathlib import Path

import pytest
from hypothesis import example, given
from hypothesis import strategies as st

from bench.cli import main
from bench.errors import BadInput
from bench.overrides import override
from bench.plan import settings
from bench.track import Tracker, database, fetch
from bench.tracking_uri import to_uri
from tests.bench import made_up
from tests.bench.track.studies import assert_complete, client_of, published, runs_of, saved_view, store_of, track


def printed_command(tracked):
    return tracked.message.partition("open it with: ")[2].removesuffix(")")


def shown_by(link, runs_dir):
    """The runs that the link's saved view selects."""
    client, experiment = client_of(runs_dir), link.partition("/experiments/")[2].partition("/")[0]
    saved = saved_view(client.get_experiment(experiment).tags, link.rpartition("=")[2])
    return client.search_runs([experiment], saved["searchFilter"])


def files_of(runs_dir, report):
    return {each.path for each in client_of(runs_dir).list_artifacts(report.info.run_id)}


@pytest.mark.parametrize("experiment", ["one", "../../up/and out"])
def test_studies_with_the_same_runs_share_an_experiment_and_keep_apart(experiment, runs_dir, link_of):
    sizes = {"one": 1, 'Ann\'s "two"': 2}
    stores = [store_of(runs_dir, made_up.results(size, restarts=2, name=name)) for name, size in sizes.items()]
    for store in (*stores, stores[0]):
        tracked = track(store, None, experiment, width=3 + len(store.name) / 10)
        shown = shown_by(link_of(printed_command(tracked)), runs_dir)
        assert [run.data.tags["study"] for run in shown] == [store.name] * sizes[store.name]
    assert [len(runs_of(runs_dir, level, experiment)) for level in ("configuration", "run", "report")] == [3, 6, 2]
    uri = to_uri(runs_dir / "mlflow.db")
    assert [fetch(uri, name, experiment).plan.name for name in sizes] == list(sizes)
    with pytest.raises(BadInput, match="three has no results"):
        fetch(uri, "three", experiment)
    assert len(list(runs_dir.glob(".mlartifacts/**/summary.csv"))) == 2
    assert list(runs_dir.parent.iterdir()) == [runs_dir]


def test_a_path_as_an_experiment_is_no_path_on_disk_and_ui_remembers_it(runs_dir, link_of):
    path, results = str(runs_dir.parent / "Users/ann/nets"), made_up.results(1, restarts=2)
    track(store_of(runs_dir, replace(results, plan=replace(results.plan, experiment=path))), None, path)
    assert_complete(runs_dir, results.runs["run"], path)
    assert len(shown_by(link_of(f"mlpbench ui runs_dir={runs_dir}"), runs_dir)) == 1
    assert list(runs_dir.parent.iterdir()) == [runs_dir]


def test_runs_of_the_first_release_are_the_studys_and_a_users_own_are_not(runs_dir, link_of):
    track(store_of(runs_dir, made_up.results(1, restarts=2)))
    with closing(sqlite3.connect(runs_dir / "mlflow.db", isolation_level=None)) as db:
        db.execute("DELETE FROM tags WHERE key IN ('study', 'mlpbench.content')")
        db.execute("DROP TABLE IF EXISTS mlpbench_results")
    assert len(fetch(to_uri(runs_dir / "mlflow.db"), "made_up").runs) == 2
    own = {client_of(runs_dir).create_run("1", tags={"run": "mine"}).info.run_id for _ in range(2)}
    track(store_of(runs_dir, made_up.results(1, restarts=2, name="other")), None, "made_up")
    tracked = track(store_of(runs_dir, made_up.results(1, restarts=3)))
    assert len(runs_of(runs_dir, "run")) == 3 + 2
    assert len(shown_by(link_of(printed_command(tracked)), runs_dir)) == 1
    assert {run.info.run_id for run in client_of(runs_dir).search_runs(["1"], "tags.run = 'mine'")} == own


def test_without_a_report_the_earlier_page_stays_in_mlflow(runs_dir, monkeypatch):
    monkeypatch.setattr("bench.report.render.render", lambda _, made, csvs, drawers: {"report.html": b"page"} | csvs())

    def reports():
        return {run.info.run_name: "report.html" in files_of(runs_dir, run) for run in runs_of(runs_dir, "report")}

    track(store_of(runs_dir, made_up.results(1, restarts=2)), enabled=True)
    for restarts in (3, 4):
        track(store := store_of(runs_dir, made_up.results(1, restarts=restarts)))
    assert reports() == {"earlier report": True, "report": False} and len(runs_of(runs_dir, "report")) == 2
    assert len(fetch(to_uri(runs_dir / "mlflow.db"), "made_up").runs) == 4
    assert Tracker(store, None).finish(replace(published(store), analysed=pytest.fail)).missing == 0
    track(store, enabled=True)
    assert reports() == {"report": True}


def test_the_logged_page_offers_no_link_since_its_frame_would_follow_none(tmp_path, monkeypatch):
    page = (
        b'<head></head><p>&lt;a href="x"&gt; <a download="a"\nhref="data:,1">a.csv</a> <abbr>b</abbr> <a href="c">c</a>'
    )
    monkeypatch.setattr("bench.report.render.render", lambda _, made, csvs, drawers: {"report.html": page} | csvs())
    track(store := store_of(tmp_path, made_up.results(1, restarts=2)), enabled=True)
    [logged] = (path.read_text() for path in tmp_path.glob(".mlartifacts/**/report.html"))
    assert "<a " not in logged and "data:" not in logged
    assert re.sub("<[^>]*>", "", logged.partition("<p>")[2]) == '&lt;a href="x"&gt; a.csv b c'
    assert (store.folder / "report.html").read_bytes() == page


def test_an_edited_file_is_not_logged(tmp_path):
    published(store := store_of(tmp_path, made_up.results(1, restarts=2)))
    (store.folder / "runs.csv").write_text("private")
    track(store)
    assert files_of(tmp_path, *runs_of(tmp_path, "report")) == {"summary.csv", "comparisons.csv", "results.parquet"}


def test_the_database_file_alone_holds_the_latest_results(runs_dir, tmp_path):
    for restarts in (2, 3):
        track(store_of(runs_dir, made_up.results(1, restarts=restarts)))
    sent = Path(shutil.copy(runs_dir / "mlflow.db", tmp_path))
    shutil.rmtree(runs_dir)
    assert len(fetch(to_uri(sent), "made_up").runs) == 3
    with closing(sqlite3.connect(sent)) as db:
        assert db.execute("SELECT count(DISTINCT run_uuid) FROM mlpbench_results").fetchall() == [(1,)]


def test_runs_go_to_the_chosen_workspace(tmp_path, monkeypatch, capsys):
    database.ensure(tmp_path / "mlflow.db")
    monkeypatch.setenv("MLFLOW_ENABLE_WORKSPACES", "true")
    monkeypatch.setenv("MLFLOW_WORKSPACE", "team-a")
    with closing(sqlite3.connect(tmp_path / "mlflow.db", isolation_level=None)) as db:
        db.execute("INSERT INTO workspaces (name) VALUES ('team-a')")
        results = made_up.results(1, restarts=2)
        store_of(tmp_path, results)
        assert main(["report", f"runs_dir={tmp_path}", "report.enabled=false"]) == 0
        assert "open it with" in capsys.readouterr().out
        assert db.execute("SELECT workspace FROM experiments WHERE name = 'made_up'").fetchall() == [("team-a",)]
    assert_complete(tmp_path, results.runs["run"])
    assert len(list(tmp_path.glob(".mlartifacts/**/summary.csv"))) == 1


@pytest.mark.parametrize("name", ["lr=0.1", "-x", "--help", "null", "'a'", "name=b", "runs_dir=c"])
def test_the_printed_command_finds_a_study_of_any_name(name, tmp_path, link_of, capsys):
    line = printed_command(track(store_of(tmp_path, made_up.results(1, restarts=2, name=name))))
    track(store_of(tmp_path, made_up.results(1, restarts=2, name="latest")))
    assert "/experiments/1/" in link_of(line)
    assert main(["report", *shlex.split(line)[2:], "report.enabled=false"]) == 0
    assert f"{tmp_path}/{name}/runs.csv" in capsys.readouterr().out
    if name in ("lr=0.1", "null", "'a'"):
        assert "/experiments/1/" in link_of(shlex.join(["mlpbench", "ui", name, f"runs_dir={tmp_path}"]))


@given(st.text("a'\"\\ =,[-", min_size=1))
@example("null")
@example("'a\\\\'")
def test_a_printed_setting_reads_back_as_it_was(text):
    key = "tracking.experiment"
    assert settings.read_settings([override(key, text)], [key]) == {key: text}
