#!/usr/bin/env bats
# SPDX-License-Identifier: GPL-2.0-or-later
# The machine stays well, whatever happens to it during a profile.
# guest: 6.12 -- --cpus 3 --module tests/modules/optest --qemu "-cpu qemu64,family=6,model=250"

load helpers

set_online() {
	echo "$2" >"/sys/devices/system/cpu/cpu$1/online"
}

switch_often() {
	for ((i = 0; i < $1; i++)); do
		echo 1 >/dev/oprofile/enable
		echo 0 >/dev/oprofile/enable
	done
}

@test "a CPU newer than the event tables works in every tool, and is named" {
	has "$(ophelp)" 'CPU type "QEMU Virtual CPU.*page-faults'
	has "$(opcontrol --list-events)" context-switches
	opcontrol --run -- burn 0.5
	report
	[ "$(count ,burn_sixty,)" -gt 0 ]
}

@test "starts and stops leave no NMI unclaimed" {
	echo 1 >/proc/sys/kernel/unknown_nmi_panic
	opcontrol --start-daemon --sampler=nmi-timer --frequency=10000
	switch_often "$(amount 100 1000)"
	opcontrol --deinit
	echo 0 >/proc/sys/kernel/unknown_nmi_panic
	lacks "$(dmesg)" "NMI received for unknown"
}

@test "a second sender of NMIs causes no panic" {
	load_optest
	opcontrol --start --sampler=nmi-timer --frequency=4000 --pacer-cpu=2
	echo 1 >/proc/sys/kernel/unknown_nmi_panic
	kernel_load 0 second-sender 4000
	opcontrol --shutdown
	echo 0 >/proc/sys/kernel/unknown_nmi_panic
	[ "$(head -n 1 /proc/optest)" -gt 1000 ]
	expect_all_accounted
	echo "# $(grep absorbed <<<"$header")" >&3
}

@test "someone else's stray NMI is still logged" {
	load_optest
	opcontrol --start --sampler=nmi-timer
	opcontrol --stop
	sleep 0.2
	kernel_load 0 stray-nmi 1
	has "$(dmesg -c)" "NMI received for unknown"
}

@test "a rate that is too high leaves the machine usable, and the report says so" {
	limit=$(</proc/sys/kernel/perf_event_max_sample_rate)
	echo 1000 >/proc/sys/kernel/perf_event_max_sample_rate
	opcontrol --start --event=cpu-clock:50000
	burn 2 >truth
	opcontrol --stop
	report
	has "$header" "every 50000, [0-9]+ Hz reached.*throttled cpu-clock for [0-9.]+ s"
	switch_often "$(amount 10 100)"
	opcontrol --shutdown
	echo "$limit" >/proc/sys/kernel/perf_event_max_sample_rate

	opcontrol --run --sampler=timer --frequency=100000 --cpu=1 -- sh -c 'taskset -c 1 burn 3 >truth'
	report --children
	has "$header" "100000 Hz asked, ([0-9]+) Hz reached"
	judges_shares || return 0
	by_samples=$(($(count ,shares,burn, 3) * 1000000 / BASH_REMATCH[1]))
	timed=$(awk '{ n += $1 } END { print n }' truth)
	at_least 70 $by_samples "$timed"
	at_least 70 "$timed" $by_samples
}

@test "CPUs that are offline at the start, or come and go, are sampled once" {
	for option in --sampler=nmi-timer --sampler=timer --event=cpu-clock:2000000; do
		set_online 2 0
		opcontrol --start --sampler=auto --frequency=500 --separate=cpu $option
		for _ in $(seq "$(amount 5 50)"); do
			set_online 2 1
			set_online 1 0
			set_online 1 1
			set_online 2 0
		done
		set_online 2 1
		opcontrol --save="before$option"
		taskset -c 2 burn 2
		opcontrol --shutdown
		totals "session:before$option" session:current
		[ $((stored + lost)) = "$(received)" ]
		report --by=cpu
		has "$header" "for ([0-9.]+) s"
		asked=$(awk "BEGIN { print 500 * ${BASH_REMATCH[1]} }")
		for cpu in 0 1 2; do
			at_least 50 "$(count "^[^,]*,[^,]*,$cpu,")" "$asked"
			at_least 90 "$asked" "$(count "^[^,]*,[^,]*,$cpu,")"
		done
		report cpu:2
		[ "$(count ,burn_sixty,)" -gt 100 ]
		opcontrol --reset
	done
}

@test "user stacks are read safely in a storm of clones and mappings" {
	opcontrol --start --callgraph=64
	for _ in 1 2 3; do
		background sh -c 'while :; do burn 0.05 mmap; done' >/dev/null
	done
	sleep "$(amount 5 300 debug)"
	opcontrol --shutdown
	expect_all_accounted
	[ "$(count ,burn_sixty,)" -gt 0 ]
}

@test "each allocation of set-up can fail" {
	[ -e /proc/self/fail-nth ] || skip "needs fault injection, which the kernel 'debug' has"
	for kind in failslab fail_page_alloc; do
		echo N >/sys/kernel/debug/$kind/ignore-gfp-wait
		echo 0 >/sys/kernel/debug/$kind/verbose
	done
	# The kernel prints a stack when its own allocations fail, which is no fault.
	dmesg --clear
	dmesg --console-off
	fail_each "$GUEST_MODULES/oprofile.ko" >counts
	dmesg --console-on
	# The loader warns when it cannot link a module's static keys, before that module has run.
	lacks "$(dmesg | grep -E 'BUG|WARNING' | grep -v 'WARNING.* kernel/jump_label\.c:')" .
	sed 's/^/# /' counts >&3
}

# Last, as it cannot be undone.
@test "a kernel that enforces signatures is named as the cause" {
	echo 1 >/sys/module/module/parameters/sig_enforce
	refused "enforces module signatures.*sign-file.*operf" opcontrol --init
	is_gone
}
