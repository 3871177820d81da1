#!/usr/bin/env bats
# SPDX-License-Identifier: GPL-2.0-or-later
# Files that change or hang, full disks, full buffers: nothing is lost in silence.
# guest: 6.12 -- --cpus 2

load helpers

expect_sql_to_agree() {
	[ "$(sqlite3 -readonly /var/lib/oprofile/samples/current/profile.db \
		'SELECT sum(samples) FROM functions')" = "$stored" ]
}

@test "a binary that is replaced while it runs is two images, with the right names" {
	cp "$workloads/burn" program
	opcontrol --start --callgraph=8
	background ./program 4 >/dev/null
	await sh -c 'opcontrol --dump; opreport -l | grep burn_sixty'
	rm program
	cp "$workloads/other" program
	./program 1
	rm program
	wait $!
	opcontrol --shutdown
	report
	[ "$(count ',burn_sixty,program#')" -gt 0 ]
	[ "$(count ',other_sixty,program#')" -gt 0 ]
	[ "$(opreport 2>/dev/null | grep -c ' program#')" = 2 ]
	run -0 opreport -lf
	lacks "$output" deleted
}

@test "a file that is overwritten in place is never read as the old one" {
	opcontrol --start
	for name in burn other; do
		cat "$workloads/$name" >program
		chmod +x program
		./program 1 >/dev/null
		opcontrol --dump
		await sh -c ': >>program'
	done
	opcontrol --shutdown
	report
	at_least 30 "$(count ,burn_)" "$(count ,program)"
	at_least 30 "$(count ,other_)" "$(count ,program)"
}

@test "a profiled filesystem unmounts within two seconds, even if the daemon is stopped" {
	mkdir mount
	opcontrol --start
	for signal in CONT STOP; do
		mount -t tmpfs tmpfs mount
		cp "$workloads/burn" mount
		kill -$signal "$(daemon_pid)"
		mount/burn 0.2
		sleep 2
		umount mount
	done
}

@test "a profiled file on a mount that hangs holds nothing up" {
	[ -e /dev/fuse ] && grep -q fuse /proc/filesystems || modprobe fuse
	mkdir /run/hung
	background mirror_fs "$workloads/burn" /run/hung
	server=$!
	await test -e /run/hung/program
	background /run/hung/program 100
	sleep 2
	kill -STOP $server
	opcontrol --start
	other 1
	timeout 30 opcontrol --dump
	timeout 30 opcontrol --deinit
	is_gone
	report
	has "$header" "program has no function names"
	[ "$(count ,program,)" -gt 0 ]
	[ "$(count ,other_sixty,)" -gt 0 ]
	kill -KILL $server
	umount -l /run/hung
}

@test "--save and --reset during a run lose nothing, and a report can be made meanwhile" {
	opcontrol --start --callgraph=8
	background burn 3600
	sum=0
	for name in one two three; do
		opcontrol --dump
		report
		has "$header" "still being recorded"
		opcontrol --save=$name
		totals session:$name
		lacks "$header" "incomplete|being recorded|were lost"
		sum=$((sum + stored + lost))
	done
	opcontrol --stop
	totals
	[ $((sum + stored + lost)) = "$(received)" ]
	opcontrol --reset
	opcontrol --start
	opcontrol --reset
	sleep 0.5
	opcontrol --shutdown
	totals
	[ "$(count ,burn_sixty,)" -gt 0 ]
	[ "$stored" -le "$(received)" ]
}

@test "there is a current session at every step of --save and --reset" {
	opcontrol --start
	background strace -o calls -e trace=/^rename,mkdirat -e inject=/^rename,mkdirat:delay_exit=200ms -p "$(daemon_pid)"
	await grep -E 'TracerPid:\s*[1-9]' "/proc/$(daemon_pid)/status"
	for step in --save=one --reset; do
		background opcontrol $step
		while kill -0 $! 2>/dev/null; do
			[ -s /var/lib/oprofile/samples/current/profile.db ]
		done
		wait $!
	done
	grep -q RENAME_EXCHANGE calls
	totals session:one
	[ "$stored" -gt 0 ]
	[ "$(ls -A /var/lib/oprofile/samples)" = $'current\none\noprofiled.log' ]
}

