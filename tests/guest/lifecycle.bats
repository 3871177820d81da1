#!/usr/bin/env bats
# SPDX-License-Identifier: GPL-2.0-or-later
# Whatever happened before, it lets go and starts again.
# guest: 6.12 (6.1-debug) -- --cpus 8
# guest: (latest) -- --cpus 4 --counters amd

load helpers

round() {
	opcontrol --init
	opcontrol --start >/dev/null 2>&1
	dd if=/dev/zero of=/dev/null count=100 status=none
	opcontrol --shutdown >/dev/null
	opcontrol --deinit 2>/dev/null
	is_gone
}

# milliseconds_of PREPARE COMMAND: the median of five.
milliseconds_of() {
	local start
	for _ in 1 2 3 4 5; do
		opcontrol --start >/dev/null 2>&1
		$1 >/dev/null
		start=${EPOCHREALTIME/./}
		$2 >/dev/null 2>&1
		echo $(((${EPOCHREALTIME/./} - start) / 1000))
		opcontrol --deinit >/dev/null 2>&1
	done | sort -n | sed -n 3p
}

by_hand() {
	umount /dev/oprofile && rmmod oprofile
}

kill_daemon() {
	local pid
	pid=$(daemon_pid)
	kill -KILL "$pid"
	await grep closed /dev/oprofile/state
}

stop_daemon() {
	kill -STOP "$(daemon_pid)"
}

@test "round after round, the module is gone each time" {
	for _ in $(seq "$(amount 20 200)"); do
		round
	done
}

@test "--deinit takes at most three times a bare umount and rmmod, plus the last flush" {
	only_with_all
	! is_slow_kernel || skip "this kernel is too slow to judge its figures"
	bare=$(milliseconds_of "opcontrol --shutdown" by_hand)
	flush=$(milliseconds_of : "opcontrol --shutdown")
	for before in : kill_daemon stop_daemon; do
		took=$(milliseconds_of $before "opcontrol --deinit")
		echo "# after '$before': $took ms; bare $bare ms, flush $flush ms" >&3
		[ "$took" -le $((3 * bare + flush)) ]
	done
}

@test "a killed daemon leaves what it flushed, marked incomplete, and nothing in the way" {
	RANDOM=1
	for _ in $(seq "$(amount 3 10)"); do
		opcontrol --start --callgraph=16
		opcontrol --dump
		echo 1 >/dev/oprofile/dump
		sleep "0.0$((RANDOM % 10))"
		kill -KILL "$(daemon_pid)"
		await grep closed /dev/oprofile/state
		totals
		has "$header" incomplete
		[ "$stored" -gt "${before:-0}" ]
		before=$stored
	done
	opcontrol --deinit
	round
}

@test "a killed daemon's samples in an installed program have names, though it had not read that yet" {
	opcontrol --start
	run -124 timeout 2 awk 'BEGIN { while (1); }'
	sleep 2
	kill -KILL "$(daemon_pid)"
	await grep closed /dev/oprofile/state
	report --comm=awk
	at_least 95 "$(count ',[a-z][^,]*,.?awk,')" "$(count ',.?awk,')"
}

@test "a stopped daemon loses nothing at shutdown" {
	opcontrol --start
	stop_daemon
	opcontrol --shutdown
	expect_all_accounted
	lacks "$header" incomplete
}

@test "a stale lock file never leads to another process" {
	background sleep 100
	mkdir -p /var/lib/oprofile
	printf %s $! >/var/lib/oprofile/lock
	has "$(opcontrol --shutdown 2>&1)" "stale lock file.*Daemon not running"
	printf %s $! >/var/lib/oprofile/lock
	round
	kill -0 $!
}

@test "opcontrol can be killed at any step" {
	only_with_all
	for call in finit_module mkdir mount wait4 rename connect umount2 rmdir delete_module; do
		for action in "--start --callgraph=1" --deinit; do
			# shellcheck disable=SC2086
			strace -o /dev/null -e trace=$call -e inject=$call:signal=KILL \
				opcontrol $action >/dev/null 2>&1 || killed=$((killed + 1))
		done
		opcontrol --start
		opcontrol --deinit
		is_gone
	done
	[ "$killed" -ge 9 ]
}

@test "two opcontrols can race" {
	only_with_all
	cycle() {
		for _ in $(seq "$(amount 4 20)"); do
			opcontrol --start && opcontrol "$1" || return
		done >/dev/null
	}
	background cycle --deinit
	cycle --shutdown
	wait $!
	round
}

@test "a copy of the mount in another namespace does not keep the module" {
	opcontrol --start
	background unshare -m sh -c 'touch ready; exec sleep 100'
	await test -e ready
	opcontrol --deinit
	is_gone
	round
}

@test "whoever holds the buffer or the mount is named" {
	opcontrol --init
	background sh -c 'exec sleep 101 </dev/oprofile/buffer'
	reader=$!
	background sh -c 'cd /dev/oprofile/stats; exec sleep 102'
	await grep paused /dev/oprofile/state
	await grep 102 /proc/$!/cmdline
	refused "pid $reader \(sleep 101\) holds the open file /dev/oprofile/buffer" opcontrol --start
	grep -q "pid $reader" /var/lib/oprofile/samples/oprofiled.log
	refused "pid $! \(.*sleep 102\) holds the working directory" opcontrol --deinit
}
