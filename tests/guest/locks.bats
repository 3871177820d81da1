#!/usr/bin/env bats
# SPDX-License-Identifier: GPL-2.0-or-later
# A victim's waits are judged against its own clock, and must go to the hog. Where the kernel knows
# of the hypervisor, a spinlock's waiters pass no tracepoint. Where it does not, the clock is the
# pacer, which needs a fourth CPU that is idle.
# guest: 6.12 -- --cpus 3 --icount 2 --module tests/modules/optest
# guest: (6.1) -- --cpus 4 --icount 2 --bare-metal --module tests/modules/optest
# guest: (latest) -- --cpus 3 --icount 2 --counters intel --bare-metal --module tests/modules/optest

load helpers

# record LOAD...: each on a CPU of its own, or on the CPU before it if it is written "+LOAD".
record() {
	local load cpu=-1 script='' length=${milliseconds:-500} options=()
	# With KASAN and lockdep, the loads take seconds to start, and the daemon is slow.
	! is_slow_kernel || length=3000 options=(--frequency=200)
	load_optest
	for load; do
		[[ $load = +* ]] || cpu=$((cpu + 1))
		script+="taskset -c $cpu sh -c 'echo ${load#+} $length >/proc/optest' & "
	done
	screen=$(opcontrol --run --locks "${options[@]}" -- sh -c "$script wait")
	cat /proc/optest >truth
	echo "$screen"
	lacks "$screen" "were lost|too many|does not add up"
	opreport --locks --format=json >locks.json
}

@test "a spinlock, in a task and in an interrupt" {
	record hog-spinlock victim-spinlock
	expect_victim table_lock spinlock
	record hog-irq victim-irq
	expect_victim table_lock spinlock
	has "$(opreport --locks=table_lock --by=command)" ".hardirq."
}

@test "a spinlock with two victims, on every CPU" {
	only_with_all
	record hog-spinlock victim-spinlock victim-spinlock
	expect_victim table_lock spinlock
}

@test "an rwlock's readers and writers" {
	only_with_all
	record hog-rwlock-r victim-rwlock-r
	expect_victim table_rwlock rwlock:R
	record hog-rwlock-w victim-rwlock-w
	expect_victim table_rwlock rwlock:W
}

@test "a mutex that is spun for" {
	record hog-mutex victim-mutex
	expect_victim table_mutex mutex
	has "$screen" "table_mutex +mutex +victim .[0-9]+%. +hog .[0-9]+%.*seen [0-9]+x"
	has "$(opreport --locks=table_mutex)" "waiters, and their callers.*victim.*holders, and their callers.*hog.*waits from.*#"
}

@test "a mutex with a queue of sleepers, beside other work on every CPU" {
	only_with_all
	record hog-sleepy +shares victim-sleepy +victim-sleepy +hog-spinlock victim-sleepy
	expect_holder table_mutex mutex hog
}

@test "the sleepers in a queue are not blamed for each other's waits" {
	record hog-sleepy victim-sleepy +victim-sleepy victim-sleepy
	expect_victim table_mutex mutex
}

@test "an rwsem's readers, and its writers whether they spin or sleep" {
	only_with_all
	record hog-rwsem-r victim-rwsem-r
	expect_victim table_rwsem rwsem:R
	record hog-rwsem-w victim-rwsem-w victim-rwsem-w
	expect_victim table_rwsem rwsem:W
	record hog-reader victim-reader
	expect_victim table_rwsem rwsem:W
}

@test "a per-CPU rwsem and an rt_mutex" {
	only_with_all
	record hog-percpu victim-percpu
	expect_victim table_percpu pcpu-sem:R
	record hog-rt_mutex victim-rt_mutex
	expect_victim table_rt_mutex rt_mutex
}

@test "nested locks each have their own holder" {
	only_with_all
	record hog-nested victim-mutex
	expect_victim table_mutex mutex outer_hog
	record hog-nested victim-spinlock
	expect_victim table_lock spinlock
}

@test "many locks of one kind make one row, and no address is stored" {
	record hog-array victim-array
	expect_victim 'buckets[]' mutex
	[ "$(lock_row 'buckets[]' mutex .instances)" = 16 ]
	record hog-heap victim-heap
	# The row is called after the first waiter, and the hog can be that too.
	name=$(jq -r '.rows[0].lock' locks.json)
	has "$name" '^(victim|hog)\(\)$'
	expect_victim "$name" mutex
	! judges_shares || has "$screen" "victim.. x16 +mutex"
	omits "ffff[0-9a-f]{12}|,-[0-9]{10}" sqlite3 oprofile_data/samples/current/profile.db ".dump object detail sample"
}

