import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

from bench.errors import BadInput
from bench.problems.numbers import read_numerals, to_numbers


def numerals(cells):
    return read_numerals(pd.Series(cells, pd.RangeIndex(2, len(cells) + 2, name="line"), "string", "x"))


def parse(cells, decimal=None, separator=";"):
    return to_numbers([numerals(cells)], decimal, separator)["x"].tolist()


@given(st.lists(st.floats(allow_nan=False, allow_infinity=False), min_size=1))
def test_floats_round_trip_with_either_mark(values):
    assert parse([repr(each) for each in values], separator=",") == values
    assert parse([repr(each).replace(".", ",") for each in values], "comma") == values


@given(st.lists(st.integers(-(10**12), 10**12), min_size=1), st.sampled_from([",.", ".,", " ,", "\u202f,", "’."]))
def test_grouped_digits(cents, marks):
    cells = [f"{each / 100:,.2f}".translate(str.maketrans(",.", marks)) for each in cents]
    assert parse(cells) == [each / 100 for each in cents]


@pytest.mark.parametrize(
    ("cells", "values"),
    [
        (["$1,200.50", "-$3", "$-4", "($5.00)", "6"], [1200.5, -3, -4, -5, 6]),
        (["12,5 %", "−3 %"], [12.5, -3]),
        (["12 kg", "3.5kg"], [12, 3.5]),
        (["1 200,5 zł", "7 zł"], [1200.5, 7]),
        (["12-", "+3", ".5", "1E3", "１２"], [-12, 3, 0.5, 1000, 12]),
        (["12,34,567.5"], [1234567.5]),
        (["1.234", "1.234.567"], [1234, 1234567]),
        (["1,234", "0,125"], [1.234, 0.125]),
    ],
)
def test_written_forms(cells, values):
    assert parse(cells) == values


@pytest.mark.parametrize("gap", ["", "NA", "n/a", "NaN", "null", "None", "-", "..", "?", "#N/A", "#DIV/0!", "#ARG!"])
def test_gaps(gap):
    np.testing.assert_equal(parse(["1", gap, "2,5"]), [1, np.nan, 2.5])


@pytest.mark.parametrize("odd", ["1O.5", "<5", "5k", "12%", "about 3", "1.2.3", "3-4", "(5", "1 2", "5*", "12,5"])
def test_one_odd_cell_is_refused_by_line(odd):
    with pytest.raises(BadInput, match="Line 4, column x: '"):
        parse(["1.5", "2.25", odd, "4", "7.5"])


@pytest.mark.parametrize("cells", [["5 kg", "6 kg", "7 g"], ["$5", "$6", "€7"], ["5%", "6%", "0.07"]])
def test_mixed_units_are_refused(cells):
    with pytest.raises(BadInput, match="Line 4"):
        parse(cells)


def test_frequent_text_does_not_turn_numbers_into_a_category():
    with pytest.raises(BadInput, match="Line 2, column x: 'not measured'"):
        parse(["not measured"] * 20 + ["1.5", "2.5", "4"])


@pytest.mark.parametrize("cell", ["inf", "-Infinity", "1e999"])
def test_infinite(cell, load):
    with pytest.raises(BadInput, match=r"Line 3.*infinite"):
        load(f"x,demand\n1,1\n{cell},2\n2,3\n")


@pytest.mark.parametrize(("cell", "point", "comma"), [("1.234", 1.234, 1234), ("1,234", 1234, 1.234)])
def test_three_digits_after_a_mark_are_not_guessed(cell, point, comma):
    with pytest.raises(BadInput, match=r"Line 3.*problem\.decimal"):
        parse(["17", cell])
    assert parse(["17", cell], "point") == [17, point]
    assert parse(["17", cell], "comma") == [17, comma]


def test_another_column_settles_the_mark(load):
    problem = load("x;demand\n0,5;1.234\n1,5;2.000\n2,5;17\n", holdout=0, validation=0)
    assert problem.training.actual.ravel().tolist() == [1234, 2000, 17]


@pytest.mark.parametrize(
    "cells", [["1st", "2nd", "3rd"] * 5, ["18-25", "26-40", "65+"], ["A1", "B2"], ["5 mg", "placebo"] * 2]
)
def test_codes_are_text(cells):
    assert numerals(cells) is None
