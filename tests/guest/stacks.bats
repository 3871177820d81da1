#!/usr/bin/env bats
# SPDX-License-Identifier: GPL-2.0-or-later
# The module follows user stacks through code without frame pointers.
# guest: 6.12 -- --cpus 1 --icount 1
# guest: (arm64) -- --cpus 1 --icount 2
# guest: (latest) -- --cpus 1 --icount 1 --counters intel

load helpers
load ../stacks

record() {
	opcontrol --run -- "$@" >/dev/null
}

only_on_x86() {
	[ "$GUEST_KERNEL" != arm64 ] || skip "the arm64 guest lacks these programs"
}

# seconds AMOUNT: the debug kernels run by the host's clock, so a load needs longer for its samples.
seconds() {
	if is_slow_kernel; then echo 3; else echo "$1"; fi
}

@test "the stacks of sqlite3 are whole from its first sample on, also in the kernel" {
	record sqlite3 :memory: "$(sql_load 20000)"
	expect_whole 97 --comm=sqlite3
	record sqlite3 /run/test.db 'PRAGMA synchronous = off; CREATE TABLE t(x);' \
		"$(yes 'INSERT INTO t VALUES(randomblob(9000));' | head -n 300)"
	expect_whole 97 --comm=sqlite3 --kernel-only
}

@test "a sample in a retpoline has the function that made the indirect call as its caller" {
	grep -qi 'Mitigation: Retpolines' /sys/devices/system/cpu/vulnerabilities/spectre_v2 || skip "this kernel uses no retpolines"
	opcontrol --run --frequency=10000 -- dd if=/dev/zero of=/dev/null bs=1 count=300000
	opreport --format=folded --comm=dd 2>/dev/null | grep ';__x86_indirect_thunk_[a-z0-9]* ' >rows
	has "$(<rows)" ';vfs_read;__x86_indirect_thunk'
	has "$(<rows)" ';vfs_write;__x86_indirect_thunk'
	lacks "$(<rows)" '(\[cut\]|__pfx_[a-z_]*|read_zero|write_null);__x86_indirect_thunk'
}

@test "the stacks of python3 and xz are whole" {
	only_with_all
	only_on_x86
	record /usr/bin/python3 -c "$(python_load 100)"
	expect_whole 97 --comm=python3
	head -c 200000 /usr/bin/python3 >input
	record xz input
	expect_whole 97 --comm=xz
}

@test "the stacks of fio, which has many libraries, are whole" {
	only_with_all
	only_on_x86
	judges_shares || skip "on this kernel, its tables can take longer than the ten seconds that a start waits"
	record fio --name=mix --directory=/dev/shm --size=8m --rw=randrw --time_based --runtime=1
	expect_whole 97 --comm=fio
	expect_whole 97 --comm=fio --kernel-only
}

@test "stacks go through prologues, stubs, the vDSO, realigned frames and signals" {
	# Its table is ready, as it is running.
	background odd_frames sleeps 600
	OWN_STACK=yes expect_odd_frames "$(seconds 0.15)"
	has "$(opreport --format=folded 2>&1)" ";outer;stubs;pthread_testcancel@plt [0-9]"
}

@test "a frame pointer leads back to another stack" {
	record odd_frames switches 0.2
	root=';main;outer;switches;on_stack'
	# There a frame record may lie anywhere in its frame, so it does not give the caller's stack pointer.
	[ "$GUEST_KERNEL" != arm64 ] || root=';\[cut\]'
	expect_stacks ';leaf' "$root"';on_lower_stack;on_stack;on_higher_stack;leaf'
}

@test "the stubs of lld and mold, which have no unwind entries, have their callers" {
	only_with_all
	only_on_x86
	for linker in lld mold; do
		record odd_frames-$linker stubs "$(seconds 0.6)"
		expect_stacks '^odd_frames.*@plt ' ';main;outer;(stubs;pthread_testcancel|.*clock_gettime|.*strto[a-z_]*)@plt '
	done
}

@test "the frames are those that perf finds in copies of the stacks" {
	only_with_all
	only_on_x86
	[[ $GUEST_KERNEL = 6.1* && $GUEST_KERNEL != *debug ]] || skip "perf is too slow or too old for this kernel"
	background sh -c 'sleep 600 | sqlite3'
	# With a mapping for each allocation, every caller of malloc() causes a fault.
	opcontrol --run -e page-faults:1 -- env MALLOC_MMAP_THRESHOLD_=0 MALLOC_TOP_PAD_=0 \
		perf record -q -e page-faults:u -c 1 --call-graph dwarf,16384 --no-buildid-cache -m 8192 -- \
		sqlite3 :memory: 'CREATE TABLE t(x UNIQUE); INSERT INTO t VALUES(1)' >/dev/null
	# In code without an unwind entry, such as _init, perf finds no caller at all.
	perf script --no-inline -F ip,dso | awk 'NF { stack = stack " " $1 } /libsqlite3/ { wanted = 1 }
		!NF { if (wanted && stack ~ / .* /) print stack; stack = ""; wanted = 0 }' | sort -u >theirs
	sqlite3 oprofile_data/samples/current/profile.db "WITH RECURSIVE up(at, path) AS (
		SELECT stack, '' FROM samples WHERE command = 'sqlite3' UNION
		SELECT caller, printf('%s %x', path, address) FROM up JOIN stacks ON stack = at)
		SELECT path FROM up WHERE at IS NULL" | sort >ours
	echo "# $(wc -l <theirs) stacks" >&3
	[ "$(wc -l <theirs)" -ge 200 ]
	omits . comm -23 theirs ours
}

