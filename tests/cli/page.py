# SPDX-License-Identifier: GPL-2.0-or-later
"""page.py CHECK FILE: open a report in Chromium, and do what the function CHECK does."""
import json
import pathlib
import sys

from selenium import webdriver
from selenium.webdriver import ActionChains, Keys
from selenium.webdriver.chrome.service import Service
from selenium.webdriver.support.select import Select


class Page:
    def __init__(self, path):
        options = webdriver.ChromeOptions()
        for argument in ("--headless", "--no-sandbox", "--disable-dev-shm-usage",
                         "--window-size=1400,1000", "--disable-background-networking"):
            options.add_argument(argument)
        options.set_capability("goog:loggingPrefs", {"browser": "ALL", "performance": "ALL"})
        self.browser = webdriver.Chrome(service=Service("/usr/bin/chromedriver"), options=options)
        self.browser.get(pathlib.Path(path).resolve().as_uri())

    def find(self, selector):
        return self.browser.find_element("css selector", selector)

    def value(self, expression):
        return self.browser.execute_script(f"return {expression}")

    def text(self, selector):
        return self.find(selector).get_attribute("textContent")

    def rows(self):
        return self.value("[...document.querySelectorAll('#functions tbody tr')]"
                          ".map(row => [...row.cells].map(cell => cell.textContent))")

    def boxes(self, depth):
        return self.value(f"flame.rows[{depth}].map(({{box}}) => [box.name, box.amount])")

    def middle_of(self, name):
        return self.value(f"flame.rows.flat().filter(({{box}}) => box.name === {json.dumps(name)})"
                          ".map(({box, x, width}) => [x + width / 2, box.depth * 18 + 2])[0]")

    def click_box(self, name):
        (x, y), canvas = self.middle_of(name), self.find("#flame")
        ActionChains(self.browser).move_to_element_with_offset(
            canvas, x - canvas.size["width"] / 2, y + 6 - canvas.size["height"] / 2
        ).click().perform()

    def colour(self, name):
        x, y = self.middle_of(name)
        pixel = self.value(f"[...flame.canvas.getContext('2d').getImageData({x}, {y}, 1, 1).data]")
        return "#%02x%02x%02x" % tuple(pixel[:3])

    def theme(self, name):
        return self.value(f"getComputedStyle(document.body).getPropertyValue('--{name}')").strip()

    def choose(self, selector, text):
        Select(self.find(selector)).select_by_visible_text(text)

    def set_scheme(self, scheme):
        self.browser.execute_cdp_cmd("Emulation.setEmulatedMedia", {
            "features": [{"name": "prefers-color-scheme", "value": scheme}]})
        self.browser.execute_async_script(
            "requestAnimationFrame(() => requestAnimationFrame(arguments[0]))")

    def expect_quiet(self):
        # Reading pixels, as colour() does, draws advice on speed.
        assert [entry for entry in self.browser.get_log("browser")
                if "willReadFrequently" not in entry["message"]] == []
        for entry in self.browser.get_log("performance"):
            message = json.loads(entry["message"])["message"]
            if message["method"] == "Network.requestWillBeSent":
                assert message["params"]["request"]["url"].startswith(("file:", "data:"))


def controls(page):
    assert page.rows()[0] == ["600", "60.00%", "60.00%", "copy", "vmlinux"]
    light = [page.colour(name) for name in ("vfs_read", "poll", "main")]
    assert light == [page.theme(name) for name in ("kernel", "module", "user")]
    page.set_scheme("dark")
    assert light[0] != page.colour("vfs_read") == page.theme("kernel")

    page.click_box("vfs_read")
    assert page.boxes(4) == [["copy", 500], ["lock", 200]]
    assert "700 samples, 70.00%; interrupts off for 28.57%" in page.text("#status")
    assert "Callers700100.00%mainCallees50071.43%copy" in page.text("#details")
    page.find("#flame").send_keys(Keys.ARROW_DOWN, Keys.ARROW_RIGHT, Keys.ENTER)
    assert page.boxes(4) == [["lock", 200]]
    page.find("#flame").send_keys(Keys.ESCAPE)
    assert len(page.boxes(1)) == 3

    ActionChains(page.browser).send_keys("/vfs").perform()
    assert "80.00% found" in page.text("#selection")
    assert page.colour("vfs_write") == page.theme("match")
    assert len(page.rows()) == 2
    ActionChains(page.browser).send_keys(Keys.BACKSPACE * 3).perform()

    page.find("#functions th:nth-child(3) button").send_keys(Keys.ENTER)
    assert page.rows()[0][2] == "70.00%"
    page.find("#invert").click()
    assert page.boxes(1) == [["copy", 600], ["lock", 200], ["poll", 200]]
    for selector, choice, left in (("#context", "irqs-off", ["lock", 200]),
                                   ("#command", "dd", ["copy", 100]), ("#cpu", "1", ["lock", 200])):
        page.choose(selector, choice)
        assert page.boxes(1) == [left]
        page.choose(selector, "all")


def odd_names(page):
    assert [row[3] for row in page.rows()] == [
        "<!--<img/src=x>\\xff", "</script><script>document.title=1</script>"]
    assert page.browser.title == "Profile: load"
    assert page.value("document.querySelectorAll('b, img').length") == 0


def code(page):
    for line in pathlib.Path("header").read_text().splitlines():
        assert line in page.text("header")
    own, _, _, name, _ = page.rows()[0]
    assert name == "burn_sixty"
    heat = page.value("[...document.querySelectorAll('#details .hot')]"
                      ".map(row => Number(row.cells[0].textContent))")
    assert sum(heat) == 2 * int(own)
    assert "SPINNER(NAME(sixty))" in page.text("#details")


def comparison(page):
    assert [page.colour(name) for name in ("up", "same", "way_down")] == [
        page.theme(name) for name in ("grew", "label", "shrank")]
    assert [(row[0], row[5]) for row in page.rows()] == [
        ("less", "way_down"), ("MORE", "up"), ("", "same")]
    page.choose("#side", "before")
    assert page.boxes(0) == [["all", 5000]]


def large(page):
    assert page.boxes(0) == [["all", 100000]]
    assert page.value("flame.rows.flat().length") < 5000
    time = "(start => (%s, Math.round(performance.now() - start)))(performance.now())"
    print("# milliseconds to filter:", page.value(time % "filter()"),
          "and to zoom:", page.value(time % "flame.zoom(flame.rows[3][4].box)"))
    assert sum(amount for _, amount in page.boxes(4)) == 1000


def main(check, path):
    page = Page(path)
    try:
        globals()[check](page)
        page.expect_quiet()
    finally:
        page.browser.quit()


if __name__ == "__main__":
    main(*sys.argv[1:])
