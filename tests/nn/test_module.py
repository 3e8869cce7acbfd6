import copy

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_equal

import minigrad as mg
from minigrad import nn


class Nested(nn.Module):
    def __init__(self):
        super().__init__()
        self.scale = nn.Parameter([2.0])
        self.register_buffer("shift", np.zeros(1))
        self.body = nn.Sequential(nn.Sequential(nn.Linear(2, 3)), nn.BatchNorm1d(3))

    def forward(self, x):
        return self.body(x) * self.scale + self.shift


X = np.arange(8.0).reshape(4, 2)


def test_every_level_is_saved_and_loaded_from_any_mapping(tmp_path):
    source, target = Nested(), Nested()
    source(X)
    assert list(source.state_dict()) == [
        "scale", "shift", "body.0.0.weight", "body.0.0.bias", "body.1.weight", "body.1.bias",
        "body.1.running_mean", "body.1.running_var", "body.1.num_batches_tracked",
    ]  # fmt: skip
    np.savez(tmp_path / "w.npz", **source.state_dict())
    with np.load(tmp_path / "w.npz") as saved:
        target.load_state_dict(saved)
    assert_equal(target.eval()(X), source.eval()(X))


def test_a_bad_state_dict_is_listed_in_full_and_changes_nothing():
    model = Nested()
    before, state = model.state_dict(), Nested().state_dict()
    del state["shift"]
    with pytest.raises(ValueError, match=r"(?s)missing: shift.*unexpected: extra.*shape: scale"):
        model.load_state_dict(state | {"extra": 1, "scale": np.ones(3)})
    assert_equal(model.state_dict(), before)


def test_the_tree_can_be_walked_and_printed():
    model, visited = Nested(), []
    assert [name for name, _ in model.named_modules()] == [
        "",
        "body",
        "body.0",
        "body.0.0",
        "body.1",
    ]
    assert list(model.children()) == [model.body]
    assert len(list(model.buffers())) == 4
    assert (
        model.apply(visited.append) is model
        and visited[0] is model.body[0][0]
        and visited[-1] is model
    )
    assert not any(module.training for module in model.eval().modules())
    assert "\n      (0): Linear(in_features=2, out_features=3, bias=True)\n" in repr(model)


def test_a_shared_parameter_is_listed_once_and_saved_under_both_names():
    layer = nn.Linear(2, 2)
    model = nn.Sequential(layer, layer)
    assert len(list(model.parameters())) == 2 and len(model.state_dict()) == 4


def test_a_forgotten_super_init_is_named():
    class Forgetful(nn.Module):
        def __init__(self):
            self.layer = nn.Linear(1, 1)

    with pytest.raises(AttributeError, match=r"super\(\).__init__\(\)"):
        Forgetful()


def test_layers_in_a_plain_list_point_to_module_list():
    model = nn.Module()
    with pytest.raises(TypeError, match="ModuleList"):
        model.layers = [nn.Linear(1, 1), nn.Linear(1, 1)]
    model.layers = []
    model.layers.append(nn.Linear(1, 1))
    with pytest.raises(TypeError, match="ModuleList"):
        list(model.parameters())


def test_assigning_an_array_over_a_parameter_points_to_data():
    with pytest.raises(TypeError, match=r"weight\.data"):
        nn.Linear(1, 1).weight = np.ones((1, 1))


def test_a_list_of_modules_can_be_edited():
    a, b, c = nn.ReLU(), nn.Tanh(), nn.Sigmoid()
    model = nn.Sequential(a, b)
    model.insert(1, c)
    del model[0]
    model[-1] = a
    assert list(model.named_children()) == [("0", c), ("1", a)]
    assert list(model[1:].append(b)) == [a, b]


def test_a_model_casts_its_input_and_keeps_the_structure_of_its_output():
    class Both(nn.Linear):
        def forward(self, x, scale=1):
            return {"in": x, "out": (super().forward(x) * scale,)}

    result = Both(2, 1)(X, scale=0)
    assert result["in"].dtype == result["out"][0].dtype == np.float32 and not result["out"][0].any()
    assert nn.Linear(2, 1, dtype=np.float64)(X.astype(np.float32)).dtype == np.float64
    assert nn.Linear(2, 1)(X.astype(np.uint8)).dtype == np.float32


