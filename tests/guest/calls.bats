#!/usr/bin/env bats
# SPDX-License-Identifier: GPL-2.0-or-later
# Calls and deferred work. scenes.bash has the random ones.
# guest: 6.12 (latest) -- --cpus 2 --icount 2 --module tests/modules/optest
# guest: (6.1) -- --cpus 2 --icount 2 --counters amd --module tests/modules/optest
# guest: (arm64) -- --cpus 2 --icount 2 --module tests/modules/optest

load helpers
load scenes

# call NAME FILTER [OPTION]...: applies a filter of jq to the row of that call.
call() {
	opreport --calls="$1" --format=json "${@:3}" | jq -c '.rows[0] | del(.spread)' | tee /dev/stderr | jq -e "$2"
}

sees_irqs_off() {
	[ "$GUEST_KERNEL" != arm64 ]
}

@test "calls are counted and timed, and the slow ones have their reason" {
	sees_irqs_off || OPROFILE_SEEDS=${OPROFILE_SEEDS:-4 5}
	judge_scenes call 1 4
}

@test "deferred work goes to the command that has asked for it" {
	sees_irqs_off || OPROFILE_SEEDS=${OPROFILE_SEEDS:-5 9}
	judge_scenes request 1 6
}

@test "system calls have exact counts, and those that never return are told apart" {
	background dd if=/dev/zero of=/dev/null bs=1 count=3000000
	screen=$(opcontrol --run --calls=syscalls -- sh -c 'chrt -f 1 dd if=/dev/zero of=/dev/null bs=1 count=20000 status=none; exec sleep 0.2')
	has "$screen" "20000 .* write"
	has "$screen" "the slowest|opreport --calls=[a-z]"
	call write '.count == 20000 and .kind == "syscall" and .slowest[0].ns == .max_ns'
	# Nothing preempts a write, and it takes far less time than a sample. So those with a sample in them are the slowest.
	! judges_shares || call write '.slow.disturbed and all(.slow.parts[]; .estimated | not)'
	call exit_group '.count == 0 and .unfinished == 2'
	call clock_nanosleep '.count == 1 and .ns >= 2e8 and .usual.parts[0].state == "asleep" and .usual.parts[0].ns > 1.99e8'
	call write '.count > 20000' --comm=dd
	[ "$(sqlite3 oprofile_data/samples/current/profile.db "SELECT sum(count) FROM calls WHERE name = 'write' AND in_workload AND command = 'dd'")" = 20000 ]
	has "$(opreport --by=syscall --waits --comm=sleep)" "clock_nanosleep"
	has "$(opreport --by=syscall --comm=dd --during=write)" " write"
	omits " read" opreport --by=syscall --comm=dd --during=write
	refused "no call of 'wrte' was timed.*write" opreport --during=wrte
	refused "counted by command" opreport --calls --time=0-0.1
}

@test "a 32-bit program's system calls have their own names" {
	[ "$GUEST_KERNEL" != arm64 ] || skip "there is no 32-bit program for arm64"
	opcontrol --run --calls=syscalls -- burn-32 0.05
	call exit_group:32 '.unfinished == 1'
	call write:32 '.count >= 1'
}

@test "--during and --slower-than filter samples, waits and locks, and stacks pass the return probes" {
	load_optest
	opcontrol --run --locks --calls='optest_cal?,calls_write' -- sh -c '
		echo task spins 100 20000 200 1 1000 >/proc/optest_calls
		echo holder - 200 5000 1 0 60 >/proc/optest_calls &
		echo task locks 100 0 100 0 2000 >/proc/optest_calls; wait'
	opreport --format=folded --during=optest_call --slower-than=15ms >slow
	has "$(<slow)" "calls_write;optest_call;optest_call;(be_slow;)?optest_rare_work"
	omits "trampoline[^ ]*;optest_" opreport --format=folded
	judges_shares || skip "the rest needs a faster kernel"
	has "$(<slow)" "vfs_write;[^ ]*calls_write;optest_call"
	lacks "$(<slow)" "optest_usual_work"
	has "$(opreport --waits --during=optest_call)" "blocked .* optest_call +sh: [_a-z]*mutex_unlock"
	# A call ends when the return probe runs, and a task can be preempted on the way there.
	opreport --waits --during=optest_call --format=json |
		jq -e 'all(.rows[].stack; any(IN("optest_call", "arch_rethook_trampoline")))'
	has "$(opreport --calls=optest_call --slower-than=1ms)" "waiting for optest_call_mutex mutex, held by optest_keep_mutex"
}

