#!/usr/bin/env bats
# SPDX-License-Identifier: GPL-2.0-or-later
# The answers of x86's hardware counters, on what the guest takes for bare metal. The NMI watchdog
# has one of the counters. Under --icount, a cycle takes a nanosecond at the nominal speed.
# guest: 6.12 -- --cpus 2 --icount 2 --counters amd --bare-metal --module tests/modules/optest
# guest: (latest) -- --cpus 2 --icount 2 --counters intel --bare-metal --module tests/modules/optest

load helpers

setup() {
	begin_test
	load_optest
	limit_rate 100000
}

teardown() {
	set_all_cpus clock-percent 100
	set_all_cpus interrupt-once 0
	[ "$(</proc/sys/kernel/nmi_watchdog)" = 1 ] && end_test
}

# set_all_cpus SETTING VALUE
set_all_cpus() {
	kernel_load 0 "$@"
	kernel_load 1 "$@"
}

# on_cpu CPU LOAD MILLISECONDS: prints a command.
on_cpu() {
	echo "taskset -c $1 sh -c 'echo $2 $3 >/proc/optest'"
}

# expect_close PERCENT FOUND WANTED
expect_close() {
	echo "# $2, where $3 is true" >&3
	judges_shares || return 0
	at_least $((100 - $1)) "$2" "$3"
	at_least $((100 - $1)) "$3" "$2"
}

# Each round of stall-irqs has one stall of 40 ms. The mean is within 3%, and each within its bounds.
expect_stalls_of_40_ms() {
	opreport --stalls --format=json | jq '[.rows[] | select(any(.stack[]; . == "optest_stall_irqs"))]' >stalls.json
	jq -c 'map(del(.stack))' stalls.json
	rounds=$(sed -n 2p /proc/optest)
	expect_close 0 "$(jq length stalls.json)" "$rounds"
	expect_close 3 "$(jq 'map(.duration) | add / length * 1000' stalls.json)" 40
	! judges_shares || jq -e 'all((.duration - 0.04 | fabs) <= .uncertainty + 1e-4 and .not_running == 0)' stalls.json
}

@test "--check finds the counters right, as the sampler and as the clock" {
	screen=$(opcontrol --check) || ! judges_shares || fail "$screen"
	echo "# ${screen//$'\n'/$'\n# '}" >&3
	! judges_shares || has "$screen" "pmu +- +[0-9]+ Hz [0-9.% ]+ right.*nmi-timer +counter +[0-9]+ Hz [0-9.% ]+ right"
}

@test "work with a round of exactly one period gets its share" {
	records=("opcontrol --run")
	[ -z "$OPROFILE_TEST_ALL" ] || records+=("opcontrol --run --nmi-clock=counter --cpu=1" "operf -g" "operf -g -F 1000"
		"opcontrol --run -e "{cycles,cpu-clock}:1000000)
	for record in "${records[@]}"; do
		$record -- sh -c 'echo periodic 8000 >/proc/optest'
		report --children
		expect_shares 2 /proc/optest "$(count ,optest_early, 3)" "$(count ,optest_late, 3)"
	done
}

# Prints three sums over both CPUs, in hundredths of a second: idle time, all counted time, and all time.
cpu_times() {
	awk 'NR == 1 { up = $1 } $1 == "cpu" { print $5 + $6, $2 + $3 + $4 + $5 + $6 + $7 + $8, 200 * up }' /proc/uptime /proc/stat
}

