# SPDX-License-Identifier: GPL-2.0-or-later
"""Sessions that have many of one thing, and how the work of a tool grows with their number.

growth.py THING COUNT writes THING-COUNT.db. growth.py THING COMMAND... runs each COMMAND on a
small and a ten times larger session, whose path stands where the command has "{}". It fails if
the work grows much faster than the session. Work is counted in instructions, not by a clock.
"""
import os
import re
import shlex
import subprocess
import sys

from sessions import Session

SMALL, LARGE = 300, 3000
# Sorting ten times as many rows takes about 14 times the work, and a quadratic step 100 times.
MAX_GROWTH = 15


def frame_of(session, name, caller=None):
    return session.row("frame", caller, session.location(name))


def threads(session, count):
    """Each thread has two functions of its own, and one that all share."""
    session.db.execute("UPDATE run SET separate = 4")
    shared = frame_of(session, "start")
    for n in range(count):
        task = session.row("task", "server", None, 1, n + 1, 0)
        session.count(shared, task, 1)
        session.count(frame_of(session, f"read_{n}", shared), task, 2 + n % 7)
        session.count(frame_of(session, f"write_{n}", shared), task, 1)


def applications(session, count, path="/nowhere/program-{}"):
    """Each has code without a name, and calls the kernel."""
    session.db.execute("UPDATE run SET separate = 3")
    for n in range(count):
        image = session.row("image", "file", path.format(n), f"test:{n}", "", 0, 0)
        task = session.row("task", f"program-{n}", image, None, None, 0)
        own = session.row("frame", None, session.row("location", image, 16, None))
        session.count(own, task, 2 + n % 7)
        session.count(frame_of(session, "start", own), task, 1)


def builds(session, count):
    applications(session, count, "/nowhere/program")


def notes(session, count):
    session.add("x;start", 1)
    for n in range(count):
        session.db.execute("INSERT INTO note VALUES(?)",
                           (f"/bin/program-{n} has no function names: it is no ELF file",))


def runs(session, count):
    for n in range(count):
        if n:
            session.begin_run()
        session.add(f"x;start;work_{n}", 5)
        session.db.execute("INSERT INTO loss VALUES(?, 'cpu_buffer_overflow', 1)", (session.run,))
    session.db.execute("UPDATE run SET taken = taken + 1")


def functions(session, count):
    """Of one source file of a real program."""
    name = f"functions-{count}"
    with open(f"{name}.c", "w") as source:
        source.writelines(f"void work_{n}(void)\n{{\n}}\n" for n in range(count))
        source.write("int main(void) {}\n")
    subprocess.run(["gcc", "-g", "-fPIE", "-pie", "-o", name, f"{name}.c"], check=True)
    session.add_program(name)


def make(thing, count):
    path = f"{thing.__name__}-{count}.db"
    if not os.path.exists(path):
        session = Session(path)
        thing(session, count)
        session.close()
    return path


def instructions(command, session):
    words = shlex.split(command.replace("{}", session))
    result = subprocess.run(["valgrind", "--tool=cachegrind", "--cache-sim=no",
                             "--cachegrind-out-file=/dev/null", "--log-file=valgrind.log", *words],
                            stdout=subprocess.DEVNULL, stderr=subprocess.PIPE, text=True)
    if result.returncode:
        sys.exit(f"{command} ended with status {result.returncode}: {result.stderr}")
    with open("valgrind.log") as log:
        return int(re.search(r"I +refs: +([\d,]+)", log.read())[1].replace(",", ""))


def main():
    things = (threads, applications, builds, notes, runs, functions)
    thing = {one.__name__: one for one in things}[sys.argv[1]]
    if sys.argv[2].isdigit():
        make(thing, int(sys.argv[2]))
        return
    worst = 0
    for command in sys.argv[2:]:
        # What a tool does for any session, such as loading libraries, would hide the growth.
        fixed, small, large = (instructions(command, make(thing, n)) for n in (1, SMALL, LARGE))
        growth = (large - fixed) / (small - fixed)
        worst = max(worst, growth)
        print(f"# {growth:5.1f} times the work for 10 times the {thing.__name__}"
              f" ({large / 1e6:.0f} million instructions): {command}", flush=True)
    sys.exit(worst > MAX_GROWTH)


if __name__ == "__main__":
    main()
