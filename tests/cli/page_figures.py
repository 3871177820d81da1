# SPDX-License-Identifier: GPL-2.0-or-later
"""Checks for page.py: under random filters, the page has the figures of the tools."""
import json
import math
import random
import subprocess

ROUNDS = 12


def ask(*words):
    result = subprocess.run(words, capture_output=True, text=True, check=False)
    assert result.returncode == 0 or "no sample" in result.stderr, result.stderr
    return json.loads(result.stdout) if result.returncode == 0 else None


def draw_filters(page, generator):
    """Sets some filters of the page, and returns the same as options."""
    view, options = {"command": "", "cpu": "", "from": "", "to": ""}, []
    for name, option in (("command", "--comm="), ("cpu", "cpu:")):
        offered = page.value(f"[...byId('{name}').options].map(({{value}}) => value)")[1:]
        if len(offered) > 1 and generator.random() < 0.6:
            view[name] = generator.choice(offered)
            options.append(option + view[name])
    if page.value("wholeTime.to") and generator.random() < 0.7:
        # Times are whole microseconds, so none lies on these edges.
        view["from"], view["to"] = sorted(
            f"{generator.uniform(0, page.value('wholeTime.to')):.6f}5" for _ in range(2))
        options.append(f"--time={view['from']}-{view['to']}")
    page.value(f"change({json.dumps(view)})")
    return options


def same_code(page):
    generator, compared = random.Random(1), 0
    for _ in range(ROUNDS):
        options = draw_filters(page, generator) + ["--no-idle"]
        report = ask("opreport", "--format=json", *options)
        own = {(row[3], row[4]): int(row[0].replace(",", "")) for row in page.rows()}
        for row in report["rows"][:3] if report else []:
            assert own[row["symbol"], row["image"]] == row["samples"], (options, row)
        for listing in (ask("opannotate", "--json", "-i", "burn_*", *options) or [])[:2]:
            place = [row[3:] for row in page.rows()].index([listing["symbol"], listing["image"]])
            page.find(f"#functions tbody tr:nth-child({place + 1}) button").click()
            shown = page.value("[...document.querySelectorAll('#details .hot')].map(row => "
                               "[row.cells[1].textContent, Number(row.cells[0].textContent)])")
            assert shown == [[line["place"], line["samples"]] for line
                             in listing["source"] + listing["assembly"] if line["samples"]], options
            compared += 1
    assert compared


def expect_change(page, key, row, options):
    shown = page.value(f"state.changes.get({key})")
    assert math.isclose(shown["change"], row["change"], abs_tol=0.01), (options, row, shown)
    assert math.isclose(shown["margin"], row["high"] - row["change"], rel_tol=1e-3), (
        options, row, shown)
    assert shown["direction"] == (row["low"] > 0) - (row["high"] < 0)


def same_changes(page):
    generator = random.Random(1)
    for _ in range(ROUNDS):
        options = draw_filters(page, generator)
        diff = ["opreport", "--diff", "--format=json", "-t", "0", "before.db", "after.db", *options]
        report = ask(*diff)
        expect_change(page, "TOTAL", report["total"], options)
        assert len(page.rows()) >= len(report["rows"]) > 0
        for row in report["rows"]:
            key = f"data.functions.findIndex(({{name}}) => name === '{row['symbol']}')"
            expect_change(page, key, row, options)
        for row in ask(*diff, "--by=command")["rows"]:
            expect_change(page, f"~labelNumbers.get('{row['command']}')", row, options)
