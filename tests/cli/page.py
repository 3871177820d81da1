# SPDX-License-Identifier: GPL-2.0-or-later
"""page.py CHECK FILE: open a report in Chromium, and do what the function CHECK does.

If OPROFILE_SCREENSHOTS names a folder, a picture of the page at the end is left there.
"""
import os
import pathlib
import re
import sys

from selenium.webdriver import ActionChains, Keys

import page_figures
from browser import Page


def wall_time(page):
    assert page.text("#selection").endswith("samples")
    page.choose("#event", "wall-time")
    assert page.text("#context-title") == "State"
    page.choose("#command", "client")
    page.choose("#context", "asleep")
    assert [name for name, _ in page.boxes(2)] == ["asleep"]
    assert 500 < page.boxes(1)[0][1] < 700 and page.text("#selection").endswith(" ms")
    assert page.value("strips.lanes.map(({name}) => name.split(' ')[0])") == ["client"]
    assert page.strip_colour(page.value("data.timeline.to") / 4e6, 0) == page.theme("asleep")
    page.click_box("pipe_read")
    assert page.text(".waker").endswith(" ms, woken by server: pipe_write")
    assert page.text(".stack li") == "pipe_write" and "vfs_write" in page.text(".stack")
    page.find("#clear").click()
    assert page.value("[...byId('cpu').options].filter(({text}) => text === 'all').length") == 1
    for command in ("client", "server"):
        page.value(f"zoomTo(state.root.children.find(({{name}}) => name === '{command}'))")
        assert page.text("#details h2").endswith(f", within {command}")
        assert f"woken by {command}" not in page.text("#details")
    page.click_function("pipe_read")
    page.choose("#event", page.value("byId('event').options[0].text"))
    assert page.value("state.lit") == -1


def calls(page):
    page.choose("#call", "optest_call")
    assert page.text("#lengths").startswith("1,000 calls of optest_call")
    assert {"optest_usual_work", "optest_rare_work"} <= {row[3] for row in page.rows()}
    width = page.value("byId('histogram').clientWidth")
    page.point_at("#histogram", width * 0.7, 40).click_and_hold().perform()
    page.point_at("#histogram", width - 2, 40).release().perform()
    assert page.text("#lengths").startswith("10 calls of optest_call from ")
    names = {row[3] for row in page.rows()}
    assert "optest_rare_work" in names and "optest_usual_work" not in names
    assert 90 <= int(page.text("#selection").split()[0]) <= 110
    page.find("#clear").click()
    assert page.text("#lengths").endswith("drag to choose some")


def memory(page):
    assert page.text("#selection").endswith("samples")
    page.choose("#event", "live-memory: kernel")
    assert page.text("#context-title") == "Cache" and page.text("#selection").endswith(" bytes")
    assert {"kmalloc-1k", "vmalloc"} <= {name for name, _ in page.boxes(2)}
    page.choose("#context", "vmalloc")
    assert page.rows()[0][3] == "optest_leaks"
    assert 1.9e6 < int(page.rows()[0][0].replace(",", "")) < 2.3e6
    page.choose("#event", "live-memory: page-cache")
    assert "optest_leaks" not in {row[3] for row in page.rows()}
    page.choose("#event", "allocated-memory: kernel")
    page.choose("#context", "all")
    assert "optest_churns" in {row[3] for row in page.rows()}


def incident(page):
    for number, text in ((0, "<b>driver: at ffff"), (2, "stall:25ms: CPU 1 stalled")):
        x, _ = page.place_in_strips(page.value(f"data.timeline.markers[{number}].time"), 0)
        page.point_at("#strips", x, 5).perform()
        assert text in page.text("#tooltip")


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
    for selector, choice, left in (("#command", "dd", ["copy", 100]), ("#cpu", "1", ["lock", 200])):
        page.choose(selector, choice)
        assert page.boxes(1) == [left]
        page.choose(selector, "all")
    page.choose("#context", "task")
    page.find("#irqs").click()
    assert page.boxes(1) == [["lock", 200]]
    page.find("#clear").click()
    assert len(page.boxes(1)) == 3


