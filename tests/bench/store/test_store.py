import io
import os
from dataclasses import replace

import pandas as pd
import pyarrow as pa
import pyarrow.parquet as pq
import pytest

import mlp
from bench.errors import BadInput, Failure
from bench.plan import compose
from bench.store import Store, find_run, pack, studies, unpack, write_atomic
from bench.store.schema import FORMAT_VERSION, RUNS


@pytest.fixture(scope="module")
def planned():
    return compose(["algorithm=momentum"])


def listing(planned, *runs):
    [arena] = planned.plan.arenas
    configuration = replace(arena.configurations[0], id="c", runs=runs)
    return replace(planned.plan, arenas=(replace(arena, id="a", configurations=(configuration,)),))


def row(run, iterations=1):
    return {"run": run, "iterations": iterations, "started": 0, "level_seconds": [0.5, float("nan")], "weights": [0.25]}


def filled(folder, planned, name="study", runs=("bb", "bc", "d"), rules=None):
    store = Store(folder, name)
    with store.locked():
        store.save_plan(listing(planned, *runs), planned.problems, rules or {})
        store.append([pa.Table.from_pylist([row("d", 3), row("unlisted")], RUNS)])
        store.append([pa.Table.from_pylist([row("bb", 1), row("d", 3)], RUNS)])
    return Store(folder, name)


def damage(path, how):
    data = bytearray(path.read_bytes())
    if how == "one bit":
        data[len(data) // 2] ^= 1
    path.write_bytes({"one bit": data, "cut": data[:-20], "emptied": b""}[how])


def test_results_are_the_listed_runs_once_each_in_the_plans_order(tmp_path, planned):
    results = filled(tmp_path, planned).results()
    assert results.plan == listing(planned, "bb", "bc", "d")
    assert results.runs[["run", "iterations"]].to_numpy().tolist() == [["bb", 1], ["d", 3]]
    assert "weights" not in results.runs


def test_a_plan_without_finished_runs_has_empty_results(tmp_path, planned):
    runs = filled(tmp_path, planned, runs=("other",)).results().runs
    assert runs.empty
    assert "status" in runs


def test_only_a_changed_plan_is_added_and_the_last_saved_is_the_latest(tmp_path, planned):
    store, first, second = Store(tmp_path, "study"), listing(planned, "b"), listing(planned, "c")
    with store.locked():
        for plan in (first, first, second, first):
            store.save_plan(plan, planned.problems, {})
    assert store.plans() == [first, second, first]
    assert store.plan() == first
    assert len(list(tmp_path.glob("study/store/problems/*"))) == 1


def test_reading_writes_nothing(tmp_path):
    store = Store(tmp_path / "runs", "study")
    assert (store.exists(), store.plans(), list(store.batches()), studies(tmp_path / "runs")) == (False, [], [], [])
    with pytest.raises(BadInput, match="no study named study"):
        store.results()
    assert not list(tmp_path.iterdir())


def test_studies_come_most_recently_swept_first(tmp_path, planned):
    for name in ("b", "a [1] ?%20 ä", "c"):
        filled(tmp_path, planned, name)
    for age, name in enumerate(("c", "a [1] ?%20 ä", "b")):
        [plan] = (tmp_path / name / "store" / "plans").iterdir()
        os.utime(plan, (1000 - age, 1000 - age))
    assert studies(tmp_path) == ["c", "a [1] ?%20 ä", "b"]
    filled(tmp_path, planned, "b")
    assert studies(tmp_path) == ["b", "c", "a [1] ?%20 ä"]


def test_a_run_is_found_by_the_start_of_its_id_with_its_data_and_rule(tmp_path, planned):
    source = mlp.Source("momentum.py", "text")
    filled(tmp_path, planned, rules={"momentum": source})
    found = find_run(tmp_path, "D")
    assert (found.row["run"], found.row["weights"], found.source) == ("d", [0.25], source)
    assert found.problem.training.x.shape == (54, 6)
    with pytest.raises(BadInput, match="2 runs begin with 'b'"):
        find_run(tmp_path, "b")
    for unknown in ("unlisted", ""):
        with pytest.raises(BadInput, match="No study"):
            find_run(tmp_path, unknown)
    with pytest.raises(Failure, match="planned but not in the store"):
        find_run(tmp_path, "bc")


@pytest.mark.parametrize("how", ["one bit", "cut", "emptied"])
def test_a_damaged_file_is_passed_over_by_readers_and_set_aside_by_the_writer(tmp_path, planned, capsys, how):
    path = tmp_path / "study/store/runs" / filled(tmp_path, planned).parts()[1]
    damage(path, how)
    store = Store(tmp_path, "study")
    assert store.results().runs["run"].tolist() == ["d"]
    assert str(path) in capsys.readouterr().err
    assert path.exists()
    with store.locked():
        assert str(path) in capsys.readouterr().err
    assert not path.exists()
    assert [each.name for each in tmp_path.glob("study/store/damaged/*")] == [f"{path.name}.damaged"]


def test_an_older_plan_never_stands_in_for_a_damaged_latest_one(tmp_path, planned):
    filled(tmp_path, planned, runs=("d",))
    store = filled(tmp_path, planned)
    [latest] = tmp_path.glob("study/store/plans/000002-*")
    damage(latest, "one bit")
    with pytest.raises(Failure, match=latest.name):
        store.results()


def test_a_newer_format_is_refused(tmp_path, planned):
    filled(tmp_path, planned)
    (tmp_path / f"study/store/format-{FORMAT_VERSION + 1}").touch()
    with pytest.raises(BadInput, match=f"format version {FORMAT_VERSION + 1}.*Upgrade"):
        Store(tmp_path, "study")
    with pytest.raises(BadInput, match=f"format version {FORMAT_VERSION + 1}"):
        find_run(tmp_path, "d")


def test_there_is_one_writer_at_a_time(tmp_path):
    with Store(tmp_path, "study").locked():
        with pytest.raises(Failure, match="Another sweep"), Store(tmp_path, "study").locked():
            pass
        with Store(tmp_path, "other").locked():
            pass
    with Store(tmp_path, "study").locked():
        assert Store(tmp_path, "study").exists()


def test_what_a_killed_writer_left_is_ignored_and_cleared(tmp_path, planned):
    store = filled(tmp_path, planned)
    left = tmp_path / "study/store/runs/.0123.tmp"
    left.write_bytes(b"PAR1")
    assert len(store.results().runs) == 2
    with store.locked():
        assert not left.exists()


def test_a_failed_write_names_the_file_and_leaves_nothing(tmp_path):
    (tmp_path / "taken").mkdir()
    with pytest.raises(Failure, match=r"Cannot write .*taken"):
        write_atomic(tmp_path / "taken", b"data")
    assert [path.name for path in tmp_path.iterdir()] == ["taken"]


def test_packed_results_come_back_the_same(tmp_path, planned):
    results = filled(tmp_path, planned).results()
    data = pack(results)
    assert unpack(data).plan == results.plan
    pd.testing.assert_frame_equal(unpack(data).runs, results.runs)
    with pytest.raises(Failure, match="damaged"):
        unpack(data[:-20])
    newer = io.BytesIO()
    pq.write_table(
        pq.read_table(io.BytesIO(data)).replace_schema_metadata({"mlpbench.format": str(FORMAT_VERSION + 1)}), newer
    )
    with pytest.raises(BadInput, match=f"format version {FORMAT_VERSION + 1}"):
        unpack(newer.getvalue())
