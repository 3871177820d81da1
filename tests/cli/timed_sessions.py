# SPDX-License-Identifier: GPL-2.0-or-later
"""Sessions with known times. As a program: timed_sessions.py FILE, with lines on standard input.

"STACK FROM TO [FLAGS [CPU]]" adds a sample in the middle of each millisecond from FROM to TO.
"stall FROM TO IRQS-OFF CPU" adds a stall. Stacks are those of sessions.py.
"""
import os
import sys

import sessions

MILLISECOND = 10**6
TICK_NS = MILLISECOND // 2
SEES_ALL = 1 | 2 | 4 | 16 | 1024


def packed(number):
    """Unsigned LEB128, as libdb/timeline.h has it."""
    return bytes([number]) if number < 128 else bytes([number & 127 | 128]) + packed(number >> 7)


class TimedSession(sessions.Session):
    template = os.path.join(os.path.dirname(__file__), "../fixtures/format-2.db")
    tables = sessions.Session.tables + "object detail timeline stall".split()
    more_columns = {"run": ("hpet", "", 0), "event": ("nanoseconds", SEES_ALL, 0), "task": (None,)}
    length = 0

    def count(self, frame, task, span, flags=0, cpu=0):
        sample = self.db.execute("INSERT INTO sample VALUES(NULL, ?, ?, 1, ?, ?, ?)",
                                 (frame, task, cpu, flags, len(span))).lastrowid
        first = packed(2 * (2 * span[0] + 1)) + packed(4 * sample)
        self.db.execute("INSERT INTO timeline VALUES(NULL, ?, ?, ?)",
                        (cpu, TICK_NS, first + (packed(4) + packed(0)) * (len(span) - 1)))
        self.db.execute("UPDATE run SET taken = taken + ?", (len(span),))
        self.length = max(self.length, span.stop * MILLISECOND)

    def add_stall(self, start, end, irqs_off, cpu):
        self.db.execute("INSERT INTO stall VALUES(1, ?, ?, ?, ?, ?, 0)", (
            cpu, irqs_off, start * MILLISECOND, (end - start) * MILLISECOND, TICK_NS))

    def close(self):
        self.db.execute("UPDATE run SET duration_ns = ?, cpu_ns = taken * ?",
                        (self.length, MILLISECOND))
        self.db.execute("UPDATE event SET interrupts = (SELECT taken FROM run)")
        super().close()


def main():
    session = TimedSession(sys.argv[1])
    for line in sys.stdin:
        stack, *numbers = line.split()
        start, end, *rest = map(int, numbers)
        if stack == "stall":
            session.add_stall(start, end, *rest)
        else:
            session.add(stack, range(start, end), *rest)
    session.close()


if __name__ == "__main__":
    main()
