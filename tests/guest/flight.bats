#!/usr/bin/env bats
# SPDX-License-Identifier: GPL-2.0-or-later
# The flight recorder. tests/boots/crashes.bats has the machines that die.
# guest: 6.12 (debug) -- --cpus 2 --own-qemu --module tests/modules/optest
# guest: (6.1) -- --cpus 2 --icount 2 --counters amd --module tests/modules/optest
# guest: (latest) -- --cpus 2 --own-qemu --module tests/modules/optest
# guest: (arm64) -- --cpus 2 --icount 2 --module tests/modules/optest

load helpers

SAMPLES=/var/lib/oprofile/samples

# is_saved NAME
is_saved() {
	[ -e "$SAMPLES/$1/profile.db" ] && ! compgen -G "$SAMPLES/$1/log.*" >/dev/null
}

# ask SESSION FILTER [OPTION]...: applies a filter of jq to a report.
ask() {
	opreport --format=json "session:$1" "${@:3}" >report.json
	jq -e "$2" report.json || fail "$(jq -c '.duration, .taken, .markers, .warnings, .rows[:6][]' report.json)"
}

# stall KIND MILLISECONDS
stall() {
	echo $(($2 * 1000)) >/sys/module/optest/parameters/stall_us
	kernel_load 1 "stall-$1" 0
}

needs_burn() {
	type burn >/dev/null || skip "this guest has no workloads"
}

# Its processes are in the file pids. Killing one frees the other.
deadlock() {
	sh -c 'for side in 1 2; do sh -c "echo deadlock 0 >/proc/optest" & echo $! >>pids; done' >/dev/null 2>&1 3>&-
	mapfile -t started <pids
}

skipped() {
	opcontrol --status | sed -n "s/^Save on: $1 (\([0-9]*\) skipped)/\1/p"
}

@test "a stall after ten windows is saved with them alone, and with names that are long gone" {
	needs_burn
	cp "$(type -P burn)" gone
	length=$(! is_slow_kernel && echo 200 || echo 2000)
	load_optest
	opcontrol --start --keep=0.5 --save-on="stall:$((length * 3 / 4))ms"
	burn 5
	[ "$(compgen -G "$SAMPLES/current/log.*" | wc -l)" -le 7 ]
	background ./gone 100
	sleep 1
	rm gone
	stall preempt "$length"
	kill $!
	rmmod optest
	await is_saved incident-1
	has "$(opcontrol --status)" "Keeping: the last 0.5 s.*incident-1: .*stall:[0-9]+ms: CPU 1 stalled for"
	has "$(opreport incident-1)" "Trigger: +stall:.*Just before.* 1 +(9[0-9]|100)% +[0-9]+% +sh +[0-9]+% in [a-z_ <-]*optest_guilty"
	ask incident-1 '(.markers | length == 1) and .markers[0].time >= 0.5 and .duration - .markers[0].time >= 0.95'
	ask incident-1 '(.rows | map(.command) | index("burn") | not) and any(.rows[]; .command == "gone" and .symbol == "burn_sixty")' --by=command,symbol
	ask incident-1 '.rows[0] | .cpu == 1 and (.stack | index("optest_guilty"))' --stalls
	totals incident-1
	[ "$lost" = 0 ]
	# This guest may go by the host's clock, so the lengths of stalls are judged in stalls.bats.
	# The trigger may have seen only the stall's beginning, and the window may have only its end.
	ask incident-1 '.markers[0] as $seen | .rows[0] | (.start + .duration + .not_running - $seen.time) as $later |
		if $seen.unfinished or .start == 0 then .start < $seen.time and $later > -.uncertainty
		else ($seen.duration - .duration | fabs) < 1e-6 end' --stalls
	! judges_shares || ask incident-1 '.duration < 2.2'
	ask incident-1 'all(.rows[]; .stack | index("optest_guilty") | not)' --stalls --last=0.5
}

