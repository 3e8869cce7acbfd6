import gzip
import hashlib
import http.server
import struct
import threading

import numpy as np
import pytest
from numpy.testing import assert_equal

from minigrad import data
from minigrad.data import datasets

IMAGES = np.arange(24, dtype=np.uint8).reshape(2, 3, 4)
IMAGE_FILE = struct.pack(">4I", 0x803, 2, 3, 4) + IMAGES.tobytes()
LABEL_FILE = struct.pack(">2I", 0x801, 2) + bytes([7, 1])
PACKED = {
    f"{name}.gz": gzip.compress(IMAGE_FILE if "images" in name else LABEL_FILE)
    for name in datasets.FILES
}


def test_the_shipped_digits_are_balanced_floats():
    (x_train, y_train), (x_test, y_test) = data.digits()
    assert (x_train.shape, x_test.shape) == ((10000, 1, 28, 28), (2000, 1, 28, 28))
    assert x_train.dtype == np.float32 and (x_train.min(), x_train.max()) == (0, 1)
    assert np.bincount(y_train).min() > 800 and np.bincount(y_test).min() > 150


@pytest.mark.parametrize("pack", [bytes, gzip.compress])
def test_idx_is_known_by_its_content_and_read_in_its_own_type(tmp_path, pack):
    (tmp_path / "a.gz").write_bytes(pack(struct.pack(">2I2f", 0xD01, 2, 1.5, -2)))
    assert_equal(data.read_idx(tmp_path / "a.gz"), np.float32([1.5, -2]), strict=True)


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        (b"", "empty"),
        (b"<html>", "not an IDX file"),
        (IMAGE_FILE[:9], "inside its header"),
        (IMAGE_FILE[:-1], "cut short"),
        (IMAGE_FILE + b"\0", "goes on past"),
        (gzip.compress(IMAGE_FILE, mtime=0)[:-6], "compression is damaged"),
        (struct.pack(">4I", 0x803, *[2**31] * 3), "over the limit"),
    ],
)
def test_a_damaged_idx_file_is_named_with_its_cause(tmp_path, content, cause):
    (tmp_path / "digits.idx").write_bytes(content)
    with pytest.raises(ValueError, match=f"digits.idx.*{cause}"):
        data.read_idx(tmp_path / "digits.idx")


@pytest.fixture
def host(monkeypatch):
    """Serve a tiny data set on the loopback address. `host.fault` spoils the replies."""

    class Handler(http.server.BaseHTTPRequestHandler):
        def do_GET(self):
            body, fault = PACKED[self.path[1:]], server.fault
            server.requests += 1
            self.send_response(500 if fault == "fails" else 200)
            self.send_header("Content-Length", str(len(body)))
            self.end_headers()
            self.wfile.write({"half": body[: len(body) // 2], "other": body[::-1]}.get(fault, body))

    server = http.server.HTTPServer(("127.0.0.1", 0), Handler)
    server.fault, server.requests = None, 0
    sums = tuple(hashlib.md5(body).hexdigest() for body in PACKED.values())
    source = datasets.Source("tiny", f"http://127.0.0.1:{server.server_port}/", sums)
    monkeypatch.setattr(datasets, "MNIST", source)
    threading.Thread(target=server.serve_forever, args=[0.01]).start()
    yield server
    server.shutdown()
    server.server_close()


@pytest.mark.parametrize("fault", ["fails", "half", "other"])
def test_a_failed_download_says_what_to_do_and_keeps_nothing(host, tmp_path, fault):
    host.fault = fault
    with pytest.raises(ConnectionError, match="root="):
        data.mnist(tmp_path)
    assert not list(tmp_path.iterdir())
    host.fault, host.requests = None, 0
    for _ in range(2):
        (images, labels), _ = data.mnist(tmp_path)
    assert host.requests == 4 and labels.tolist() == [7, 1]
    assert_equal(images[:, 0], IMAGES / np.float32(255))


@pytest.mark.parametrize(
    "rename", [str, str.upper, lambda n: n.replace("-idx", ".idx"), lambda n: f"{n}/{n}"]
)
def test_a_users_own_unpacked_files_need_no_download(host, tmp_path, rename):
    for name, body in PACKED.items():
        path = tmp_path / rename(name.removesuffix(".gz"))
        path.parent.mkdir(exist_ok=True)
        path.write_bytes(gzip.decompress(body))
    assert data.mnist(tmp_path)[1][1].tolist() == [7, 1] and host.requests == 0


def test_batches_keep_pairs_together_and_use_every_example_once():
    inputs = np.arange(10)
    pairs = list(data.batches(inputs, -inputs, 4))
    assert [len(x) for x, _ in pairs] == [4, 4, 2] and all((x == -y).all() for x, y in pairs)
    order = np.concatenate([x for x, _ in pairs])
    assert sorted(order) == list(inputs) and list(order) != list(inputs)
