#!/usr/bin/env bats
# SPDX-License-Identifier: GPL-2.0-or-later
# Every report and export of a session with locks. tests/fixtures/README.md says what it holds.

load helpers

session=$top/tests/fixtures/format-2-locks.db

sql() {
	sqlite3 -readonly "$session" "$1"
}

folded_sum() {
	opreport --format=folded "$@" "$session" | awk '{ n += $NF } END { print n }'
}

@test "a session with locks and stalls keeps its answers" {
	(opreport --locks -n "$session" && opreport --stalls -n "$session") | diff "${session%.db}.answers" -
}

@test "without an option for locks, reports count only CPU samples" {
	totals "$session"
	[ "$(count .) $(sql 'SELECT sum(samples) FROM samples')" = "$stored $stored" ]
	[ "$(sql 'SELECT count(*) FROM waits')" = 0 ]
	for format in json xml text callgrind folded; do
		omits "lock-(waiters|spins|holders)" opreport --format=$format "$session"
	done
}

@test "waiters and holders each divide the same time, in the formats and in SQL" {
	opreport --locks --format=json "$session" >locks.json
	for lock in table_mutex table_lock; do
		ns=$(sql "SELECT sum(ns) FROM lock_waiters WHERE lock = '$lock'")
		[ "$ns" -gt 100000000 ]
		gojq -e ".rows[] | select(.lock == \"$lock\") | [.ns, ([.waiters[].ns] | add), ([.holders[].ns] | add)] |
			all(. - $ns | fabs < 100)" locks.json
		[ "$(folded_sum --locks=$lock)" = "$ns" ]
		at_least 99.999 "$(folded_sum --locks=$lock --holders)" "$ns"
		at_least 99.999 "$(sql "SELECT sum(ns) FROM lock_holders WHERE lock = '$lock'")" "$ns"
		opreport --locks=$lock --format=callgrind "$session" | grep -E "^(summary|totals): $ns\$"
	done
	has "$(opreport --locks --format=svg "$session")" "victim \("
	opreport --locks --holders --format=svg -o holders.svg "$session"
	grep -q "hog (" holders.svg
	run ! grep -q "victim (" holders.svg
}

@test "--diff says whether a patch has cut the waiting" {
	cp "$session" before.db
	sqlite3 before.db "UPDATE detail SET weight = 10 * weight"
	opreport --diff --locks=table_mutex --format=json before.db "$session" |
		gojq -e '.rows[0] | .symbol == "victim" and .before > 9 * .after and .direction == -1'
	has "$(opreport --diff --locks --holders before.db "$session")" "less .* hog"
}

@test "a copy keeps the locks, and slices of time add up" {
	opimport -o copy.db "$session"
	diff <(opreport --locks -n "$session") <(opreport --locks -n copy.db)
	query='SELECT ns, estimated FROM lock_waiters ORDER BY 1, 2'
	diff <(sql "$query") <(sqlite3 copy.db "$query")
	# The old file's own view scales its holders up. The copy's has what the reports show.
	[ "$(sqlite3 copy.db "SELECT sum(ns) FROM lock_holders WHERE function = 'hog' AND lock = 'table_mutex'")" = \
		"$(opreport --locks=table_mutex --format=json "$session" | jq '[.rows[].holders[] | select(.symbol == "hog").ns] | add')" ]
	at_least 99.999 $(($(folded_sum --locks --time=-0.2) + $(folded_sum --locks --time=0.2-))) "$(folded_sum --locks)"
}

@test "what cannot be shown is refused" {
	refused "nobody waited for a lock called 'none'" opreport --locks=none "$session"
	refused "has no locks.*--run --locks" opreport --locks "$fixture"
	refused "count samples, not time" opreport --locks --xml "$session"
	refused "wall time or of locks" opreport --locks --waits "$session"
}

@test "the page has flame graphs by waiter and by holder" {
	opreport --format=html -o page.html "$session"
	/usr/bin/python3 -B "$top/tests/cli/page.py" locks page.html
}
