"""JupyterLab as `python start.py` serves it, and a real browser to drive it."""

import os
import secrets
import shutil
import socket
import subprocess
import sys
import time
from contextlib import contextmanager, suppress
from pathlib import Path
from urllib.request import Request, urlopen

from playwright.sync_api import expect, sync_playwright

ROOT = Path(__file__).parents[1]
SUB_PATH = "/user/ada"
expect.set_options(timeout=120_000)


@contextmanager
def jupyter_lab(folder):
    """Yields an address, under a sub-path as on a hub, and a token.

    It serves a copy of the notebooks, so that autosave leaves the real ones alone.
    """
    shutil.copytree(ROOT / "notebooks", folder / "notebooks")
    with socket.socket() as probe:
        probe.bind(("127.0.0.1", 0))
        port = probe.getsockname()[1]
    address, token = f"http://127.0.0.1:{port}{SUB_PATH}", secrets.token_hex()
    private = {name: str(folder / name) for name in ("JUPYTER_CONFIG_DIR", "JUPYTER_RUNTIME_DIR")}
    options = ["--no-browser", f"--port={port}", f"--ServerApp.root_dir={folder}"]
    options.append(f"--ServerApp.base_url={SUB_PATH}")
    offline = [
        "--LabApp.news_url=None",
        "--LabApp.extension_manager=readonly",
        "--LabApp.expose_app_in_browser=True",
    ]
    command = [sys.executable, ROOT / "start.py", *options, *offline]
    with subprocess.Popen(command, env=os.environ | private | {"JUPYTER_TOKEN": token}) as server:
        try:
            while not _answers(f"{address}/api"):
                assert server.poll() is None, "JupyterLab stopped"
                time.sleep(0.3)
            yield address, token
        finally:
            with suppress(OSError):
                urlopen(Request(f"{address}/api/shutdown?token={token}", method="POST"))


def _answers(url):
    with suppress(OSError), urlopen(url):
        return True
    return False


@contextmanager
def projector():
    with sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path=shutil.which("chromium"))
        yield browser.new_context(viewport={"width": 1280, "height": 720}).new_page()


def run_all(page):
    page.wait_for_function(
        "window.jupyterapp?.shell.currentWidget?.sessionContext?.kernelDisplayStatus == 'idle'",
        timeout=120_000,
    )
    page.evaluate("jupyterapp.commands.execute('notebook:run-all-cells').then(() => null)")
    expect(page.locator("[data-mime-type='application/vnd.jupyter.error']")).to_have_count(0)


def scroll_to(page, source):
    """Bring into view the last code cell that holds this text, and return its output."""
    cell_id = page.evaluate(
        """async source => {
            const notebook = jupyterapp.shell.currentWidget.content;
            const index = notebook.widgets.findLastIndex(({model}) =>
                model.type == "code" && model.sharedModel.getSource().includes(source));
            await notebook.scrollToItem(index, "start");
            return notebook.widgets[index].node.id = `cell-${index}`;
        }""",
        source,
    )
    return page.locator(f"#{cell_id} .jp-Cell-outputArea")


def ask_kernel(page, expression):
    return page.evaluate(
        """async value => {
            const {kernel} = jupyterapp.shell.currentWidget.sessionContext.session;
            const reply = await kernel.requestExecute({code: "", user_expressions: {value}}).done;
            return reply.content.user_expressions.value.data["text/plain"];
        }""",
        expression,
    )


def settle(locator):
    """Bring an element to the middle of the screen, and wait while the cells above it render."""
    for _ in range(60):
        locator.evaluate("element => element.scrollIntoView({block: 'center'})")
        before = locator.bounding_box()
        locator.page.wait_for_timeout(700)
        if locator.bounding_box() == before:
            return
    raise AssertionError("the page never held still")


def drag(page, start, end, steps=10):
    page.mouse.move(*start)
    page.mouse.down()
    page.mouse.move(*end, steps=steps)
    page.mouse.up()


def at(locator, x, y):
    """The place at these fractions of an element's width and height."""
    box = locator.bounding_box()
    return box["x"] + x * box["width"], box["y"] + y * box["height"]
