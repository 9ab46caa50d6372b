"""Packed lists against plain ones, and CSV files against those of pandas."""

import pickle

import numpy as np
import pandas as pd
import pyarrow as pa
from hypothesis import given
from hypothesis import strategies as st

from bench.analyse import to_csv
from bench.store import lists

CELLS = [None if row % 7 == 0 else [float(row)] * (row % 4) for row in range(1500)]


def plain(column):
    return [None if cell is None else cell.tolist() for cell in column]


@given(st.lists(st.integers(0, len(CELLS) - 1)))
def test_packed_lists_give_back_any_choice_of_rows(rows):
    blocks = lists.Blocks(kind := pa.list_(pa.float64()))
    for some in (CELLS[:700], [], CELLS[700:]):
        blocks.add(pa.chunked_array([some], kind))
    column, expected = pd.Series(lists.Lists(blocks, np.arange(len(CELLS)))).take(rows), [CELLS[row] for row in rows]
    assert plain(column) == plain(pickle.loads(pickle.dumps(column))) == expected
    assert plain(pd.concat([column, column])) == 2 * expected
    assert plain(column.iloc[at] for at in range(len(rows))) == expected
    assert column.isna().tolist() == [cell is None for cell in expected]


def test_lists_beyond_what_memory_holds_come_back_from_disk(monkeypatch):
    monkeypatch.setattr(lists, "_BYTES_IN_MEMORY", 100)
    assert plain(pd.array(CELLS, lists.ListsDtype())) == CELLS


ROWS = st.tuples(
    st.floats(), st.none() | st.integers(-(2**53), 2**53), st.booleans(), st.none() | st.text('a é,"\n', max_size=4)
)


@given(st.lists(ROWS, max_size=8), st.sets(st.sampled_from("xnbt"), min_size=1))
def test_a_csv_file_has_the_bytes_that_pandas_writes(rows, columns):
    table = pd.DataFrame(rows, columns=list("xnbt")).astype({"x": float, "n": "Int64", "b": bool, "t": "str"})[
        sorted(columns)
    ]
    for each in (table, pd.concat([table, table])):
        assert to_csv(each) == each.to_csv(index=False, lineterminator="\n").encode()