@test "a session whose folder is removed is written again" {
	opcontrol --start --callgraph=8 --session-dir="$PWD/dir"
	burn 0.3
	opcontrol --dump
	rm -r dir/samples/current
	other 0.3
	opcontrol --stop
	expect_all_accounted --session-dir=dir
	has "$header" "was removed while it was recorded"
	rm -r dir
	opcontrol --save=kept --session-dir="$PWD/dir"
	expect_all_accounted --session-dir=dir session:kept
	[ "$(count ,burn_sixty,)" -gt 0 ]
	[ "$(count ,other_sixty,)" -gt 0 ]
	opcontrol --shutdown
	opcontrol --run --save=copy -- sh -c 'burn 0.3; rm -r oprofile_data'
	report session:copy
	[ "$(count ,burn_sixty,)" -gt 0 ]
}

@test "--start adds nothing to the session of a --run, and drops none" {
	opcontrol --run -- true
	opcontrol --run -- burn 0.3
	totals
	before=$stored
	has "$(opcontrol --start --session-dir="$PWD/oprofile_data" 2>&1)" "it is now session:run-1"
	other 0.3
	opcontrol --stop
	expect_all_accounted
	[ "$(count ,burn_sixty,)" = 0 ]
	totals session:run-1
	[ "$stored" = "$before" ]
	totals session:previous
}

@test "with the smallest buffers and a paused daemon, no sample crosses over" {
	opcontrol --start --buffer-size=1024 --cpu-buffer-size=1 --callgraph=32
	background taskset -c 1 burn 3600
	background taskset -c 1 other 3600
	for _ in 1 2 3 4 5 6; do
		kill -STOP "$(daemon_pid)"
		sleep 0.3
		kill -CONT "$(daemon_pid)"
		sleep 0.3
	done
	opcontrol --shutdown
	expect_all_accounted --by=symbol,command,application
	[ "$lost" -gt 0 ]
	has "$header" "lost to cpu_buffer_overflow; raise --cpu-buffer-size"
	[ "$(count ,burn_.*,burn,burn,burn,)" = "$(count ,burn_)" ]
	[ "$(count ,other_.*,other,other,other,)" = "$(count ,other_)" ]
	[ "$(count ,burn_)" -gt 0 ]
	[ "$(count ,other_)" -gt 0 ]
}

@test "the rings grow with the frequency, and for waits and locks, unless their size is given" {
	local pair
	for pair in --frequency=2000:16384 --off-cpu:32768 "--locks --cpu-buffer-size=4096:4096" \
		"--locks --frequency=200:32768" "--off-cpu --frequency=2000:40960"; do
		# shellcheck disable=SC2086
		opcontrol --run ${pair%:*} -- cp /dev/oprofile/cpu_buffer_size size >/dev/null
		[ "$(<size)" = "${pair#*:}" ] || fail "${pair%:*} gives $(<size)"
	done
}

# delay CALLS SECONDS: these system calls take that long in the daemon and its children.
delay() {
	background strace -f -o /dev/null -e "trace=$1" -e "inject=$1:delay_enter=$2s" -p "$(daemon_pid)"
	tracer=$!
	await grep -E 'TracerPid:\s*[1-9]' "/proc/$(daemon_pid)/status"
}

@test "behind a slow disk, taken is still stored plus lost" {
	opcontrol --start --buffer-size=2048 --cpu-buffer-size=64 --callgraph=32
	delay write 1
	background burn 3600
	background other 3600
	sleep 3
	kill $tracer
	opcontrol --shutdown
	expect_all_accounted
	[ "$lost" -gt 0 ]
}

