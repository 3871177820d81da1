#!/usr/bin/env bats
# SPDX-License-Identifier: GPL-2.0-or-later
# optop, and a comparison of two builds of a module.
# guest: (6.12) -- --cpus 2 --icount 2 --module tests/modules/before --module tests/modules/after

load helpers

shows() {
	tmux -S socket capture-pane -p | grep -E "$1"
}

hides() {
	! shows "$1"
}

press() {
	tmux -S socket send-keys "$@"
}

@test "optop follows the load, opens callers, filters, saves, and cleans up" {
	judges_shares || skip "this kernel's checks can be hotter than the load"
	background taskset -c 1 burn 3600
	tmux -S socket new-session -d -x 100 -y 30 'optop; echo "status $?" >ended' 3>&-
	await shows "burn_sixty"
	press a p p
	await shows "CPU: 1 +Time: since the start"
	await sh -c 'tmux -S socket capture-pane -p | sed -n 5p | grep burn_sixty'
	press Enter
	await shows "100.00 +burn +called by shares" || fail "$(shows .)"
	press Enter c c
	await shows "Context: softirq"
	hides burn_sixty
	press c c c c a
	await shows burn_sixty
	kill $!
	await hides burn_sixty
	press s
	await shows "Saved as oprofile_data/samples/top-"
	press q
	await grep -x "status 0" ended
	is_gone
	[ ! -e /run/oprofile/top ]
	report oprofile_data/samples/top-*
	lacks "$header" "incomplete|being recorded"
	[ "$(count ,burn_sixty,)" -gt 0 ]
}

@test "optop cleans up when it is killed, and leaves a running profile running" {
	for signal in HUP KILL; do
		background optop --batch >pages
		await grep function pages
		kill -$signal $!
		await is_gone
	done
	opcontrol --start
	background burn 3600
	has "$(optop --batch --iterations=1 --rows=3)" "^[0-9]{4}-[0-9-]{5} [0-9:]{8}[.][0-9]{3} .*samples shown.*burn_sixty"
	has "$(opcontrol --status)" "^Daemon running"
}

@test "optop leaves no scratch session when it is stopped as it starts" {
	# One that SIGKILL left would end the wait below too soon.
	rm -rf /run/oprofile/top
	background optop --batch >pages
	timeout 60 sh -c 'until [ -d /run/oprofile/top ]; do :; done'
	kill -TERM $!
	wait $!
	is_gone
	[ ! -e /run/oprofile/top ]
}

@test "--diff marks the function that a rebuild made slower, and not its neighbour" {
	only_with_all
	judges_shares || skip "without --icount, runs differ too much"
	# Under --icount on Linux 7, a timer on the idle CPU, be it perf's or the pacer's, can stall that
	# CPU for as long as the other is busy. The drain there would then be late for runs this long.
	for build in before after; do
		opcontrol --run --sampler=timer --cpu=1 --save=$build --repeat=5 -- \
			sh -c "insmod $GUEST_MODULES/$build/edited.ko init_ms=0 rounds=150 && rmmod edited"
	done
	run -1 --separate-stderr opreport --diff --fail-above=10 --under=edited_changed before after
	run -0 opreport --diff before after image:edited
	grep -E "total|edited_" <<<"$output" | sed 's/^/# /' >&3
	has "$output" $'\nMORE [^\n]* edited +edited_changed\n'
	has "$output" $'\n     [^\n]* edited +edited_steady'
	lacks "$output" "only sampling noise|very wide"
}
