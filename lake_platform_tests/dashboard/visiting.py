"""Serves a lake's dashboard, and reads it in a browser as a visitor does."""

import csv
from contextlib import contextmanager

from axe_playwright_python.sync_playwright import Axe

from lake_platform_tests.harness.driver import wait_until
from lake_platform_tests.harness.servers import free_ports, is_listening


def site_of(lake):
    return lake.home / "dashboard" / "site"


def files_holding(lake, text):
    """Of the site, and of the builds before it."""
    files = (file for file in (lake.home / "dashboard").rglob("*") if file.is_file())
    return [file.name for file in files if text.encode() in file.read_bytes()]


@contextmanager
def serving(lake):
    [port] = free_ports(1)
    with lake.spawn("dashboard", "--port", port) as process:
        try:
            wait_until(lambda: is_listening(port) or process.poll() is not None, "the dashboard")
            assert process.poll() is None, process.stdout.read()
            yield f"http://127.0.0.1:{port}"
        finally:
            process.terminate()


class Visitor:
    """Notes each console message, and each request that leaves the site, as a complaint."""

    def __init__(self, browser, base, width=1280):
        self.base, self.complaints = base, []
        self.page = page = browser.new_page(viewport={"width": width, "height": 900})
        page.on("console", lambda message: self.complaints.append(message.text))
        page.on("pageerror", lambda error: self.complaints.append(str(error)))
        page.on("request", lambda r: r.url.startswith(base) or self.complaints.append(r.url))

    def __enter__(self):
        return self

    def __exit__(self, *_):
        self.page.close()
        assert not self.complaints, self.complaints

    def open(self, path):
        self.page.goto(f"{self.base}/{path}")
        return self.settled()

    def settled(self):
        self.page.wait_for_function("() => !document.querySelector('[aria-busy=true]')")
        return self

    def choose(self, section=0, **values):
        for name, value in values.items():
            self.filter(name, section).select_option(value)
            self.settled()

    def filter(self, name, section=0):
        return self._section(section).locator(f"select[name={name}]")

    def card(self, title, section=0):
        return self._section(section).locator(".figure", has=self._heading(title))

    def figure(self, title, section=0):
        """Its value with its unit."""
        return self.card(title, section).locator(".value").inner_text().replace("\xa0", " ")

    def chart(self, title):
        return self.page.locator(".chart", has=self._heading(title))

    def press(self, title, button):
        self.chart(title).get_by_role("button", name=button).click()
        return self.settled()

    def shown(self, title):
        """The rows of its table or of its bars, as they stand."""
        return self.rows(self.chart(title))

    def numbers(self, title):
        if self.chart(title).get_by_role("button", name="Show the table").count():
            self.press(title, "Show the table")
        return self.shown(title)

    def rows(self, holder):
        return holder.locator("tbody tr:visible").evaluate_all(
            "rows => rows.map(row => [...row.cells].map(cell => cell.innerText.trim()))"
        )

    def bar(self, title, label):
        return self.chart(title).locator(f'[aria-label*="{label}"]').first

    def click_bar(self, title, label):
        self.bar(title, label).click()
        return self.settled()

    def download(self, title):
        with self.page.expect_download() as saved:
            self.press(title, "Download CSV")
        with open(saved.value.path(), encoding="utf-8-sig", newline="") as file:
            return list(csv.reader(file))

    def text(self):
        return self.page.locator("body").inner_text()

    def overflow(self):
        """How far the page, or anything that scrolls in it, is wider than its place."""
        return self.page.evaluate(
            "Math.max(...[document.documentElement, ...document.querySelectorAll('.scroll')]"
            ".map(node => node.scrollWidth - node.clientWidth))"
        )

    def barriers(self):
        """What axe finds serious or critical. Hidden tables only slow it, so they go."""
        self.page.locator("details:not([open]) table, [data-searched][hidden] table").evaluate_all(
            "tables => tables.forEach(table => table.remove())"
        )
        found = Axe().run(self.page, options={"resultTypes": ["violations"], "preload": False})
        return [
            (violation["id"], violation["nodes"][0]["html"][:200])
            for violation in found.response["violations"]
            if violation["impact"] in ("serious", "critical")
        ]

    def _heading(self, title):
        return self.page.get_by_role("heading", name=title, exact=True)

    def _section(self, number):
        return self.page.locator("section").nth(number)
