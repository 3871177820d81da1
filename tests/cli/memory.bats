#!/usr/bin/env bats
# SPDX-License-Identifier: GPL-2.0-or-later
# Reports of memory, from a stored session. tests/fixtures/README.md has its load.

load helpers

setup() {
	cd "$BATS_TEST_TMPDIR" || return
	zstd -qd "$top/tests/fixtures/format-4-memory.db.zst" -o memory.db
	live=$(sqlite3 memory.db "SELECT sum(live_bytes) FROM memory WHERE function = 'optest_leaks'")
	allocated=$(sqlite3 memory.db "SELECT sum(bytes) FROM memory WHERE function GLOB 'optest_*'")
}

@test "the list has the truth within its intervals, and the groups apart" {
	opreport --memory --format=json memory.db >report.json
	gojq -e '.rows[0] | .symbol == "optest_leaks" and .cache == "kmalloc-1k" and .stack[-1] == .symbol and .estimated and
		.live_low < 8192000 and .live_high > 8192000 and .live_high < 1.1 * .live_bytes' report.json
	gojq -e '.rows[1] | .kind == "vmalloc" and .live_low <= 2097152 and .live_high >= 2097152' report.json
	gojq -e '[.rows[] | select(.symbol == "optest_churns")] | length > 0 and all(.live_bytes == 0 and (.growing | not))' report.json
	has "$(opreport --memory memory.db)" "kmalloc-1k +optest_leaks <- .*optest_churns.*The page cache.*shmem.*% +SUnreclaim"
	[ "$(sqlite3 memory.db "SELECT count(*) FROM waits")" = 0 ]
}

@test "totals agree in every format, and over every axis" {
	for axis in cache time command cpu context symbol origin syscall; do
		[ "$(opreport --memory --by=$axis -i optest_leaks --format=json memory.db | jq '[.rows[].live_bytes] | add')" = "$live" ]
	done
	[ "$(opreport --memory -i optest_leaks --format=folded memory.db | awk '{ sum += $NF } END { print sum }')" = "$live" ]
	[ "$(opreport --memory=allocated -i 'optest_*' --format=csv -n memory.db | awk -F, '{ sum += $1 } END { print sum }')" = "$allocated" ]
	[ "$(opreport --memory --children --format=json memory.db | jq '.rows[] | select(.symbol == "optest_leaks").live_bytes')" = "$live" ]
	has "$(opreport --memory --format=svg memory.db)" "optest_leaks \([0-9.]+ MiB"
}

@test "memory is in no report of samples, and the wrong questions are refused" {
	[ "$(opreport --format=json memory.db | jq '[.rows[].samples] | add')" = "$(sqlite3 memory.db "SELECT sum(samples) FROM samples")" ]
	omits "optest_leaks" opreport --cache='page-*' memory.db
	omits "MORE|less" opreport --diff --memory memory.db memory.db
	refused "of memory or of time" opreport --memory --waits memory.db
	refused "count samples, not bytes" opreport --memory --xml memory.db
	refused "page-cache" opreport --memory=cache memory.db
	refused "has no memory" opreport --by=cache "$top/tests/fixtures/format-2.db"
}

@test "a run that did not end has no live figures" {
	sqlite3 memory.db "UPDATE object SET kind = 'other' WHERE kind = 'memory-settled'"
	has "$(opreport --memory memory.db)" "live memory is unknown.* unknown +[0-9.]+ MiB"
	opreport --memory --format=json memory.db | gojq -e 'all(.rows[]; .live_bytes == null)'
	refused "live memory is unknown" opreport --memory --callers=optest_leaks memory.db
}

@test "the page shows each group by its caches" {
	opreport --format=html -o page.html memory.db
	/usr/bin/python3 -B "$top/tests/cli/page.py" memory page.html
}
