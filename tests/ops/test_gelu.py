import math

import numpy as np
import pytest

import minigrad as mg


@pytest.mark.parametrize(("dtype", "tolerance"), [(np.float32, 3e-7), (np.float64, 1e-14)])
def test_gelu_is_exact_to_rounding_over_the_whole_line(dtype, tolerance):
    x = np.concatenate([np.linspace(-12, 12, 4000), [-1e15, -1e-20, 1e15]]).astype(dtype)
    right = np.array([each * math.erfc(-each / math.sqrt(2)) / 2 for each in x.tolist()])
    found = mg.Executor(mg.gelu(x)).run()
    assert (abs(found - right) / abs(x)).max() <= tolerance