# A victim's clock also counts the time in which its stack is taken. A queue makes that a small part.
@test "short waits are sampled without bias, and the report says so" {
	only_with_all
	milliseconds=3000 record victim-slow-turns +victim-slow-turns{,,}
	! judges_shares || has "$screen" "~[0-9]+ .*table_mutex.*were sampled"
	! judges_shares || expect_victim table_mutex mutex take_turn take_turn
}

@test "threads that map and unmap wait for mmap_lock" {
	opcontrol --run --locks -- waiter mappers 300
	opreport --locks=mmap_lock --format=json >locks.json
	# While the CPUs take turns, much of the spinning is for a lock that nobody holds.
	held() {
		jq "[.rows[].holders[] | select($1).ns] | add" locks.json
	}
	at_least 75 "$(held 'any(.stack[]; test("mmap|munmap|fault"))')" "$(held '.symbol | startswith("[") | not')"
	[ "$(time_under mmap_lock rwsem:W holders __vm_munmap)" -gt 0 ]
	[ "$(time_under mmap_lock rwsem:W waiters vm_mmap_pgoff)" -gt 0 ]
	# libc has no frame pointers, so only unwind tables lead from it to the thread's function.
	for side in waiters holders; do
		at_least 90 "$(jq "[.rows[].${side}[] | select(.stack | index(\"map_touch_unmap\")).ns] | add" locks.json)" \
			"$(jq "[.rows[].${side}[] | select(.stack | index(\"mmap\") or index(\"munmap\") or index(\"map_touch_unmap\")).ns] | add" locks.json)"
	done
}

@test "a directory's lock is one row, called after its place in the inode" {
	[ -e /sys/kernel/btf/vmlinux ] || skip "this kernel has no BTF"
	mkdir /dev/shm/storm
	opcontrol --run --locks -- sh -c 'cd /dev/shm/storm && exec waiter storm 500'
	opreport --locks --format=json >locks.json
	[ "$(jq -c '[.rows[] | select(.type == "rwsem:W" and any(.waiters[].stack[]; . == "do_unlinkat" or . == "path_openat")).lock]' \
		locks.json)" = '["inode.i_rwsem"]' ]
}

@test "a deadlock has rows, with the stacks of both sides" {
	load_optest
	length=$(! is_slow_kernel && echo 1 || echo 10)
	opcontrol --run --locks --frequency=100 -- sh -c "
		for side in 1 2; do
			sh -c 'echo deadlock 0 >/proc/optest' >/dev/null 2>&1 3>&- & echo \$! >>pids
		done; sleep $length" >screen
	# That frees the other one too.
	kill -KILL "$(head -n 1 pids)"
	has "$(<screen)" "as in a deadlock"
	opreport --locks --format=json >locks.json
	for lock in table_mutex buckets; do
		[ "$(lock_row $lock mutex '[.unfinished_ns > 0.5e9, (.waiters, .holders | max_by(.ns).symbol)]')" = \
			'[true,"take_both","take_both"]' ]
	done
}

@test "with every CPU busy, few holders are unknown" {
	opcontrol --run --locks -- taskset -c 0-2 stress-ng --quiet --temp-path /run --timeout 1 --pipeherd 2 --fork 2 --dentry 2
	read -r unknown all < <(opreport --locks --format=json |
		jq -r '[.rows[].holders[]] | [(map(select(.symbol == "[unknown]")), .) | map(.ns) | add // 0] | @tsv')
	echo "# $unknown of $all ns are unknown" >&3
	! judges_shares || at_least 85 $((all - unknown)) "$all"
	# A tick may give a waiter its stack on the way into the scheduler.
	opreport --locks --format=json | jq -e '[.rows[] | select(.type | test("mutex|rwsem")).waiters[].stack | index("schedule")] | any | not'
}

@test "a plain run that spins points to --locks, which refuses what it could not follow" {
	load_optest
	length=$(! is_slow_kernel && echo 200 || echo 5000)
	has "$(opcontrol --run -- sh -c "taskset -c 0 sh -c 'echo hog-spinlock $length >/proc/optest' &
		taskset -c 1 sh -c 'echo victim-spinlock $length >/proc/optest'; wait")" "is spinning for locks.*--run --locks"
	refused "has no locks.*--locks" opreport --locks
	refused "does not go with --cpu" opcontrol --run --locks --cpu=0 -- true
	refused "does not go with --event" opcontrol --run --locks --event=cpu-clock -- true
	refused "is an option of --run" opcontrol --start --locks
}
