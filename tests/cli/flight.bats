#!/usr/bin/env bats
# SPDX-License-Identifier: GPL-2.0-or-later
# Reports of an incident, from a stored session. tests/fixtures/README.md has its load.

load helpers

setup() {
	cd "$BATS_TEST_TMPDIR" || return
	session=oprofile_data/samples/incident-7
	mkdir -p "$session"
	zstd -qd "$top/tests/fixtures/format-4-incident.db.zst" -o "$session/profile.db"
}

@test "an incident's first screen has its triggers, the log and the CPUs, and an option gives any other report" {
	for word in incident-7 session:incident-7 "$session" "$session/profile.db"; do
		has "$(opreport "$word")" "Trigger: +stall:25ms: CPU 1 stalled for 40.8 ms.*Then: +log:went wrong.*Log: .*<b>driver.* 1 +100% +100% +sh +100% in optest_stay <- optest_guilty"
	done
	omits Trigger opreport -l incident-7
	refused "no session in .*incident-8" opreport incident-8
}

@test "the kernel's log is in no export unless it is asked for" {
	for format in json csv folded callgrind svg html xml firefox; do
		omits "ffffffffc0001234|it went wrong" opreport --format=$format incident-7
	done
	opreport --format=json incident-7 | gojq -e '.markers | map([.rule, .cpu]) == [["stall:25ms", 1], ["log:went wrong", null]]'
	opreport --format=json --kernel-log incident-7 | gojq -e '[.markers[] | select(.kind == "log").text[15:]] == ["<b>driver: at ffffffffc0001234", "driver: it went wrong"]'
	[ "$(opreport --kernel-log --time=1- incident-7)" = "[    9.883710] driver: it went wrong" ]
	[ "$(sqlite3 "$session/profile.db" "SELECT count(*) FROM markers")" = 4 ]
	refused "list of its own" opreport --kernel-log -l incident-7
	refused "lacks the kernel's log" opreport --kernel-log "$fixture"
}

@test "--last is the slice at the end" {
	length=$(opreport --format=json incident-7 | jq .duration)
	[ "$(opreport --format=folded --last=1050ms incident-7)" = "$(opreport --format=folded "--time=$(jq -n "$length - 1.05")-" incident-7)" ]
	has "$(opreport --format=folded --last=1.1 incident-7)" optest_guilty
	omits optest_guilty opreport --format=folded --last=0.9 incident-7
	[ "$(opreport --format=folded --last=100 incident-7)" = "$(opreport --format=folded incident-7)" ]
	refused "needs a time" opreport --last=0 incident-7
	refused "two slices" opreport --last=1 --time=0-1 incident-7
}

@test "the page's timeline has the triggers, and the log as text" {
	opreport --format=html --kernel-log -o page.html incident-7
	/usr/bin/python3 -B "$top/tests/cli/page.py" incident page.html
}

@test "oprecover says what it lacks" {
	refused "no crash dump is given" oprecover
	refused "cannot read missing" oprecover missing
	refused "is no crash dump that can be read.*makedumpfile" oprecover "$session/profile.db"
}
