"""Merging small files of runs, with kills, readers and damage in its way."""

import itertools
import os
import threading

import pandas as pd
import pyarrow as pa
import pytest

from bench.store import Store, runs
from bench.store.schema import RUNS


def add(store, numbers, each=2):
    for start in range(0, len(numbers), each):
        store.append([pa.Table.from_pylist([{"seed": number} for number in numbers[start : start + each]], RUNS)])


def numbers(batches):
    return sorted(number for batch in batches for number in batch["seed"].to_pylist())


@pytest.fixture(autouse=True)
def six_runs_to_a_file(monkeypatch):
    monkeypatch.setattr(runs, "MERGED_RUNS", 6)


def test_a_damaged_merged_file_costs_no_more_than_its_bound(tmp_path):
    with (store := Store(tmp_path, "s")).locked():
        add(store, range(16))
        store.merge()
        parts = store.parts()
        store.merge()
    assert [len(batch) for batch in store.batches()] == [6, 6, 4] and store.parts() == parts
    assert pd.read_parquet(tmp_path / "s/store/runs")["seed"].tolist() == list(range(16))
    (tmp_path / "s/store/runs" / parts[0]).write_bytes(b"PAR1")
    assert numbers(Store(tmp_path, "s").batches()) == list(range(6, 16))


class Killed(BaseException):
    pass


@pytest.mark.parametrize("damaged", [False, True])
def test_a_kill_at_any_step_loses_nothing_and_counts_nothing_twice(tmp_path, monkeypatch, damaged):
    for step in itertools.count():
        store, calls = Store(tmp_path, str(step)), itertools.count()

        def dying(call, step=step, calls=calls):
            def checked(*arguments):
                if next(calls) >= step:
                    raise Killed
                return call(*arguments)

            return checked

        with store.locked(), monkeypatch.context() as patch:
            add(store, range(10))
            for name in ("replace", "unlink", "fsync"):
                patch.setattr(os, name, dying(getattr(os, name)))
            try:
                store.merge()
                break
            except Killed:
                pass
        folder = store.folder / "store/runs"
        if damaged and len(list(folder.glob("*.parquet"))) == 6:  # the first merged file, and all the old
            next(folder.glob("*merged*")).write_bytes(b"")
        assert numbers(Store(tmp_path, str(step)).batches()) == list(range(10))
        with Store(tmp_path, str(step)).locked():
            assert sorted(pd.read_parquet(folder)["seed"]) == list(range(10))
    assert step > 10


def test_a_reader_finds_its_files_runs_after_two_merges(tmp_path, capsys):
    with (store := Store(tmp_path, "s")).locked():
        add(store, range(4), each=1)
        first = next(reading := Store(tmp_path, "s").batches())
        store.merge()
        add(store, range(4, 6))
        store.merge()
    assert len(store.parts()) == 1
    assert numbers([first, *reading]) == list(range(4))
    assert capsys.readouterr().err == ""


def test_a_reader_beside_a_writer_always_sees_each_run_so_far_once(tmp_path):
    def write():
        with (store := Store(tmp_path, "s")).locked():
            for start in range(0, 60, 2):
                add(store, range(start, start + 2), each=1)
                store.merge()

    (writer := threading.Thread(target=write)).start()
    seen = 0
    while seen < 60:
        alive, found = writer.is_alive(), numbers(Store(tmp_path, "s").batches(["seed"]))
        assert found == list(range(max(seen, len(found)) if alive else 60))
        seen = len(found)
    writer.join()
