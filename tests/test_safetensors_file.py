import json
import tracemalloc

import numpy as np
import pytest
import safetensors.numpy

from minigrad.safetensors_file import read_arrays


def file_of(kind, shape, data, header_length=128):
    header = {"w": {"dtype": kind, "shape": shape, "data_offsets": [0, len(data)]}}
    text = json.dumps(header).encode().ljust(header_length)
    return len(text).to_bytes(8, "little") + text + data


@pytest.mark.parametrize(
    "kind, data, values",
    [
        ("BF16", b"\xc0\x3f\x00\xc0", [1.5, -2]),
        ("F8_E4M3", b"\x3c\x7e", [1.5, 448]),
        ("F8_E5M2", b"\x3e\xfc", [1.5, -np.inf]),
    ],
)
def test_floats_that_numpy_lacks_become_float32(tmp_path, kind, data, values):
    (tmp_path / "m").write_bytes(file_of(kind, [1, 2], data))
    ((name, array),) = read_arrays(tmp_path / "m")
    assert (name, array.dtype, array.tolist()) == ("w", np.float32, [values])


def test_every_real_type_and_shape_comes_back(tmp_path):
    arrays = {code: np.arange(6).reshape(2, 3).astype(code) for code in "?bBhHiIqQefd"}
    arrays |= {"scalar": np.array(3.0), "empty": np.ones((0, 2))}
    safetensors.numpy.save_file(arrays, tmp_path / "m")
    found = dict(read_arrays(tmp_path / "m"))
    for name, array in arrays.items():
        np.testing.assert_array_equal(found[name], array, strict=True)


def test_a_type_that_is_not_real_is_named(tmp_path):
    (tmp_path / "m").write_bytes(file_of("C64", [1], bytes(8)))
    with pytest.raises(ValueError, match="C64"):
        list(read_arrays(tmp_path / "m"))


@pytest.mark.parametrize("signature", [b"\x80", b"\x80\x02", b"PK"])
@pytest.mark.parametrize("kept", [2, 40, -1])
def test_a_file_that_is_cut_short_is_not_taken_for_a_pickle(tmp_path, signature, kept):
    whole = file_of("F32", [2], bytes(8), int.from_bytes(signature, "little"))
    (tmp_path / "m").write_bytes(whole[:kept])
    with pytest.raises(ValueError, match="cut short"):
        list(read_arrays(tmp_path / "m"))


def test_arrays_are_read_one_at_a_time(tmp_path):
    safetensors.numpy.save_file({str(n): np.ones(10_000) for n in range(20)}, tmp_path / "m")
    tracemalloc.start()
    total = sum(array.sum() for _, array in read_arrays(tmp_path / "m"))
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert total == 200_000 and peak < (tmp_path / "m").stat().st_size / 4
