import numpy as np
import pytest
from scipy.optimize import linear_sum_assignment

from pedcore import _core


@pytest.mark.parametrize("whole_gains", [False, True])
def test_the_sum_of_gains_is_scipys(whole_gains):
    rng = np.random.default_rng(0)
    for _ in range(300):
        gains = rng.uniform(-2, 5, rng.integers(0, 25, 2))
        gains = gains.round() if whole_gains else gains
        offered = rng.random(gains.shape) < rng.random()
        columns = np.array(_core.assign(np.where(offered, gains, np.nan)), int)
        [rows] = np.nonzero(columns >= 0)
        assert len(set(columns[rows])) == len(rows)
        assert offered[rows, columns[rows]].all()
        useful = np.where(offered, gains.clip(0), 0)
        best = useful[linear_sum_assignment(useful, maximize=True)].sum()
        assert gains[rows, columns[rows]].sum() == pytest.approx(best)