@test "a compile of short-lived processes has whole stacks" {
	only_with_all
	only_on_x86
	record make -s -j2 -C "$top" "O=$PWD" "$PWD"/obj/lib/base/{array,strings,table,text,file,cpus}.o
	expect_whole 90 --workload
}

@test "a program that was running has whole stacks from the start, in waits and wakers too" {
	background odd_frames prologues 600
	running=$!
	opcontrol --run --pid=$running "--duration=$(seconds 0.1)" >/dev/null
	expect_stacks ';(prologues|saves_registers|tiny)[ ;]' '^odd_frames;_start;'
	kill $running
	opcontrol --run --off-cpu -- sqlite3 :memory: '.once |sleep 0.2; cat' 'SELECT hex(zeroblob(200000))' >/dev/null
	opreport --waits --format=json >waits.json
	[ "$(waits '.command == "sqlite3" and (.symbol | endswith("pipe_write"))' 'map(.stack[1]) | unique')" = \
		'["__libc_start_main"]' ]
	[ "$(waits '.command == "cat" and .waker.command == "sqlite3"' 'map(.waker.stack[1]) | unique - ["__libc_start_main"]')" = '[]' ]
}

@test "--unwind=fp keeps to frame pointers, and is a setting like the others" {
	opcontrol --run --unwind=fp -- odd_frames prologues 0.1 >/dev/null
	omits 'Stacks:|;outer;' opreport --format=folded
	opcontrol --start --callgraph=20 --unwind=fp --unwind-memory=9
	has "$(opcontrol --status)" $'Unwind: fp\nUnwind memory .MiB.: 9'
	[ "$(</dev/oprofile/unwind_memory)" = 0 ]
	opcontrol --shutdown
	opcontrol --start --unwind=eh
	[ "$(</dev/oprofile/unwind_memory)" = 9 ]
}

@test "idle programs make room for a sampled one, and a table that cannot fit draws a warning" {
	only_with_all
	only_on_x86
	for copy in $(seq 9); do
		cp /lib/x86_64-linux-gnu/libc.so.6 "libc-$copy.so"
		background env "LD_PRELOAD=$PWD/libc-$copy.so" sleep 600
	done
	# On the debug kernels, the tables take seconds, and stacks are rightly cut until then.
	rows=$(! is_slow_kernel && echo 60000 || echo 600000)
	# The reader of cc1 has a low priority, and needs the idle CPU at the end to finish.
	opcontrol --run --unwind-memory=1 -- sh -c "sqlite3 :memory: '$(sql_load "$rows")'
		gcc -O2 -D_GNU_SOURCE -c $top/tests/workloads/burn.c; sleep 5" >/dev/null
	expect_whole 80 --comm=sqlite3
	report --verbose
	has "$header" "stacks through [^ ]*/cc1 may be cut: .* raise --unwind-memory"
}

@test "random tables do no harm, unsound ones are refused, and the limit holds" {
	opcontrol --init
	echo 1 >/dev/oprofile/unwind_memory
	echo 127 >/dev/oprofile/backtrace_depth
	echo 5000 >/dev/oprofile/frequency
	echo 2 >/dev/oprofile/stream_version
	bad_tables "$(amount 60 2000 debug)"
	[ "$(received)" -gt 100 ]
}

@test "a file without unwind entries goes by its frame pointers, but not while that is not known" {
	only_on_x86
	gcc -D_GNU_SOURCE -O1 -fno-omit-frame-pointer -o framed "$top/tests/workloads/burn.c"
	objcopy -R .eh_frame -R .eh_frame_hdr framed
	record ./framed 0.2
	expect_stacks '^framed;.*burn_sixty' '^framed;_start;.*;main;.*burn_sixty'
	# A stopped daemon sends no table for a new copy.
	cp framed late
	opcontrol --start --callgraph=20
	kill -STOP "$(daemon_pid)"
	./late 0.2
	kill -CONT "$(daemon_pid)"
	opcontrol --shutdown
	expect_stacks '^late;.*burn_sixty' '^late;.cut.;burn_sixty[ ;]' --session-dir=/var/lib/oprofile
}
