# SPDX-License-Identifier: GPL-2.0-or-later
"""Sessions with known contents. As a program: sessions.py FILE, with stacks on standard input.

A line is "COMMAND;FRAME;... COUNT [FLAGS [CPU]]", or "run" to begin another run. A frame is a
function of the kernel, or FUNCTION@IMAGE. Any byte can be written as \\xNN. A sample is 1 ms.
"program PATH" adds a sample at the start of each global function of a real program.
"""
import os
import re
import shutil
import sqlite3
import subprocess
import sys
import zlib


def unescape(text):
    return re.sub(rb"\\x(..)", lambda match: bytes([int(match[1], 16)]), text.encode())


class Session:
    template = os.path.join(os.path.dirname(__file__), "../fixtures/format-1.db")
    tables = "run event loss note image segment symbol location frame task sample arc file".split()
    more_columns = {}

    def __init__(self, path):
        shutil.copyfile(self.template, path)
        self.db = sqlite3.connect(path)
        self.db.execute("PRAGMA synchronous = OFF")
        self.known = {}
        self.run = 0
        for table in self.tables:
            self.db.execute(f"DELETE FROM {table}")
        self.begin_run()

    def row(self, table, *values):
        values += self.more_columns.get(table, ())
        if (table, values) not in self.known:
            marks = "".join(",CAST(? AS TEXT)" if isinstance(v, bytes) else ",?" for v in values)
            cursor = self.db.execute(f"INSERT INTO {table} VALUES(NULL{marks})", values)
            self.known[table, values] = cursor.lastrowid
        return self.known[table, values]

    def begin_run(self):
        self.run += 1
        when, nanoseconds = 1700000000 + self.run, 1000 * 10**9
        self.row("run", "load", "host", "6.12", "x86_64", "Test CPU", "nmi-timer", "", 0, when,
                 when, 1000, 127, 0, 0, nanoseconds, nanoseconds, 0, 0, 1)
        self.row("event", self.run, "TIMER", 0, 0, 10**6, 10**6, 0, 0, 0, 0)

    def location(self, frame):
        name, _, path = frame.partition("@")
        kind = "kernel" if not path else "file" if path.startswith("/") else "module"
        image = self.row("image", kind, unescape(path or "vmlinux"), f"test:{path}", "", 0, 0)
        address = 16 * zlib.crc32(frame.encode())
        symbol = self.row("symbol", image, address, 16, unescape(name))
        return self.row("location", image, address, symbol)

    def add(self, stack, count, flags=0, cpu=0):
        command, *frames = stack.split(";")
        caller = None
        for frame in frames:
            caller = self.row("frame", caller, self.location(frame))
        task = self.row("task", unescape(command), None, 1, 1, 0)
        self.count(caller, task, count, flags, cpu)

    def add_program(self, path):
        def run(*words):
            return subprocess.check_output([*words, path], text=True)

        path = os.path.abspath(path)
        build_id = re.search(r"Build ID: (\w+)", run("readelf", "--notes"))[1]
        image = self.row("image", "file", path, f"test:{build_id}", build_id, 0, 0)
        task = self.row("task", os.path.basename(path), image, 1, 1, 0)
        # In a position-independent program from GNU ld, the address of code is its offset.
        for address, size, name in re.findall(r"(\w+) (\w+) T ([a-z]\w*)", run("nm", "-S")):
            symbol = self.row("symbol", image, int(address, 16), int(size, 16), name)
            location = self.row("location", image, int(address, 16), symbol)
            self.count(self.row("frame", None, location), task, 1)

    def count(self, frame, task, count, flags=0, cpu=0):
        self.db.execute("INSERT INTO sample VALUES(?, ?, ?, ?, ?, ?)"
                        " ON CONFLICT DO UPDATE SET count = count + excluded.count",
                        (frame, task, self.run, cpu, flags, count))
        self.db.execute("UPDATE run SET taken = taken + ? WHERE id = ?", (count, self.run))

    def close(self):
        self.db.commit()
        self.db.close()


def main():
    session = Session(sys.argv[1])
    for line in sys.stdin:
        stack, *numbers = line.split()
        if stack == "run":
            session.begin_run()
        elif stack == "program":
            session.add_program(*numbers)
        else:
            session.add(stack, *map(int, numbers))
    session.close()


if __name__ == "__main__":
    main()
