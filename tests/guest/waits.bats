#!/usr/bin/env bats
# SPDX-License-Identifier: GPL-2.0-or-later
# Waits are judged against what the loads measured themselves.
# guest: 6.1 -- --cpus 2 --icount 1 --module tests/modules/optest
# guest: (arm64) -- --cpus 2 --icount 1 --module tests/modules/optest
# guest: (6.12) -- --cpus 2 --icount 1 --counters amd --module tests/modules/optest

load helpers

# record LOAD...: its times go to the file "truth".
record() {
	screen=$(opcontrol --run --off-cpu --frequency=200 -- sh -c 'exec waiter "$@" >truth' sh "$@")
	lacks "$screen" "were lost|too many|does not add up"
	opreport --waits --format=json >waits.json
}

needs_operf() {
	judges_shares || skip "on this kernel, operf cannot keep up with every switch"
	command -v operf >/dev/null || skip "this guest has no operf"
}

@test "a client's long waits for its server outweigh its many naps" {
	record chain 20
	expect_chain 20
	has "$screen" " 20 +[0-9.]+ m?s +asleep +client +(anon_)?pipe_read +server: (anon_)?pipe_write"
	has "$screen" "[0-9.]+ s +.- server was asleep in hrtimer_nanosleep"$'\n'"[0-9. ]+ s +.- until a hardirq: hrtimer_wakeup"
	[ "$(waits '.command == "opcontrol"' length)" = 0 ]
	# Other tasks may be wakers, but have no rows of their own.
	lacks "$screen" "(runnable|asleep|blocked|[0-9] m?s| 0)  +(oprofiled|kworker)"
	[ "$(waits '.command == "client" and .state == "asleep" and (.symbol | endswith("pipe_read"))' \
		'all(.stack | index("be_client")) and all(.waker.stack | index("start"))')" = true ]
}

@test "a wake-up from an interrupt is not charged to the task that it stops" {
	background burn 100 >/dev/null
	record chain 5
	naps='.command == "server" and .symbol == "hrtimer_nanosleep" and .state == "asleep"'
	[ "$(waits "$naps" 'map(.waker | .context, .command) | unique | join(" ")')" = '"[hardirq] hardirq"' ]
	[ "$(waits "$naps" 'any(.[].waker.stack[]; test("burn|shares"))')" = false ]
}

@test "a futex" {
	only_with_all
	record futex 20
	expect_waited 1 '.command == "sleeper" and (.symbol | contains("futex"))'
	has "$(waits '.command == "sleeper"' '.[0] | [.symbol, .waker.stack[-1]] | join(" ")')" "futex.* futex_wake"
}

@test "more runners than CPUs are runnable" {
	taskset -p -c 1 $BASHPID
	record crowd 150
	awk '{ n += $1 } END { print n }' truth >sum && mv sum truth
	expect_waited 1 '.command == "runner" and .state == "runnable" and
		(.stack | index("run_in_crowd"))'
}

@test "a task that exits wakes its parent, and has all of its own time" {
	only_with_all
	record reap 300
	expect_waited 1 '.symbol == "do_wait"'
	has "$(waits '.symbol == "do_wait" and .state == "asleep"' '.[0].waker | [.command, .stack[]] | join(" ")')" '^"worker .*do_exit.*do_notify_parent"$'
	report --state=running --by=command
	at_least 95 "$(count ,worker,)" 300e6
	# With KASAN and lockdep, its start and exit take long too.
	! judges_shares || at_least 95 300e6 "$(count ,worker,)"
}