def address(page):
    def view():
        return [page.boxes(3), page.rows(), page.text("#details"), page.value(
            "[...document.querySelectorAll('input, select')].map(one => [one.value, one.checked])")]

    views = [view()]
    for step in (lambda: page.choose("#command", "cat"), lambda: page.click_box("vfs_read"),
                 lambda: page.search("lock"), page.find("#irqs").click):
        step()
        assert view() not in views
        views.append(view())
    page.browser.refresh()
    assert view() == views[-1]
    for earlier in reversed(views[:-1]):
        page.browser.back()
        assert view() == earlier
    page.browser.forward()
    assert view() == views[1]
    page.browser.get(page.browser.current_url.split("#")[0] + "#command=no&zoom=9.x&from=a&sort=9")
    assert view() == views[0]


def keeping_the_zoom(page):
    page.click_box("vfs_read")
    page.choose("#cpu", "0")
    assert page.value("flame.zoomed.name") == "vfs_read" and page.boxes(4) == [["copy", 500]]
    page.find("#invert").click()
    assert page.boxes(0) == [["all through vfs_read", 500]]
    page.point_at_box("copy").perform()
    assert page.find("#tooltip").text.startswith("copy (vmlinux)\n500 samples")
    page.choose("#cpu", "all")
    page.search("vfs_", Keys.ENTER)
    assert page.text("#selection").endswith("match 1 of 3")
    page.find("#clear").click()
    page.find("#invert").click()
    page.search("swapper", Keys.ENTER)
    assert page.value("flame.zoomed.name") == "swapper"
    assert "20.00% found" in page.text("#selection")
    page.find("#reset").send_keys(Keys.ENTER)
    assert page.value("[document.activeElement.id, flame.zoomed.name]") == ["reset", "all"]
    x, y = page.middle_of("cat")
    page.point_at("#flame", x / 4, y + 6 + 18).double_click().perform()
    assert page.value("flame.zoomed.name") == "main"
    page.find("#clear").click()
    page.click_function("lock")
    page.choose("#command", "dd")
    assert page.text("#details h2") == "copy in vmlinux"


def finding(page):
    assert page.value("document.getElementById('functions').getBoundingClientRect().top") < 1000
    page.search("  tiny ")
    assert page.value("flame.marks.map(({colour}) => colour)") == ["match"]
    page.find("#clear").click()
    page.search("^(left|right)$")
    assert [row[3] for row in page.rows()] == ["left", "right"]
    for name in ("left", "right", "left"):
        page.search(Keys.ENTER)
        assert page.value("flame.zoomed.name") == name
    page.find("#clear").click()
    page.value("document.querySelector('.scroll:has(#functions)').scrollTop = 500")
    page.search("level")
    assert page.value("document.querySelector('.scroll:has(#functions)').scrollTop") == 0
    page.find("#clear").click()
    page.click_function("walk")
    assert page.colour("walk") == page.theme("lit")
    assert re.search(r"Callers.*100.00%outside.*Callees", page.text("#details"))

    page.find("#search").click()
    for _ in range(12):
        ActionChains(page.browser).send_keys(Keys.TAB).perform()
        if page.value("document.getElementById('details').contains(document.activeElement)"):
            return
    raise AssertionError("Tab does not reach the callers")


def strips(page):
    assert re.search(r"recorded \d{4}-\d\d-\d\d", page.text("#header"))
    assert "Filters:  --time=0-3.9" in page.text("#header")
    assert [page.strip_colour(*place) for place in ((0.2, 0), (0.7, 0), (2.7, 0), (2.7, 1))] == [
        page.theme(name) for name in ("kernel", "idle", "kernel", "idle")]
    page.drag(2.5, 2.75)
    (own, _, _, name, _), *others = page.rows()
    assert name == "reclaim" and abs(int(own) - 250) < 10
    assert [row[3] for row in others if row[0] != "0"] == ["flush"]
    page.find("#magnify").click()
    assert abs(page.value("strips.view.shown.from") - 2.5) < 0.01
    page.find("#whole").click()
    page.point_at_time(1.52, 1).perform()
    assert page.find("#tooltip").text.startswith("40 ms with interrupts off\nworker: flush")
    page.point_at_time(1.52, 1).click().perform()
    assert page.boxes(1) == [["worker", 40]] and "on CPU 1" in page.text("#selection")
    page.drag(2.5, 2.75)
    assert page.find("#cpu").get_attribute("value") == ""
    page.find("#stalls summary").send_keys(Keys.ENTER)
    page.find("#stalls button").send_keys(Keys.ENTER)
    assert page.boxes(1) == [["cat", 600]]
    page.find("#whole").click()
    assert page.find("#cpu").get_attribute("value") == ""
    page.value("change({from: '3', to: '2'})")
    assert page.text("#selection") == "0 samples; the period must end after it begins"


