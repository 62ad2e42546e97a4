"""A real Chromium, and a real server for it to talk to."""

import shutil

import pytest
from playwright.sync_api import expect, sync_playwright

from consift.models.kernels import warm_up
from tests.browser.dashboard import Dashboard
from tests.integration.stack import Stack

PATIENCE_MILLISECONDS = 60_000


# Playwright keeps an event loop running while it is open, so it must not outlive these tests.
@pytest.fixture(scope="module")
def browser():
    # The shell is the same engine without a browser's windows, and takes far less CPU.
    path = shutil.which("chromium-headless-shell") or shutil.which("chromium")
    assert path, "These tests need `chromium` on PATH. `make test` installs Debian's."
    expect.set_options(timeout=PATIENCE_MILLISECONDS)
    with sync_playwright() as playwright:
        started = playwright.chromium.launch(executable_path=path, args=["--disable-gpu"])
        yield started
        started.close()


@pytest.fixture(scope="session")
def stack(tmp_path_factory):
    warm_up()
    with Stack(tmp_path_factory.mktemp("dashboard")) as started:
        yield started


@pytest.fixture(scope="session")
def server(stack):
    return stack.server("--concurrency", 1)


@pytest.fixture
def visit(browser):
    """Opens a tab. The test fails if that logs an error or asks any other host for anything."""
    opened = []

    def open_tab(url, width=1280, **options):
        context = browser.new_context(viewport={"width": width, "height": 800}, **options)
        context.set_default_timeout(PATIENCE_MILLISECONDS)
        opened.append(Dashboard(context.new_page(), url))
        return opened[-1]

    yield open_tab
    for tab in opened:
        tab.page.context.close()
    assert [fault for tab in opened for fault in tab.faults] == []


@pytest.fixture
def dashboard(visit, server):
    return visit(server.url)
