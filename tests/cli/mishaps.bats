#!/usr/bin/env bats
# SPDX-License-Identifier: GPL-2.0-or-later
# Neither a run that comes to nothing nor another program's lock costs operf a session.

load helpers
load ../mishaps

file=oprofile_data/samples/current/profile.db

setup() {
	cd "$BATS_TEST_TMPDIR" || return
	need_perf_events
}

teardown() {
	touch "$BATS_TEST_TMPDIR"/go
}

record_two_sessions() {
	operf burn 0.1
	operf other 0.1
	describe_sessions >before
}

# start_recording SECONDS: the command runs "other" for that long once the file "go" is there.
start_recording() {
	operf sh -c "burn 0.1; touch ready; until [ -e go ]; do sleep 0.05; done; other $1" \
		>screen 2>messages 3>&- &
	recorder=$!
	await test -e ready
	await test -e $file
}

expect_whole_profile() {
	totals "$@"
	lacks "$header" incomplete
	[ "$(count ,burn_sixty,)" -gt 0 ]
	[ "$(count ,other_sixty,)" -gt 0 ]
}

@test "a command that does not start leaves both sessions as they were" {
	record_two_sessions
	make_bad_commands
	for bad in "${bad_commands[@]}"; do
		run "-${bad%:*}" operf "${bad#*:}"
		describe_sessions | diff before -
	done
	sqlite3 $file .dump >rows-before
	run -127 operf --append ./no-interpreter
	has "$output" "check its #! line"
	sqlite3 $file .dump | diff rows-before -
	[ "$(ls oprofile_data/samples/current)" = profile.db ]
}

@test "so does a start that fails or is interrupted" {
	record_two_sessions
	refused "cannot (use|write)" prlimit --fsize=4096 operf touch ran
	describe_sessions | diff before -
	run -143 env --block-signal=TERM sh -c 'kill $$; exec operf touch ran'
	has "$output" "interrupted before the profile began"
	describe_sessions | diff before -
	[ ! -e ran ]
}

@test "the draft of a recorder that was killed is cleared away" {
	mkdir -p oprofile_data/samples/.draft
	echo rubbish >oprofile_data/samples/.draft/profile.db
	operf true
	[ "$(ls -A oprofile_data/samples)" = current ]
}

@test "operf waits for a write lock that outlasts its command" {
	start_recording 0.1
	hold_lock $file 'BEGIN IMMEDIATE'
	touch go
	await grep "waiting for another program" messages
	release_lock
	wait $recorder
	expect_whole_profile
}

@test "if the lock stays, a copy gets all the samples" {
	start_recording 0.1
	hold_lock $file 'BEGIN IMMEDIATE'
	touch go
	await grep "waiting for another program" messages
	kill $recorder
	wait $recorder || status=$?
	[ "$status" = 1 ]
	release_lock
	has "$(<messages)" "lacks the last [1-9][0-9]* samples.*session:rescued-1"
	expect_whole_profile session:rescued-1
}

@test "a reader that stays is no failure" {
	start_recording 0.1
	hold_lock $file 'BEGIN; SELECT * FROM run'
	touch go
	wait $recorder
	has "$(<messages)" "whole but not compacted"
	has "$(<screen)" other_sixty
	expect_whole_profile
	release_lock
}

@test "a long write lock loses no sample" {
	only_with_all
	start_recording 25
	hold_lock $file 'BEGIN IMMEDIATE'
	touch go
	await grep "waiting for another program" messages
	release_lock
	wait $recorder
	expect_whole_profile
	[ "$lost" = 0 ]
}