@test "an idle machine is called idle, by the kernel's own count" {
	for record in "opcontrol --run" "operf -s"; do
		screen=$($record -- bash -c "$(declare -f cpu_times); cpu_times >before
			echo shares 300 >/proc/optest; sleep 4; cpu_times >after")
		echo "$screen" && paste before after
		read -r idle counted all < <(paste before after | awk '{ printf "%.0f %.0f %.0f\n", $4 - $1, $5 - $2, $6 - $3 }')
		# While a CPU's tick runs, new kernels count its idle time in ticks. If the host holds the
		# guest still just then, that time is not idle to the kernel, and it has no cycles either.
		still_ms=$((all > counted ? 10 * (all - counted) : 0))
		has "$screen" "cycles, 1000 Hz asked, ([0-9]+) Hz reached while busy.*Samples: +([0-9]+) stored"
		rate=${BASH_REMATCH[1]} samples=${BASH_REMATCH[2]}
		[ "$rate" -le 1150 ]
		at_least 85 "$samples" $((1000 * samples / rate - still_ms))
		has "$screen" "Context: .* idle ([0-9.]+)%"
		expect_close 3 "${BASH_REMATCH[1]}" "$(awk "BEGIN { print 100 * $idle / $all }")"
		has "$screen" "%cycles +function.*The workload ran for only [0-9]+% of the time.*--off-cpu"
	done
}

@test "a low limit on the sample rate hides no stall" {
	limit_rate 3000
	opcontrol --run -- sh -c "$(on_cpu 1 stall-irqs 1000)"
	expect_stalls_of_40_ms
	report --children
	lacks "$header" throttled
	expect_close 5 "$(count ,optest_stall_irqs, 3)" $((40 * rounds))
	[ "$(<"$MAX_RATE")" = 3000 ]
}

@test "operf gives the time in which it was throttled a row of its own" {
	limit_rate 3000
	operf -g -- sh -c "$(on_cpu 1 stall-irqs 1000)"
	report --children
	has "$header" "throttled cycles for 0\.[1-3][0-9] s"
	# A sample of operf stands for 1.047 ms.
	expect_close 5 $((($(count ,optest_stall_irqs, 3) + $(count ',.throttled.,')) * 1047 / 1000)) $((395 * $(sed -n 2p /proc/optest) / 10))
}

@test "a limit of one sample for each scheduler tick is named, and the default does without counters" {
	limit_rate 100
	refused "perf_event_max_sample_rate is too low.*raise it" opcontrol --start --sampler=pmu
	has "$(opcontrol --run -- true)" "Clock: +pacer, as .*the counter .kernel.perf_event_max_sample_rate"
}

@test "--locks takes a counter as its clock, and is right with every CPU busy" {
	screen=$(opcontrol --run --locks -- sh -c "$(on_cpu 0 contend 4000) & $(on_cpu 1 contend 4000); wait")
	has "$screen" "Sampler: +nmi-timer.*Clock: +counter"$'\n'
	lacks "$screen" "pacer|leave one CPU idle"
	report --children
	expect_shares 3 /proc/optest "$(count ,optest_inside, 3)" "$(count ,optest_outside, 3)" \
		"$(count ,_raw_spin_lock_irqsave, 3)"
}

@test "that clock is right on a CPU that keeps going idle, at any speed" {
	for percent in $(amount 25 "25 100 400"); do
		set_all_cpus clock-percent "$percent"
		opcontrol --run --nmi-clock=counter --cpu=1 -- sh -c "$(on_cpu 1 naps 5000)"
		report --children
		cat /proc/optest >truth
		inside=$(count ,optest_inside, 3) outside=$(count ,optest_outside, 3)
		# A tick is a millisecond of the load's own clock.
		expect_close 3 $((inside + outside)) "$(awk 'NR < 3 { n += $1 } END { print int(n / 1000) }' truth)"
		expect_shares 3 truth "$inside" "$outside"
		# A busy host wakes an idle guest late, so some of the naps' ticks can be missing.
		naps=$(($(sed -n 3p truth) / 1000)) rest=$(($(count .) - inside - outside))
		echo "# $rest ticks in $naps ms of naps" >&3
		! judges_shares || at_least 50 $rest $naps
		! judges_shares || at_least 90 $naps $rest
	done
}

@test "stalls are timed rightly when the clock speed changes fourfold" {
	for percent in 25 400; do
		opcontrol --run -- sh -c "$(on_cpu 1 stall-irqs 500); $(on_cpu 1 clock-percent $percent)
			$(on_cpu 1 stall-irqs 1500); $(on_cpu 1 clock-percent 100)"
		expect_stalls_of_40_ms
	done
}

@test "so is the spinning for a lock, with CPUs of different speeds" {
	for case in $(amount pmu:25 "pmu:25 pmu:400 auto:25 auto:400"); do
		# A slow counter needs a higher rate for the same precision.
		opcontrol --run --locks "--sampler=${case%:*}" --frequency=$((${case#*:} < 100 ? 4000 : 1000)) -- sh -c "
			{ sleep 1; $(on_cpu 0 clock-percent "${case#*:}"); } &
			$(on_cpu 1 hog-spinlock 8000) & $(on_cpu 0 victim-spinlock 8000); wait"
		opreport --locks --format=json >locks.json
		expect_close 3 "$(time_under table_lock spinlock waiters victim)" "$(head -n 1 /proc/optest)"
		set_all_cpus clock-percent 100
	done
}

@test "equal loads in runs with different periods get equal shares" {
	# The loads go by the clock, so they are equal only if the daemon cannot preempt them.
	for sampler in $(amount pmu "pmu timer"); do
		opcontrol --run "--sampler=$sampler" --frequency=1000 -- chrt -f 1 sh -c 'echo chain 1000 >/proc/optest'
		opcontrol --run "--sampler=$sampler" --frequency=4000 -- chrt -f 1 dash -c 'echo chain 1000 >/proc/optest'
		report --by=command --under=optest_chain session:previous,current
		has "$header" "Weights: .*of (cycles|nanoseconds)"
		expect_close 3 "$(count ,sh, 2)" "$(count ,dash, 2)"
	done
}

@test "counters that interrupt only once are passed over, or refused by name" {
	set_all_cpus interrupt-once 1
	refused "counters stop interrupting" opcontrol --start --event=cycles:1000000
	has "$(opcontrol --run -- burn 0.3)" "Clock: +pacer, as .*counters stop interrupting.*burn_sixty"
}

@test "the default event stays beside a tracepoint, and each has its contexts" {
	screen=$(opcontrol --run -e default -e sched:sched_switch:1 -- burn 0.5 nap)
	has "$screen" "Sampler: +pmu, cycles every [0-9]+,.*Sampler: +pmu, sched:sched_switch every 1,"
	has "$screen" "Context: +cycles: task.*Context: +sched:sched_switch: task"
	report event:cycles --comm=burn
	[ "$(count .)" -gt 0 ]
}

@test "a counter that perf holds goes on counting, and is named when none is left" {
	background pin_counters 2 >pinned
	await grep opened pinned
	kill -USR1 $!
	await grep enabled pinned
	opcontrol --run -- sh -c 'burn 3 >truth'
	report
	expect_60_30_10 truth burn
	refused "no free hardware counter.*pid $! \(pin_counters 2\).*watchdog" \
		opcontrol --start -e branches:100000 -e branch-misses:100000 -e cache-misses:100000 -e cache-references:100000
	kill -USR1 $!
	await grep -x "ran 100" pinned
}

@test "operf finds the code with interrupts off, and ocount its cycles" {
	operf -- sh -c 'echo irqs-off 3000 >/proc/optest'
	report
	expect_shares 3 /proc/optest "$(count ,optest_inside,)" "$(count ,optest_outside,)"
	ocount -b -f counts -e cycles sh -c 'echo shares 3000 >/proc/optest'
	expect_close 3 "$(grep ^cycles counts | cut -d, -f2)" "$(awk '{ n += $1 } END { printf "%.0f", n * 1000 }' /proc/optest)"
}

# Last, as it moves the test off its CPU. With only one, none stands still in perf's handler.
@test "costly samples do not make the kernel lower the limit on the sample rate" {
	! is_slow_kernel || skip "here perf's own handler is slow enough for that"
	set_online 1 0
	# The kernel's average of the times has to forget what came before.
	echo 25 >/proc/sys/kernel/perf_cpu_time_max_percent
	opcontrol --run --callgraph=0 -- sh -c 'echo chain 1500 >/proc/optest'
	# This allows 10 us for an interrupt, and a stack through a module takes longer.
	echo 25000 >"$MAX_RATE"
	opcontrol --run -- sh -c 'echo chain 1000 >/proc/optest'
	set_online 1 1
	[ "$(<"$MAX_RATE")" = 25000 ]
}