# The load cannot time these waits: the scheduler counts a part of each wake-up as its CPU time.
# So the truth is ftrace's, in microseconds: from each switch out in fsync to the next switch in.
trace_waits_in_fsync() {
	local tracer=/sys/kernel/tracing/instances/truth event
	mkdir $tracer
	echo mono >$tracer/trace_clock
	echo 'prev_comm == "waiter" || next_comm == "waiter"' >$tracer/events/sched/sched_switch/filter
	for event in sched/sched_switch ext4/ext4_sync_file_{enter,exit}; do
		echo 1 >"$tracer/events/$event/enable"
	done
	"$@"
	awk 'match($0, / [0-9]+\.[0-9]+: /) { time = substr($0, RSTART, RLENGTH) + 0 }
		/waiter.*ext4_sync_file_/ { inside = /_enter/ }
		/prev_comm=waiter/ { left = time }
		/next_comm=waiter/ && inside { total += time - left }
		END { printf "%d\n", total * 1e6 }' $tracer/trace >truth
	rmdir $tracer
}

@test "fsync on ext4 on a loop device" {
	modprobe -a loop ext4 crc32c_generic 2>/dev/null || true
	command -v mkfs.ext4 >/dev/null && grep -qw ext4 /proc/filesystems && [ -e /dev/loop-control ] ||
		skip "this guest has no ext4 or no loop devices"
	truncate -s 32M disk
	mkfs.ext4 -q disk
	mkdir mounted
	mount -o loop disk mounted
	trace_waits_in_fsync opcontrol --run --off-cpu --frequency=200 -- sh -c 'cd mounted && exec waiter fsync 20'
	umount mounted
	opreport --waits --format=json >waits.json
	expect_waited 1 '.stack | index("ext4_sync_file")'
	[ "$(waits '.state == "blocked" and (.stack | index("ext4_sync_file"))' \
		'any(.waker.command | startswith("jbd2"))')" = true ]
	# The journal's thread waits for the device, whose worker ends the request.
	has "$(waits '.waker.command // "" | startswith("jbd2")' 'max_by(.ns).chain | map(.command + " " + .state) | join(", ")')" \
		'^"jbd2[^,]* (running|runnable|blocked, (kworker|ksoftirqd|.softirq))'
	[ "$(waits '.symbol | test("^(wait_for_co|out_of_line_wait|bit_wait|io_schedule)")' length)" = 0 ]
}

@test "a chain is of the waits in the chosen time alone" {
	opcontrol --run --off-cpu -- sh -c 'relay 10 100 naps:20000 && sleep 0.5 && relay 5 100 spins:20000'
	for period in -0.6:asleep 0.6-:running; do
		opreport --waits --format=json --time="${period%:*}" >waits.json
		! judges_shares ||
			[ "$(waits '.command == "front"' 'max_by(.ns).chain[0].state')" = "\"${period#*:}\"" ]
	done
}

@test "a thousand sleepers share their waker's stack, and no other's" {
	load_optest
	kernel_load 1 herd 0
	alone=$(sed -n 1p /proc/optest)
	opcontrol --run --off-cpu --frequency=10 -- taskset -c 1 sh -c 'echo herd 0 >/proc/optest'
	watched=$(sed -n 1p /proc/optest)
	echo "# interrupts were off for $alone us alone, and for $watched us with --off-cpu" >&3
	opreport --waits --comm=sheep,goat --format=json >waits.json
	for kind in sheep:optest_wake_sheep goat:optest_wake_goats; do
		[ "$(waits ".command == \"${kind%:*}\" and (.waker.stack // [] | index(\"${kind#*:}\"))" 'map(.count) | add')" = 500 ]
	done
	! judges_shares || at_least 77 "$alone" "$watched"
}

@test "a thread that makes an exec, and one whose CPU goes offline, have their own totals" {
	only_with_all
	opcontrol --run --off-cpu -- sh -c 'echo 0 >/sys/devices/system/cpu/cpu1/online && exec waiter usurp 300'
	echo 1 >/sys/devices/system/cpu/cpu1/online
	report --state=running --by=command
	! judges_shares || [ "$(count ,migration/1,)" -lt 150000000 ]
	# The leader has slept until the exec, and its heir then once more, under the same ID.
	opreport --waits --format=json >waits.json
	! judges_shares || [ "$(waits '.state == "asleep"' 'map(.ns) | add | . > 0.88e9 and . < 0.95e9')" = true ]
}

