"""The sentences on a recommended model."""

from collections.abc import Iterator
from typing import cast

from bench.phrases import count, listed
from bench.records import WEIGHT_DECAY, Configuration, ModelError, Plan, Recommendation, linear_margin
from bench.records.facts import reference_names
from bench.report.names import printed_names
from bench.report.numbers import error, setting
from mlp import MEASURES

_FEW_ROWS = 30  # to judge a model on
_NO_DECAY = "no weight decay"
_ROUNDING = 1e-9  # an error below this share of the worst reference's is as good as none


def capitalised(text: str) -> str:
    return text[:1].upper() + text[1:]


def headline(plan: Plan, model: Recommendation) -> tuple[str, ...]:
    """What to use and how well it predicts. If a reference is clearly better, that comes first."""
    main, rivals = model.errors[0], _rivals(model)
    recipe = _recipe(plan, model)
    if main.value is None:
        return f"Do not rely on this model: its error on {judged_rows(model)} is not finite.", f"It is {recipe}."
    against = f", against {error(rivals[0][0], main.metric)} for {rivals[0][1]}" if rivals else ""
    scored = f"{judged_rows(model)}, its {_scored(main)}{against}."
    if rivals and rivals[0][0] < main.value and not _is_luck(model):
        return (
            f"{capitalised(rivals[0][1])} predicts better than the best model found, which is {recipe}.",
            f"On {scored}",
            *_ahead(model),
        )
    return f"The recommended model is {recipe}.", f"On {scored}", *_ahead(model)


def _ahead(model: Recommendation) -> Iterator[str]:
    """One step says little of a forecast. Of several targets, the one that fares worst against a naive forecast."""
    if not model.ahead:
        return
    worst = max(model.ahead, key=lambda each: each.rmse / (min(each.naive.values()) or 1e-300))
    naive = sorted(worst.naive, key=worst.naive.__getitem__)
    against = listed(f"{error(worst.naive[name], 'rmse')} for {name}" for name in naive)
    yield (
        f"That is one period ahead. Up to {count(worst.periods, 'period')} ahead, from {count(worst.origins, 'point')} "
        f"in the past, its RMSE{f' for {worst.target}' * (len(model.ahead) > 1)} is {error(worst.rmse, 'rmse')}, "
        f"against {against}."
    )
    if worst.naive[naive[0]] < worst.rmse:
        yield f"So that far ahead, {naive[0]} has been the better forecast."


def notes(plan: Plan, model: Recommendation) -> Iterator[str]:
    main, rivals, facts = model.errors[0], _rivals(model), model.final.problem
    if rivals and main.value is not None and rivals[0][0] <= main.value:
        if _is_luck(model):
            why = "which are too few to tell more" if _is_too_few(model) else "though the gap is within their luck"
            yield f"It does not beat {rivals[0][1]} on these rows, {why}."
        else:
            yield f"For these data, prefer {rivals[0][1]}."
            is_tried = len(model.final.network.sizes) == 2 and _decay(model.final.configurations[0]) == _NO_DECAY
            if rivals[0][1] == reference_names(logistic=False)[0] and not is_tried:
                yield "To make that the model, sweep again with network.hidden=[] weight_decay=0."
    elif rivals and main.value is not None and _is_luck(model):
        yield f"Its lead over {rivals[0][1]} is within the luck of these rows."
    if len(model.final.network.sizes) == 2 and any(len(each.network.sizes) > 2 for each in plan.arenas):
        yield f"No network with hidden units did {'much ' * _passes_over(model)}better on the validation rows."
    if model.checked:
        yield "The errors are of this recipe trained without the held-out rows, which took no part in any choice."
    else:
        yield (
            "No rows are held out, and the recipe was chosen on these same rows, so its error is likely to be somewhat "
            "higher. To find out, set problem.holdout=0.2."
        )
    if model.checked and (unseen := [each for each in facts.classes if each not in model.checked.problem.classes]):
        yield (
            f"Only held-out rows are of {listed(unseen, 'or')}. They count as wrong and add nothing to the log loss, "
            "but the model itself has learnt from them."
        )
    if (rows := _judged(model)) < _FEW_ROWS:
        yield f"With only {count(rows, 'row')} to judge by, these errors are rough."
    if facts.naive and not model.ahead:
        yield "Each is for one period ahead."
    if own := [f"{_value(each)} for {each.target}" for each in model.errors if each.target]:
        yield f"They pool all the targets. By itself, the {MEASURES[main.metric].label} is {listed(own)}."
    if lost := len(model.final.configurations[0].runs) - model.members:
        yield f"The model leaves out {count(lost, 'run')} of the recipe that diverged."


