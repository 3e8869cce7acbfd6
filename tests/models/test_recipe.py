"""The capstone's recipe, and the twin that its benchmark trains in PyTorch."""

import numpy as np
import pytest

import minigrad as mg
from benchmarks import fashion
from minigrad.models import recipe


def test_it_learns_digits_from_a_few_batches():
    (images, labels), (test_images, test_labels) = mg.data.digits()
    model = recipe.network(1, 28, 10)
    recipe.train(model, images[:641], labels[:641], epochs=2, batch_size=32, progress=False)
    assert mg.evaluate(model, test_images[:300], test_labels[:300])["accuracy"] > 0.85


@pytest.mark.peer
def test_the_benchmark_trains_both_libraries_alike():
    random = np.random.default_rng(0)
    images, labels = random.random((300, 1, 8, 8), np.float32), random.integers(0, 3, 300)
    scores = []
    for trainer in (fashion.with_minigrad, fashion.with_pytorch):
        mg.manual_seed(0)
        model = recipe.network(1, 8, 3)
        for layer in model:
            if isinstance(layer, mg.nn.Dropout):
                layer.p = 0  # the two libraries draw different masks
        scores.append(trainer(model, ((images, labels), (images, labels)), 2)[1])
    np.testing.assert_allclose(*scores, atol=0.01 * np.ptp(scores[0]))


@pytest.mark.peer
def test_a_trained_network_gives_the_same_scores_as_pytorch_source():
    import torch

    images = np.random.default_rng(0).random((8, 3, 32, 32), np.float32)
    model = recipe.network(3, 32, 2)
    recipe.train(model, images, np.arange(8) % 2, epochs=3, progress=False)
    twin = mg.to_source(model.eval(), images[:1], target="torch").build()
    np.testing.assert_allclose(twin(torch.tensor(images)).detach(), model(images), atol=1e-4)
