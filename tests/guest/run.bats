#!/usr/bin/env bats
# SPDX-License-Identifier: GPL-2.0-or-later
# opcontrol --run, the classic steps, and bad input.
# guest: 6.12 -- --cpus 2 --icount 2

load helpers
load ../mishaps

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
	run -0 opreport
	lacks "$output" "cpu:|tid:"
	refused "already exists" opcontrol --run --save=first -- touch ran
	[ ! -e ran ]
}

@test "a --run that comes to nothing leaves both sessions as they were" {
	only_with_all
	opcontrol --init
	opcontrol --run -- true
	opcontrol --run -- true
	describe_sessions >before
	make_bad_commands
	for bad in "${bad_commands[@]}"; do
		run "-${bad%:*}" opcontrol --run -- "${bad#*:}"
	done
	run -143 env --block-signal=TERM sh -c 'kill $$; exec opcontrol --run -- touch ran'
	[ ! -e ran ]
	run -0 opcontrol --run --delay=100 --save=early -- true
	has "$output" "no samples were taken"
	lacks "$output" Samples:
	describe_sessions | diff before -
}

@test "--run --save copies the whole session while a reader has it open" {
	only_with_all
	background opcontrol --run --save=copy -- sh -c 'until [ -e go ]; do sleep 0.1; done; burn 0.2'
	recorder=$!
	await test -e oprofile_data/samples/current
	hold_lock oprofile_data/samples/current/profile.db 'BEGIN; SELECT * FROM run'
	touch go
	wait $recorder
	release_lock
	report session:copy
	[ "$(count ,burn_sixty,)" -gt 0 ]
}

# outlast_lock DIR SQL: the buffers hold far less than is sampled while the store waits for the lock.
outlast_lock() {
	opcontrol --start --session-dir="$1" --frequency=200 --buffer-size=2048 --cpu-buffer-size=1024
	hold_lock "$1/samples/current/profile.db" "$2"
	burn 0.2
	refused "another program holds a lock.*no sample is lost" opcontrol --dump
	release_lock
	opcontrol --shutdown
	expect_all_accounted --session-dir="$1"
	[ "$lost" = 0 ]
	[ "$(count ,burn_sixty,)" -gt 0 ]
}

@test "the daemon goes on reading samples while another program holds the write lock" {
	only_with_all
	outlast_lock "$PWD/session" 'BEGIN IMMEDIATE'
}

@test "it also does on 9p, where a reader locks the writer out" {
	only_with_all
	# All that the guest sees of the host is under an overlay. Only its process 1 has a bare 9p.
	mkdir 9p && mount --no-canonicalize --bind /proc/1/root/share 9p
	dir=$(mktemp -d "$PWD/9p/locks.XXXXXX")
	outlast_lock "$dir" 'BEGIN; SELECT * FROM run'
	rm -r "$dir" && umount 9p
}

@test "a lock that outlasts the daemon leaves the samples in its log" {
	only_with_all
	opcontrol --start --frequency=200
	hold_lock /var/lib/oprofile/samples/current/profile.db 'BEGIN IMMEDIATE'
	burn 0.2
	refused "another program holds a lock.*no sample is lost" opcontrol --shutdown
	release_lock
	expect_all_accounted
	lacks "$header" incomplete
	[ "$(count ,burn_sixty,)" -gt 0 ]
}

@test "--run takes a duration, a delay, a process and a user" {
	only_with_all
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
	only_with_all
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
	only_with_all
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
	refused "needs two sampled CPUs" opcontrol --start --nmi-clock=pacer --cpu=0
	refused "does not have" opcontrol --run --cpu=9 -- true
	is_gone
	[ ! -e /root/.oprofile/daemonrc ]
	has "$(opcontrol --start --cpu=0 2>&1)" "sampler is nmi-timer"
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

@test "nor does the daemon write through a hard link" {
	only_with_all
	cp "$top/tests/fixtures/format-1.db" victim
	# The session of a command would only be set aside.
	sqlite3 victim "UPDATE run SET command = ''"
	before=$(stat -c '%u %a' victim && cksum victim)
	mkdir -p dir/samples/current
	opcontrol --init
	for planted in oprofiled.log current/profile.db{,-wal}; do
		ln -f victim "dir/samples/$planted"
		refused "not a regular file with one name" opcontrol --start --session-dir="$PWD/dir"
		rm "dir/samples/$planted"
	done
	opcontrol --start --session-dir="$PWD/dir"
	ln -f victim dir/complete_dump
	opcontrol --dump
	[ "$(stat -c '%u %a' victim && cksum victim)" = "$before" ]
}

@test "a healthy run has no warning, and at most four next steps, which all work" {
	for options in "" "--off-cpu --locks --calls=syscalls"; do
		# shellcheck disable=SC2086
		screen=$(opcontrol --run $options --save="kept${options:2:3}" -- burn 1 syscalls 2>&1)
		lacks "$screen" "warning|TIMER|unit mask"
		mapfile -t steps < <(sed -n '/^Next:/,$ s/^.\{10\}//p' <<<"$screen")
		[ ${#steps[@]} -le 4 ]
		for step in "${steps[@]}"; do
			has "$step" " session:kept"
			[[ $step = optop* ]] || eval "$step" >/dev/null
		done
	done
}

@test "a thread has no wall time before its birth or after its end" {
	opcontrol --run --off-cpu --frequency=10 -- sh -c 'sleep 0.5; cp /bin/sleep brief; ./brief 0.01; sleep 0.5'
	for slice in 0-0.4 0.9-; do
		opreport --state=running,runnable,asleep,blocked --by=command --time=$slice --format=json >report.json
		jq -e '.rows | length > 0 and all(.command != "brief")' report.json
	done
}
