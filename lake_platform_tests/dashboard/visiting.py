"""Serves a lake's dashboard, and reads it in a browser as a visitor does."""

from contextlib import contextmanager

from lake_platform_tests.harness.driver import wait_until
from lake_platform_tests.harness.servers import free_ports, is_listening


def site_of(lake):
    return lake.home / "dashboard" / "site"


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

    def open(self, path):
        self.page.goto(f"{self.base}/{path}")
        return self.settled()

    def settled(self):
        if self.page.locator("#sections").count():
            self.page.wait_for_selector("#sections[aria-busy=false]")
        return self

    def choose(self, section=0, **values):
        for name, value in values.items():
            self._section(section).locator(f"select[name={name}]").select_option(value)
            self.settled()

    def figure(self, label, section=0):
        """Its value, then whatever is written under it."""
        cards = self._section(section).locator(".figure").all_inner_texts()
        lines = [list(filter(None, card.splitlines())) for card in cards]
        [found] = [rest for first, *rest in lines if first == label]
        return found

    def chart(self, title):
        return self.page.locator(".chart", has=self.page.get_by_text(title, exact=True))

    def numbers(self, title):
        chart = self.chart(title)
        if chart.locator("summary").count():
            chart.locator("summary").click()
        chart.locator("table").wait_for()
        return [row.split("\t") for row in chart.locator("tbody tr").all_inner_texts()]

    def click_bar(self, title, label):
        self.chart(title).locator(f'.mark-rect path[aria-label*="{label}"]').first.click()
        self.settled()

    def text(self):
        return self.page.locator("body").inner_text()

    def _section(self, number):
        return self.page.locator("section").nth(number)
