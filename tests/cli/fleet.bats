#!/usr/bin/env bats
# SPDX-License-Identifier: GPL-2.0-or-later
# oprofile-push, against a stand-in for the server.

load helpers

# opcontrol needs the module, so a script stands in for its --save.
setup() {
	cd "$BATS_TEST_TMPDIR" || return
	mkdir bin samples
	printf '#!/bin/sh\n[ "$1" = --status ] || [ ! -d samples/current ] || mv samples/current "samples/${1#--save=}"\n' >bin/opcontrol
	chmod +x bin/opcontrol
	/usr/bin/python3 -B "$top/tests/cli/ingest_server.py" . 2>/dev/null 3>&- &
	server=$!
	await test -s port
	SERVER=http://127.0.0.1:$(<port)
	export SERVER SESSION_DIR=$PWD PATH=$PWD/bin:$PATH no_proxy=127.0.0.1
}

teardown() {
	kill "$server" || true
}

push() {
	"$top/packaging/oprofile-push"
}

# minute: a new current session, from folded stacks on standard input.
minute() {
	mkdir samples/current
	make_session samples/current/profile.db
	sqlite3 samples/current/profile.db "UPDATE run SET updated = $(date +%s)"
}

waiting() {
	find samples -name 'push-*' | wc -l
}

@test "a session is sent with its host and kernel, and only then removed" {
	mkdir samples/current
	cp "$fixture" samples/current/profile.db
	sqlite3 samples/current/profile.db "UPDATE run SET updated = $(date +%s)"
	totals "$fixture"
	push
	has "$(<taken)" "^kernel\{host=guest,kernel=6[0-9a-z._-]+\} $stored$"
	[ "$(waiting)" = 0 ]
}

@test "sessions outlast a server that is down, and then go in order" {
	echo 503 >status
	for count in 1 2; do
		minute <<<"cat;read $count"
		refused "status 503.*tried again" push
	done
	minute <<<"cat;read 3"
	SERVER=$SERVER/wrong/ refused "status 503" push
	rm status
	SERVER=$SERVER/wrong/ refused "status 404" push
	[ "$(waiting)" = 3 ]
	push
	[ "$(cut -d' ' -f2 taken | xargs) $(waiting)" = "1 2 3 0" ]
	kill "$server"
	wait "$server" || true
	minute <<<"cat;read 4"
	refused "status 000" push
	[ "$(waiting)" = 1 ]
}

@test "the oldest go when too many are waiting, and a refused one holds up no other" {
	echo 503 >status
	for count in 1 2 3; do
		minute <<<"cat;read $count"
		head -c 400000 /dev/urandom >samples/current/ballast
		KEEP_MIB=1 run -1 push
	done
	has "$output" "dropped .*push-.* more than 1 MiB"
	rm status
	push
	[ "$(cut -d' ' -f2 taken | xargs)" = "2 3" ]
	mkdir samples/push-1
	echo junk >samples/push-1/profile.db
	minute <<<"cat;read 4"
	refused "kept as .*push-1-refused" push
	push
	[ "$(cut -d' ' -f2 taken | xargs) $(waiting)" = "2 3 4 1" ]
}

@test "a large profile is brought within the server's limits, with its total" {
	seq 20000 | awk '{ printf "load;outer%d;inner%0300d %d\n", $1 % 100, $1, 1 + $1 % 3 }' | minute
	push
	has "$(<taken)" " 40001$"
}

@test "a passing refusal is tried again and holds up no other, until the profile is too old" {
	echo 422 >status
	minute <<<"cat;read 1"
	refused "status 422.*tried again" push
	sqlite3 samples/push-*/profile.db "UPDATE run SET updated = updated - 4000"
	minute <<<"cat;read 2"
	sqlite3 samples/current/profile.db "UPDATE event SET name = 'sched:switch-out'"
	refused "over an hour old.*status 422.*tried again" push
	rm status
	push
	[ "$(cut -d' ' -f2 taken | xargs) $(waiting)" = "2 1" ]
}

@test "IDs have no gaps after a filter" {
	opreport --format=pprof --context=softirq -o some.pb.gz "$fixture"
	curl --fail -sg --data-binary @some.pb.gz "$SERVER/ingest?name=a{b=c}&from=1&until=$(date +%s)&format=pprof"
	report "$fixture" --context=softirq
	[ "$(<taken)" = "a{b=c} $(count .)" ]
}

@test "without a server, or with a bad setting, nothing is cut" {
	minute <<<"cat;read 1"
	SERVER='' run -2 push
	has "$output" "no server is set"
	KEEP_MIB=1G run -2 push
	has "$output" "KEEP_MIB must be a whole number"
	[ -d samples/current ]
}

@test "a flight recorder is not cut, and each incident is sent once and stays" {
	printf '#!/bin/sh\n[ "$1" = --status ] && printf "Daemon running\\nKeeping: the last 30 s\\n"\n' >bin/opcontrol
	minute <<<"cat;read 7"
	mv samples/current samples/incident-12
	push
	push
	has "$(<taken)" "^kernel\{[^}]*,incident=12\} 7$"
	totals samples/incident-12
	[ "$stored" = 7 ]
}