@test "each thread's states add up to the run, and tasks that never wake have their stacks" {
	load_optest
	background sleep 1000
	background sh -c 'echo hang 60000 >/proc/optest'
	await grep -q '^State:.D' "/proc/$!/status"
	screen=$(opcontrol --run --off-cpu --frequency=200 --duration=0.5)
	has "$screen" "woken by"$'\n'" +[0-9.]+ s +1 .* blocked +sh +optest_hang +.still waiting."
	has "$screen" "idle threads wait for work"
	lacks "$screen" "asleep +(sleep|kworker|kthreadd)"
	has "$(opreport --waits --comm=sleep)" "asleep +sleep +hrtimer_nanosleep"
	opreport --waits --format=json >waits.json
	[ "$(waits '.state == "blocked" and .command == "sh"' '.[0].stack | index("optest_write") >= 0')" = true ]
	# Threads that live throughout. None has more than the run, and these have all of it.
	opreport --by=tid --state=running,runnable,asleep,blocked --format=json >lives.json
	jq -e --argjson last $! '.rows[0].ns as $most |
		.rows | map(select(.tid == (1, 2, $last))) | length == 3 and all(.ns > 0.999 * $most)' lives.json
	! judges_shares || jq -e '.rows[0].ns / .duration / 1e9 | . > 0.98 and . < 1.02' lives.json
}

@test "short waits are sampled without bias, and the report says so" {
	record short "$(! is_slow_kernel && echo 15000 || echo 500)"
	expect_short_waited 1 '.stack | index("await_slow")'
	expect_short_waited 2 '.stack | index("await_quick")'
	! judges_shares || has "$screen" "short waits, which were sampled.*~[0-9]+ .*is an estimate"
}

@test "threads that come and go leave no entry behind" {
	count=$(! is_slow_kernel && amount 2000 100000 || echo 200)
	record threads "$count"
	# This view has the totals of threads, but not how many each of its rows sums up.
	file=oprofile_data/samples/current/profile.db
	totals=$(sqlite3 $file "SELECT sql FROM sqlite_schema WHERE name = 'thread_states'" |
		sed -n 's/^CREATE VIEW thread_states AS SELECT d.weight AS ns/SELECT s.count/p')
	[ "$(sqlite3 $file "SELECT sum(count) FROM ($totals) WHERE state = 'running' AND command = 'waiter'")" -ge "$count" ]
}

@test "thousands of sleeping threads all have their totals and their stacks" {
	only_with_all
	count=$(! is_slow_kernel && amount 1000 10000 || echo 100)
	background waiter herd "$count" >ready
	await grep -q ready ready
	opcontrol --run --off-cpu --frequency=200 --duration=0.1
	opreport --waits --comm=waiter --format=json >waits.json
	[ "$(waits 'any(.stack[]; test("sys_(pause|ppoll)"))' 'map(.count) | add')" = $((count + 1)) ]
}

@test "operf sees the same waits and wakers" {
	needs_operf
	operf --off-cpu sh -c 'exec waiter chain 20 >truth'
	opreport --waits --format=json >waits.json
	expect_chain 20
}

@test "operf without privileges has the times, and says what is missing" {
	only_with_all
	needs_operf
	echo 2 >/proc/sys/kernel/perf_event_paranoid
	cp "$(command -v waiter)" /dev/shm
	mkdir -m 777 /dev/shm/own
	screen=$(cd /dev/shm/own && as_nobody operf --off-cpu ../waiter futex 20)
	has "$screen" "waits have no stacks.*waits have no wakers"
	head -n 1 <<<"$screen" >truth
	opreport --waits --format=json --session-dir=/dev/shm/own/oprofile_data >waits.json
	expect_waited 1 '.command == "sleeper"'
}

@test "--off-cpu is refused where it could not follow a thread" {
	refused "does not go with --cpu" opcontrol --run --off-cpu --cpu=0 -- true
	refused "is an option of --run" opcontrol --start --off-cpu
	opcontrol --run -- true
	refused "has no waits.*--off-cpu" opreport --waits
}