@test "incidents have each sample of their time once, and the recording has no gap" {
	needs_burn
	background taskset -c 1 burn 100
	opcontrol --start --keep=3600 --sampler=timer --frequency=200
	[ "$(opcontrol --snapshot)" = incident-1 ]
	[ "$(opcontrol --snapshot=mine)" = mine ]
	refused "already exists" opcontrol --snapshot=mine
	opcontrol --shutdown
	expect_all_accounted
	for session in incident-1 mine; do
		totals session:$session
		ask $session '.markers | map(.rule) == ["snapshot"]'
		end=$(jq '.duration - 0.1' report.json)
		rows=(opreport --format=csv '--by=cpu,tid,context,image' "--time=-$end")
		[ "$("${rows[@]}" session:$session | sort)" = "$("${rows[@]}" | sort)" ]
	done
	ask current '.markers == []'
	[ ! -e $SAMPLES/current/crash-key ]
}

@test "a deadlock sets off one incident, which names both holders, also long afterwards" {
	load_optest
	opcontrol --start --keep=1 --locks --save-on="wait:$(! is_slow_kernel && echo 1 || echo 4)s" --frequency=100
	deadlock
	await is_saved incident-1
	has "$(opreport incident-1)" "Trigger: +wait:.*: sh .* was blocked for .* so far.*blocked +100% in take_both.*as in a deadlock"
	sleep 3
	opcontrol --snapshot=later
	for session in incident-1 later; do
		ask $session '.duration as $all | [.rows[] | select(.lock == "table_mutex" or .lock == "buckets")] | length == 2 and
			all(.count == 1 and .ns / 1e9 <= $all + 0.01 and .ns / 1e9 > 0.9 * $all - 1 and (.holders | max_by(.ns) | .symbol == "take_both"))' --locks
	done
	# Each wait is clipped to the window, and counts once though it was in an incident before.
	ask later '.duration as $all | [.rows[] | select(.symbol == "take_both" and .state == "blocked")] | (map(.count) | add) == 2 and (map(.ns) | add / 2e9 / $all - 1 | fabs) < 0.05' --waits
	kill -KILL "${started[0]}"
	opcontrol --snapshot=ended
	# A slow kernel can take longer than the window to start opcontrol.
	! judges_shares || ask ended '.duration as $all | [.rows[] | select(.symbol == "take_both" and .state == "blocked")] | (map(.count) | add) == 2 and (map(.ns) | add) / 2e9 < $all' --waits
	is_slow_kernel || [ ! -e $SAMPLES/incident-2 ]
}

@test "a line of the kernel's log is kept with dmesg's time, and exported only when asked" {
	opcontrol --start --keep=2 --save-on='log:soft lockup|^hung task' --off-cpu --frequency=100
	background sleep 100
	echo "before ffffffffc0001234" >/dev/kmsg
	sleep 1
	echo "hung task sleep:$! blocked 120 seconds <b>" >/dev/kmsg
	await is_saved incident-1
	has "$(opreport incident-1)" "Trigger: +log:.*blocked 120.*Log: .*before ffff.*sleep \($!\) meanwhile.*asleep +100% in"
	[ "$(opreport --kernel-log incident-1 | grep -E 'before ffff|hung task')" = "$(dmesg | grep -E 'before ffff|hung task' | tail -n 2)" ]
	for format in json html firefox svg; do
		omits "ffffffffc0001234|120 seconds" opreport --format=$format incident-1
	done
	has "$(opreport --format=html --kernel-log incident-1)" ffffffffc0001234
	ask incident-1 '[.markers[] | select(.text | test("before ffff|120 seconds"))] | length == 3 and (.[1].time - .[0].time | . > 0.99 and . < 3) and .[1].time == .[2].time' --kernel-log
}

@test "a slow call sets one off, and the counts of calls are the window's" {
	load_optest
	opcontrol --start --keep=1 --save-on=call:clock_nanosleep:2s --frequency=100
	for _ in 1 2 3; do
		sleep 0.01
	done
	sleep 3
	await is_saved incident-1
	has "$(opreport incident-1)" "Trigger: +call:clock_nanosleep:2s: sleep .* was in it for 3\.[0-9]+ s"
	ask incident-1 '.rows[] | select(.name == "clock_nanosleep") | .max_ns >= 3e9 and .p50_ns > 2e7' --calls
}

