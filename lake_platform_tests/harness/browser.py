"""Headless Chromium, which can reach loopback alone."""

from contextlib import contextmanager

from playwright.sync_api import sync_playwright

from lake_platform_tests.harness.servers import find_program

_QUIET = [
    "--disable-background-networking",
    "--disable-component-update",
    "--disable-quic",
    "--disable-sync",
    "--no-first-run",
    "--no-proxy-server",
    "--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1",
]


@contextmanager
def chromium():
    with sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path=find_program("chromium"), args=_QUIET)
        yield browser
        browser.close()