def choice(plan: Plan, model: Recommendation) -> Iterator[str]:
    arena, chosen = model.chosen_among(plan.arenas)
    folds = min(len(arena.folds), chosen.restarts)  # few restarts leave some out
    recipes = count(len(model.candidates), "recipe")
    if folds == 1:
        how = f"on {count(model.validated_rows, 'validation row')}"
    elif arena.problem.split == "last":
        how = f"on {folds} blocks of {count(arena.problem.validation_rows, 'row')}, each predicted from those before it"
    else:
        how = f"by cross-validation, on {count(model.validated_rows, 'row')} in {folds} folds"
    if len(model.candidates) == 1:
        yield f"It is the only recipe, and was scored {how}."
    elif _passes_over(model):
        yield (
            f"Its {MEASURES[arena.stop.metric].label} was within {linear_margin(model.validated_rows):.0%} of the "
            f"lowest of {recipes}, which were compared {how}. A linear model is then preferred, being steadier many "
            "periods ahead."
        )
    else:
        yield f"It had the lowest {MEASURES[arena.stop.metric].label} of {recipes}, which were compared {how}."
    yield (
        f"Each of its runs had {count(arena.stop.max_iterations, 'iteration')} and kept its last weights, "
        "and each fold was scaled by its own training rows."
    )
    if failed := sum(each.error is None for each in model.candidates):
        yield f"{capitalised(count(failed, 'recipe'))} failed on some fold, and could not be chosen."
    if model.checked:
        yield "The study's folder has predictions.csv, which says which rows were held out and what was predicted."


def _passes_over(model: Recommendation) -> bool:
    """Whether another recipe had a lower validation error."""
    errors = [each.error for each in model.candidates if each.error is not None]
    return min(errors) < errors[0]


def validation_error(plan: Plan) -> str:
    several = " Of several targets, it is the geometric mean of each one's." * (len(plan.arenas[0].problem.targets) > 1)
    return f"The error is that of the mean of each fold's networks, on that fold's validation rows.{several}"


def judged_rows(model: Recommendation) -> str:
    return f"the {count(_judged(model), 'held-out row' if model.checked else 'validation row')}"


def _judged(model: Recommendation) -> int:
    return model.checked.problem.heldout_rows if model.checked else model.validated_rows


def _recipe(plan: Plan, model: Recommendation) -> str:
    network, [configuration] = model.final.network, model.final.configurations
    if hidden := network.sizes[1:-1]:
        layers = f"{'a hidden layer' if len(hidden) == 1 else 'hidden layers'} of {listed(hidden)}"
        what = f"the mean of {count(model.members, 'network')} with {layers} {network.hidden} units"
    else:
        what = "a linear one"
    rows = f"all {count(model.final.problem.training_rows, 'row')}"
    return f"{what}, trained on {rows} by {printed_names(plan)(configuration.algorithm)} with {_decay(configuration)}"


def _decay(configuration: Configuration) -> str:
    winners = configuration.tuned[0].winners if configuration.tuned else ({},)
    decays = sorted({cast(float, each.get(WEIGHT_DECAY, configuration.weight_decay)) for each in winners})
    ends = dict.fromkeys(map(setting, (decays[0], decays[-1])))
    return f"a weight decay of {' to '.join(ends)}" if decays[-1] else _NO_DECAY


def _scored(found: ModelError) -> str:
    return f"{MEASURES[found.metric].label} is {_value(found, '95% interval ')}"


def _value(found: ModelError, name: str = "") -> str:
    if found.value is None:
        return "not finite"
    if found.low is None or found.high is None:
        return error(found.value, found.metric)
    value, low, high = (error(each, found.metric) for each in (found.value, found.low, found.high))
    return f"{value} ({name}{low} to {high})"


def _rivals(model: Recommendation) -> list[tuple[float, str]]:
    """The references' errors in the main measure, the lowest first."""
    errors = ((score.get(model.errors[0].metric), name) for name, score in model.references.items())
    return sorted((value, name) for value, name in errors if value is not None)


def _is_too_few(model: Recommendation) -> bool:
    """The rows give no interval."""
    return model.errors[0].low is None and bool(model.errors[0].value) and _judged(model) < _FEW_ROWS


def _is_luck(model: Recommendation) -> bool:
    """Of the gap to the best reference.

    A loss must also leave the model's interval: a network's gain is often on rare rows, which a few may lack.
    """
    main, (rival, name) = model.errors[0], _rivals(model)[0]
    assert main.value is not None
    is_exact = main.value < _ROUNDING * _rivals(model)[-1][0]
    is_close = is_exact or error(main.value, main.metric) == error(rival, main.metric)
    is_small_loss = rival <= main.value and (is_close or (main.low is not None and rival >= main.low))
    return is_small_loss or _is_too_few(model) or not model.beyond_luck.get(name, True)
