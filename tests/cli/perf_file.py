# SPDX-License-Identifier: GPL-2.0-or-later
"""perf_file.py SCENE [ARGUMENT]...: print a perf.data in pipe mode, of a machine called "far".

The scenes hold what the installed perf or this machine cannot record.
"""
import struct
import subprocess
import sys

KERNEL, USER = 1, 2
TEXT, MODULE, BPF = 0xffffffff91000000, 0xffffffffc0400000, 0xffffffffc0800000
PROGRAM = 0x550000000000
IN_KERNEL, IN_USER, IN_USER_LATER = (2**64 - n for n in (128, 512, 640))
# The address, the task, the time, the chain of callers, the CPU and the period.
FIELDS = 1 | 2 | 4 | 32 | 128 | 256
ID_ON_ALL_RECORDS, FREQUENCY = 1 << 18, 1 << 10
PID = 77
clock = iter(range(10**9, 2 * 10**9, 10**6))


def words(*values):
    return struct.pack(f"<{len(values)}Q", *values)


def padded(text):
    return text.encode() + bytes(8 - len(text.encode()) % 8)


def record(kind, body, misc=0):
    return struct.pack("<IHH", kind, misc, 8 + len(body)) + body


def change(kind, body, misc=0):
    return record(kind, body + struct.pack("<IIQQ", PID, PID, next(clock), 0), misc)


def feature(number, text):
    field = padded(text) + bytes(4)
    return record(80, words(number) + struct.pack("<I", len(field)) + field)


def start(attr_size=128):
    attr = struct.pack("<IIQQQQQ", 0, attr_size, 0, 1000, FIELDS, 0, ID_ON_ALL_RECORDS | FREQUENCY)
    return (b"PERFILE2" + words(16) + record(64, attr.ljust(attr_size, b"\0") + words(1)) +
            feature(3, "far") + feature(4, "5.4.0-far") + feature(6, "x86_64"))


def mapping(mode, address, size, offset, path):
    task = struct.pack("<ii", -1 if mode == KERNEL else PID, 0 if mode == KERNEL else PID)
    return change(1, task + words(address, size, offset) + padded(path), mode)


def machine():
    return (mapping(KERNEL, TEXT, 0x1000000, TEXT, "[kernel.kallsyms]_text") +
            mapping(KERNEL, MODULE, 0x4000, 0, "/lib/modules/5.4.0-far/far-nic.ko.xz") +
            change(3, struct.pack("<II", PID, PID) + padded("server")))


def sample(chain, period=1):
    body = words(chain[1]) + struct.pack("<II", PID, PID)
    body += words(next(clock), 0, period, len(chain), *chain)
    return record(9, body, KERNEL if chain[0] == IN_KERNEL else USER)


def kernel_samples():
    """The periods are 600 in the kernel, 300 in a module and 100 in a BPF program."""
    name = padded("bpf_prog_0123456789abcdef_filter")
    return (change(17, words(BPF) + struct.pack("<IHH", 0x100, 1, 0) + name) +
            sample([IN_KERNEL, TEXT + 0x2010, TEXT + 0x1010], 600) +
            sample([IN_KERNEL, MODULE + 0x10, TEXT + 0x1010], 100) * 3 +
            sample([IN_KERNEL, BPF + 8], 100))


def kernel():
    return start() + machine() + kernel_samples()


def losses():
    throttle = change(5, words(10**9, 1, 1)) + change(6, words(2 * 10**9, 1, 1))
    return kernel() + change(2, words(1, 40)) + change(13, words(2)) + throttle


def program(path, offset):
    """One sample at that offset of a file, which has no build ID in the recording."""
    return (start() + machine() + mapping(USER, PROGRAM, 0x100000, 0, path) +
            sample([IN_USER, PROGRAM + int(offset)]))


def newest():
    """Linux 7: a longer description, unknown records, deferred stacks, and padded compression."""
    inner = machine() + mapping(USER, PROGRAM, 0x100000, 0, "/far/server")
    inner += sample([IN_KERNEL, TEXT + 0x2010, IN_USER_LATER, 5])
    inner += sample([IN_KERNEL, TEXT + 0x1010, IN_USER_LATER, 5])
    inner += change(22, words(5, 2, PROGRAM + 0x100, PROGRAM + 0x200)) + change(40, words(1, 2))
    packed = subprocess.run(["zstd", "-c"], input=inner, stdout=subprocess.PIPE, check=True).stdout
    parts = packed[:21], packed[21:]
    return (start(160) + feature(60, "new") + record(99, words(1)) +
            b"".join(record(83, words(len(p)) + p + bytes(-len(p) % 8)) for p in parts))


sys.stdout.buffer.write(globals()[sys.argv[1]](*sys.argv[2:]))
