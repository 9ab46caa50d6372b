"""Tables from typed rows. A row is a NamedTuple, and its fields declare the columns:

- an `Estimate` x gives x, x_low and x_high;
- a record within the row gives its own columns;
- a dict annotated with its keys, such as `ByCost[...]`, gives x_KEY for each key, or KEY alone where x is "value".
"""

from collections.abc import Iterable, Iterator
from functools import reduce
from operator import getitem
from typing import Annotated, Any, TypeVar, get_args, get_origin, get_type_hints

import pandas as pd

from bench.analyse.estimates import Estimate

Row = TypeVar("Row")
Path = tuple[int | str, ...]  # the way from a row to one of its cells


def frame(record: type[Row], rows: Iterable[Row]) -> pd.DataFrame:
    paths = dict(_columns(record, "", "", ()))
    cells = [[reduce(getitem, path, row) for path in paths.values()] for row in rows]  # type: ignore[arg-type]
    return pd.DataFrame(cells, columns=list(paths))


def _columns(kind: Any, field: str, key: str, path: Path) -> Iterator[tuple[str, Path]]:
    name = f"{field}_{key}".removeprefix("value_") if key else field
    if get_origin(kind) is Annotated:
        mapping, keys = get_args(kind)
        for each in keys():
            yield from _columns(get_args(mapping)[1], field, each, (*path, each))
    elif kind is Estimate:
        yield from ((name + end, (*path, place)) for place, end in enumerate(("", "_low", "_high")))
    elif hasattr(kind, "_fields"):
        for place, (inner, hint) in enumerate(get_type_hints(kind, include_extras=True).items()):
            yield from _columns(hint, inner, key, (*path, place))
    else:
        yield name, path
