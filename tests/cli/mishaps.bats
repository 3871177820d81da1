#!/usr/bin/env bats
# SPDX-License-Identifier: GPL-2.0-or-later
# Neither a run that comes to nothing nor another program's lock costs operf a session.
# needs: no fast host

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
	operf burn 0.1cpu
	operf other 0.1cpu
	describe_sessions >before
}

# start_recording SECONDS: the command runs "other" for that long once the file "go" is there.
start_recording() {
	operf sh -c "burn 0.1cpu; touch ready; until [ -e go ]; do sleep 0.05; done; other $1" \
		>screen 2>messages 3>&- &
	recorder=$!
	await test -e ready
	await test -e $file
}

expect_whole_profile() {
	totals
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

expect_sql_to_agree() {
	[ "$(sqlite3 -readonly "${1:-$file}" "SELECT total(samples) FROM samples WHERE event <> 'major-faults'")" = "$stored.0" ]
}

# A run of its own, in which nothing is sampled.
recover() {
	operf --append --events=major-faults:1000000 true >/dev/null 2>&1
}

@test "operf waits for a write lock that outlasts its command" {
	start_recording 0.1cpu
	hold_lock $file 'BEGIN IMMEDIATE'
	touch go
	await sh -c 'opreport -l 2>&1 | awk "/being recorded/ { live = 1 } END { exit live }"'
	release_lock
	wait $recorder
	expect_whole_profile
	expect_sql_to_agree
}

@test "if the lock stays, the log keeps all the samples" {
	start_recording 0.1cpu
	hold_lock $file 'BEGIN IMMEDIATE'
	touch go
	wait $recorder || status=$?
	[ "$status" = 1 ]
	has "$(<messages)" "holds a lock.*no sample is lost"
	expect_whole_profile
	release_lock
	recover
	expect_sql_to_agree
	[ "$(ls oprofile_data/samples/current)" = profile.db ]
}

@test "a reader that stays is no failure" {
	start_recording 0.1cpu
	hold_lock $file 'BEGIN; SELECT * FROM run'
	touch go
	wait $recorder
	has "$(<messages)" "whole but not compacted"
	has "$(<screen)" other_sixty
	expect_whole_profile
	release_lock
}

@test "a kill loses no more than the last second, and no name of a program or a library" {
	operf -g sh -c 'burn 0.5cpu; awk "BEGIN { while (i++ < 5e6); }"; sleep 1; kill -KILL $PPID' || true
	totals
	has "$header" incomplete
	[ "$(count ,burn_)" -ge 400 ]
	# The recorder had put off reading awk, which is installed and stripped.
	at_least 95 "$(count ',[a-z][^,]*,.?awk,')" "$(count ',.?awk,')"
	at_least 95 "$(count ',[a-z_][^,]*,(burn|libc.so.6),')" "$(count ',(burn|libc.so.6),')"
	oparchive --output-directory=archive
	expect_sql_to_agree "$(find archive -name profile.db)"
	recover
	expect_sql_to_agree
}

# at_each_write HOW: strace does HOW to one write after the other, whose number takes the place of
# the "@". Once the log has the whole run, nothing may be lost.
at_each_write() {
	local call nth whole=0 cut=0
	for call in write pwrite64; do
		for ((nth = 1; ; nth += $(amount 5 1))); do
			rm -rf oprofile_data
			status=0
			strace -o calls -e trace=$call -e "inject=$call:${1/@/$nth}" \
				operf -g --unwind=fp -F 4000 burn 0.05cpu >screen 2>messages || status=$?
			grep -qE 'INJECTED|killed by' calls || break
			[ -e oprofile_data/samples/current ] || continue
			opreport --format=json >json 2>errors || { has "$(<errors)" "[Nn]o sample" && continue; }
			gojq -e '.taken == .stored + ([.lost[]] | add // 0)' json
			stored=$(jq .stored json)
			if grep -q incomplete json; then
				[ "$status" != 0 ] && cut=$((cut + 1))
			else
				[ "$stored" -ge 100 ] && whole=$((whole + 1))
			fi
			recover
			expect_sql_to_agree
		done
	done
	echo "# $whole runs stayed whole, and $cut were cut short" >&3
	[ $whole -gt 3 ]
}

@test "a kill at any write leaves a session that adds up" {
	at_each_write signal=KILL:when=@
}

@test "so does a disk that is full from any write on" {
	at_each_write error=ENOSPC:when=@+
}

@test "a disk that fills up as the log is stored loses nothing" {
	unshare --mount true 2>/dev/null || skip "only root can mount a small disk"
	mkdir disk
	cat >fill <<-END
		mount -t tmpfs -o size=1m tmpfs disk
		operf -g -d disk sh -c 'fallocate -l 520k disk/filler; walker 1' 2>messages && exit 1
		cp -r disk oprofile_data
	END
	unshare --mount sh -e fill
	has "$(<messages)" "No space left.*--session-dir.*no sample is lost"
	totals
	lacks "$header" incomplete
	[ "$stored" -ge 800 ]
}
