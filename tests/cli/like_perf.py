# SPDX-License-Identifier: GPL-2.0-or-later
"""like_perf.py FILE: fail unless opreport and perf agree on the samples and periods in FILE.

They are compared by event, command and image.
"""
import collections
import json
import re
import subprocess
import sys

LINE = re.compile(r"\s*(.*?)\s+(\d+)\s+(\S+):\s+[0-9a-f]+\s+\((.*)\)")


def output(*command):
    return subprocess.run(command, check=True, stdout=subprocess.PIPE, stderr=subprocess.DEVNULL,
                          text=True, errors="replace").stdout


def image(name):
    """The two tools have their own words for the kernel, modules and generated code."""
    if name.startswith("[kernel.kallsyms]") or name.endswith("vmlinux"):
        return "vmlinux"
    if name.startswith(("anon (", "/tmp/perf-", "//anon")):
        return "anon"
    if name.startswith("bpf_prog_"):
        return "bpf"
    module = re.fullmatch(r".*/([^/]*)\.ko(\.\w+)?|\[(.*)\]", name)
    name = (module[1] or module[3]).replace("-", "_") if module else name
    return "unknown" if name == "unknown_kernel" else name


def add(sums, event, command, path, samples, period):
    # perf names a thread by its number if it knows no better.
    key = event, re.sub(r"^:-?\d+$", "", command), image(path)
    sums[key][0] += samples
    sums[key][1] += period


path = sys.argv[1]
ours, theirs = (collections.defaultdict(lambda: [0, 0]) for _ in range(2))
for line in output("perf", "script", "-f", "-G", "--no-itrace", "-F", "comm,period,event,ip,dso",
                   "-i", path).splitlines():
    command, period, event, name = LINE.match(line).groups()
    add(theirs, event, command, name, 1, int(period))
report = json.loads(output("opreport", "--format=json", "--by=event,command,image", path))
for row in report["rows"]:
    add(ours, row["event"], row["command"], row["path"], row["samples"], row["period"])
for key in sorted(ours.keys() | theirs.keys()):
    if ours[key] != theirs[key]:
        print(key, "we have", ours[key], "and perf", theirs[key])
sys.exit(ours != theirs or not ours)
