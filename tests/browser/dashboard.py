"""What a user does in the dashboard, in a few words each."""

import json
from pathlib import Path

from playwright.sync_api import expect

from tests.integration.stack import wait_until

SMALL = {
    "methods": [{"search": "elimination", "model": {"trees": 20}}],
    "resampling": {"repeats": 3},
    "outer_folds": 2,
}


class Dashboard:
    def __init__(self, page, url):
        self.page, self.url = page, url
        self.faults = []
        self._excused = []
        page.on("console", self._on_message)
        page.on("pageerror", lambda error: self.faults.append(error.stack))
        page.on("request", self._on_request)

    def excuse(self, *texts):
        """Chromium logs every refused request, even one that the test provokes."""
        self._excused += texts

    def open(self, address):
        self.page.goto(f"{self.url}/#/{address}")

    def field(self, key):
        return self.page.locator(f'[data-field="{key}"]')

    def error_at(self, key):
        return self.field(key).locator("> [role=alert]")

    def button(self, name):
        return self.page.get_by_role("button", name=name, exact=True)

    def link(self, name):
        return self.page.get_by_role("link", name=name, exact=True)

    def tile(self, label):
        return self.page.locator(f"dt:text-is({json.dumps(label)}) + .value")

    def table(self, label):
        return self.page.get_by_role("region", name=label, exact=True).locator("tbody tr")

    def upload(self, name, content):
        content = content if isinstance(content, bytes) else content.to_csv(index=False).encode()
        file = {"name": name, "mimeType": "application/octet-stream", "buffer": content}
        self.page.locator("#table").set_input_files(file)

    def pick(self, key, *columns):
        self.field(key).locator("summary").click()
        for column in columns:
            self.field(key).get_by_role("checkbox", name=column, exact=True).click()
        self.page.keyboard.press("Escape")

    def start(self, further=SMALL):
        """Return the new job's id."""
        self.press_start(further)
        return self.job_id()

    def press_start(self, further):
        self.more_options()
        self.page.get_by_label("Further settings").fill(json.dumps(further))
        self.button("Start the job").click()

    def more_options(self):
        if self.page.locator(".more:not([open])").count():
            self.page.get_by_text("More options", exact=True).click()

    def chosen(self, key):
        return self.field(key).locator("summary")

    def condition(self, column, test, value=None):
        self.button("Add a condition").click()
        self.page.get_by_label("Column", exact=True).last.select_option(column)
        self.page.get_by_label("Condition").last.select_option(label=test)
        if value is not None:
            self.page.get_by_label("Value", exact=True).last.fill(value)

    def spec_sent(self):
        """Press Start, and return what the form asks for. No job is made."""
        self.excuse("net::ERR_")
        self.page.route("**/v1/jobs", lambda route: route.abort(), times=1)
        with self.page.expect_request("**/v1/jobs") as sent:
            self.button("Start the job").click()
        expect(self.error_at("other")).to_be_visible()
        return {
            key: value
            for key, value in sent.value.post_data_json.items()
            if key not in ("dataset", "name")
        }

    def job_id(self):
        self.page.wait_for_url("**/#/jobs/*")
        return self.page.url.rpartition("/")[2]

    def download(self, button):
        with self.page.expect_download() as saving:
            (self.button(button) if isinstance(button, str) else button).click()
        return Path(saving.value.path()).read_bytes()

    def wait_for_figures(self):
        expect(self.page.locator("[data-figure]").first).to_be_attached()
        undrawn = "[data-figure]:not(:has(.main-svg), details:not([open]) *)"
        expect(self.page.locator(undrawn)).to_have_count(0)

    def unfold(self, title):
        self.page.locator("summary").filter(has_text=title).click()
        self.wait_for_figures()

    def drawn(self, selector, what="data"):
        """Return what Plotly was given for a figure."""
        plot = self.page.locator(f"{selector} .js-plotly-plot").first
        return plot.evaluate(f"plot => plot.{what}")

    def wait_until_it_fits(self):
        """Figures follow a change of width a moment later."""
        overflow = "document.documentElement.scrollWidth - innerWidth"
        wait_until(lambda: self.page.evaluate(overflow) <= 0, 20, f"{self.page.url} to fit")

    def _on_message(self, message):
        excused = any(text in message.text for text in self._excused)
        if message.type in {"error", "warning"} and not excused:
            self.faults.append(message.text)

    def _on_request(self, request):
        if not request.url.startswith((self.url, "blob:", "data:")):
            self.faults.append(f"Asked for {request.url}")
