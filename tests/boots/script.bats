#!/usr/bin/env bats
# SPDX-License-Identifier: GPL-2.0-or-later
# scripts/guest itself.

load helpers

@test "it passes on output and status, and brings sessions back" {
	run -3 --separate-stderr guest --cpus 3 -- sh -c "nproc; echo trouble >&2
		opcontrol --run -- $workloads/burn 0.5 >/dev/null; exit 3"
	[ "$output" = 3 ]
	[ "${stderr_lines[-1]}" = trouble ]
	report
	has "$header" "on guest"
	[ "$(count ,burn_sixty,)" -gt 0 ]
}

@test "it fails on a crash and on a hang" {
	run -125 guest -- sh -c 'echo c >/proc/sysrq-trigger'
	has "$output" "printed a warning or crashed"
	run -125 guest --timeout 25 -- sleep 1000
	has "$output" "the guest hung"
}

@test "it refuses what it cannot boot" {
	run -125 guest --kernel nowhere -- true
	has "$output" "no kernel name"
	run -125 guest --cpus 0 -- true
	has "$output" "needs a number"
}

@test "it boots a kernel's build tree" {
	only_with_all
	tree=$(build_tree latest)
	has "$(guest --kernel "$tree" -- opcontrol --run -- "$workloads/burn" 0.5)" burn_sixty
}

@test "disk and memory follow distinct addresses, not the length of a run" {
	only_with_all
	guest --cpus 1 --memory 256 -- sh -c "
		opcontrol --start --callgraph=32 >/dev/null
		for seconds in 60 540; do
			$workloads/burn \$seconds >/dev/null
			opcontrol --dump
			awk '/VmHWM/ { print \$2 }' /proc/\$(cat /var/lib/oprofile/lock)/status
			sqlite3 /var/lib/oprofile/samples/current/profile.db 'PRAGMA page_count'
		done" >figures
	mapfile -t figures <figures
	echo "# KiB of memory and pages of disk after 1 and 10 minutes: ${figures[*]}" >&3
	[ "${figures[2]}" -le $((2 * figures[0])) ]
	[ "${figures[3]}" -le $((4 * figures[1])) ]
}
