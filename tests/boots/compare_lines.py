#!/usr/bin/python3
# SPDX-License-Identifier: GPL-2.0-or-later
"""compare_lines.py VMLINUX LINES.json FOLDED: hold our answers against llvm-symbolizer's.

In both reports, the name of a command is the offset of its one address from _stext.
"""
import json
import os
import subprocess
import sys


def output_of(*command, text=None):
    return subprocess.run(command, input=text, capture_output=True, text=True, check=True).stdout


def main(vmlinux, lines_path, folded_path):
    addresses = {}
    for line in output_of("nm", "--defined-only", vmlinux).splitlines():
        address, _, name = line.split()
        addresses.setdefault(name, set()).add(int(address, 16))
    (start,) = addresses["_stext"]
    with open(lines_path, encoding="utf-8") as file:
        rows = json.load(file)["rows"]
    with open(folded_path, encoding="utf-8") as file:
        stacks = [line.rsplit(" ", 1)[0].split(";") for line in file]
    chains = {stack[0]: [name.split("@")[0].removesuffix(" [inlined]")
                         for name in stack[1:]] for stack in stacks}
    answers = output_of("llvm-symbolizer-14", "--output-style=JSON", "--obj", vmlinux,
                        text="".join(f"{start + int(row['command']):#x}\n" for row in rows))
    wrong = 0
    for row, answer in zip(rows, answers.splitlines(), strict=True):
        frames = json.loads(answer)["Symbol"]
        host, *inlined = [frame["FunctionName"] for frame in reversed(frames)]
        our_host, *our_inlined = chains[row["command"]]
        theirs = (os.path.normpath(frames[0]["FileName"]), frames[0]["Line"], inlined)
        ours = (os.path.normpath(row["file"] or ""), row["line"] or 0, our_inlined)
        # A new task's first return address follows padding, for which llvm has no function.
        same_host = not host or addresses[our_host] & addresses.get(host, set())
        if ours != theirs or not same_host:
            wrong += 1
            print("#", row["command"], our_host, ours, "but", host, theirs)
    print(f"# {len(rows) - wrong} of {len(rows)} addresses agree")
    return wrong or len(rows) < 2000


if __name__ == "__main__":
    sys.exit(bool(main(*sys.argv[1:])))
