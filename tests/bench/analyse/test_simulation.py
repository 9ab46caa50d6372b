"""A quick version of the simulation. Each bound lies three standard errors from its goal."""

import numpy as np
import pytest

from tests.bench.analyse.simulation import WORLDS, World, false_verdicts, twice_as_fast

STUDIES, EQUAL_STUDIES = 400, 2000


def margin(share, studies=STUDIES):
    return 3 * (share * (1 - share) / studies) ** 0.5


@pytest.mark.parametrize("tuned", [False, True])
def test_two_equal_configurations_get_a_winner_in_one_study_of_twenty(tuned):
    """A single pair is the hardest case, since Holm's correction leaves it no slack."""
    worlds = [(seed, world) for seed, world in enumerate(WORLDS) if world.tuned == tuned]
    shares = np.array([list(false_verdicts(world, EQUAL_STUDIES, 2, seed).values()) for seed, world in worlds])
    assert shares.max() <= 0.05 + margin(0.05, EQUAL_STUDIES)  # 6.5% in any one world
    assert 0.03 < shares.mean(axis=0).max() <= 0.05 + margin(0.05, len(worlds) * EQUAL_STUDIES)  # 5.7% over all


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


def test_enough_restarts_find_a_factor_of_two_among_stuck_runs():
    assert twice_as_fast(World(0.3, stuck=True, tuned=False, restarts=300, medians=3), 50)["found"] >= 0.95