@test "--diff --calls tells a longer tail from noise" {
	load_optest
	for slow in 1000 1000 3000; do
		opcontrol --run --calls=optest_call -- sh -c "echo task spins 20 $slow 50 0 3000 >/proc/optest_calls"
		[ ! -e oprofile_data/samples/previous ] ||
			opreport --diff --calls --format=json previous current | jq -r '.rows[0] | "\(.p50); \(.p99)"' >>verdicts
	done
	has "$(opreport --diff --calls previous current)" "3000 +3000  calls of optest_call"
	judges_shares || skip "this kernel is too slow to judge the tails"
	[ "$(<verdicts)" = $'within the noise; within the noise\nwithin the noise; slower' ]
}

@test "a probed call may sleep through the unloading, and its module may go in mid-run" {
	load_optest
	opcontrol --run --calls=optest_call --duration=1 -- sh -c 'echo task hangs 0 0 1 1 1 >/proc/optest_calls & echo $! >pid; sleep 1.2'
	started+=("$(<pid)")
	is_gone
	call optest_call '.count == 0 and .unfinished == 2 and .slowest[0].unfinished'
	kill -KILL "$(<pid)"
	await is_dead "$(<pid)"
	opcontrol --run --calls=optest_call -- sh -c 'echo task spins 10 10 1 0 50 >/proc/optest_calls; rmmod optest'
	call optest_call '.count == 50'
}

@test "calls beyond the probes' room are counted as missed" {
	load_optest
	opcontrol --run --calls=optest_call -- sh -c 'for task in $(seq 45); do
		echo task sleeps 0 3000000 1 99 1 >/proc/optest_calls & done; wait'
	call optest_call '.count + .missed == 4500'
	! judges_shares || call optest_call '.missed > 0'
}

@test "what cannot be probed is refused, with the cause" {
	refused "no function called 'vfs_writ'.*vfs_write.*inlined" opcontrol --run --calls=vfs_writ -- true
	refused "the profiler itself runs through irq_work_queue" opcontrol --run --calls=irq_work_queue -- true
	refused "op_session_start is the profiler's own" opcontrol --run --calls=op_session_start -- true
	refused "allows no probe on|not safe to trace" opcontrol --run --calls=notifier_call_chain -- true
	refused "at most 128" opcontrol --run --calls='s*' -- true
	# The latest kernels no longer have that switch.
	if echo 0 >/proc/sys/kernel/ftrace_enabled; then
		refused "no probe would fire" opcontrol --run --calls=vfs_write -- true
		echo 1 >/proc/sys/kernel/ftrace_enabled
	fi
	is_gone
}

@test "work that several have asked for, and writeback, have no known requester" {
	load_optest
	opcontrol --run --deferred -- sh -c "$(defer_as heavy 0 shared 5000 100) & $(defer_as light 1 shared 5000 100); wait"
	opreport --format=json --by=requester --under=optest_shared_job | jq -e '.rows[0] | .requester == "[unknown]" and .percent > 70'
	truncate -s 64M disk && mkfs.ext4 -q disk && mkdir mounted
	modprobe -a loop ext4 2>/dev/null || true
	mount -o loop disk mounted || skip "this kernel has no loop device with ext4"
	opcontrol --run --deferred --frequency=4000 -- sh -c 'dd if=/dev/zero of=mounted/a bs=4k count=6000 status=none; sync -f mounted'
	umount mounted
	opreport --format=json --by=requester --under=wb_writeback --context=task | jq -r ".rows[].requester" >rows
	has "$(<rows)" "^.unknown.$"
}

@test "a timer keeps its requester when its CPU goes offline" {
	load_optest
	opcontrol --run --deferred -- sh -c "$(defer_as heavy 1 requeued 2000 200) &
		for _ in 1 2 3; do sleep 0.05; echo 0 >/sys/devices/system/cpu/cpu1/online; echo 1 >/sys/devices/system/cpu/cpu1/online; done; wait"
	opreport --format=json --by=requester --under=optest_job --context=task | jq -c '.rows[] | [.requester, .samples]' >rows
	has "$(<rows)" '^\["heavy",[0-9]+\]$'
}

@test "a chain of waits says whom the worker was working for" {
	load_optest
	opcontrol --run --deferred -- sh -c "$(defer_as heavy 0 work 5000 40)"
	has "$(opreport --waits --comm=heavy)" "kworker.* was running in .*, for heavy"
	has "$(opreport --callers=optest_job)" "process_(one_work|scheduled_works).*queue_.*optest_request.*vfs_write"
}
