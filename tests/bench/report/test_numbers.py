import math

import pytest
from hypothesis import given
from hypothesis import strategies as st

from bench.report.numbers import number, p_value, percent, whole, with_interval


@pytest.mark.parametrize(
    ("value", "text"),
    [(15885.2, "15,885"), (29.70, "29.7"), (2.3, "2.30"), (0.0019, "0.00190"), (9.996, "10.0"), (0, "0"),
     (1.234e-9, "1.23e-09"), (math.inf, "∞"), (math.nan, "–")],
)  # fmt: skip
def test_number(value, text):
    assert number(value) == text


@given(st.floats(1e-300, 1e300))
def test_a_number_reads_back_to_three_digits(value):
    assert float(number(value).replace(",", "")) == pytest.approx(value, rel=0.0051)


def test_counts_have_decimals_only_as_averages():
    assert [whole(7.0), whole(7.25), whole(40795.0), whole(math.nan)] == ["7", "7.25", "40,795", "–"]


def test_rounding_never_changes_the_meaning():
    assert [percent(share) for share in (0, 0.001, 4 / 6, 0.999, 1)] == ["0%", "<1%", "67%", ">99%", "100%"]
    assert [p_value(p) for p in (2e-5, 0.0496, 0.0504, 1)] == ["<0.001", "0.04960", "0.05040", "1.000"]


def test_an_undefined_interval_is_left_out():
    assert with_interval("30", 10, math.inf, whole) == "30 (10–∞)"
    assert with_interval("30", math.nan, math.nan) == "30"
