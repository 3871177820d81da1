#!/usr/bin/env bats
# SPDX-License-Identifier: GPL-2.0-or-later
# Every report and export of a session with waits. tests/fixtures/README.md says what it holds.

load helpers

session=$top/tests/fixtures/format-2.db

sql() {
	sqlite3 -readonly "$session" "$1"
}

@test "a session of format 2 reads as it did when it was recorded" {
	opreport --format=folded "$session" | diff "${session%.db}.folded" -
	opreport --waits -n "$session" | diff "${session%.db}.waits" -
}

@test "without an option for waits, reports count only CPU samples" {
	totals "$session"
	[ "$(count .)" = "$stored" ]
	[ "$(sql 'SELECT sum(samples) FROM samples')" = "$stored" ]
	[ "$(sql 'SELECT taken - lost FROM runs')" = "$stored" ]
	for format in json xml text callgrind folded; do
		omits "wall-time|short-waits|thread-totals" opreport --format=$format "$session"
	done
}

@test "states, wakers and stacks each divide the same time" {
	whole=$(sql 'SELECT sum(ns) FROM thread_states')
	for axes in state waker state,waker,command tid,symbol; do
		report --state=running,runnable,asleep,blocked --by=$axes "$session"
		at_least 99.999 "$(count .)" "$whole"
		at_least 99.999 "$whole" "$(count .)"
	done
	for state in running runnable asleep; do
		report --state=$state --comm=client "$session"
		exact=$(sql "SELECT sum(ns) FROM thread_states WHERE command = 'client' AND state = '$state'")
		at_least 90 "$(count .)" "$exact"
		at_least 99.999 "$exact" "$(count .)"
	done
}

@test "the formats, the trees and SQL agree on the time in a wait" {
	ns=$(sql "SELECT sum(ns) FROM waits WHERE command = 'client' AND function = 'pipe_read'
		AND state = 'asleep' AND waker_command = 'server' AND waker_function = 'pipe_write'")
	[ "$ns" -gt 500000000 ]
	filter=(--state=asleep --comm=client --under=pipe_read "$session")
	opreport --waits --format=json "${filter[@]}" >waits.json
	[ "$(waits true 'map(.ns) | add')" = "$ns" ]
	[ "$(waits true '.[0] | [.count, .stack[-1], .waker.context, .waker.stack[-1]]')" = '[10,"pipe_read","task","pipe_write"]' ]
	[ "$(opreport --format=folded "${filter[@]}" | awk '{ n += $NF } END { print n }')" = "$ns" ]
	opreport --by=waker --format=json "${filter[@]}" | gojq -e ".rows | map([.waker, .ns]) == [[\"server: pipe_write\", $ns]]"
	opreport --format=callgrind "${filter[@]}" | grep -E "^(summary|totals): $ns\$"
	seconds=$(awk "BEGIN { printf \"%.2f s\", $ns / 1e9 }")
	has "$(opreport --callers=pipe_read "${filter[@]}")" "100.00% +$seconds +pipe_read.*vfs_read"
	has "$(opreport --children "${filter[@]}")" "$seconds +100.00 +0 +0.00 +vfs_read"
	has "$(opreport --format=svg "${filter[@]}")" "all \($seconds,"
}

@test "--waits shows the workload, unless a filter names other tasks" {
	omits "kthreadd|oprofiled" opreport --waits --threshold=0 "$session"
	has "$(opreport --waits --comm=kthreadd "$session")" "asleep +kthreadd .*still waiting"
	has "$(opreport --waits --threshold=0 "$session")" "pipe_read.*do_nanosleep.*do_wait"
}

@test "--diff compares waiting time" {
	cp "$session" after.db
	sqlite3 after.db "UPDATE detail SET weight = 10 * weight WHERE state = 2"
	has "$(opreport --diff --waits --comm=client "$session" after.db)" "pipe_read"
	opreport --diff --waits --comm=client --format=json "$session" after.db |
		gojq -e '.rows[] | select(.symbol == "pipe_read") | .before > 500 and .after > 9 * .before and .direction == 1'
}

@test "a copy and an archive keep the waits" {
	opimport -o copy.db "$session"
	opreport --waits -n copy.db | diff "${session%.db}.waits" -
	totals copy.db
	# The copy has packed pages where this session has rows.
	for query in 'ns, count, max_ns, state, unfinished FROM waits' '* FROM thread_states'; do
		sql "SELECT $query" | sort >expected
		[ -s expected ]
		sqlite3 copy.db "SELECT $query" | sort | diff expected -
	done
}

@test "the view has the functions and wakers that the report has" {
	opimport -o copy.db "$session"
	opreport --waits --comm="$(sql 'SELECT group_concat(DISTINCT command) FROM waits')" --threshold=0 --format=json copy.db >waits.json
	waits '.estimated | not' '.[] | [.command, .symbol, .waker.context, .waker.stack[-1]]' | sort -u >expected
	sqlite3 copy.db 'SELECT json_array(command, function, waker_context, waker_function) FROM waits' |
		sort -u >viewed
	[ "$(wc -l <expected)" -gt 10 ]
	[ -z "$(grep -vF '"[' expected | comm -23 - viewed)" ]
	grep -q '"server","write"' viewed
	lacks "$(<viewed)" syscall_exit_to_user_mode
}

@test "an index that hides the details is damage" {
	cp "$session" lying.db
	chmod u+w lying.db
	page=$(sqlite3 lying.db "CREATE INDEX small ON detail(state);
		SELECT rootpage FROM sqlite_schema WHERE name = 'small'")
	printf '\n\0\0\0\0' | dd of=lying.db bs=1 seek=$(((page - 1) * 4096)) conv=notrunc status=none
	refused "is damaged" opreport -l lying.db
}

@test "the classic reports refuse wall time" {
	refused "count samples, not time" opreport --waits --xml "$session"
	refused "--callgraph does not go with --waits" opreport --waits --callgraph "$session"
	refused "running, runnable" opreport --state=sleeping "$session"
}

@test "the page has a wall-clock flame graph, and the waker of a chosen wait" {
	opreport --format=html -o page.html "$session"
	/usr/bin/python3 -B "$top/tests/cli/page.py" wall_time page.html
}

@test "--callers of a function that only waits points to --waits" {
	name=$(comm -13 <(opreport --children --format=json "$session" | jq -r '.rows[].symbol' | sort -u) \
		<(opreport --waits --children --format=json "$session" | jq -r '.rows[].symbol' | grep '^[a-z_]*$' | sort -u) | head -n 1)
	has "$(opreport --callers="$name" "$session")" "No sample shown has it on its stack.*add --waits"
	omits "TIMER|No sample" opreport --callers=vfs_write "$session"
}
