#!/usr/bin/env bats
# SPDX-License-Identifier: GPL-2.0-or-later
# scripts/guest itself.

load helpers

teardown() {
	[ ! -S tmux ] || tmux -S tmux kill-server 2>/dev/null || true
}

@test "it passes on output and status, and brings sessions back" {
	run -3 --separate-stderr guest --cpus 3 -- sh -c "nproc; echo trouble >&2
		opcontrol --run -- $workloads/burn 0.5 >/dev/null; exit 3"
	[ "$output" = 3 ]
	[ "${stderr_lines[-1]}" = trouble ]
	report
	has "$header" "on guest"
	[ "$(count ,burn_sixty,)" -gt 0 ]
}

@test "it fails on a crash and on a hang, which costs no session" {
	run -125 guest -- sh -c 'echo c >/proc/sysrq-trigger'
	has "$output" "printed a warning or crashed"
	run -125 guest --timeout 40 -- sh -c "opcontrol --run --save=early -- $workloads/burn 0.3
		opcontrol --start; $workloads/other 0.3; sleep 1000"
	has "$output" "the guest hung"
	report session:early
	[ "$(count ,burn_sixty,)" -gt 0 ]
	report session:system-current
	[ "$(count ,other_sixty,)" -gt 0 ]
}

@test "it refuses what it cannot boot" {
	run -125 guest --kernel nowhere -- true
	has "$output" "no kernel name"
	run -125 guest --cpus 0 -- true
	has "$output" "needs a number"
}

on_screen() {
	tmux -S tmux capture-pane -p | grep -q "$1"
}

@test "without a command, it gives a terminal a shell" {
	run -125 guest </dev/null
	has "$output" "no command given, and no terminal"
	tmux -S tmux new-session -d -x 100 -y 30 "$top/scripts/guest; echo \$? >status" 3>&-
	# That takes a boot, and whatever root's .bashrc does.
	patience=600 await on_screen 'root@guest'
	tmux -S tmux send-keys 'sleep 1000' Enter
	sleep 1
	tmux -S tmux send-keys C-c 'stty size' Enter
	await on_screen '^30 100$'
	tmux -S tmux send-keys 'exit 5' Enter
	await test -s status
	[ "$(<status)" = 5 ]
}

@test "it boots a kernel's build tree, and follows its compiler" {
	only_with_all
	tree=$(build_tree latest)
	grep -qx CONFIG_CC_IS_CLANG=y "$tree/.config"
	has "$(guest --kernel "$tree" --module "$top/tests/modules/before" -- \
		opcontrol --run -- "$workloads/burn" 0.5)" burn_sixty
}

@test "disk and memory follow distinct addresses, not the length of a run" {
	only_with_all
	# A slow CPU takes as many samples in its ten minutes, and the host needs far less time for them.
	guest --cpus 1 --icount 4 --memory 256 -- sh -c "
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
	report
	[ "$(count .)" -ge 500000 ]
}
