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
	gojq -e '.sampler == "nmi-timer" and .taken == 1000 and .stored == 1000 and .lost == {} and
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

@test "the origin of kernel time is the first user function outside the C library" {
	make_session origins.db <<-END
		db;main@/bin/db;commit@/lib/libstore.so;fsync@/lib/libc.so.6;sys_fsync;submit 40
		db;main@/bin/db;commit@/lib/libstore.so;memcpy@/lib/libc.so.6;page_fault 20
		db;main@/bin/db;page_fault 8
		db;main@/bin/db;commit@/lib/libstore.so;libstore+0x40@/lib/libstore.so;page_fault 10
		db;main@/bin/db;libstore+0x80@/lib/libstore.so;page_fault 6
		db;main@/bin/db;commit@/lib/libstore.so 100
		db;fwrite@/lib/libc.so.6;write@/lib/libc.so.6;sys_write 4
		db;main@/bin/db;tick 2 2
		kworker;worker_thread 1
	END
	report origins.db --kernel-only --by=origin
	rows_are "70,commit 8,main 6,libstore+0x80 4,write 2,[hardirq] 1,[kernel]"
	report origins.db --by=origin,symbol
	[ "$(count ,commit,submit,) $(count ,commit,page_fault,) $(count ,commit,commit,)" = "40 30 100" ]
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

@test "runs with different periods are added up by their periods" {
	printf '%s\n' 'x;first 1000' run 'x;second 4000' | make_session mixed.db
	sqlite3 mixed.db 'UPDATE event SET period = period / 4, interrupts = 4 * interrupts WHERE run = 2'
	report mixed.db
	has "$header" "Samples: +5000 stored.*Weights: .* of nanoseconds"
	[ "$(cut -d, -f1-3 rows | sort | xargs)" = "1000,50.0000,first 4000,50.0000,second" ]
	[ "$(opreport --format=json mixed.db | jq -c '[.rows[].period]')" = "[1000000000,1000000000]" ]
	# Recording into the session gives it today's views.
	need_perf_events
	mkdir -p data/samples/current
	mv mixed.db data/samples/current/profile.db
	operf --session-dir=data --append -e minor-faults:1 true
	[ "$(sqlite3 data/samples/current/profile.db "SELECT samples, percent FROM functions WHERE event = 'TIMER'" | xargs)" = \
		"4000|50.0 1000|50.0" ]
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
	sqlite3 known.db 'PRAGMA user_version = 5'
	refused "format 5, which is newer" opreport known.db
}

@test "--help leaves OProfile's options to --help=classic" {
	omits --accumulated opreport --help
	has "$(opreport --help=classic)" "--accumulated.*--merge"
	omits "--callers=FUNC" opreport --help=classic
	has "$(opcontrol --help=all 2>&1)" "--off-cpu.*--start-daemon"
	refused "choose from classic, all" opreport --help=old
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

@test "a report warns when our own processes took over 5% of the busy time" {
	warnings_of() {
		printf '%s\n' "$@" | make_session own.db
		sqlite3 own.db "${change:-SELECT 1}" >/dev/null
		json=$(opreport --format=json own.db)
		warnings=$(jq -r '.warnings[]' <<<"$json")
	}
	ours=("oprofiled;read 20" "opinspect;read 60" "operf;read 20" "optop;read 20")

	warnings_of "${ours[@]}" "cat;copy 1880" "swapper;do_idle 9000 3"
	has "$warnings" "^the profiler's own processes took 6.0% of the busy time shown, above all opinspect"
	omits warning opreport -l --comm=cat own.db
	change="UPDATE event SET name = 'CPU_CLK_UNHALTED', is_hardware = 1" warnings_of "${ours[@]}"
	has "$warnings" "took 100.0%"

	warnings_of "${ours[@]}" "cat;copy 2280"
	[ "$warnings" = "" ]
	# Interrupts that came while we ran, a name like ours, and an idle machine.
	warnings_of "oprofiled;net_rx_action 500 1" "operf2;copy 500"
	[ "$warnings" = "" ]
	warnings_of "oprofiled;read 3" "swapper;do_idle 9000 3"
	[ "$warnings" = "" ]
	change="UPDATE task SET is_target = 1" warnings_of "${ours[@]}"
	[ "$warnings" = "" ]
	change="UPDATE event SET name = 'page-faults'" warnings_of "${ours[@]}"
	[ "$warnings" = "" ]
}

@test "many warnings of one kind are summed up, and hide none of another kind" {
	seq 1339 | sed 's|.*|x;work@/nowhere/program-& 1|' | make_session many.db
	sqlite3 many.db "INSERT INTO note SELECT path || ' and co has no function names: it is cut' FROM image;
		INSERT INTO note VALUES('zebras were lost')"
	run -0 --separate-stderr opreport -l -g many.db known.db
	[ "$(grep -c ^warning: <<<"$stderr")" = 9 ] || fail "$stderr"
	has "$stderr" "it is cut.warning: and 1337 more of that kind; .*--verbose.*warning: zebras"
	has "$stderr" "no source lines for vmlinux"
	has "$stderr" "warning: and 1338 more of that kind"
	opreport --format=json many.db | gojq -e '.warnings | length == 4'
	opreport --format=json --verbose many.db | gojq -e '.warnings | length == 1340'

	sqlite3 many.db "DELETE FROM note; INSERT INTO note SELECT 'module ' || char(0x4e00 + id) || ' was not saved: no room' FROM image"
	opreport --format=json many.db | gojq -e '.warnings | length == 3'

	# Notes that have nothing in common.
	sqlite3 many.db "DELETE FROM note; INSERT INTO note SELECT char(0x4e00 + id) FROM image"
	opreport --format=json many.db | gojq -e '.warnings | length == 15 and (.[14] | test("and 1325 more notes"))'
}

@test "each thread's column has its own samples, also in rows that most threads lack" {
	make_session threads.db <<-'END'
		c;all 5
		a;all 1
		b;all 3
		c;ends 4
		a;ends 2
		b;middle 7
	END
	sqlite3 threads.db "UPDATE run SET separate = 4; UPDATE task SET tid = unicode(command)"
	opreport -l -n threads.db | awk '{ print $1, $3, $5, $7 }' >rows
	[ "$(xargs <rows)" = "2 0 4 ends 1 3 5 all 0 7 0 middle" ]
}

@test "-i and -e take C++ names with their commas, and globs" {
	make_session cxx.db <<-END
		load;_Z3twoii@/bin/load 1
		load;_Z3twoPc@/bin/load 2
		load;_Z3twoPKc@/bin/load 4
		load;_ZN1AltERKS_@/bin/load 8
		load;walk@/bin/load 16
		load;walk.cold@/bin/load 32
	END
	chosen() {
		report cxx.db "${@:2}"
		[ "$(count .)" = "$1" ] || fail "$(<rows)"
	}
	chosen 1 -i 'two(int, int)'
	chosen 62 -e 'two(int, int)'
	chosen 2 -i 'two(char*)'
	chosen 25 -i 'A::operator<(A const&),two(int, int), walk'
	chosen 7 -i two
	chosen 49 -i 'two(*, *),wa?k*'
	chosen 6 -i 'two*' -e _Z3twoii
}

@test "with callees, -i and -e choose rows, and leave the inclusive counts whole" {
	make_session calls.db <<-END
		cat;sys_read;vfs_read 1
		cat;sys_read;vfs_read;copy 577
		cat;sys_write;copy 422
	END
	report calls.db --children -i vfs_read
	has "$(<rows)" '^1,[0-9.]+,578,57.8[0-9]*,vfs_read,[[:print:]]*$'
	report calls.db --children -e copy
	[ "$(count ,copy, 3) $(count ,sys_write, 3)" = "0 422" ]
	has "$(opreport calls.db -c -i vfs_read 2>&1)" $'  578 +100.000 +sys_read\n1 [^\n]*vfs_read\n  577 [^\n]*copy'
	refused "too strict" opreport calls.db --children -i nothing
}
