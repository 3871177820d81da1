#!/usr/bin/env bats
# SPDX-License-Identifier: GPL-2.0-or-later
# With lockdep, a mutex has no fast path, so every use of it passes the tracepoints of contention.
# guest: (debug) -- --cpus 2 --module tests/modules/optest

load helpers

# record SCRIPT
record() {
	load_optest
	opcontrol --run --locks --frequency=100 -- sh -c "$1"
	opreport --locks --format=json >locks.json
}

@test "taking a free mutex is no wait" {
	record 'echo victim-turns 1000 >/proc/optest'
	jq -e 'all(.rows[]; .lock != "table_mutex")' locks.json
}

@test "a mutex that is taken still has its waiter and its holder" {
	record 'taskset -c 0 sh -c "echo hog-mutex 5000 >/proc/optest" &
		taskset -c 1 sh -c "echo victim-mutex 5000 >/proc/optest"; wait'
	[ "$(lock_row table_mutex mutex '[.waiters, .holders | max_by(.ns).symbol]')" = '["victim","hog"]' ]
}
