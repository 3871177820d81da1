#!/usr/bin/env bats
# SPDX-License-Identifier: GPL-2.0-or-later
# Stalls are judged against the load's own clock. A period is a millisecond.
# guest: 6.12 -- --cpus 2 --icount 2 --module tests/modules/optest
# guest: (6.1) -- --cpus 2 --icount 2 --counters amd --module tests/modules/optest

load helpers

# record LOAD MILLISECONDS [OPTION]...
record() {
	load_optest
	# shellcheck disable=SC2086
	screen=$(opcontrol --run "${@:3}" -- taskset -c 1 ${prefix:-} sh -c "echo $1 $2 >/proc/optest")
	cat /proc/optest >truth
	opreport --stalls --format=json | jq '[.rows[] | select(any(.stack[]; . == "optest_write"))]' >stalls.json
	echo "$screen"
	jq -c '.[] | del(.stack)' stalls.json
}

# expect_stalls IRQS-OFF FUNCTION: one of 40 ms in each round of the load, every 100 ms.
# The debug kernels run without --icount, where a busy host and the checkers add stalls of their own.
expect_stalls() {
	jq -e --argjson off "$1" --arg name "$2" 'any(.irqs_off == $off and any(.stack[]; . == $name))' stalls.json
	judges_shares || return 0
	jq -e --argjson off "$1" --arg name "$2" --argjson rounds "$(sed -n 2p truth)" \
		'length == $rounds and all(.irqs_off == $off and .cpu == 1 and .command == "sh" and any(.stack[]; . == $name))' stalls.json
	# Only what follows the first proof counts. A request to reschedule comes up to 3 ms and two ticks late,
	# and a tick takes up to one and a half times the mean.
	jq -e --argjson rate "$(opreport --format=json | jq '.events[0].rate')" 'all(.duration <= 0.0412 and
		.duration + .uncertainty >= 0.0398 and .duration > 0.037 - 2 * 1.5 / $rate and (.period - 0.1 | fabs) < 0.005)' stalls.json
	echo "# ms: $(jq -c 'map(.duration * 1e4 | round / 10)' stalls.json)" >&3
}

@test "each stall with interrupts off is found, and timed" {
	record stall-irqs 1000
	expect_stalls true optest_stall_irqs
	has "$screen" "Stalls: +[0-9]+ over 10 ms"
	! judges_shares || has "$screen" "the longest is [^ ]+ ms with interrupts off in optest_"
	has "$screen" "opreport --stalls"
}

@test "so is each stretch of kernel code that does not schedule, under either sampler" {
	for sampler in nmi-timer timer; do
		record stall-preempt 1000 --sampler=$sampler
		expect_stalls false optest_stall_preempt
	done
}

@test "the scheduler never asks a real-time task to give way, and its stalls are found too" {
	background taskset -c 1 sh -c 'while :; do :; done'
	prefix='chrt --fifo 1' record stall-preempt 500
	expect_stalls false optest_stall_preempt
}

@test "400 sections of 100 us are no stall, though nearly every sample is in one" {
	judges_shares || skip "without --icount, there are real stalls too"
	record short-sections 500
	report --context=irqs-off --comm=sh
	off=$(count .)
	report --comm=sh
	at_least 50 "$off" "$(count .)"
	jq -e 'length == 0' stalls.json
}

# fight: two tasks spin for one mutex. Prints the context switches, and their microseconds with it.
# The daemon stands still meanwhile, as its first flush and its unwind tables take 5 to 8% of a CPU.
fight() {
	local task
	kill -STOP "$(daemon_pid)"
	while pgrep --runstates R,D opinspect >/dev/null; do sleep 0.1; done
	for task in 0 1; do
		taskset -c $task sh -c 'sleeps() { grep ^voluntary /proc/$$/status; }
			before=$(sleeps); echo fight 3000 >/proc/optest; echo $before $(sleeps)' &
	done | awk '{ n += $4 - $2 } END { print n }'
	kill -CONT "$(daemon_pid)"
	sed -n 1p /proc/optest
}

@test "the search for stalls does not send a mutex's spinners to sleep" {
	judges_shares || skip "this kernel is too slow to tell"
	load_optest
	echo 200 >/sys/module/optest/parameters/stall_us
	opcontrol --start --callgraph=32
	read -r switches held < <(fight | xargs)
	opcontrol --shutdown
	opcontrol --start --callgraph=32 --timeline
	read -r more_switches still_held < <(fight | xargs)
	echo 40000 >/sys/module/optest/parameters/stall_us
	echo "# $switches sleeps and $held us without it; $more_switches and $still_held with it" >&3
	at_least 98 "$still_held" "$held"
	# The counting itself sleeps a few times. The mutex changes hands 13,000 times.
	[ "$more_switches" -le $((switches + 20)) ]
}

@test "the time in which a CPU did not run is not blamed on its code" {
	record lost-cpu 500
	jq -e 'any(.not_running > 0.03)' stalls.json
	! judges_shares || jq -e 'all(.duration < 0.015 and .not_running > 0.03)' stalls.json
}

@test "the daemon keeps times only when asked to, in at most 4 bytes a sample" {
	session=/var/lib/oprofile/samples/current/profile.db
	opcontrol --start --callgraph=16
	burn 0.2
	opcontrol --shutdown
	refused "has no times" opreport --time=0-1 $session
	opcontrol --reset
	opcontrol --start --timeline
	stress-ng --quiet --temp-path /run --timeout 1 --fork 1 --pipe 1
	opcontrol --shutdown
	totals --time=0- $session
	[ "$(count .)" = "$stored" ]
	bytes=$(sqlite3 -readonly $session 'SELECT sum(length(times)) FROM timeline')
	echo "# $bytes bytes for $stored samples" >&3
	[ "$bytes" -le $((4 * stored)) ]
}
