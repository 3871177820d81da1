#!/usr/bin/env bats
# SPDX-License-Identifier: GPL-2.0-or-later
# The examples in the manual and in --help.
# guest: (6.12) -- --cpus 2 --module tests/modules/before

load helpers

# Stand-ins for the reader's own files, and for what a guest lacks.
prepare() {
	mkdir bin
	printf '#!/bin/sh\nexec "$@"\n' >bin/sudo
	printf '#!/bin/sh\nexec ./server 0.3\n' | tee load slow-client >bin/make
	chmod +x bin/* load slow-client
	cp "$workloads/burn" server
	cp "$GUEST_MODULES/edited.ko" .
	PATH=$PWD/bin:$PATH
}

run_examples() {
	sed 's/mymodule/edited/g' >examples
	[ -s examples ]
	bash -ex examples >output 2>&1 || fail "$(tail -n 20 output)"
}

@test "everyday tasks" {
	prepare
	sed -n '/^```sh$/,/^```$/{/^```/d; p}' "$top"/docs/{tasks,stacks}.md |
		run_examples
}

@test "the examples of each tool" {
	prepare
	for tool in operf ocount ophelp optop opcontrol opreport opannotate opgprof oparchive opimport; do
		[ $tool != opreport ] || echo "opcontrol --start --keep=1; opcontrol --snapshot; opcontrol --shutdown"
		[ $tool != opreport ] || echo "opcontrol --run --off-cpu --locks --memory --calls=syscalls -- sh -c 'insmod edited.ko; rmmod edited; sync edited.ko; make'"
		$tool --help 2>&1 | sed '1,/^Examples:/d'
	done | run_examples
}

@test "the example of oprofilefs(5)" {
	opcontrol --init
	sed -n '/^\.nf/,/^\.fi/{/^\./d; s/\\-/-/g; p}' "$top/docs/man/oprofilefs.5" | run_examples
	[ -s stream ]
}
