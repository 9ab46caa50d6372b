"""A quick version of the simulation. Each bound lies three standard errors from its goal."""

from dataclasses import replace

import numpy as np
import pytest

from tests.bench.analyse.simulation import PRESETS, WORLDS, World, false_verdicts, outcomes, share_of, twice_as_fast

STUDIES, EQUAL_STUDIES = 400, 1000


def margin(share, studies=STUDIES):
    return 3 * (share * (1 - share) / studies) ** 0.5


@pytest.mark.parametrize("tuned", [False, True])
def test_two_equal_configurations_get_a_winner_in_one_study_of_twenty(tuned):
    """A single pair is the hardest case, since Holm's correction leaves it no slack."""
    worlds = [(seed, world) for seed, world in enumerate(WORLDS) if world.tuned == tuned]
    shares = np.array([list(false_verdicts(world, EQUAL_STUDIES, 2, seed).values()) for seed, world in worlds])
    assert shares.max() <= 0.05 + margin(0.05, EQUAL_STUDIES)  # 7.1% in any one world
    assert 0.03 < shares.mean(axis=0).max() <= 0.05 + margin(0.05, len(worlds) * EQUAL_STUDIES)  # 5.9% over all


def test_more_equal_configurations_get_no_more_false_verdicts():
    shares = false_verdicts(World(0.0, stuck=False, tuned=True), EQUAL_STUDIES)
    assert max(shares.values()) <= 0.05 + margin(0.05, EQUAL_STUDIES)


@pytest.mark.parametrize("world", WORLDS, ids=str)
def test_intervals_cover_and_a_factor_of_two_is_found(world):
    shares = twice_as_fast(world, STUDIES)
    found = shares.pop("found")
    assert min(shares.values()) >= 0.93 - margin(0.93)
    if not world.stuck:
        assert found >= (0.4 if world.tuned else 0.95)


def test_a_few_stuck_runs_do_not_hide_a_factor_of_two():
    assert share_of(World(0.1, stuck=True, tuned=False), 2, 100)["found"] >= 0.85


@pytest.mark.parametrize("world", [PRESETS[0], PRESETS[3]], ids=str)
def test_the_presets_counts_find_a_factor_of_1_3_and_do_not_call_1_2_equivalent(world):
    assert share_of(world, 1.3, 30, configurations=13)["found"] >= 0.9
    assert share_of(world, 1.2, STUDIES)["equivalent"] <= 0.05


@pytest.mark.parametrize("factor", [1, 1.15, 1.4])
def test_the_setting_that_is_offered_decides(factor):
    small, decided = World(0.0, stuck=False, tuned=True, luck=0.3), []
    for seed, (test,) in enumerate(outcomes(small, [factor, 1], 20)):
        if test.decide_with:
            repeats, restarts = (int(each.partition("=")[2]) for each in test.decide_with.split())
            ((again,),) = outcomes(replace(small, repeats=repeats, restarts=restarts), [factor, 1], 1, seed=seed + 2)
            decided.append(again.outcome in ("faster", "equivalent"))
    assert len(decided) >= 5
    assert np.mean(decided) >= 0.8