def test_lazy_parameters_exist_at_once_and_are_filled_in_place():
    model = nn.Sequential(nn.Conv2d(None, 2, 3), nn.Flatten(), nn.Linear(None, 4))
    loaded, parameters = copy.deepcopy(model), list(model.parameters())
    with pytest.raises(RuntimeError, match="first input"):
        model.state_dict()
    with pytest.raises(mg.ShapeError, match="size is unknown"):
        model(mg.Variable("x"))
    assert model(mg.Variable("x", (None, 3, 5, 5))).shape == (None, 4)
    assert [p.data.shape for p in parameters] == [(2, 3, 3, 3), (2,), (4, 18), (4,)]
    loaded.load_state_dict(model.state_dict())
    assert_equal(loaded(np.ones((1, 3, 5, 5))), model(np.ones((1, 3, 5, 5))))


def test_shape_errors_say_what_to_type():
    model = nn.Sequential({"classifier": nn.Sequential(nn.Linear(400, 10))})
    with pytest.raises(
        mg.ShapeError,
        match=r"(?s)Linear 'classifier.0' expects 400.*16 \* 5 \* 5 = 400: put nn.Flatten",
    ):
        model(np.zeros((64, 16, 5, 5)))
    with pytest.raises(mg.ShapeError, match="NHWC"):
        nn.Conv2d(3, 4, 3)(np.zeros((1, 8, 8, 3)))
    with pytest.raises(mg.ShapeError, match="channels first already"):
        nn.Input2d(8, 8, 3)(np.zeros((1, 3, 8, 8)))
    with pytest.raises(mg.ShapeError, match=r"model\.eval"):
        nn.BatchNorm1d(2)(X[:1])
    with pytest.raises(ValueError, match="token -1"):
        nn.Embedding(3, 2)(np.array([0, -1]))


def test_input2d_and_standardize_prepare_raw_images():
    raw = np.random.default_rng(0).integers(0, 256, (5, 4, 6, 3), dtype=np.uint8)
    raw[..., 2] = 7
    images = nn.Input2d(4, 6, 3)(raw)
    assert_equal(images, raw.transpose(0, 3, 1, 2).astype(np.float32), strict=True)
    loaded = nn.Standardize()
    loaded.load_state_dict(nn.Standardize(images).state_dict())
    assert_allclose(loaded(images).mean((0, 2, 3)), 0, atol=1e-6)
    assert_allclose(loaded(images).std((0, 2, 3)), [1, 1, 0], atol=1e-6)


def test_dropout_follows_the_mode():
    layer = nn.Dropout(0.5)
    assert (layer(X) != X).any() and (layer.eval()(X) == X).all()
    assert not nn.Dropout(1)(X).any()


def test_statistics_change_only_once_a_run_has_succeeded():
    norm, x, labels = nn.BatchNorm1d(2), mg.Variable("x", (None, 2)), mg.Variable("labels")
    executor = mg.Executor(mg.cross_entropy(norm(x), labels))
    with pytest.raises(ValueError, match="label 5"):
        executor.run({x: X, labels: [0, 1, 0, 5]})
    assert norm.num_batches_tracked.data == 0
    executor.run({x: X, labels: [0, 1, 0, 1]})
    assert_allclose(norm.running_mean.data, 0.1 * X.mean(0))


def test_hooks_get_arrays_once_and_only_observe_until_removed():
    model, seen = nn.Sequential(nn.Linear(2, 3), nn.Tanh()), []

    def spoil(module, inputs, outputs):
        seen.append((module, copy.deepcopy(inputs), copy.deepcopy(outputs)))
        inputs[0][...] = np.nan

    x, plain = mg.Variable("x"), model(X)
    handles = [model[0].register_forward_hook(spoil), model[1].register_backward_hook(spoil)]
    handles.append(model.register_backward_hook(spoil))
    output = model(x)
    executor = mg.Executor([output, mg.gradients(output, x)])
    value, grad = executor.run({x: X})
    assert_allclose(value, plain, rtol=1e-5)
    assert [module for module, _, _ in seen] == [model[0], model, model[1]]
    assert_equal(seen[0][1], (X,))
    assert_allclose(seen[1][1][0], grad)
    assert_allclose(seen[2][1][0], 1 - value**2)
    assert_equal(seen[2][2], (np.ones((4, 3)),))
    for handle in handles:
        handle.remove()
    executor.run({x: X})
    assert len(seen) == 3


def test_dropout2d_drops_whole_channels_and_exports_as_itself():
    model, images = nn.Sequential(nn.Dropout2d(0.5), nn.LeakyReLU(0.5)), -np.ones((4, 8, 2, 3))
    maps = model(images)
    assert set(maps.flat) == {0, -1} and not np.ptp(maps, axis=(2, 3)).any()
    exported = mg.to_source(model, images).build()
    assert set(exported(images).flat) == {0, -1} and set(exported.eval()(images).flat) == {-0.5}
