import json
import os
import socket
import subprocess
import sys
import time
import urllib.error
import urllib.request

import pytest

from minigrad.course import editions


def test_start_copies_only_missing_notebooks_and_serves_them_behind_a_token(tmp_path):
    workbook = tmp_path / "mon cahier é"
    workbook.mkdir()
    (workbook / "01_graphs.ipynb").write_bytes(b"my work")
    with socket.create_server(("127.0.0.1", 0)) as free:
        port = free.getsockname()[1]
    command = [
        sys.executable,
        "-m",
        "minigrad",
        "start",
        workbook,
        "--no-browser",
        f"--port={port}",
    ]
    process = subprocess.Popen(command, env=os.environ | {"JUPYTER_RUNTIME_DIR": str(tmp_path)})
    while not list(tmp_path.glob("jpserver-*.html")):
        assert process.poll() is None
        time.sleep(0.1)
    server = json.loads(next(tmp_path.glob("jpserver-*.json")).read_bytes())
    api, token = f"http://127.0.0.1:{server['port']}/api", f"?token={server['token']}"
    opener = urllib.request.build_opener(urllib.request.ProxyHandler({}))
    try:
        with pytest.raises(urllib.error.HTTPError, match="403"):
            opener.open(f"{api}/contents")
        listed = {
            entry["name"] for entry in json.load(opener.open(f"{api}/contents{token}"))["content"]
        }
    finally:
        opener.open(f"{api}/shutdown{token}", data=b"")
    assert process.wait() == 0
    assert listed == {f"{name}.ipynb" for name in editions.names()}
    assert (workbook / "01_graphs.ipynb").read_bytes() == b"my work"
