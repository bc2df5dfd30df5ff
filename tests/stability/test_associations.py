import numpy as np
import pandas as pd
import pytest

from gpuclust.stability.subtypes.describe import associations


@pytest.mark.parametrize(
    "ages",
    [np.repeat(np.arange(22) + 20.5, 3), ["2.5" + "0" * zeros for zeros in range(30)]],
    ids=["matched groups", "one number in many spellings"],
)
def test_numbers_that_are_the_same_in_every_cluster_show_nothing(ages):
    labels = np.arange(len(ages)) % 3
    test = associations(pd.DataFrame({"age": ages}), labels, np.random.default_rng(0)).iloc[0]
    assert test.measure == "rank correlation ratio"
    assert (test.strength, test.p_value) == pytest.approx((0, 1))