@test "while a slow store goes on, the daemon reads samples and --status answers" {
	opcontrol --start --frequency=200 --buffer-size=2048 --cpu-buffer-size=1024
	delay fsync,fdatasync 6
	background opcontrol --dump
	dump=$!
	await sh -c "pgrep -P $(daemon_pid) -x oprofiled | xargs -I PID ls -l /proc/PID/fd | grep profile.db-shm"
	has "$(opcontrol --status)" "Daemon running"
	kill -0 $dump
	wait $dump
	kill $tracer
	opcontrol --shutdown
	expect_all_accounted
	[ "$lost" = 0 ]
}

@test "a user who keeps asking for dumps does not keep --dump from its answer" {
	opcontrol --start
	background sh -c 'while :; do echo 1 >/dev/oprofile/dump; done'
	timeout 60 opcontrol --dump
	timeout 60 opcontrol --save=one
	timeout 60 opcontrol --shutdown
}

@test "--stop does not wait for a long store, and --dump does" {
	only_with_all
	opcontrol --start --callgraph=127 --frequency=4000
	background walker 3600
	await sh -c 'sleep 1; [ "$(cat /var/lib/oprofile/samples/current/log.* | wc -c)" -gt 2200000 ]'
	kill $!
	has "$(opcontrol --stop 2>&1)" "in the background"
	expect_all_accounted
	opcontrol --dump
	expect_sql_to_agree
}

@test "a full disk is a clear error, and loses only what is counted" {
	mkdir small
	mount -t tmpfs -o size=1m tmpfs small
	opcontrol --start --callgraph=32 --session-dir="$PWD/small"
	opcontrol --dump
	cat /dev/zero >small/filler || true
	await grep closed /dev/oprofile/state
	refused "No space left on device.*--session-dir" opcontrol --dump
	opcontrol --deinit
	totals --session-dir=small
	has "$header" "incomplete.*lost to not_written|lost to not_written.*incomplete"
	[ "$stored" -gt 0 ]
	umount small
}

@test "a damaged or newer session is refused, and left as it is" {
	file=/var/lib/oprofile/samples/current/profile.db
	opcontrol --start
	opcontrol --shutdown
	sqlite3 $file 'PRAGMA user_version = 99'
	cp $file before
	refused "format 99, which is newer" opcontrol --start
	cmp $file before
	truncate -s 6000 $file before
	refused "is damaged" opcontrol --start
	cmp $file before
}

@test "SQL has a session as of its last stop or recovery, and reports have its last second too" {
	opcontrol --start --callgraph=8
	burn 0.5
	opcontrol --dump
	burn 0.5
	opcontrol --stop
	totals
	expect_sql_to_agree
	before=$stored
	opcontrol --start
	sqlite3 :memory: 'SELECT length(randomblob(5e7))'
	other 0.5
	await sh -c 'opreport -l | grep other_sixty'
	pid=$(daemon_pid)
	kill -KILL "$pid"
	await is_dead "$pid"
	stored=$before expect_sql_to_agree
	totals
	[ "$stored" -gt "$before" ]
	[ "$(count ,sqlite3_randomness,)" -gt 0 ]
	has "$(opcontrol --shutdown 2>&1)" "stale lock"
	expect_sql_to_agree
	[ "$(ls /var/lib/oprofile/samples/current)" = profile.db ]
}

@test "operf's rings grow with kernel.perf_event_mlock_kb, and shrink together to fit a user's limit" {
	rings_of_nobody() {
		as_nobody prlimit --memlock=0 operf -d /run/rings sh -c 'cat /proc/$PPID/smaps' |
			awk '/perf_event/ { getline; printf "%s ", $2 }'
	}
	install -d -o 65534 /run/rings
	settings=$(sysctl kernel.perf_event_{paranoid,mlock_kb})
	sysctl kernel.perf_event_paranoid=2 kernel.perf_event_mlock_kb=4100
	large=$(rings_of_nobody)
	sysctl kernel.perf_event_mlock_kb=258
	small=$(rings_of_nobody)
	sysctl -p - <<<"$settings"
	[ "$large" = "4100 4100 " ]
	[ "$small" = "132 132 " ]
}
