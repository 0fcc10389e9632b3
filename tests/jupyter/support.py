"""What the test modules share: a kernel to run cells in, and a browser."""

import os
import shutil
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field
from pathlib import Path
from typing import TYPE_CHECKING, Any

from jupyter_client.manager import KernelManager

if TYPE_CHECKING:
    from playwright.sync_api import Page

# Bounds every wait, in seconds. It is long because it only matters when a test fails.
PATIENCE = 60
NOTEBOOKS = Path(__file__).resolve().parents[2] / "notebooks"


@dataclass
class Shown:
    """What one cell put on the page."""

    stdout: str = ""
    stderr: str = ""
    error: str = ""
    result: dict[str, str] = field(default_factory=dict)

    @property
    def text(self) -> str:
        return self.result.get("text/plain", "")


class Kernel:
    """A running kernel and a client of it."""

    def __init__(self, ready: bool = True, **settings: Any) -> None:
        self.manager = KernelManager(kernel_name="sluice", **settings)
        self.manager.start_kernel()
        self.client = self.manager.blocking_client()
        self.client.start_channels(hb=False)
        if ready:
            self.client.wait_for_ready(PATIENCE)

    def close(self) -> None:
        self.client.stop_channels()
        self.manager.shutdown_kernel()

    def broadcasts(self, request: str) -> Iterator[tuple[str, dict[str, Any]]]:
        """Yields the type and content of what a request causes, until it is idle."""
        while True:
            message = self.client.get_iopub_msg(timeout=PATIENCE)
            if message["parent_header"].get("msg_id") != request:
                continue
            if message["content"].get("execution_state") == "idle":
                return
            yield message["msg_type"], message["content"]

    def wait_for(self, request: str, kind: str, text: str = "") -> None:
        for got, content in self.broadcasts(request):
            if got == kind and text in content.get("text", ""):
                return
        raise AssertionError(f"the cell ended without a {kind} message {text}")

    def collect(self, request: str) -> Shown:
        shown = Shown()
        for kind, content in self.broadcasts(request):
            if kind == "stream" and content["name"] == "stdout":
                shown.stdout += content["text"]
            elif kind == "stream":
                shown.stderr += content["text"]
            elif kind == "error":
                shown.error = "\n".join(content["traceback"])
            elif kind == "execute_result":
                shown.result = content["data"]
        return shown

    def reply(self, request: str) -> dict[str, Any]:
        while True:
            message = self.client.get_shell_msg(timeout=PATIENCE)
            if message["parent_header"]["msg_id"] == request:
                return dict(message["content"])

    def run(self, code: str) -> Shown:
        request = self.client.execute(code)
        shown = self.collect(request)
        self.reply(request)
        return shown


@contextmanager
def browser_page() -> Iterator["Page"]:
    """Opens a page in the headless Chromium on the PATH."""
    from playwright.sync_api import expect, sync_playwright

    expect.set_options(timeout=PATIENCE * 1000)
    with sync_playwright() as playwright:
        browser = playwright.chromium.launch(
            executable_path=shutil.which("chromium"),
            args=[
                "--disable-gpu",
                "--disable-quic",
                "--no-first-run",
                "--disable-background-networking",
                "--disable-component-update",
                "--disable-sync",
            ],
        )
        try:
            page = browser.new_page(viewport={"width": 1100, "height": 1000})
            page.set_default_timeout(PATIENCE * 1000)
            yield page
        finally:
            browser.close()


def screenshot(page: "Page", name: str) -> None:
    """Saves a picture of the page if SLUICE_SCREENSHOTS names a folder for it."""
    if folder := os.environ.get("SLUICE_SCREENSHOTS"):
        page.screenshot(path=Path(folder) / f"{name}.png")
