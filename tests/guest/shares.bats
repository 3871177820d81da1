#!/usr/bin/env bats
# SPDX-License-Identifier: GPL-2.0-or-later
# Loads whose answer is known. The guest's clock counts instructions, so that a busy host does not
# bend the answer, and each run is long enough for its limit to be four standard deviations.
# guest: 6.12 -- --cpus 2 --icount 2 --module tests/modules/optest
# guest: (6.1) -- --cpus 2 --icount 2 --counters intel --module tests/modules/optest

load helpers

@test "60/30/10 in a module, the classic way" {
	load_optest
	opcontrol --init
	opcontrol --setup --no-vmlinux --callgraph=32
	opcontrol --start
	kernel_load 1 shares 4000
	opcontrol --shutdown
	expect_all_accounted
	expect_60_30_10 /proc/optest optest
	has "$(opreport -l 2>/dev/null)" "optest +optest_sixty"
}

@test "60/30/10 in a PIE program" {
	opcontrol --run -- sh -c 'burn 4 >truth'
	report
	expect_60_30_10 truth burn
}

@test "60/30/10 in a shared library, with the timer" {
	only_with_all
	opcontrol --run --sampler=timer -- sh -c "burn 4 library $workloads/libburn.so >truth"
	report
	expect_60_30_10 truth library
	at_least 100 "$(count ',library_.*,libburn.so')" "$(count ,library_)"
}

@test "60/30/10 while another thread loops on mmap" {
	only_with_all
	opcontrol --run -- sh -c 'burn 5 mmap >truth'
	report --comm=burn
	expect_60_30_10 truth burn
	at_least 99.5 "$(($(count .) - $(count ',.unknown.,.unknown')))" "$(count .)"
}

@test "two programs in a pipe ping-pong on one CPU keep their own samples" {
	mkfifo there back
	opcontrol --run -- taskset -c 1 sh -c 'burn 10 ping-pong 3<>there <>back >truth &
		other 10 ping-pong 3<>back <>there >other-truth ; wait'
	report --by=symbol,command
	expect_60_30_10 truth burn
	expect_60_30_10 other-truth other
	spinner='_(sixty|thirty|ten)'
	[ "$(count ",burn$spinner,other,|,other$spinner,burn,")" = 0 ]
	opreport --format=folded 2>/dev/null >stacks
	grep -qE "^burn;.*burn$spinner" stacks
	run -1 grep -E "^burn;.*other$spinner|^other;.*burn$spinner" stacks
}

@test "the default sampler names the code under spin_lock_irqsave, on each CPU" {
	load_optest
	# The daemon's first flush and its unwind tables take up to 65 million instructions, once. Here
	# that is a quarter of a second, so the report of a run of five seconds may rightly warn of it.
	for cpu in 0 1; do
		screen=$(opcontrol --run --image-path="$GUEST_MODULES" -- \
			taskset -c $cpu sh -c 'echo irqs-off 8000 >/proc/optest')
		has "$screen" "Sampler: +$([ -n "$GUEST_COUNTERS" ] && echo pmu || echo nmi-timer)"
		has "$screen" "optest_inside +optest +optest_critical"
		! judges_shares || lacks "$screen" warning
		report
		expect_shares 3 /proc/optest "$(count ,optest_inside,)" "$(count ,optest_outside,)"
	done
}

@test "timer puts that time on the unlock, and warns" {
	load_optest
	for cpu in 0 1; do
		opcontrol --run --sampler=timer -- taskset -c $cpu sh -c 'echo irqs-off 1500 >/proc/optest'
		report
		has "$header" "irqs-off unknown.*warning: blind spot: [3-9][0-9]% of the busy"
		[ "$(count ,optest_inside,)" = 0 ]
		at_least 30 "$(count unlock_irqrestore)" "$(count 'unlock_irqrestore|optest_outside')"
	done
	has "$(opreport --callers='*spin_unlock_irqrestore')" optest_critical
}

@test "with no CPU free, the pacer warns" {
	load_optest
	opcontrol --run --nmi-clock=pacer -- sh -c 'for cpu in 0 1; do
		taskset -c $cpu sh -c "echo contend 3000 >/proc/optest" & done; wait'
	report
	has "$header" "warning: the pacer"
}

@test "work that repeats at the sampling period gets its true share" {
	only_with_all
	load_optest
	for sampler in nmi-timer timer; do
		opcontrol --run --sampler=$sampler -- sh -c 'echo periodic 5000 >/proc/optest'
		report --children
		expect_shares 3 /proc/optest "$(count ,optest_early, 3)" "$(count ,optest_late, 3)"
	done
}

@test "a rate that is too high is lowered, and the report gives the rate that was reached" {
	limit_rate 1000
	opcontrol --run --event=cpu-clock:50000 -- burn 0.5
	limit_rate 100000
	report
	has "$header" "every 50000, [0-9]+ Hz reached.*throttled cpu-clock for [0-9.]+ s"

	opcontrol --run --sampler=timer --frequency=100000 --cpu=1 -- sh -c 'taskset -c 1 burn 1 >truth'
	report --children
	has "$header" "100000 Hz asked, ([0-9]+) Hz reached"
	[ "${BASH_REMATCH[1]}" -lt 100000 ]
	judges_shares || return 0
	by_samples=$(($(count ,shares,burn, 3) * 1000000 / BASH_REMATCH[1]))
	timed=$(awk '{ n += $1 } END { print n }' truth)
	at_least 70 $by_samples "$timed"
	at_least 70 "$timed" $by_samples
}

# At this rate, the limit on a sample's cost lowers the rate more for a deep stack than for others.
@test "a rate that sags for a part of the run draws a warning" {
	only_with_all
	load_optest
	opcontrol --run --sampler=timer --frequency=100000 --cpu=1 -- \
		taskset -c 1 sh -c 'echo deep 400 >/proc/optest; burn 0.4'
	report
	! judges_shares || has "$header" "warning: the sampling rate was uneven"
	opcontrol --run --sampler=timer --cpu=1 --callgraph=0 -- taskset -c 1 sh -c 'echo deep 2000 >/proc/optest; burn 2'
	! judges_shares || opreport --format=json | jq -e '.uneven_percent < 1'
}

# With counted instructions, a sample can land on any of them.
@test "remembered unwinding agrees with the kernel's unwinder, frame for frame" {
	[ "$GUEST_KERNEL" != debug ] || skip "this kernel unwinds by frame pointers"
	opcontrol --init
	echo 1 >/sys/module/oprofile/parameters/check_unwinder
	echo vfs_write >/sys/kernel/tracing/set_ftrace_filter
	! grep -qw function_graph /sys/kernel/tracing/available_tracers ||
		echo function_graph >/sys/kernel/tracing/current_tracer
	opcontrol --run --locks --frequency=4000 --nmi-clock=pacer -- stress-ng -q --temp-path /dev/shm \
		--timeout "$(amount 2 15)" --fork 1 --mmap 1 --sock 1 --dir 1 --pipe 1
	echo nop >/sys/kernel/tracing/current_tracer
	echo "# $(</sys/module/oprofile/parameters/checked_steps) steps" >&3
	[ "$(</sys/module/oprofile/parameters/checked_steps)" -gt 50000 ]
	# The unwinder has a notice of its own for a sample in the tracer's return trampoline.
	omits orc_cache dmesg
}
