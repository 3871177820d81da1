#!/usr/bin/env bats
# SPDX-License-Identifier: GPL-2.0-or-later
# The memory and the work of reports, on sessions that have many of one thing; see growth.py.
# needs: no fast host

load helpers

growth() {
	/usr/bin/python3 -B "$top/tests/cli/growth.py" "$@"
}

# in_150_mib COMMAND...: of address space, which includes the libraries.
in_150_mib() {
	(ulimit -v $((150 * 1024)) && "$@")
}

@test "10,000 threads and 20,000 functions fit into 150 MiB" {
	growth threads 10000
	in_150_mib opreport -l -t 1 threads-10000.db >symbols
	[ "$(grep -c 'thread ID of' symbols)" = 10000 ]
	[ "$(tail -n 3 symbols | awk '{ print NF, $1, $NF }' | xargs)" = "20001 2 read_0 20001 1 start 20001 1 write_0" ]
	in_150_mib opreport -d -t 1 threads-10000.db >/dev/null
	in_150_mib opreport -c -t 1 -e start threads-10000.db >/dev/null
}

@test "a command line with 5,000 sessions fits into 150 MiB" {
	make_session a-session-with-a-long-name.db <<<"x;work 1"
	mapfile -t sessions < <(yes a-session-with-a-long-name.db | head -n 5000)
	in_150_mib opreport "${sessions[@]}"
}

@test "many programs all get their lines, or a warning names the limit on open files" {
	make_program mine
	for copy in $(seq 40); do
		cp mine.db "copy-$copy.db"
		sqlite3 "copy-$copy.db" "PRAGMA synchronous = OFF; UPDATE image SET identity = 'copy $copy'"
	done
	(ulimit -S -n 64 && opreport -l -g copy-*.db >rows)
	[ "$(grep -c 'mine.c:3 .* work' rows)" = 40 ]
	(ulimit -n 64 && opreport -l -g copy-*.db >rows 2>errors)
	[ "$(grep warning errors | grep -c "raise 'ulimit -n'") $(grep -c warning errors)" = "1 1" ]
}

@test "work grows in step with threads, applications, notes and runs" {
	growth threads 'opreport -l -t 1 {}' >&3
	growth applications 'opreport {}' >&3
	growth notes 'opreport {}' >&3
	growth runs 'opreport --diff {} {}' >&3
}

@test "work grows in step in the other layouts and tools, and with builds and functions" {
	only_with_all
	growth threads 'opreport {}' 'opreport -d -t 1 {}' 'opreport -c -t 1 -e start {}' \
		'opreport -X -d {}' 'opreport --by=tid {}' 'opreport --format=html {}' \
		'opimport -o {}.imported {}'
	growth applications 'opreport -l -g {}' 'opreport -l -R . {}'
	growth builds 'opreport -l { {} } { {} }'
	growth applications 'opreport -c {}' 'opreport -X -c {}' 'opreport --format=pprof {}' \
		'opreport --format=svg {}' 'opreport --diff {} {}' 'oparchive -l {}'
	growth notes 'opreport --verbose {}'
	growth runs 'opreport -l {}' 'opreport --format=json {}' 'opreport --format=html {}'
	growth functions 'opannotate -s {}' 'opannotate -s -a {}' 'opgprof {}'
}
