#!/usr/bin/env bats
# SPDX-License-Identifier: GPL-2.0-or-later
# The Firefox Profiler's format, in the hands of Mozilla's own reader.

load helpers

tools=$top/build/tests/firefox

# This cannot be setup_file: there, the bats of Debian 12 takes a skip for a failure.
setup() {
	command -v npm >/dev/null || skip "Mozilla's reader needs npm"
	cd "$BATS_TEST_TMPDIR" || return
	[ -e "$tools/node_modules/.bin/profiler-cli" ] ||
		npm install --ignore-scripts --prefix "$tools" @firefox-devtools/profiler-cli@0.10
}

reader() {
	PROFILER_CLI_NO_SYMBOLICATE=1 PROFILER_CLI_LOAD_TIMEOUT_MS=60000 \
		PROFILER_CLI_SESSION_DIR=$BATS_TEST_TMPDIR/reader "$tools/node_modules/.bin/profiler-cli" "$@" 3>&-
}

teardown() {
	! command -v npm >/dev/null || reader stop
}

# open SESSION: its markers go to markers.json.
open() {
	opreport --format=firefox -o profile.json "$1"
	reader load profile.json
	reader profile markers --limit 100000 --json | jq .markers >markers.json
}

@test "the reader finds each thread's samples at their times, and the stalls" {
	make_stalling_session known.db
	open known.db
	gojq -e 'map([.name, (.start, .duration | round), .label]) | sort == ([["stall", 2400, 600, "reclaim: no scheduling"]] +
		[range(4) | ["stall", 1000 * . + 500, 40, "flush: interrupts off"]] | sort)' markers.json
	reader thread select "$(reader thread list --json | jq -r '.threads[] | select(.name == "cat").threadHandle')"
	functions() {
		reader thread functions --json | jq -cS '.functions | map({(.name): [.selfSamples, .totalSamples]}) | add'
	}
	[ "$(functions)" = '{"copy":[1600,1600],"main":[0,2200],"reclaim":[600,600],"vfs_read":[0,2200]}' ]
	reader zoom push 2.5,2.75
	has "$(functions)" '"reclaim":.250,250.'
}

@test "a process that makes an exec shows both of its programs" {
	need_perf_events
	operf bash -c 'while ((i++ < 100000)); do :; done; exec burn 0.2cpu'
	open oprofile_data/samples/current/profile.db
	gojq -e '.threads | map(select(.isMainThread).pid) | length == 2 and length == (unique | length)' profile.json
	[ "$(reader thread list --json | jq -c '.threads | map(.name) | sort')" = '["bash","burn"]' ]
}

@test "it finds waits as markers" {
	open "$top/tests/fixtures/format-2.db"
	gojq -e 'map(select(.threadName == "client" and .label == "pipe_read: server: pipe_write" and .name == "asleep")) |
		length == 10 and all(.duration > 45 and .duration < 55)' markers.json
}

@test "it finds waits for locks as markers" {
	open "$top/tests/fixtures/format-2-locks.db"
	[ "$(jq 'map(select(.label == "victim: table_mutex mutex")) | length' markers.json)" = \
		"$(sqlite3 -readonly "$top/tests/fixtures/format-2-locks.db" "SELECT sum(count) FROM lock_waiters WHERE type = 'mutex'")" ]
}
