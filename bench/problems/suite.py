"""The built-in problems. Their networks, targets and budgets are in conf/problem/."""

import itertools
from collections.abc import Callable
from importlib import resources

import numpy as np
import pandas as pd
import pyarrow.csv

from bench.problems.dataset import Dataset, find
from bench.problems.encoding import label
from bench.problems.spec import ProblemSpec

_DECIMALS = 8  # the last digits of a sine differ between machines, and a problem's digest must not


def built_in(spec: ProblemSpec) -> Dataset:
    build, target, source = _PROBLEMS[spec.name]
    frame = build()
    frame = frame.astype(dict.fromkeys(frame.select_dtypes("number"), float))
    frame.index = pd.RangeIndex(1, len(frame) + 1, name="row")
    names = list(frame)
    targets = find(spec.target or [target], names, "target")
    unwanted = (*targets, *find(spec.ignore, names, "ignore"))
    inputs = frame.columns.drop(target) if spec.inputs is None else find(spec.inputs, names, "inputs")
    frame = frame.assign(**{name: frame[name].map(label) for name in find(spec.categories, names, "categories")})
    in_time = spec.name in ("sweden", "sunspots")
    return Dataset(frame, tuple(name for name in inputs if name not in unwanted), targets, source, in_time)


def _shipped(name: str) -> pd.DataFrame:
    with resources.files("bench.problems").joinpath("data", f"{name}.csv").open("rb") as file:
        return pyarrow.csv.read_csv(file).to_pandas()  # unlike pandas 2, it reads every float exactly


def _sweden() -> pd.DataFrame:
    levels = _shipped("sweden").set_index("year")
    changes = (100 * (levels / levels.shift() - 1)).add_suffix("_change")
    return changes.assign(previous_rgdpe_change=changes["rgdpe_change"].shift()).dropna()


def _parity(bits: int) -> pd.DataFrame:
    frame = pd.DataFrame(itertools.product((0, 1), repeat=bits), columns=[f"bit{i + 1}" for i in range(bits)])
    return frame.assign(odd=frame.sum(axis=1) % 2)


def _encoder() -> pd.DataFrame:
    return pd.DataFrame({"symbol": list("abcdefgh"), "copy": list("abcdefgh")})


def _sine() -> pd.DataFrame:
    x = np.linspace(-np.pi, np.pi, 64)
    return pd.DataFrame({"x": x, "y": np.sin(x)}).round(_DECIMALS)


def _spirals() -> pd.DataFrame:
    step = np.arange(32, 97)
    angle, radius = step * np.pi / 16, 6.5 * (104 - step) / 104
    x, y = radius * np.sin(angle), radius * np.cos(angle)
    spiral = np.repeat(["first", "second"], len(step))
    return pd.DataFrame({"x": np.r_[x, -x], "y": np.r_[y, -y], "spiral": spiral}).round(_DECIMALS)


def _friedman() -> pd.DataFrame:
    random = np.random.RandomState(1991)  # NumPy promises that this generator's stream never changes
    x = random.uniform(size=(10, 10_000))
    y = 10 * np.sin(np.pi * x[0] * x[1]) + 20 * (x[2] - 0.5) ** 2 + 10 * x[3] + 5 * x[4] + random.normal(size=10_000)
    return pd.DataFrame({f"x{i + 1}": values for i, values in enumerate(x)}).assign(y=y).round(_DECIMALS)


_CONCRETE = (
    "Concrete Compressive Strength, © I-Cheng Yeh (1998, Cement and Concrete Research 28(12), 1797-1808), "
    "UCI Machine Learning Repository, CC BY 4.0"
)
_PENGUINS = "Palmer penguins (Gorman, Williams and Fraser 2014; Horst, Hill and Gorman 2020), CC0"
_SUNSPOTS = "Yearly sunspot numbers, 1700-2008 (US National Geophysical Data Center), public domain"

# Each one's table, target and source.
_PROBLEMS: dict[str, tuple[Callable[[], pd.DataFrame], str, str]] = {
    "sweden": (_sweden, "rgdpe_change", "Penn World Table 10.0 (Feenstra, Inklaar and Timmer 2015), CC BY 4.0"),
    "xor": (lambda: _parity(2), "odd", "Generated: the parity of 2 bits"),
    "parity": (lambda: _parity(4), "odd", "Generated: the parity of 4 bits"),
    "encoder": (_encoder, "copy", "Generated: the 8-3-8 encoder"),
    "sine": (_sine, "y", "Generated: one period of a sine"),
    "spirals": (_spirals, "spiral", "Generated: the inner two turns of Lang and Witbrock's (1988) two spirals"),
    "friedman": (_friedman, "y", "Generated: Friedman's (1991) function of five of ten inputs, with unit noise"),
    "concrete": (lambda: _shipped("concrete"), "compressive_strength", _CONCRETE),
    "penguins": (lambda: _shipped("penguins"), "species", _PENGUINS),
    "sunspots": (lambda: _shipped("sunspots").drop(columns="year"), "sunspots", _SUNSPOTS),
}
