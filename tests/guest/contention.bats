#!/usr/bin/env bats
# SPDX-License-Identifier: GPL-2.0-or-later
# Two CPUs fight for a lock with interrupts off, and the third is idle.
# guest: 6.1 6.12 -- --cpus 3 --icount 2 --module tests/modules/optest

load helpers

# contend CPU CPU [OPTION]...
contend() {
	load_optest
	opcontrol --run "${@:3}" -- sh -c "for cpu in $1 $2; do
		taskset -c \$cpu sh -c 'echo contend 3000 >/proc/optest' & done; wait"
	report --children
}

expect_truth() {
	! judges_shares || lacks "$header" warning
	expect_shares 3 /proc/optest "$(count ,optest_inside, 3)" "$(count ,optest_outside, 3)" \
		"$(count ,_raw_spin_lock_irqsave, 3)"
}

@test "holder, outside and spinner are right with CPU 0 idle" {
	contend 1 2
	expect_truth
}

@test "holder, outside and spinner are right with CPU 1 idle" {
	contend 0 2
	expect_truth
}

@test "holder, outside and spinner are right with CPU 2 idle" {
	contend 0 1
	expect_truth
}

@test "a pacer that is fixed on a contending CPU draws a warning" {
	contend 0 1 --pacer-cpu=0
	has "$header" "warning: the pacer"
}

@test "--cpu leaves the other CPUs alone" {
	nmis() { awk '$1 == "NMI:" { print $2 }' /proc/interrupts; }
	before=$(nmis)
	opcontrol --start --cpu=1-2 --separate=cpu
	has "$(grep Cpus_allowed_list "/proc/$(daemon_pid)/status")" "1-2"
	sleep 1
	opcontrol --shutdown
	[ "$(nmis)" = "$before" ]
	[ "$(</dev/oprofile/stats/cpu0/sample_received)" = 0 ]
	has "$(opreport 2>/dev/null)" $'cpu:1\\| +cpu:2\\|\n'
}
