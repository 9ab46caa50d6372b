"""Short labels that name only what differs."""

from collections import Counter, defaultdict
from collections.abc import Collection, Hashable, Mapping, Sequence

from bench.overrides import show as show
from bench.records import Configuration, Values
from mlp import Mode


def shape(sizes: Sequence[int]) -> str:
    return "-".join(map(str, sizes))


def arena_labels(names: Sequence[str], settings: Sequence[Mapping[str, object]]) -> list[str]:
    """Each arena's problem, with the settings that tell it from other arenas of that problem."""

    def has_effect(key: str, own: Mapping[str, object]) -> bool:
        return key != "network.activation" or own.get("network.hidden") != ()

    return [
        _label(name, [f"{_short(key)}={show(value)}" for key, value in differing.items() if has_effect(key, own)])
        for name, own, differing in zip(names, settings, _differences(names, settings), strict=True)
    ]


def modes_by_arena(arenas: Sequence[Collection[Configuration]]) -> set[str]:
    """The algorithms whose mode changes from arena to arena, but never within one."""
    modes = [{(each.algorithm, each.mode, each.batch_size) for each in arena} for arena in arenas]

    def in_several(found: set[tuple[str, Mode, int | None]]) -> set[str]:
        return {name for name, count in Counter(name for name, *_ in found).items() if count > 1}

    return in_several(set().union(*modes)).difference(*map(in_several, modes))


def configuration_labels(
    configurations: Sequence[Configuration], defaults: Mapping[str, Values], modeless: Collection[str]
) -> list[tuple[str, str]]:
    """Each configuration's algorithm, with what tells it from that algorithm's others; and the same without its decay.

    The labels of the `modeless` algorithms leave out the mode and the batch size.
    """
    algorithms = [each.algorithm for each in configurations]
    one_mode = len({each.mode for each in configurations}) == 1
    decays = {each.weight_decay for each in configurations}
    kinds = _differences(algorithms, [{"mode": each.mode, "tuned": bool(each.tuning)} for each in configurations])
    # A setting is compared only where it has a meaning, or every label would list what the others lack.
    rows = _differences(
        [(each.algorithm, each.mode) for each in configurations],
        [{"batch_size": each.batch_size, "shuffle": each.shuffle} for each in configurations],
    )
    values = _differences(
        [(each.algorithm, bool(each.tuning)) for each in configurations], [_values(each) for each in configurations]
    )
    ranges = _differences(
        [(each.algorithm, each.mode, each.tuning and tuple(each.hyperparameters)) for each in configurations],
        [{one.name: one for one in each.tuning.ranges} if each.tuning else {} for each in configurations],
    )
    implied = _implied_defaults([each for each in configurations if not each.tuning], defaults)
    labels = []
    for each, kind, row, value, searched in zip(configurations, kinds, rows, values, ranges, strict=True):
        parts: list[str] = [each.mode] if "mode" in kind or (each.mode != "batch" and not one_mode) else []
        if each.algorithm in modeless:
            parts, row = [], {key: setting for key, setting in row.items() if key != "batch_size"}
        parts += ["tuned"] if kind.get("tuned") else []
        shown = [pair for pair in value.items() if each.tuning or (each.algorithm, *pair) not in implied]
        parts += [f"{key}={show(setting)}" for key, setting in row.items()]
        decay = [] if len(decays) == 1 else [f"weight_decay={show(each.weight_decay)}"]
        own = [
            f"{'algorithm.' * (key == 'weight_decay' and any(decays))}{key}={show(setting)}"
            for key, setting in (*shown, *searched.items())
        ]
        labels.append((_label(each.algorithm, parts + decay + own), _label(each.algorithm, parts + own)))
    return labels


def _implied_defaults(untuned: Sequence[Configuration], defaults: Mapping[str, Values]) -> set[tuple[str, str, object]]:
    """The defaults that go without saying, being more common than any other value, as when one is varied at a time."""
    counts: dict[tuple[str, str], Counter[object]] = defaultdict(Counter)
    for each in untuned:
        for name, value in each.hyperparameters.items():
            counts[each.algorithm, name][value] += 1
    return {
        (algorithm, name, default)
        for (algorithm, name), count in counts.items()
        if count.pop(default := defaults[algorithm][name], 0) > max(count.values(), default=0)
    }


def _values(configuration: Configuration) -> dict[str, object]:
    tuning = configuration.tuning
    budget = {key: getattr(tuning, key) or "auto" for key in ("trials", "restarts", "repeats")} if tuning else {}
    budget |= {"goal": tuning.goal} if tuning else {}
    return {**configuration.hyperparameters, **{f"tune.{key}": value for key, value in budget.items()}}


def _differences(groups: Sequence[Hashable], settings: Sequence[Mapping[str, object]]) -> list[dict[str, object]]:
    """Of each member's settings, those on which the members of its group do not all agree."""
    first: dict[Hashable, Mapping[str, object]] = {}
    differing: dict[Hashable, set[str]] = defaultdict(set)
    for group, own in zip(groups, settings, strict=True):
        other = first.setdefault(group, own)
        differing[group].update(key for key in {*own, *other} if own.get(key, ...) != other.get(key, ...))
    return [
        {key: value for key, value in own.items() if key in differing[group]}
        for group, own in zip(groups, settings, strict=True)
    ]


def _short(key: str) -> str:
    return key if key in ("stop.target", "stop.rows") else key.rpartition(".")[2]


def _label(name: str, parts: Sequence[str]) -> str:
    return f"{name} ({', '.join(parts)})" if parts else name
