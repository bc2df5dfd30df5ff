"""What it means for two backends to give the same result."""

from dataclasses import fields, is_dataclass, replace

import numpy as np
import pandas as pd

from gpuclust.result import RunInfo


def assert_same(found, expected, where="result"):
    """Counts, names and order exactly. Real numbers to the rounding of a distance."""
    tolerance = {"rtol": 1e-9, "atol": 1e-9}
    if isinstance(expected, RunInfo):
        assert replace(found, backend=expected.backend) == expected
    elif is_dataclass(expected):
        for name in (field.name for field in fields(expected)):
            assert_same(getattr(found, name), getattr(expected, name), f"{where}.{name}")
    elif isinstance(expected, pd.DataFrame | pd.Series):
        tables = pd.DataFrame(found), pd.DataFrame(expected)
        pd.testing.assert_frame_equal(*tables, obj=where, **tolerance)
    elif np.asarray(expected).dtype.kind == "f":
        np.testing.assert_allclose(found, expected, err_msg=where, **tolerance)
    else:
        np.testing.assert_array_equal(found, expected, err_msg=where)
