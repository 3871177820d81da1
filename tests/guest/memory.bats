#!/usr/bin/env bats
# SPDX-License-Identifier: GPL-2.0-or-later
# The kernel's memory. scenes.bash has the random loads.
# guest: 6.12 (debug) -- --cpus 2 --own-qemu --module tests/modules/optest
# guest: (6.1) -- --cpus 2 --icount 0 --counters amd --module tests/modules/optest
# guest: (latest) -- --cpus 2 --own-qemu --module tests/modules/optest
# guest: (arm64) -- --cpus 2 --icount 0 --module tests/modules/optest

load helpers
load scenes

# memory FILTER [OPTION]...: applies a filter of jq to the report. of(NAME) gives that function's rows.
memory() {
	opreport --memory --format=json "${@:2}" >report.json
	jq -e "def of(\$name): [.rows[] | select(.symbol == \$name)]; def sum(figure): map(figure) | add // 0; $1" report.json ||
		fail "$(jq -c '.warnings, .meminfo, .rows[:12][] | del(.stack?)' report.json)"
}

@test "each allocator's bytes are right, and nothing that was freed looks leaked" {
	# Bytes do not depend on how fast the kernel is.
	judges_shares() { :; }
	judge_scenes memory 1 12
}

@test "a leak of 100 MiB is sized, marked and explained, and keeps its name when its module has gone" {
	! is_slow_kernel || skip "this kernel takes minutes for so many objects"
	screen=$(opcontrol --run --memory -- sh -c "insmod $GUEST_MODULES/optest.ko; $(memory_load kmalloc 4000 51200 2 nobody task 3000); rmmod optest")
	has "$screen" "MiB .* kmalloc-4k +optest_leaks <- .*keeps growing"
	has "$screen" "opreport --memory --callers=optest_leaks"
	memory 'of("optest_leaks") | (sum(.live_bytes) / 104857600 - 1 | fabs) < 0.15 and (sum(.count) / 25600 - 1 | fabs) < 0.15 and .[0].image == "optest"'
	memory '.meminfo[] | select(.name == "SUnreclaim") | (.live_bytes / .growth_bytes - 1 | fabs) < 0.15'
	live=$(jq '[.rows[] | select(.symbol == "optest_leaks").live_bytes] | add' report.json)
	memory "([.rows[].live_bytes] | add) == $live and (.rows | length) > 20" --by=time --interval=0.1 -i optest_leaks
	memory ".rows[0] | .cache == \"kmalloc-4k\" and .live_bytes >= $live" --by=cache
	has "$(opreport --memory --callers=optest_leaks)" "MiB .*vfs_write"
	[ "$(sqlite3 oprofile_data/samples/current/profile.db "SELECT sum(live_bytes) FROM memory WHERE function = 'optest_leaks'")" = "$live" ]
}

@test "a pool that only fills up does not keep growing, and --diff finds a new leak" {
	load_optest
	opcontrol --run --memory=16K -- sh -c "$(memory_load kmalloc 4000 2000 1 plain task 0); $(memory_load kmalloc 4000 8000 0 plain task 2000)"
	memory 'of("optest_leaks") | sum(.live_bytes) > 6e6 and all(.growing | not)'
	opcontrol --run --memory=16K -- sh -c "$(memory_load kmalloc 4000 4000 1 plain task 0)"
	opreport --diff --memory --format=json previous current >diff.json
	jq -e '.unit == "bytes" and (.rows[0] | .symbol == "optest_leaks" and .direction == 1 and (.change - 8192000 | fabs) < 2 * (.high - .change))' diff.json
	cat /proc/optest_memory
}

@test "negative dentries and the page cache are kept apart from the kernel's own memory" {
	mkdir files
	mount -t ramfs none files
	opcontrol --run --memory=16K -- bash -c 'head -c 8M /dev/zero >files/large; for ((i = 0; i < 8000; i++)); do [ -e /sys/kernel/no$i ]; done; :'
	umount files
	memory '[.rows[] | select(.cache == "dentry")] | all(.group == "reclaimable") and (sum(.live_count) / 8000 - 1 | fabs) < 0.4'
	memory '[.rows[] | select(.group == "page-cache" and (.stack | any(. == "vfs_write")))] | (sum(.live_bytes) / 8388608 - 1 | fabs) < 0.2'
	is_slow_kernel || memory '[.rows[] | select(.group == "kernel")] | sum(.live_bytes) < 1e6'
	omits "(d_alloc|filemap[a-z_]*) [0-9]" opreport --memory --format=folded
	has "$(opreport --memory=reclaimable --format=folded)" "d_alloc"
}