def many_cpus(page):
    assert page.boxes(0) == [["all", 1024000]] and page.value("strips.lanes.length") == 64
    print("# milliseconds to draw the strips:", page.milliseconds("strips.draw()"),
          "and to choose a period:", page.milliseconds("change({from: '4', to: '6'})"))
    assert page.boxes(0) == [["all", 128000]]


def locks(page):
    page.choose("#event", "lock-waiters")
    page.choose("#context", "table_mutex mutex")
    waited = page.boxes(0)
    assert page.rows()[0][3] == "victim" and page.text("#context-title") == "Lock"
    held = page.value("[...document.querySelectorAll('.holder')].map(row => "
                      "Number(row.cells[0].textContent.replace(',', '')))")
    assert abs(sum(held) / float(page.rows()[0][0].replace(",", "")) - 1) < 0.01
    page.find(".holder button").click()
    assert page.find("#event").get_attribute("value") == "lock-holders"
    assert page.value("state.lit") >= 0
    page.search("hog")
    assert 84 < float(page.rows()[0][2].rstrip("%")) < 86
    assert abs(page.boxes(0)[0][1] - waited[0][1]) < 0.01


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
    assert "/tests/workloads/burn.c" in page.value("document.getElementById('sources').textContent")
    assert "Source files quoted in this page" in page.text("#sources")
    assert page.value("[...document.querySelectorAll('#details .hottest')].every(row => "
                      "Math.abs(row.offsetTop - row.closest('.scroll').scrollTop) < 400)")
    assert page.value("document.querySelectorAll('#details .origin').length") > 0


def two_events(page):
    counts = set()
    for event in ("cpu-clock", "task-clock"):
        page.choose("#event", event)
        own, _, _, name, _ = page.rows()[0]
        heat = page.value("[...document.querySelectorAll('#details .hot')]"
                          ".map(row => Number(row.cells[0].textContent.replace(',', '')))")
        assert name == "inner [inlined]" and sum(heat) == 2 * int(own.replace(",", ""))
        assert "as inlined in main" in page.text("#details")
        assert "load.c:2        while (n--)" in page.text("#details")
        counts.add(own)
    assert len(counts) == 2
    assert "load.c is newer" in page.text("#warnings")


def comparison(page):
    assert [page.colour(name) for name in ("up", "same", "way_down")] == [
        page.theme(name) for name in ("grew", "label", "shrank")]
    assert [(row[0], row[3], row[5], row[6]) for row in page.rows() if row[1] != "0"] == [
        ("less", "-2,000", "-66.7%", "way_down"), ("MORE", "+1,000", "+100.0%", "up"),
        ("", "+20", "+2.0%", "same")]
    assert page.value("[...document.querySelectorAll('.scroll')]"
                      ".every(one => one.scrollWidth <= one.clientWidth)")
    assert page.colour("x") == page.colour("all") == page.theme("shrank")
    assert page.colour("steady") == page.theme("label") and page.text("#selection").endswith("less")
    page.choose("#side", "before")
    assert page.boxes(0) == [["all", 5000]]
    page.choose("#command", "steady")
    assert page.colour("up") == page.theme("label") and "changed by 0 " in page.text("#selection")
    assert [row[:4] for row in page.rows()] == [["", "400", "400", "0"]]


def large(page):
    assert page.boxes(0) == [["all", 100000]]
    assert page.value("flame.rows.flat().length") < 5000
    print("# milliseconds to filter:", page.milliseconds("state.view = null, render()"),
          "and to zoom:", page.milliseconds("zoomTo(flame.rows[3][4].box)"))
    assert sum(amount for _, amount in page.boxes(4)) == 1000


def main(check, path):
    page = Page(path)
    try:
        (globals().get(check) or getattr(page_figures, check))(page)
        page.expect_quiet()
    finally:
        if "OPROFILE_SCREENSHOTS" in os.environ:
            page.browser.save_screenshot(f"{os.environ['OPROFILE_SCREENSHOTS']}/{check}.png")
        page.browser.quit()


if __name__ == "__main__":
    main(*sys.argv[1:])
