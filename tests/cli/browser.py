# SPDX-License-Identifier: GPL-2.0-or-later
"""A report in Chromium, and the ways in which a reader looks at it and uses it."""
import json
import pathlib

from selenium import webdriver
from selenium.webdriver import ActionChains
from selenium.webdriver.chrome.service import Service
from selenium.webdriver.support.select import Select


class Page:
    def __init__(self, path):
        options = webdriver.ChromeOptions()
        for argument in ("--headless", "--no-sandbox", "--disable-dev-shm-usage",
                         "--window-size=1280,1000", "--disable-background-networking"):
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

    def point_at(self, selector, x, y):
        """Returns actions that have moved the mouse there, from the element's corner."""
        left, top = self.value(f"(({{x, y}}) => [x, y])(document.querySelector('{selector}')"
                               ".getBoundingClientRect())")
        actions = ActionChains(self.browser, duration=0)
        actions.w3c_actions.pointer_action.move_to_location(left + x, top + y)
        return actions

    def point_at_box(self, name):
        x, y = self.middle_of(name)
        return self.point_at("#flame", x, y + 6)

    def click_box(self, name):
        self.point_at_box(name).click().perform()

    def point_at_time(self, seconds, lane):
        return self.point_at("#strips", *self.place_in_strips(seconds, lane))

    def place_in_strips(self, seconds, lane):
        return self.value(f"[strips.xOf({seconds}), 16 + ({lane} + 0.6) * strips.laneHeight]")

    def strip_colour(self, seconds, lane):
        return self.pixel("strips", *self.place_in_strips(seconds, lane))

    def drag(self, start, end):
        self.point_at_time(start, 0).click_and_hold().perform()
        self.point_at_time(end, 0).release().perform()

    def click_function(self, name):
        self.find(f"#functions tbody button[title='{name}']").click()

    def search(self, *keys):
        self.find("#search").send_keys(*keys)

    def milliseconds(self, expression):
        return self.value(f"(start => ({expression}, Math.round(performance.now() - start)))"
                          "(performance.now())")

    def pixel(self, owner, x, y):
        pen = f"{owner}.canvas.getContext('2d')"
        pixel = self.value(f"[...{pen}.getImageData({x}, {y}, 1, 1).data]")
        return "#%02x%02x%02x" % tuple(pixel[:3])

    def colour(self, name):
        return self.pixel("flame", *self.middle_of(name))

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
        messages = [entry for entry in self.browser.get_log("browser")
                    if "willReadFrequently" not in entry["message"]]
        assert not messages, messages
        for entry in self.browser.get_log("performance"):
            message = json.loads(entry["message"])["message"]
            if message["method"] == "Network.requestWillBeSent":
                assert message["params"]["request"]["url"].startswith(("file:", "data:"))
