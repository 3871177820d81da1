#!/usr/bin/env bats
# SPDX-License-Identifier: GPL-2.0-or-later
# Reports of calls and deferred work, from a stored session. tests/fixtures/README.md has its load.

load helpers

setup() {
	cd "$BATS_TEST_TMPDIR" || return
	zstd -qd "$top/tests/fixtures/format-4-calls.db.zst" -o calls.db
}

@test "the list of calls has the counts, the quantiles and the reason" {
	opreport --calls --format=json calls.db | gojq -e '.rows[0] | .name == "optest_call" and .count == 1000 and
		(.p50_ns / 100e3 | . > 1 and . < 1.1) and (.p999_ns / 10e6 | . > 0.97 and . < 1.05) and
		(.slowest | length == 10 and all(.ns > 10e6)) and any(.slow.parts[0].stack[]; . == "optest_rare_work")'
	has "$(opreport --calls=optest_c* calls.db)" "slow calls, from .* usual calls.*start s"
	[ "$(sqlite3 calls.db "SELECT sum(count) FROM calls")" = 1000 ]
	[ "$(sqlite3 calls.db "SELECT count(*) FROM waits WHERE state = 'running'")" = 0 ]
}

@test "the folder of the samples is named once, though such a session is read twice" {
	mkdir -p oprofile_data/samples/current
	mv calls.db oprofile_data/samples/current/profile.db
	[ "$(opreport --by=requester 2>&1 | grep -c '^Using')" = 1 ]
}

@test "--during and --slower-than reach every format" {
	for format in folded callgrind svg html firefox; do
		opreport --format=$format --during=optest_call --slower-than='5 ms' calls.db >out
		has "$(<out)" optest_rare_work
		[ $format = html ] || lacks "$(<out)" optest_usual_work
	done
	opreport --format=pprof --slower-than=5ms calls.db | zcat | strings >out
	has "$(<out)" optest_rare_work
	lacks "$(<out)" "optest_usual_work|call-counts"
	omits optest_job opreport --diff --during=optest_call calls.db calls.db
	refused "needs a time" opreport --slower-than=soon calls.db
	refused "a list of its own" opreport --calls --format=svg calls.db
	refused "a list of its own" opreport --calls --waits calls.db
	refused "has no calls" opreport --during=read "$top/tests/fixtures/format-2.db"
	refused "has no requesters" opreport --by=requester "$top/tests/fixtures/format-2.db"
}

# runs_of NAME PERCENT...: a session with a run for each, whose calls take so much of the stored time.
runs_of() {
	local percent
	for percent in "${@:2}"; do
		cp calls.db "$1-$percent.db"
		sqlite3 "$1-$percent.db" "UPDATE detail SET weight = weight * $percent / 100, longest = longest * $percent / 100"
	done
	opimport -o "$1.db" "$1"-*.db
}

@test "--diff --calls takes what runs differ by for noise" {
	median_of() { opreport --diff --calls --format=json "$1.db" "$2.db" | jq -r '.rows[0].p50'; }
	runs_of steady 98 99 100 101 102
	runs_of slower 128 129 130 131 132
	runs_of erratic 70 90 130 135 140
	runs_of once 130
	[ "$(median_of steady slower)" = slower ]
	[ "$(median_of slower steady)" = faster ]
	[ "$(median_of steady erratic)" = "within the noise" ]
	[ "$(median_of calls once)" = slower ]
}

@test "giving samples to their requesters loses none" {
	stored=$(sqlite3 calls.db "SELECT sum(samples) FROM samples")
	opreport --by=requester --format=json calls.db | gojq -e --argjson stored "$stored" '([.rows[].samples] | add) == $stored'
	opreport --by=requester,syscall --under=optest_job --workload --format=json calls.db | gojq -e '
		[.rows[] | [.requester, .syscall, (.samples / 40 | round)]] == [["heavy", "write", 3], ["light", "write", 1]]'
}

@test "dragging over the page's histogram filters all below it" {
	opreport --format=html -o page.html calls.db
	/usr/bin/python3 -B "$top/tests/cli/page.py" calls page.html
}
