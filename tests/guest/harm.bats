#!/usr/bin/env bats
# SPDX-License-Identifier: GPL-2.0-or-later
# The machine stays well, whatever happens to it during a profile.
# guest: 6.12 (debug) -- --cpus 3 --module tests/modules/optest --qemu "-cpu qemu64,family=6,model=250"

load helpers

UNKNOWN_NMIS=/sys/module/optest/parameters/unknown_nmis

@test "a CPU newer than the event tables works in every tool, and is named" {
	has "$(ophelp)" 'CPU type "QEMU Virtual CPU.*page-faults'
	has "$(opcontrol --list-events)" context-switches
	opcontrol --run -- burn 0.5
	report
	[ "$(count ,burn_sixty,)" -gt 0 ]
}

@test "starts and stops of the pacer leave no NMI unclaimed" {
	echo 1 >/proc/sys/kernel/unknown_nmi_panic
	opcontrol --start-daemon --nmi-clock=pacer --frequency=10000
	switch_often "$(amount 100 1000)"
	opcontrol --deinit
	echo 0 >/proc/sys/kernel/unknown_nmi_panic
	omits "NMI received for unknown" dmesg
}

@test "a stop ends while the module holds a file that has just been sampled" {
	opcontrol --start-daemon --sampler=timer
	for ((i = 0; i < $(amount 20 200); i++)); do
		cp "$workloads/burn" fresh$i
		echo 1 >/dev/oprofile/enable
		./fresh$i 0.02 >/dev/null
		echo 0 >/dev/oprofile/enable
	done
	opcontrol --shutdown
	totals
	[ "$(count ,fresh)" -gt 0 ]
}

@test "beside a second sender of NMIs, none reaches the handlers of unknown ones" {
	load_optest
	# The second sender aims at CPUs 0 and 1. The latter is the platform timer's in the second round.
	for options in "--pacer-cpu=2" "--pacer-cpu=auto --cpu=1-2"; do
		# shellcheck disable=SC2086
		opcontrol --start --sampler=nmi-timer --frequency=4000 $options
		echo 1 >/proc/sys/kernel/unknown_nmi_panic
		kernel_load 0 second-sender "$(amount 2000 10000)"
		opcontrol --shutdown
		echo 0 >/proc/sys/kernel/unknown_nmi_panic
		[ "$(head -n 1 /proc/optest)" -gt 500 ]
		[ "$(<$UNKNOWN_NMIS)" = 0 ]
		expect_all_accounted
		echo "# $(grep absorbed <<<"$header")" >&3
		opcontrol --reset
	done
}

# Two NMIs that are pending at once become one, so some are lost to the hardware itself.
@test "someone else's stray NMIs still reach those handlers while we sample" {
	load_optest
	opcontrol --start --sampler=nmi-timer --frequency=100
	kernel_load 0 stray-nmi 1500
	sent=$(head -n 1 /proc/optest)
	echo "# $(<$UNKNOWN_NMIS) of $sent" >&3
	at_least 75 "$(<$UNKNOWN_NMIS)" "$sent"
	[ "$(<$UNKNOWN_NMIS)" -le "$sent" ]
	has "$(dmesg -c)" "NMI received for unknown"
}

# Rates depend on the host's load here, so shares.bats and contention.bats judge those.
@test "a rate that is too high leaves the machine usable" {
	limit=$(</proc/sys/kernel/perf_event_max_sample_rate)
	echo 1000 >/proc/sys/kernel/perf_event_max_sample_rate
	for option in --event=cpu-clock:50000 "--sampler=timer --frequency=100000 --cpu=1"; do
		# shellcheck disable=SC2086
		opcontrol --start $option
		taskset -c 1 burn 1
		opcontrol --stop
		switch_often "$(amount 10 100)"
		opcontrol --shutdown
		totals
		[ "$(count ,burn_sixty,)" -gt 0 ]
		opcontrol --reset
		rm /root/.oprofile/daemonrc
	done
	echo "$limit" >/proc/sys/kernel/perf_event_max_sample_rate
}

@test "CPUs that are offline at the start, or come and go, have all their samples counted" {
	for option in --sampler=nmi-timer --sampler=timer --event=cpu-clock:2000000; do
		start_and_replug "$(amount 5 50)" $option
		taskset -c 2 burn 0.5
		opcontrol --shutdown
		expect_all_accounted
		report cpu:2
		[ "$(count ,burn_sixty,)" -gt 0 ]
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

# Last, as it cannot be undone.
@test "a kernel that enforces signatures is named as the cause" {
	echo 1 >/sys/module/module/parameters/sig_enforce
	refused "enforces module signatures.*sign-file.*operf" opcontrol --init
	is_gone
}
