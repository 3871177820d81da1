#!/usr/bin/env bats
# SPDX-License-Identifier: GPL-2.0-or-later
# The hardware counters of arm64. pmu.bats has those of x86.
# guest: arm64 -- --cpus 2 --icount 2 --module tests/modules/optest

load helpers

# pin COUNT: open that many counters on each CPU, without enabling them.
pin() {
	background pin_counters "$1" >pinned
	pinner=$!
	await grep opened pinned
}

# next_step WORD
next_step() {
	kill -USR1 "$pinner"
	await grep "$1" pinned
}

@test "the cycle counter gives 60/30/10 in a program and a module, and says what it cannot see" {
	load_optest
	opcontrol --start --callgraph=16
	# Long rounds, as reading its own clock takes a noticeable time here.
	burn 5 weights 300 150 50 >truth
	kernel_load 1 shares 4000
	opcontrol --shutdown
	expect_all_accounted
	has "$header" "Sampler: +pmu, cycles.*irqs-off unknown"
	expect_60_30_10 truth burn
	expect_60_30_10 /proc/optest optest
	has "$(opreport --format=folded 2>&1)" "write;el0t_64_sync;[^ ]*vfs_write;[^ ]*optest_sixty "
}

@test "several counters sample at once, beside another user who still counts all the time" {
	only_with_all
	pin 2
	next_step enabled
	opcontrol --run -e cycles:2000000 -e CPU_CYCLES:4000000 -- burn 2
	next_step ran
	grep -x "ran 100" pinned
	report --comm=burn
	printf '2\n1\n' >truth
	expect_shares 3 truth "$(count ',cycles$')" "$(count ',CPU_CYCLES$')"
}

@test "with all counters pinned, their holder and the watchdog are named" {
	pin 7
	next_step enabled
	echo 1 >watchdog
	mount --bind watchdog /proc/sys/kernel/nmi_watchdog
	refused "no free hardware counter.*pid $pinner \(pin_counters 7\) holds 14 perf events.*watchdog" \
		opcontrol --start --event=cycles:1000000
	grep -q "pid $pinner" /var/lib/oprofile/samples/oprofiled.log
	has "$(opcontrol --start 2>&1)" "sampler is timer"
	umount /proc/sys/kernel/nmi_watchdog
	[ "$(<watchdog)" = 1 ]
}

@test "a counter that is taken away in mid-run shows in the report, and is won back" {
	only_with_all
	pin 7
	opcontrol --start --event=cycles:2000000
	next_step enabled
	sleep 1
	next_step ran
	sleep 1
	burn 1
	opcontrol --shutdown
	report
	has "$header" "counter of cycles was taken away for [0-9.]+ s"
	[ "$(count ,burn_sixty,)" -gt 0 ]
}

@test "ocount scales its counts when counters are shared" {
	only_with_all
	ocount -b -f alone -e cycles burn 1
	pin 6
	next_step enabled
	ocount -f shared -e cycles,CPU_CYCLES burn 2
	has "$(<shared)" "Event counts \(scaled\)"
	read -r _ cycles percent < <(grep -w cycles shared | tr -d ,)
	at_least 100 70 "$percent"
	at_least 75 "$cycles" $((2 * $(cut -d, -f2 alone)))
}

@test "a tracepoint at the end of each interrupt does not feed itself" {
	opcontrol --run -e ipi:ipi_exit:1 -e irq:irq_handler_exit:1 -- burn 1
	totals
	[ "$stored" -gt 100 ]
	[ $((stored + lost)) -lt 10000 ]
}

@test "counters that never interrupt are passed over, or refused by name" {
	insmod "$GUEST_MODULES/oprofile.ko" ignore_overflows=1
	refused "never interrupt" opcontrol --start --event=cycles:1000000
	has "$(opcontrol --run -- burn 1)" "Sampler: +timer.*burn_sixty"
}
