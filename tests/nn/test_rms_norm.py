import numpy as np
import pytest

import minigrad as mg
from minigrad import nn


@pytest.mark.peer
@pytest.mark.parametrize("settings", [(4,), (4, 0.5), ((3, 4),), ((3, 4), 0.1, False)])
def test_it_matches_pytorch(settings):
    import torch

    ours, theirs = nn.RMSNorm(*settings), torch.nn.RMSNorm(*settings)
    torch.manual_seed(0)
    for parameter in theirs.parameters():
        torch.nn.init.normal_(parameter)
    ours.load_state_dict(theirs.state_dict())
    x = torch.randn(2, 3, 4) / 1000
    np.testing.assert_allclose(ours(x.numpy()), theirs(x).detach().numpy(), rtol=1e-5)


def test_a_wrong_width_is_explained():
    with pytest.raises(mg.ShapeError, match=r"ends in \(4,\)"):
        nn.RMSNorm(4)(np.ones((2, 1)))