@test "a storm makes few incidents, their space is limited, and all that is skipped is counted" {
	opcontrol --start --keep=0.1 --save-on=log:storm --frequency=100
	for _ in $(seq 60); do
		echo storm >/dev/kmsg
		sleep 0.1
	done
	sleep 2
	opcontrol --dump
	count=$(skipped log:storm)
	incidents=("$SAMPLES"/incident-*)
	[[ ${#incidents[@]} -ge 2 && ${#incidents[@]} -le 4 ]]
	for incident in "${incidents[@]}"; do
		count=$((count + $(opreport --format=json "$incident" | jq '.markers | length')))
	done
	[ "$count" = 60 ]
	has "$(opreport incident-2)" "Skipped: +[0-9]+ triggers"
	opcontrol --shutdown
	head -c 1M /dev/zero >$SAMPLES/incident-1/filler
	opcontrol --start --keep=0.1 --save-on=log:storm --incident-space=1 --frequency=100
	echo storm >/dev/kmsg
	refused "used up their 1 MiB" opcontrol --snapshot
	await sh -c 'opcontrol --status | grep "1 not saved for lack"'
	[ "$(compgen -G "$SAMPLES/incident-*" | wc -l)" = ${#incidents[@]} ]
}

@test "an idle machine gets no writes, until something happens" {
	only_with_all
	[ -n "$GUEST_ICOUNT" ] || skip "this guest goes by the host's clock, so a busy host keeps it from being idle"
	needs_burn
	opcontrol --start --keep=2 --frequency=100
	sleep 4
	: >mark
	sleep 4
	[ -z "$(find $SAMPLES -newer mark)" ]
	opcontrol --snapshot
	ask incident-1 '.duration > 3 and .duration < 4 and .taken == .stored'
	burn 2
	ask current 'any(.rows[]; .symbol == "burn_sixty")'
	sleep 4
	rm -r $SAMPLES/current
	opcontrol --dump
	ask current '.duration >= 2'
	sleep 4
	[ -e $SAMPLES/current/crash-key ]
	daemon=$(daemon_pid)
	kill -KILL "$daemon"
	await is_dead "$daemon"
	has "$(opreport)" "it ends where the machine became idle"
	omits "Just before" opreport
}

@test "a stall that does not end is saved while it lasts, and a digest is printed" {
	[[ $GUEST_KERNEL != arm64 ]] || skip "without NMIs, nothing sees such a stall"
	load_optest
	echo 0 >/proc/sys/kernel/hardlockup_panic || true
	taskset -p 1 $$
	opcontrol --start --keep=2 --save-on=stall:2s
	stall irqs 7000
	await is_saved incident-1
	taskset -p 3 $$
	has "$(dmesg)" "oprofile: CPU 1 has been stalled for 5 s.*oprofile: CPU 1 +[0-9]+% sh/[0-9]+ irqs-off: [^
]*optest_guilty"
	has "$(opreport incident-1)" "Trigger: +stall:2s: CPU 1 stalled for.* 1 +[0-9]+% +100% +sh .*optest_guilty"
	ask incident-1 '.rows | map(select(.duration > 1)) | length == 1' --stalls
}

@test "a hang that begins in a pause is saved after it" {
	load_optest
	opcontrol --start --keep=2 --save-on=wait:500ms --frequency=100
	deadlock
	await is_saved incident-1
	kill -KILL "${started[0]}"
	deadlock
	await is_saved incident-2
	ask incident-2 '.markers[0].unfinished'
}

@test "it outlasts a full disk, and a window does not reach back beyond a stop" {
	mkdir -p /var/lib/oprofile
	mount -t tmpfs -o size=8m tmpfs /var/lib/oprofile
	background sh -c 'while :; do :; done'
	opcontrol --start --keep=1 --save-on=log:meanwhile
	run -1 dd if=/dev/zero of=/var/lib/oprofile/filler bs=4k
	for _ in $(seq 20); do
		head -c 64k /dev/zero >>/var/lib/oprofile/filler 2>/dev/null || sleep 0.1
	done
	run -1 dd if=/dev/zero of=/var/lib/oprofile/filler bs=4k
	refused "space|full" opcontrol --snapshot
	rm /var/lib/oprofile/filler
	opcontrol --snapshot=after
	ask after '.duration >= 2 and .taken == .stored + ([.lost[]] | add // 0)'
	opcontrol --stop
	echo meanwhile >/dev/kmsg
	sleep 3
	opcontrol --start
	opcontrol --snapshot=again
	ask again '.markers[0].time < .duration and (.rows | map(.time) | max) < .duration' --by=time --interval=0.1
	opcontrol --shutdown
	[ ! -e $SAMPLES/incident-1 ]
	umount /var/lib/oprofile
}

@test "a recorder that was killed leaves an incident, and other samples are not mixed in" {
	needs_burn
	opcontrol --start
	opcontrol --shutdown
	has "$(opcontrol --start --keep=1 2>&1)" "has samples of its own; it is now session:run-1"
	burn 2
	kill -KILL "$(daemon_pid)"
	has "$(opcontrol --start 2>&1)" "was cut off; it is now session:incident-1"
	has "$(opreport incident-1)" "Trigger: +the recording was cut off.*burn"
	omits Keeping opcontrol --status
	refused "no flight recorder" opcontrol --snapshot
	refused "runs already" opcontrol --start --keep=1
}

@test "--run takes it too, and saves what is asked for at its end" {
	needs_burn
	run -0 opcontrol --run --keep=1 --save-on=log:last -- sh -c 'burn 2; echo last >/dev/kmsg'
	has "$output" "incident-1: .*log:last"
	has "$(opreport incident-1)" "Trigger: +log:last.*burn"
}

# The daemon's memory in KiB, its open files, and the session's KiB.
footprint() {
	echo "$(awk '/^RssAnon/ { print $2 }' "/proc/$(daemon_pid)/status")" "$(compgen -G "/proc/$(daemon_pid)/fd/*" | wc -l)" \
		"$(du -sk $SAMPLES/current 2>/dev/null | cut -f 1)"
}

@test "memory and disk stay flat for 10,000 windows" {
	only_with_all
	[[ $GUEST_KERNEL = 6.12 ]] || skip "once is enough"
	opcontrol --start --keep=0.02 --off-cpu --locks --calls=syscalls --save-on=wait:100s
	background sh -c 'while :; do ls /proc >/dev/null; done'
	sleep 60
	read -ra before < <(footprint)
	sleep 150
	read -ra after < <(footprint)
	echo "# KiB of memory, files and KiB on disk: ${before[*]} after 3,000 windows, ${after[*]} after 10,500" >&3
	((after[0] < before[0] * 5 / 4 && after[1] < before[1] + 8 && after[2] < 2 * before[2]))
	opcontrol --snapshot
	ask incident-1 '.duration < 1.5 and .taken == .stored and any(.rows[]; .image == "ls")'
}

@test "what cannot be kept is refused, with the cause" {
	refused "add --keep" opcontrol --start --save-on=stall:1s
	refused "add --run, or --start --keep" opcontrol --start --off-cpu
	refused "no setting that is saved" opcontrol --keep=1
	refused "from 0.01 to 3600" opcontrol --start --keep=0
	refused "does not go with --keep" opcontrol --run --keep=1 --memory -- true
	refused "no known kind" opcontrol --start --keep=1 --save-on=panic
	refused "has no duration" opcontrol --start --keep=1 --save-on=wait:long
	refused "less than 1 ms" opcontrol --start --keep=1 --save-on=call:fsync:5us
	refused "bad regular expression" opcontrol --start --keep=1 '--save-on=log:('
	refused "no_such_function" opcontrol --start --keep=1 --save-on=call:no_such_function:1s
	refused "cannot time a stall" opcontrol --start --keep=1 --save-on=stall:1s -e cpu-clock
}