@test "a pool's pages are pages, and a leak of mappings shows" {
	load_optest
	opcontrol --run --memory=1 -- sh -c "$(memory_load pool 0 100 1 plain task 0); $(memory_load vmap 0 50 1 plain task 0)"
	memory 'of("optest_leaks") | sum(.live_bytes) == 409600 and all(.cache == "pages")' -i optest_leaks
	memory '[.rows[] | select(.cache | test("^kmalloc"))] | sum(.live_count) == 50' --under=optest_leaks
	cat /proc/optest_memory
}

@test "only the chosen process is followed, and each repeat begins anew" {
	load_optest
	background sh -c "sleep 1; while :; do $(memory_load pages 4096 100 0 plain task 20); done"
	chosen=$!
	background sh -c "while :; do $(memory_load kmalloc 512 100 0 plain task 20); done"
	opcontrol --run --memory=1 --pid=$chosen --duration=3
	memory 'of("optest_churns") | length > 0 and all(.cache == "pages")'
	opcontrol --run --memory=1 --repeat=3 -- sh -c "$(memory_load cache 0 10 1 plain task 0)"
	memory 'of("optest_leaks") | sum(.live_bytes) == 3 * 10 * 776 and sum(.count) == 30'
}

@test "lost records and a full table are counted, and make no leak" {
	load_optest
	! is_slow_kernel || skip "this kernel takes minutes for so many objects"
	opcontrol --run --memory=1 --cpu-buffer-size=256 -- sh -c "$(memory_load kmalloc 64 30000 30 plain hardirq 0)"
	memory '(of("optest_churns") | sum(.live_bytes) == 0) and any(.warnings[]; test("were lost")) and (of("optest_leaks") + of("[unknown]") | sum(.live_bytes) >= 64000)'
	memory 'all(.rows[]; (.cache == "[unknown]") == (.group == "unknown"))'
	only_with_all
	opcontrol --run --memory=1 -- sh -c "for i in 1 2 3 4 5; do $(memory_load kmalloc 8 200000 1 nobody task 0); done"
	memory 'any(.warnings[]; test("too much memory was live"))'
}

@test "it goes on beside the OOM killer, and with waits, locks and calls" {
	load_optest
	# On the console, the killer's call trace would count as a crash.
	read -r console_level _ </proc/sys/kernel/printk
	dmesg --console-level 4
	opcontrol --run --memory --locks --calls=syscalls,kmem_cache_free_bulk -- sh -c "$(memory_load cache-bulk 0 1000 2 bulk task 0)
		(echo 1000 >/proc/self/oom_score_adj; exec tail /dev/zero); :"
	echo "$console_level" >/proc/sys/kernel/printk
	has "$(dmesg)" "Killed process .*tail"
	# The victim's own last page fault may fail.
	omits "cut here|BUG:|WARNING:|allocation failure" sed '/tail: page allocation failure.*GFP_HIGHUSER/d' <(dmesg)
	memory '(of("optest_churns") | sum(.live_bytes) == 0) and (of("optest_leaks") | sum(.live_bytes) > 1e6)'
	memory '[.rows[] | select(.group == "user")] | sum(.bytes) > 1e8 and sum(.live_bytes) < 1e7'
	memory 'of("optest_leaks") | sum(.bytes) > 1e6' --during=write
	omits optest_leaks opreport --memory --during=read
	cat /proc/optest_memory
}

@test "kmemleak finds the same leak, and no other" {
	[ "$GUEST_KERNEL" = debug ] || skip "only the kernel debug has kmemleak"
	load_optest
	opcontrol --run --memory=1 -- sh -c "$(memory_load kmalloc 500 400 4 nobody task 0); $(memory_load kmalloc 500 400 0 kfree-rcu task 0)"
	sleep 5
	echo scan >/sys/kernel/debug/kmemleak
	echo scan >/sys/kernel/debug/kmemleak
	found=$(grep -c 'optest_leaks' /sys/kernel/debug/kmemleak)
	omits optest_churns cat /sys/kernel/debug/kmemleak
	echo clear >/sys/kernel/debug/kmemleak
	# A stale pointer on a stack can hide an object from kmemleak.
	memory "of(\"optest_leaks\") | sum(.live_count) == 100 and $found >= 97 and $found <= 100"
	memory 'of("optest_churns") | sum(.count) == 700 and sum(.live_bytes) == 0'
}

@test "what cannot be recorded is refused, with the cause" {
	refused "needs bytes from 1 to 1G" opcontrol --run --memory=lots -- true
	refused "does not go with --cpu" opcontrol --run --memory --cpu=0 -- true
	refused "option of --run" opcontrol --start --memory
	opcontrol --run -- true
	refused "has no memory.*--run --memory" opreport --memory
}
