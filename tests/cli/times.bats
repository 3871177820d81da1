#!/usr/bin/env bats
# SPDX-License-Identifier: GPL-2.0-or-later
# Slices of time and stalls, in every report.

load helpers

setup_file() {
	make_stalling_session "$BATS_FILE_TMPDIR/known.db"
}

session=$BATS_FILE_TMPDIR/known.db
with_waits=$top/tests/fixtures/format-2.db

# in_slice SLICE PATTERN [OPTION]...
in_slice() {
	report --time="$1" --by=symbol "${@:3}"
	count "$2"
}

@test "a slice has the samples of its time, and either end may be open" {
	[ "$(in_slice 2-3 ,reclaim "$session")" = 600 ]
	[ "$(in_slice -2.5 ,reclaim "$session")" = 100 ]
	[ "$(in_slice 2.5- ,reclaim "$session")" = 500 ]
	[ "$(in_slice 0.51-0.52 ,flush "$session")" = 10 ]
	has "$(opreport --time=2-3 -l "$session" 2>&1)" "600 .*reclaim"
	has "$(opreport --time=2-3 --callers=reclaim "$session")" "600 +reclaim"
	[ "$(opreport --time=2-3 --format=folded --no-idle "$session" | awk '{ n += $NF } END { print n }')" = 1040 ]
}

@test "slices at any points add up to the whole, for samples and for wall time" {
	RANDOM=16
	for what in --context=task,softirq,hardirq,idle --state=running,runnable,asleep,blocked; do
		report --by=command $what "$with_waits"
		whole=$(count .)
		for _ in 1 2 3; do
			first=0.$((100 + RANDOM % 400)) second=0.$((500 + RANDOM % 500)) sum=0
			for slice in "-$first" "$first-$second" "$second-"; do
				report --by=command --time="$slice" $what "$with_waits"
				sum=$(awk "BEGIN { printf \"%.0f\", $sum + $(count .) }")
			done
			at_least 99.999 "$sum" "$whole"
			at_least 99.999 "$whole" "$sum"
		done
	done
}

@test "--by=time has a row for each interval, in order" {
	opreport --by=time --interval=1 --no-idle --format=json "$session" |
		gojq -e '.rows | map([.time, .samples]) == [[0, 440], [1, 440], [2, 1040], [3, 440]]'
	opreport --by=time,symbol --interval=0.5 --under=reclaim --format=json "$session" |
		gojq -e '.rows | map([.time, .samples]) == [[2, 100], [2.5, 500]]'
	[ "$(opreport --by=time -n "$session" | wc -l)" = 40 ]
}

@test "--diff compares two slices of one session" {
	opreport --diff --time=1-2 --time=2-3 --format=json "$session" >diff.json
	gojq -e '.rows | map({(.symbol): [.change, .direction]}) | add ==
		{reclaim: [600, 1], copy: [0, 0], flush: [0, 0]}' diff.json
}

@test "--stalls lists the longest first, with stack and period" {
	opreport --stalls --format=json "$session" >stalls.json
	gojq -e '.rows[0] | [.start, .duration, .cpu, .irqs_off, .command, .symbol, .stack, .period] ==
		[2.4, 0.6, 0, false, "cat", "reclaim", ["main", "vfs_read", "reclaim"], null]' stalls.json
	gojq -e '.rows[1:] | map([.start, .duration, .irqs_off, .symbol, .period]) ==
		[range(4) | [. + 0.5, 0.04, true, "flush", 1]]' stalls.json
	has "$(opreport --stalls "$session")" "0.500 +40.0 ms +0.5 ms +1.00 s +1 +irqs off +worker +flush.*<- worker_thread.*longest of 4 like it; .* all 0.16 s"
	[ "$(opreport --stalls "$session" | grep -c flush)" = 1 ]
	[ "$(opreport --stalls -n --comm=worker --time=1-3 "$session" | wc -l)" = 2 ]
	[ "$(sqlite3 -readonly "$session" 'SELECT count(*), sum(duration) FROM stalls WHERE irqs_off')" = "4|0.16" ]
}

@test "a copy keeps times and stalls" {
	opimport -o copy.db "$session"
	diff <(opreport --stalls -n "$session") <(opreport --stalls -n copy.db)
	diff <(opreport --by=time,symbol -n "$session") <(opreport --by=time,symbol -n copy.db)
}

@test "a session without times says so, and bad times are refused" {
	for option in --time=0-1 --by=time --stalls --format=firefox; do
		refused "has no times.*--timeline" opreport $option "$fixture"
	done
	refused "has no times" opannotate --time=0-1 --source "$fixture"
	for slice in 3 2-1 a-b 1-2-3 nan- 1e99- ''; do
		refused "--time" opreport --time="$slice" "$session"
	done
	refused "after the session's end.*4.000 s" opreport --time=5- "$session"
	refused "two slices.*--diff" opreport --time=0-1 --time=1-2 "$session"
	refused "over 100000 intervals" opreport --by=time --interval=0.00001 "$session"
	refused "step of --by=time" opreport --interval=1 "$session"
}

@test "operf keeps times in at most 4 bytes a sample, and opannotate takes a slice" {
	need_perf_events
	operf -g sh -c 'burn 0.4cpu; sleep 0.3; other 0.4cpu'
	totals
	bytes=$(sqlite3 -readonly oprofile_data/samples/current/profile.db 'SELECT sum(length(times)) FROM timeline')
	[ "$bytes" -le $((4 * stored)) ]
	middle=$(opreport --by=time --interval=0.1 --comm=burn --format=json | jq '.rows[-1].time + 0.1')
	report --by=command --time="-$middle"
	[[ $(count ,burn) -gt 0 && $(count ,other) = 0 ]]
	report --time=0.1-0.2 -i burn_sixty -l
	[ "$(opannotate --assembly --time=0.1-0.2 -i burn_sixty | margin_sum)" = "$(count .)" ]
	refused "stalls were not looked for" opreport --stalls
}
