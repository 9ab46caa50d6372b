from collections import Counter
from dataclasses import make_dataclass

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import mlp
from bench.execute.space import Space

SHARES = (np.arange(16)[:, None] + 0.5) / 16
FAR = np.array([-1e9, -3, -1, -0.2, 0, 0.3, 1, 1.2, 2, 4, 1e9])[:, None]


def rule_with(default, **bounds):
    field = ("x", type(default), mlp.hyperparameter(default, **bounds))
    return make_dataclass("Rule", [field], bases=(mlp.Algorithm,), frozen=True)


def space_of(low, high, scale, default=0.5, **bounds):
    return Space(rule_with(default, **bounds), [mlp.Range("x", low, high, scale)])


@st.composite
def declarations(draw):
    """A rule, and any range: it may miss the default, touch an open bound, or lie beyond one."""
    kind, scale = draw(st.sampled_from([int, float])), draw(st.sampled_from(["linear", "log", "log1m"]))
    numbers = st.sampled_from([-1e6, -7, -1, -0.3, 0, 1e-12, 1e-4, 0.3, 0.5, 0.999, 1 - 1e-12, 1, 1.5, 2, 40, 1e9])
    ends = numbers.filter(lambda each: {"linear": True, "log": each > 0, "log1m": each < 1}[scale])
    low, high = sorted(draw(st.lists(ends, min_size=2, max_size=2, unique=True)))
    default = kind(draw(numbers))
    bounds = {
        "above": draw(st.none() | numbers.filter(lambda each: each < default)) if default > -1e6 else None,
        "at_least": draw(st.none() | numbers.filter(lambda each: each <= default)),
        "below": draw(st.none() | numbers.filter(lambda each: each > default)) if default < 1e9 else None,
    }
    return rule_with(default, **bounds), mlp.Range("x", low, high, scale)


@pytest.mark.filterwarnings("error")
@settings(max_examples=300, derandomize=True, deadline=None)
@given(declarations())
def test_every_point_has_a_valid_value_and_every_value_a_point(declaration):
    rule, searched = declaration
    space = Space(rule, [searched])
    values = space.values(FAR)
    for each in space.named(values):
        assert rule(**each).x == each["x"]
        assert type(each["x"]) is type(rule().x)
    assert (np.diff(values[:, 0]) >= 0).all()
    assert np.isfinite(space.points(np.vstack([values, space.defaults]))).all()


@given(st.floats(1e-9, 0.5), st.floats(1e-6, 0.49), st.sampled_from(["linear", "log", "log1m"]), st.floats(-2, 3))
@settings(derandomize=True, deadline=None)
def test_a_value_survives_the_way_to_its_point_and_back(low, width, scale, point):
    space = space_of(low, low + width, scale)
    value = space.values(np.array([point]))
    assert space.values(space.points(value)) == pytest.approx(value, rel=0.01, abs=width / 100)


@pytest.mark.parametrize(
    ("searched", "expected"),
    [
        ((1e-4, 1, "log"), [1e-4, 1e-3, 1e-2, 0.1, 1]),
        ((-2, 6, "linear"), [-2, 0, 2, 4, 6]),
        ((-9, -1, "linear"), [-9, -7, -5, -3, -1]),
        ((0.9, 0.99999, "log1m"), [0.9, 0.99, 0.999, 0.9999, 0.99999]),
        ((1.0001, 1.0005, "log"), [1.0001, 1.0002, 1.0003, 1.0004, 1.0005]),
    ],
)
def test_points_are_spread_on_the_scale(searched, expected):
    space = space_of(*searched)
    values = space.values(np.linspace(0, 1, 5)[:, None])
    assert values[:, 0].tolist() == expected
    assert not space.is_outside(values).any()
    assert space.is_outside(space.values(np.array([[-0.1], [1.1]]))).all()


def test_values_have_three_digits():
    assert all(each == float(f"{each:.3g}") for each in space_of(1e-9, 5e9, "log").values(SHARES)[:, 0])
    assert all(len(str(each).lstrip("0.9")) <= 3 for each in space_of(0.5, 0.999, "log1m").values(SHARES)[:, 0])


@pytest.mark.parametrize("ends", [(1, 4), (0.2, 4.9)])
def test_whole_numbers_share_the_range_evenly(ends):
    assert Counter(space_of(*ends, "linear", 2).values(SHARES)[:, 0]) == {1: 4, 2: 4, 3: 4, 4: 4}


@pytest.mark.parametrize(
    ("space", "least", "most"),
    [
        (space_of(0.01, 1, "log"), 1e-5, 1000),
        (space_of(0.01, 0.02, "log", above=0), 1e-5, 20),
        (space_of(-1, 1, "linear"), -201, 201),
        (space_of(1, 2, "linear"), 0.001, 2000),  # a coefficient keeps its sign
        (space_of(0, 2, "linear"), 0, 2000),
        (space_of(-2, -1, "linear", -1.0), -102, 0),
        (space_of(1, 2, "linear", at_least=-5), -5, 102),  # unless it is said to have another bound
        (space_of(0, 1, "linear", above=0, below=1), 0.001, 0.999),
        (space_of(0.5, 0.99, "log1m", at_least=0, below=1), 0, 0.99999),
        (space_of(3, 50, "log", 10, below=1001), 1, 1000),  # a count stays a count
    ],
)
def test_how_far_past_its_range_a_value_can_go(space, least, most):
    assert space.values(FAR)[[0, -1], 0].tolist() == pytest.approx([least, most])


@pytest.mark.parametrize(
    ("space", "expected"),
    [
        (space_of(0.06, 1, "log"), [0.01, 6]),
        (space_of(0.6, 2, "linear"), [0.1, 12]),
        (space_of(-1, 1, "linear"), [-5, 5]),
        (space_of(0.5, 0.94, "log1m", at_least=0, below=1), [0, 0.99]),
    ],
)
def test_scouts_lie_past_each_end_within_the_valid_values(space, expected):
    assert space.values(space.scouts)[:, 0].tolist() == pytest.approx(expected)


def test_the_rate_is_scouted_wherever_it_stands():
    ranges = [mlp.Range("momentum", 0.5, 0.98, "log1m"), mlp.Range("learning_rate", 0.06, 1, "log")]
    space = Space(mlp.ALGORITHMS["momentum"], ranges)
    assert space.values(space.scouts).tolist() == [[0.9, 0.01], [0.9, 6]]


def test_a_default_off_the_scale_counts_as_the_nearer_end():
    for space, end in ((space_of(1e-6, 1e-2, "log", 0.0), 0), (space_of(0.5, 0.99, "log1m", 1.0), 1)):
        assert space.points(space.defaults) == [end]


def test_flags_and_words_are_never_tuned():
    number = ("x", float, mlp.hyperparameter(0.5, tune=mlp.log(0.1, 1)))
    fields = [("flag", bool, True), number, ("kind", str, mlp.choice("a", "b"))]
    rule = make_dataclass("Rule", fields, bases=(mlp.Algorithm,), frozen=True)
    space = Space(rule, [found for each in rule.hyperparameters() if (found := each.search("batch"))])
    assert space.named(space.defaults[None]) == [{"x": 0.5}]
