#!/usr/bin/env bats
# SPDX-License-Identifier: GPL-2.0-or-later
# opcontrol --run, the classic steps, and bad input.
# guest: (6.1) 6.12 -- --cpus 2 --icount 2

load helpers

@test "--run shows one screen, returns the command's status and leaves nothing behind" {
	run -7 opcontrol --run -- sh -c 'burn 1 >/dev/null; exit 7'
	has "$output" "Session: +oprofile_data/samples/current/profile.db"
	has "$output" "Context: +task [0-9.]+%.*idle"
	has "$output" "burn_sixty +burn +shares"
	has "$output" "Next: +opreport"
	[ "${#lines[@]}" -le 30 ]
	is_gone
	[ ! -e /root/.oprofile ]
	[ "$(ls oprofile_data/samples/current)" = profile.db ]
	run -143 opcontrol --run -- sh -c 'kill $$'
	run -127 opcontrol --run -- no-such-program
	has "$output" "cannot run 'no-such-program'"
}

@test "--run keeps the session before, saves by name, and ignores saved settings" {
	opcontrol --callgraph=0 --cpu=0 --session-dir=/run/elsewhere --frequency=10
	opcontrol --run --save=first -- burn 0.3
	[ "$(</dev/oprofile/backtrace_depth)" = 0 ]
	opcontrol --run -- other 0.3
	for session in first previous; do
		has "$(opreport --format=folded session:$session 2>&1)" "main;shares;burn_sixty"
	done
	report --by=cpu,tid
	has "$header" "Command: +other 0.3.*1000 Hz asked"
	[ "$(count '^[^,]*,[^,]*,1,[0-9]')" -gt 0 ]
	lacks "$(opreport 2>&1)" "cpu:|tid:"
	refused "already exists" opcontrol --run --save=first -- touch ran
	[ ! -e ran ]
}

@test "--run takes a duration, a delay, a process and a user" {
	background burn 60 >/dev/null
	watched=$!
	background other 60 >/dev/null
	opcontrol --run --pid=$watched --duration=1
	report --by=command
	at_least 100 "$(count ,burn,)" "$(count .)"
	has "$header" "for 1\.[0-9]+ s, only process $watched"
	kill "${started[@]}"
	opcontrol --run --delay=2 -- sh -c 'burn 0.3; sleep 2; other 0.5'
	report
	[ "$(count ,burn_)" = 0 ]
	[ "$(count ,other_)" -gt 0 ]
	has "$(opcontrol --run --user=nobody -- id -un)" "^nobody"
}

@test "Ctrl-C ends --run with a report, and a kill leaves nothing behind" {
	run -130 setsid --wait env --default-signal=INT opcontrol --run -- sh -c 'kill -INT 0; sleep 30'
	has "$output" "Samples: "
	is_gone
	background opcontrol --run --duration=100
	await grep -x 1 /dev/oprofile/enable
	kill -KILL $!
	await is_gone
	totals
	lacks "$header" incomplete
}

@test "--run refuses while a profile runs, and leaves it running" {
	opcontrol --start
	refused "already running.*pid $(daemon_pid) .*oprofiled" opcontrol --run -- touch ran
	[ ! -e ran ]
	[ ! -e oprofile_data ]
	has "$(opcontrol --status)" "^Daemon running"
}

@test "sessions are for root and whoever ran sudo" {
	mkdir -m 777 /run/open
	cd /run/open
	SUDO_UID=65534 SUDO_GID=65534 opcontrol --run -- true
	[ "$(stat -c '%u %a' oprofile_data/samples/current/profile.db)" = "65534 600" ]
	[ -z "$(find oprofile_data ! -user 65534)" ]
	as_nobody opreport -l
	refused "Permission denied" setpriv --reuid=1234 --regid=1234 --clear-groups opreport -l
}

@test "the classic steps say and do what they did" {
	[ "$(opcontrol --start-daemon --no-vmlinux)" = "Daemon started." ]
	has "$(opcontrol --status)" "^Daemon paused: pid $(daemon_pid)"
	[ "$(opcontrol --start)" = "Profiler running." ]
	[ "$(received)" -gt 0 ]
	[ "$(opcontrol --stop)" = "Stopping profiling." ]
	[ "$(opcontrol --save=first)" = "Signalling daemon... done" ]
	expect_all_accounted session:first
	refused "^session /var/lib/oprofile/samples/first already exists" opcontrol --save=first
	has "$(opcontrol --callgraph=4)" "currently active"
	has "$(opcontrol --status)" "depth: 0"
	as_nobody opcontrol --dump
	[ "$(opcontrol --shutdown)" = "Killing daemon." ]
	has "$(opcontrol --status)" "^Daemon not running.*depth: 4"
	[ "$(opcontrol --deinit 2>&1)" = "Unloading oprofile module" ]
}

@test "several events are sampled at once, side by side" {
	opcontrol --run -e cpu-clock:1000000 -e page-faults:1 -e context-switches:1 -- \
		sh -c 'burn 0.5; burn 0.5 nap >naps'
	has "$(opreport 2>/dev/null)" "cpu-clock.*\|.*page-faults:1\|.*context-switch"
	report --children event:context-switches --comm=burn
	[ "$(count ,do_nanosleep, 3)" -ge "$(head -n 1 naps)" ]
	at_least 95 "$(head -n 1 naps)" "$(count ,do_nanosleep, 3)"
}

@test "a start that fails says why on the terminal and in the log, and changes nothing" {
	refused "no hardware counters" opcontrol --start --sampler=pmu
	grep -q "no hardware counters" /var/lib/oprofile/samples/oprofiled.log
	refused "timer mode" opcontrol --start --event=cycles:100000
	refused "Cannot find event cylces.*cycles" opcontrol --start --event=cylces:100000
	refused "needs two sampled CPUs" opcontrol --start --sampler=nmi-timer --cpu=0
	refused "does not have" opcontrol --run --cpu=9 -- true
	is_gone
	[ ! -e /root/.oprofile/daemonrc ]
	has "$(opcontrol --start --cpu=0 2>&1)" "sampler is timer"
}

@test "without a module, it says so, points to operf, and changes nothing" {
	cp "$(command -v opcontrol)" "$(command -v oprofiled)" .
	for action in --start "--run -- touch ran"; do
		# shellcheck disable=SC2086
		refused "no module oprofile.ko for Linux .*modules_install.*operf" ./opcontrol $action
	done
	[ ! -e ran ]
	[ ! -e oprofile_data ]
	is_gone
}

@test "only root opens the buffer or changes a setting" {
	opcontrol --init
	refused "not permitted" as_nobody cat /dev/oprofile/buffer
	for file in enable buffer_size sampler events/0/enabled; do
		refused "Permission denied" as_nobody tee /dev/oprofile/$file </dev/null
	done
	refused "Normal users.*sudo" as_nobody opcontrol --start
}

@test "no link that another user planted is followed" {
	echo precious >victim
	mkdir target
	for planted in "" /samples /samples/oprofiled.log /samples/current \
		/samples/current/profile.db /samples/current/profile.db-wal /lock /complete_dump; do
		rm -rf dir
		mkdir -p "$(dirname "dir$planted")"
		case $planted in
		"" | */samples | */current) ln -s "$PWD/target" "dir$planted" ;;
		*) ln -s "$PWD/victim" "dir$planted" ;;
		esac
		chown -h 1234 "dir$planted"
		if opcontrol --start --session-dir="$PWD/dir"; then
			opcontrol --dump
			opcontrol --shutdown
		fi
		[ "$(<victim)" = precious ] && [ -z "$(ls target)" ] || fail "followed $planted"
	done
}
