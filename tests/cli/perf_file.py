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
RAW, BRANCHES, REGISTERS, IDENTIFIER, CGROUP = 1 << 10, 1 << 11, 1 << 12, 1 << 16, 1 << 21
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


def event(number, fields, attr_size=128, branches=0, registers=0):
    attr = struct.pack("<IIQQQQQ", 0, attr_size, 0, 1000, fields, 0, ID_ON_ALL_RECORDS | FREQUENCY)
    attr = attr.ljust(72, b"\0") + words(branches, registers)
    return record(64, attr.ljust(attr_size, b"\0") + words(number))


def start(events=event(1, FIELDS), processor="x86_64"):
    return (b"PERFILE2" + words(16) + events +
            feature(3, "far") + feature(4, "5.4.0-far") + feature(6, processor))


def mapping(mode, address, size, offset, path):
    task = struct.pack("<ii", -1 if mode == KERNEL else PID, 0 if mode == KERNEL else PID)
    return change(1, task + words(address, size, offset) + padded(path), mode)


def machine():
    return (mapping(KERNEL, TEXT, 0x1000000, TEXT, "[kernel.kallsyms]_text") +
            mapping(KERNEL, MODULE, 0x4000, 0, "/lib/modules/5.4.0-far/far-nic.ko.xz") +
            change(3, struct.pack("<II", PID, PID) + padded("server")))


def sample(chain, period=1, first=b"", rest=b""):
    body = first + words(chain[1]) + struct.pack("<II", PID, PID)
    body += words(next(clock), 0, period, len(chain), *chain) + rest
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
    return (start(event(1, FIELDS, 160)) + feature(60, "new") + record(99, words(1)) +
            b"".join(record(83, words(len(p)) + p + bytes(-len(p) % 8)) for p in parts))


def oversized():
    """The record of a BPF program has garbage after its time."""
    name = padded("bpf_prog_0123456789abcdef_filter")
    body = words(BPF) + struct.pack("<IHH", 0x100, 1, 0) + name
    body += struct.pack("<IIQQ", PID, PID, next(clock), 0) + words(2**61, 2**61, 2**61)
    return start() + machine() + record(17, body) + sample([IN_KERNEL, BPF + 8])


def late_fields():
    """The cgroup comes after branch counters, which another event asked for, and SIMD registers."""
    fields = FIELDS | IDENTIFIER | BRANCHES | REGISTERS | CGROUP
    events = event(1, fields, branches=8, registers=3) + event(2, fields, branches=8 | 1 << 19)
    group = record(80, words(17) + struct.pack("<II8sII", 1, 8, b"group", 0, 2))
    cgroup = record(19, words(9) + padded("/far.slice") + words(PID, next(clock), 0, 1))
    branches, registers = words(2, *[5] * 8), words(6, 5, 5, 2, 3, 1, 1, *[5] * 7)
    return (start(events) + group + cgroup +
            sample([IN_KERNEL, TEXT], first=words(1), rest=branches + registers + words(9)))


def leaf(path, *offsets):
    """arm64, with the link register: a leaf, its caller, and the one before that."""
    leaf_at, caller, outer = (PROGRAM + int(offset, 16) for offset in offsets)
    return (start(event(1, FIELDS | REGISTERS, registers=1 << 30), "aarch64") + machine() +
            mapping(USER, PROGRAM, 0x100000, 0, path) +
            sample([IN_USER, leaf_at, outer + 4], rest=words(2, caller + 4)) +
            sample([IN_USER, caller, outer + 4], rest=words(2, caller + 4)))


def off_cpu():
    """As perf 7 writes them: a wait of 0.7 s, and a sum of 0.2 s."""
    def wait(time, length):
        raw = struct.pack("<II", PID, PID) + words(length, 2, IN_USER, PROGRAM + 16, 0) + bytes(4)
        return record(9, words(0, 0, time, 0, 1) + struct.pack("<I", len(raw)) + raw, USER)

    name = record(78, words(2, 1) + padded("offcpu-time"))
    return (start(event(1, FIELDS & ~32 | RAW)) + name + machine() +
            mapping(USER, PROGRAM, 0x100000, 0, "/far/server") +
            wait(3 * 10**9, 7 * 10**8) + wait(2**64 - 2**32, 2 * 10**8))


def android():
    """simpleperf has a record of 70,000 bytes, and tells of an ID later."""
    fields = FIELDS | IDENTIFIER
    large = struct.pack("<IHH", 32769, 1, 70000 - 65536) + bytes(70000 - 8)
    return (start(event(1, fields) + event(2, fields)) + large + record(32774, words(1, 1, 8)) +
            sample([IN_KERNEL, TEXT], first=words(8)))


def mappings(count):
    """Each lies below the one before it, and has a sample."""
    global clock
    clock = iter(range(10**9, 2 * 10**9))
    places = range(PROGRAM + int(count) * 8192, PROGRAM, -8192)
    return start() + machine() + b"".join(
        mapping(USER, at, 4096, 0, "//anon") + sample([IN_USER, at]) for at in places)


def zeros():
    """2 GiB of them, compressed."""
    blocks = ((131072 << 3 | 2).to_bytes(3, "little") + b"\0") * 8192
    return start() + record(81, b"\x28\xb5\x2f\xfd\x00\x58" + blocks) + record(81, blocks)


sys.stdout.buffer.write(globals()[sys.argv[1]](*sys.argv[2:]))
