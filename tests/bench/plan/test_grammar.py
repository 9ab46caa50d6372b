from decimal import Decimal

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from bench.errors import BadInput
from bench.plan.grammar import parse
from bench.plan.keys import KEYS


@pytest.mark.parametrize(
    ("override", "values"),
    [
        ("seed=3", (3,)),
        ("seed=3,1,3", (3, 1)),
        ("seed=range(1,7,2)", (1, 3, 5)),
        ("seed=range(3)", (0, 1, 2)),
        ("seed=sort(3,1,2)", (1, 2, 3)),
        ("+seed=choice(4,5)", (4, 5)),
        ("++seed=1", (1,)),
        ("stop.max_iterations=1e5", (100_000,)),
        ("stop.target=null,auto,2", (None, "auto", 2.0)),
        ("~stop.target", (None,)),
        ("algorithm.learning_rate=range(0.1,0.4,0.1)", (0.1, 0.2, 0.3)),
        ("algorithm.learning_rate=range(0.7,1.0,0.1)", (0.7, 0.8, 0.9)),
        ("algorithm.learning_rate=sort(range(1.3,0,-0.5))", (0.3, 0.8, 1.3)),
        ("algorithm.slope=range(-0.3,0.2,0.1)", (-0.3, -0.2, -0.1, 0, 0.1)),
        ("seed=sort(range(0,10,3),reverse=true)", (9, 6, 3, 0)),
        ("seed=sort(sweep=range(start=7,stop=0,step=-3))", (1, 4, 7)),
        ("seed=int(range(0,5,1.5))", (0, 1, 3, 4)),
        ("algorithm.learning_rate=1,1.0,1e0", (1,)),
        ("network.hidden=[],[10],[20,10]", ((), (10,), (20, 10))),
        ("algorithm=choice(adam,rprop)", ("adam", "rprop")),
        ("algorithm=adam, ~/my rules/régle (1).py", ("adam", "~/my rules/régle (1).py")),
        ("problem.path=data (1).csv", ("data (1).csv",)),
        ("problem.path=a.csv,b (x, y).csv", ("a.csv", "b (x, y).csv")),
        ("problem.path=Bob's.csv,Ann's.csv", ("Bob's.csv", "Ann's.csv")),
        ("problem.path='a,b.csv',c.csv", ("a,b.csv", "c.csv")),
        ("problem.path=50%?=${x}.csv", ("50%?=${x}.csv",)),
        ("problem.target=Ränta", ("Ränta",)),
        ("problem.target=2020", ("2020",)),
        ("problem.target=1.10", ("1.10",)),
        ("problem.target=true", ("true",)),
        ("problem.target=Revenue, net", ("Revenue, net",)),
        ("problem.target=Price [USD]", ("Price [USD]",)),
        ("problem.target=range(km)", ("range(km)",)),
        ("problem.target=[a] to [b]", ("[a] to [b]",)),
        ("problem.target=a,b", ("a", "b")),
        ("problem.target=[a, Ränta (%), 'x, y']", (("a", "Ränta (%)", "x, y"),)),
        ("problem.inputs=a,b", (("a", "b"),)),
        ("problem.inputs=[a],[a,b],[]", (("a",), ("a", "b"), ())),
        ("problem.separator=,", (",",)),
        ("name=007", ("007",)),
        ("name='quoted twice'", ("quoted twice",)),
        ("report.baseline=momentum (batch, learning_rate=0.1)", ("momentum (batch, learning_rate=0.1)",)),
    ],
)
def test_values_are_read_as_typed(override, values):
    assert list(parse([override]).values()) == [values]


FUNCTIONS = {
    "sort({})": sorted,
    "sort({},reverse=true)": lambda values: sorted(values, reverse=True),
    "shuffle({})": list,
    "tag(a,{})": list,
    "int({})": lambda values: [int(each) for each in values],
    "float({})": list,
}


@settings(max_examples=200)
@given(
    start=st.integers(-300, 300),
    step=st.integers(-40, 40).filter(bool),
    count=st.integers(1, 12),
    short=st.integers(0, 39),
    exponent=st.integers(-12, 2),
    functions=st.lists(st.sampled_from(list(FUNCTIONS)), max_size=3),
)
def test_functions_of_a_range_act_on_its_exact_values(start, step, count, short, exponent, functions):
    stop = start + count * step - short % abs(step) * (1 if step > 0 else -1)
    unit = Decimal(10) ** exponent
    text = f"range({start * unit:f},{stop * unit:f},{step * unit:f})"
    values = [each * unit for each in range(start, stop, step)]
    for function in functions:
        text, values = function.format(text), FUNCTIONS[function](values)

    assert parse([f"algorithm.slope={text}"])["algorithm.slope"] == tuple(dict.fromkeys(map(float, values)))


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("sort(range(0,1,0))", "never ends"),
        ("sort(range(0,inf))", "never ends"),
        ("sort(range(5,1))", "gives no values"),
        ("int(range(0,1,1e-9))", "1,000,000,000 values"),
        ("range(3),5", "a sweep inside"),
        ("[1],[range(3)]", "a sweep inside"),
    ],
)
def test_a_range_that_cannot_be_swept_is_refused(text, message):
    with pytest.raises(BadInput, match=message) as refusal:
        parse([f"seed={text}"])
    assert str(refusal.value).startswith(f"seed={text} ")


def test_a_file_that_exists_is_not_split_at_its_comma(write):
    write("sales,2020.csv", "")
    assert parse(["problem.path=sales,2020.csv"]) == {"problem.path": ("sales,2020.csv",)}


def test_the_last_of_a_repeated_key_wins():
    assert parse(["seed=1,2", "seed=3"]) == {"seed": (3,)}


PIECES = ["range(", "glob(", "choice(", "sort(", "int(", "1", "0.5", "1e999", "nan", "null", "a", "ä", "${", "~", "\0"]


@pytest.mark.parametrize("key", [*KEYS, "algorithm.momentum"])
@given(pieces=st.lists(st.sampled_from([*PIECES, *"[](){},:'\"\\ =*-"]), max_size=6))
def test_any_text_gives_values_or_a_refusal(key, pieces):
    try:
        values = parse([f"{key}={''.join(pieces)}"])[key]
    except BadInput as error:
        assert key in str(error)
    else:
        assert len(set(values)) == len(values) > 0
