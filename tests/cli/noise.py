#!/usr/bin/python3 -B
# SPDX-License-Identifier: GPL-2.0-or-later
"""Compare seeded draws from one profile with each other, and count the false marks."""
import json
import random
import subprocess
import sys

from sessions import Session

SHARES = [1 / rank for rank in range(1, 61)]
COMPARISONS = 200


def draw(path, generator, runs, drift):
    session = Session(path)
    for run in range(runs):
        if run:
            session.begin_run()
        size = round(generator.gauss(3000, 3000**0.5) * generator.gauss(1, drift))
        picks = generator.choices(range(len(SHARES)), SHARES, k=size)
        for function in set(picks):
            session.add(f"x;f{function}", picks.count(function))
    session.close()


def false_marks(runs, drift):
    generator = random.Random(runs)
    count = 0
    for _ in range(COMPARISONS):
        for path in "before.db", "after.db":
            draw(path, generator, runs, drift)
        result = json.loads(subprocess.check_output(
            ["opreport", "--diff", "--format=json", "before.db", "after.db"]))
        count += any(row["direction"] for row in [result["total"], *result["rows"]])
    print(f"# {count} of {COMPARISONS} with {runs} runs a side")
    return count


if __name__ == "__main__":
    sys.exit(max(false_marks(1, 0), false_marks(4, 0.1)) > COMPARISONS // 20)
