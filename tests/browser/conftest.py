"""A real JupyterLab on the loopback address, and headless Chromium to drive it."""

import itertools
import json
import os
import secrets
import shutil
import subprocess
import sys
import time
from pathlib import Path

import nbformat
import pytest

PATIENCE = 120  # seconds; only a failure waits this long


class Notebook:
    """One open notebook. `page` is Playwright's."""

    def __init__(self, page, server, name):
        self.page, self.server, self.name = page, server, name

    def open(self):
        """Load the page, or load it again, and wait for its kernel."""
        address = f"{self.server.url}/lab/workspaces/{self.name}/tree/{self.name}.ipynb"
        self.page.goto(f"{address}?token={self.server.token}")
        self.page.wait_for_function(
            "window.jupyterapp?.shell.currentWidget?.sessionContext"
            "?.session?.kernel?.status == 'idle'"
        )

    def command(self, name, **args):
        self.page.evaluate(
            "async ([n, a]) => { await jupyterapp.commands.execute(n, a) }", [name, args]
        )

    def run_all(self):
        self.command("notebook:run-all-cells")
        errors = self.page.locator('[data-mime-type="application/vnd.jupyter.stderr"]')
        assert not errors.count(), errors.first.inner_text()

    def output(self, cell=-1):
        """Return a locator for the output area of the code cell at this position."""
        return self.page.locator(".jp-CodeCell .jp-Cell-outputArea").nth(cell)

    def text(self, cell=-1):
        """Return a cell's output as text, which JupyterLab paints a moment after the cell ends."""
        self.wait_until(self.output(cell).inner_text)
        return self.output(cell).inner_text()

    def is_true(self, expression):
        """Ask the notebook's kernel whether a Python expression holds."""
        script = """async (code) => {
            const { kernel } = jupyterapp.shell.currentWidget.sessionContext.session;
            const request = { code: "", silent: true, user_expressions: { code } };
            return (await kernel.requestExecute(request).done).content.user_expressions.code;
        }"""
        reply = self.page.evaluate(script, f"bool({expression})")
        assert reply["status"] == "ok", reply
        return reply["data"]["text/plain"] == "True"

    def wait_until(self, condition):
        deadline = time.monotonic() + PATIENCE
        while not condition():
            assert time.monotonic() < deadline, "the page never reached the expected state"
            self.page.wait_for_timeout(100)

    def changes(self, locator, action):
        """Do something, and wait until the picture of `locator` differs from what it was."""
        before = locator.screenshot()
        action()
        self.wait_until(lambda: locator.screenshot() != before)


class Server:
    """JupyterLab, serving the folder `root` and keeping its own files in `home`."""

    def __init__(self, root, home):
        self.root, self.home, self.token = root, home, secrets.token_hex()
        self.settings = home / "JUPYTERLAB_SETTINGS_DIR"

    def start(self):
        folders = ["JUPYTER_RUNTIME_DIR", "JUPYTERLAB_SETTINGS_DIR", "JUPYTERLAB_WORKSPACES_DIR"]
        env = os.environ | {name: str(self.home / name) for name in folders}
        command = [
            sys.executable, "-m", "jupyterlab", "--no-browser", "--allow-root", "--ip=127.0.0.1",
            f"--port={20000 + secrets.randbelow(20000)}", f"--ServerApp.root_dir={self.root}",
            "--expose-app-in-browser", "--LabApp.news_url=", "--LabApp.extension_manager=readonly",
            "--LabApp.check_for_updates_class=jupyterlab.NeverCheckForUpdate",
        ]  # fmt: skip
        log = self.home / "log"
        with log.open("wb") as file:
            self.process = subprocess.Popen(
                command, env=env | {"JUPYTER_TOKEN": self.token}, stdout=file, stderr=file
            )
        stem = self.home / "JUPYTER_RUNTIME_DIR" / f"jpserver-{self.process.pid}"
        deadline = time.monotonic() + PATIENCE
        while not Path(f"{stem}-open.html").exists():
            assert self.process.poll() is None and time.monotonic() < deadline, log.read_bytes()
            time.sleep(0.2)
        self.url = f"http://127.0.0.1:{json.loads(Path(f'{stem}.json').read_bytes())['port']}"

    def stop(self):
        self.process.terminate()
        self.process.wait()


@pytest.fixture(scope="session")
def lab_server(tmp_path_factory):
    server = Server(tmp_path_factory.mktemp("lab"), tmp_path_factory.mktemp("jupyter"))
    try:
        server.start()
        yield server
    finally:
        server.stop()


@pytest.fixture(scope="session")
def chromium():
    from playwright.sync_api import sync_playwright

    path = shutil.which("chromium") or shutil.which("chromium-browser")
    assert path, "The browser tests need Chromium on the PATH."
    with sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path=path, args=["--disable-quic"])
        yield browser
        browser.close()


NUMBERS = itertools.count()


@pytest.fixture
def lab(lab_server, chromium):
    """Return a function that opens a notebook of the given code cells, and runs them all."""
    opened = []

    def configure(plugin, **values):
        path = lab_server.settings / "@jupyterlab" / f"{plugin}.jupyterlab-settings"
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_text(json.dumps(values), encoding="utf-8")

    def open_notebook(*sources, dark=False, size=(1400, 1400)):
        configure("apputils-extension/themes", theme=f"JupyterLab {'Dark' if dark else 'Light'}")
        configure("apputils-extension/notification", fetchNews="false", checkForUpdates=False)
        configure("notebook-extension/tracker", windowingMode="none")
        name = f"test{next(NUMBERS)}"
        cells = [nbformat.v4.new_code_cell(s) if isinstance(s, str) else s for s in sources]
        kernel = {"kernelspec": {"name": "python3", "display_name": "Python 3"}}
        nbformat.write(
            nbformat.v4.new_notebook(cells=cells, metadata=kernel),
            lab_server.root / f"{name}.ipynb",
        )
        page = chromium.new_page(viewport={"width": size[0], "height": size[1]})
        page.set_default_timeout(PATIENCE * 1000)
        opened.append(Notebook(page, lab_server, name))
        opened[-1].open()
        opened[-1].command("application:toggle-left-area")
        opened[-1].run_all()
        return opened[-1]

    yield open_notebook
    for notebook in opened:
        notebook.page.evaluate("jupyterapp.serviceManager.sessions.shutdownAll()")
        notebook.page.close()
