"""The built-in problems. Their networks, targets and budgets are in conf/problem/."""

from __future__ import annotations

import itertools
from collections.abc import Callable
from dataclasses import replace
from importlib import resources

import numpy as np
import pandas as pd
import pyarrow.csv

from bench.errors import BadInput
from bench.problems.dataset import Dataset, find
from bench.problems.encoding import label
from bench.problems.spec import ProblemSpec


def built_in(spec: ProblemSpec) -> Dataset:
    data = _BUILDERS[spec.name]()
    if spec.time != "auto":
        raise BadInput(f"problem.time is for your own data, but {spec.name} is built in.")
    names = list(data.frame)
    targets = find(spec.target, names, "target") or data.targets
    unwanted = (*targets, *find(spec.ignore, names, "ignore"))
    inputs = data.inputs if spec.inputs is None else find(spec.inputs, names, "inputs")
    categories = {name: data.frame[name].map(label) for name in find(spec.categories, names, "categories")}
    frame = data.frame.assign(**categories)
    return replace(data, frame=frame, inputs=tuple(name for name in inputs if name not in unwanted), targets=targets)


def _dataset(frame: pd.DataFrame, target: str, source: str, *, in_time: bool = False) -> Dataset:
    frame = frame.astype(dict.fromkeys(frame.select_dtypes("number"), float))
    frame.index = pd.RangeIndex(1, len(frame) + 1, name="row")
    return Dataset(frame, tuple(frame.columns.drop(target)), (target,), source, in_time)


def _shipped(name: str) -> pd.DataFrame:
    with resources.files("bench.problems").joinpath("data", f"{name}.csv").open("rb") as file:
        return pyarrow.csv.read_csv(file).to_pandas()  # unlike pandas 2, it reads every float exactly


def _sweden() -> Dataset:
    levels = _shipped("sweden").set_index("year")
    changes = (100 * (levels / levels.shift() - 1)).add_suffix("_change")
    changes["previous_rgdpe_change"] = changes["rgdpe_change"].shift()
    source = "Penn World Table 10.0 (Feenstra, Inklaar and Timmer 2015), CC BY 4.0"
    return _dataset(changes.dropna(), "rgdpe_change", source, in_time=True)


def _parity(bits: int) -> Dataset:
    frame = pd.DataFrame(itertools.product((0, 1), repeat=bits), columns=[f"bit{i + 1}" for i in range(bits)])
    return _dataset(frame.assign(odd=frame.sum(axis=1) % 2), "odd", f"Generated: the parity of {bits} bits")


def _encoder() -> Dataset:
    symbols = list("abcdefgh")
    return _dataset(pd.DataFrame({"symbol": symbols, "copy": symbols}), "copy", "Generated: the 8-3-8 encoder")


def _generated(columns: dict[str, object], target: str, what: str) -> Dataset:
    # The last digits of a sine differ between machines, and a problem's digest must not.
    return _dataset(pd.DataFrame(columns).round(8), target, f"Generated: {what}")


def _sine() -> Dataset:
    x = np.linspace(-np.pi, np.pi, 64)
    return _generated({"x": x, "y": np.sin(x)}, "y", "one period of a sine")


def _spirals() -> Dataset:
    step = np.arange(32, 97)
    angle, radius = step * np.pi / 16, 6.5 * (104 - step) / 104
    x, y = radius * np.sin(angle), radius * np.cos(angle)
    columns = {"x": np.r_[x, -x], "y": np.r_[y, -y], "spiral": np.repeat(["first", "second"], len(step))}
    return _generated(dict(columns), "spiral", "the inner two turns of Lang and Witbrock's (1988) two spirals")


def _friedman() -> Dataset:
    random = np.random.RandomState(1991)  # NumPy promises that this generator's stream never changes
    x = random.uniform(size=(10, 10_000))
    y = 10 * np.sin(np.pi * x[0] * x[1]) + 20 * (x[2] - 0.5) ** 2 + 10 * x[3] + 5 * x[4] + random.normal(size=10_000)
    columns = {f"x{i + 1}": values for i, values in enumerate(x)}
    return _generated({**columns, "y": y}, "y", "Friedman's (1991) function of five of ten inputs, with unit noise")


def _concrete() -> Dataset:
    source = (
        "Concrete Compressive Strength, © I-Cheng Yeh (1998, Cement and Concrete Research 28(12), 1797-1808), "
        "UCI Machine Learning Repository, CC BY 4.0"
    )
    return _dataset(_shipped("concrete"), "compressive_strength", source)


def _penguins() -> Dataset:
    source = "Palmer penguins (Gorman, Williams and Fraser 2014; Horst, Hill and Gorman 2020), CC0"
    return _dataset(_shipped("penguins"), "species", source)


def _sunspots() -> Dataset:
    source = "Yearly sunspot numbers, 1700-2008 (US National Geophysical Data Center), public domain"
    return _dataset(_shipped("sunspots").drop(columns="year"), "sunspots", source, in_time=True)


_BUILDERS: dict[str, Callable[[], Dataset]] = {
    "sweden": _sweden,
    "xor": lambda: _parity(2),
    "parity": lambda: _parity(4),
    "encoder": _encoder,
    "sine": _sine,
    "spirals": _spirals,
    "friedman": _friedman,
    "concrete": _concrete,
    "penguins": _penguins,
    "sunspots": _sunspots,
}
