#!/usr/bin/env bats
# SPDX-License-Identifier: GPL-2.0-or-later
# opreport, on sessions whose contents are known.

load helpers

setup() {
	cd "$BATS_TEST_TMPDIR" || return
	make_session known.db <<-'END'
		cat;main@/bin/cat;sys_read;vfs_read;copy 400
		cat;main@/bin/cat;sys_read;vfs_read;_raw_spin_lock 100 4 1
		cat;main@/bin/cat;walk@/bin/cat;walk@/bin/cat 200
		dd;sys_write;copy 100
		swapper;do_idle;net_rx_action;poll@nic 50 1
		swapper;do_idle;net_rx_action;_raw_spin_lock 25 5
		swapper;do_idle 125 3
	END
}

rows_are() {
	[ "$(sed 's/,irqs-off/+irqs-off/' rows | cut -d, -f1,3 | xargs)" = "$1" ] || fail "$(<rows)"
}

@test "the session of format 1 opens whole" {
	opreport --format=folded "$fixture" 2>/dev/null | diff - "${fixture%.db}.folded"
	totals "$fixture"
	[ "$stored" = "$(awk '{ n += $NF } END { print n }' "${fixture%.db}.folded")" ]
	for view in stacks samples functions images callers runs; do
		sqlite3 -readonly -header "$fixture" "SELECT * FROM $view LIMIT 1" | head -n 1
	done | diff - "${fixture%.db}.columns"
	[ "$(sqlite3 -readonly "$fixture" 'SELECT sum(samples) FROM functions')" = "$stored" ]
}

@test "JSON has its promised fields, and a legacy layout keeps the header off stdout" {
	opreport --format=json known.db >json
	jq -e '.sampler == "nmi-timer" and .taken == 1000 and .stored == 1000 and .lost == {} and
		.warnings == [] and (.rows[0] | [.samples, .percent, .image, .symbol]) ==
		[500, 50, "vmlinux", "copy"]' json
	run -0 --separate-stderr opreport -l known.db
	has "${lines[3]}" "^500 +50.0000 +vmlinux +copy"
	lacks "$output" Session:
	has "$stderr" "Session: +./known.db, recorded.*Command: +load.*Kernel: +6.12.*1000 stored, 0 lost"
}

@test "filters and axes select and split the same samples" {
	report known.db --by=context
	rows_are "700,task 125,idle 100,task+irqs-off 50,softirq 25,softirq+irqs-off"
	report known.db --context=softirq,irqs-off
	rows_are "25,_raw_spin_lock"
	report known.db --no-idle --comm=swapper
	rows_are "50,poll 25,_raw_spin_lock"
	report known.db --under=vfs_read --fold-locks
	rows_are "400,copy 100,vfs_read"
	report known.db --kernel-only --by=command
	rows_are "500,cat 200,swapper 100,dd"
	report known.db cpu:1
	rows_are "100,_raw_spin_lock"
	report known.db image:nic
	rows_are "50,poll"
	report known.db --children
	[ "$(count ,walk, 3) $(count ,main, 3) $(count ,main,)" = "200 700 0" ]
	has "$(opreport known.db --callers=copy)" "500 .*copy.*400 .*vfs_read.*100 .*sys_write"
}

@test "sessions of several machines merge in one report" {
	make_session second.db <<<"dd;sys_write;copy 11"
	report known.db second.db
	[ "$(count ,copy,) $(count .)" = "511 1011" ]
}

@test "C++ and Rust names are demangled" {
	make_session mangled.db <<-'END'
		x;_ZN5space5thing3runEi@/x 2
		x;_RNvCs1234_7mycrate4work@/x 1
	END
	has "$(opreport -l mangled.db 2>&1)" "space::thing::run\(int\).*mycrate::work"
	has "$(opreport -l -D none mangled.db 2>&1)" _ZN5space5thing3runEi
}

@test "bad input gets one message with a cure" {
	refused "no session.*opcontrol" opreport --session-dir=nowhere
	refused "--thresold.*--help" opreport --thresold=1 known.db
	refused "from 0 to 100" opreport -t 101 known.db
	refused "vfs_raed.*vfs_read" opreport --callers=vfs_raed known.db
	refused "does not go with" opreport --format=folded --children known.db
	refused "from 1 to 100000" opcontrol --frequency=0
	refused "--xen is not supported" opcontrol --xen=file
	refused '^Unknown option "--bogus"' opcontrol --bogus
	head -c 5000 known.db >cut.db
	refused "is damaged" opreport cut.db
	sqlite3 known.db 'PRAGMA user_version = 2'
	refused "format 2, which is newer" opreport known.db
}

@test "every program has --help with examples, and --version" {
	for program in "$top"/build/bin/*; do
		has "$("$program" --help 2>&1)" "Usage: ${program##*/}.*Examples:"
		has "$("$program" --version)" "^${program##*/}.* [0-9]+\.[0-9]+\.[0-9]+"
	done
}

@test "a closed pipe ends quietly, and a failed write leaves the earlier file" {
	seq 20000 | sed 's/.*/x;function_& 1/' | make_session large.db
	opreport --format=json large.db 2>errors | head -n 1
	[ ! -s errors ]
	refused "No space left" opreport -l known.db -o /dev/full
	echo earlier >out
	refused "too large" sh -c 'ulimit -f 8; opreport -l large.db -o out 2>&1 | cat >&2; exit 1'
	[ "$(echo out*): $(<out)" = "out: earlier" ]
}

@test "each tag of a profile specification selects its samples" {
	mkdir -p oprofile_data/samples/{current,second}
	make_session oprofile_data/samples/second/profile.db <<<"dd;sys_write;copy 11"
	sqlite3 known.db "UPDATE task SET tgid = 7, tid = 8 WHERE command = 'dd'"
	cp known.db oprofile_data/samples/current/profile.db
	for pair in session:second=11 session:current,second=1011 \
		'session:current,second session-exclude:current=11' image-exclude:vmlinux=250 \
		lib-image:nic=50 /bin/cat=200 tgid:7=100 tid:8=100 event:TIMER=1000 \
		count:0=1000 unit-mask:0=1000; do
		# shellcheck disable=SC2086
		report ${pair%=*}
		[ "$(count .)" = "${pair#*=}" ] || fail "$pair, but $(count .)"
	done
	for word in event:cycles count:5 unit-mask:1 tid:9; do
		refused . opreport $word
	done
}
