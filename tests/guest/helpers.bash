# SPDX-License-Identifier: GPL-2.0-or-later
# shellcheck shell=bash disable=SC2154
# For the tests that run in a guest. Each starts and ends without the module.

# shellcheck source=tests/helpers.bash
. "${BASH_SOURCE[0]%/*}/../helpers.bash"

# Debian 12's jq takes 175 million instructions to start, which an emulator is slow to run.
jq() {
	gojq "$@"
}

setup() {
	begin_test
}

begin_test() {
	cd "$BATS_TEST_TMPDIR" || return
	started=()
}

teardown() {
	end_test
}

end_test() {
	local pid
	cd / || return
	for pid in "${started[@]}"; do
		kill -KILL "$pid" 2>/dev/null || true
		wait "$pid" 2>/dev/null || true
	done
	opcontrol --deinit >/dev/null
	rm -rf /var/lib/oprofile /root/.oprofile
	# shellcheck disable=SC2034 # This is how bats marks a skip, which cannot be asked for this late.
	[ ! -e "$BATS_TEST_TMPDIR/.unjudged" ] || BATS_TEST_SKIPPED="it ran well, but this kernel is too slow to judge its figures"
	is_gone
}

MAX_RATE=/proc/sys/kernel/perf_event_max_sample_rate

# limit_rate HZ: an emulated CPU may stand still in perf's handler, and the kernel would then lower
# the limit until all is throttled. So that is turned off, after which the limit cannot be written.
limit_rate() {
	echo 25 >/proc/sys/kernel/perf_cpu_time_max_percent
	echo "$1" >$MAX_RATE
	echo 0 >/proc/sys/kernel/perf_cpu_time_max_percent
}

setup_file() {
	[[ -z $GUEST_COUNTERS && $GUEST_KERNEL != arm64 ]] || limit_rate 100000
}

# The first scan only marks what the second one then reports.
teardown_file() {
	local leaks kmemleak=/sys/kernel/debug/kmemleak
	[ "$GUEST_KERNEL" = debug ] || return 0
	sleep 5
	echo scan >$kmemleak
	echo scan >$kmemleak
	# One test leaks on purpose, and a stale pointer can hide that until now.
	leaks=$(sed 's/^unreferenced/\n&/' $kmemleak | awk -v RS= '!/optest_leaks/')
	[ -z "$leaks" ] || fail "$leaks"
}

# background COMMAND...: $! is its process, which ends with the test.
background() {
	"$@" 3>&- &
	started+=($!)
}

is_gone() {
	[[ ! -e /sys/module/oprofile && ! -e /dev/oprofile ]] || fail "the module is still there"
}

load_optest() {
	[ -e /proc/optest ] || insmod "$GUEST_MODULES/optest.ko" ${GUEST_ICOUNT:+coasts=1}
	cat /proc/optest >/dev/null
}

# The clock that nmi-timer is to choose in this guest.
platform_timer() {
	[ -e /sys/firmware/acpi/tables/HPET ] && echo hpet || echo pit
}

# kernel_load CPU LOAD MILLISECONDS
kernel_load() {
	taskset -c "$1" sh -c "echo $2 $3 >/proc/optest"
}

set_online() {
	echo "$2" >"/sys/devices/system/cpu/cpu$1/online"
}

switch_often() {
	for _ in $(seq "$1"); do
		echo 1 >/dev/oprofile/enable
		echo 0 >/dev/oprofile/enable
	done
}

# hog CPU: a real-time task keeps that CPU until the test ends it.
hog() {
	echo -1 >/proc/sys/kernel/sched_rt_runtime_us
	# With or without us, such a task keeps RCU's softirq from that CPU.
	echo 1 >/sys/module/rcupdate/parameters/rcu_cpu_stall_suppress
	background taskset -c "$1" chrt --fifo 50 burn 1000
	hog=$!
	# It has its policy before it has loaded the program, so wait for 0.1 s in user space.
	# shellcheck disable=SC2016
	await awk '{ exit !($2 == "(burn)" && $14 >= 10) }' "/proc/$hog/stat"
}

# start_and_replug TIMES OPTION...: start at 500 Hz without CPU 2, and let CPUs 1 and 2 come and go.
start_and_replug() {
	set_online 2 0
	opcontrol --start --sampler=auto --frequency=500 --separate=cpu "${@:2}"
	for _ in $(seq "$1"); do
		set_online 2 1
		set_online 1 0
		set_online 1 1
		set_online 2 0
	done
	set_online 2 1
}

# Samples taken since the last start, by the module's own count.
received() {
	awk '{ n += $1 } END { print n }' /dev/oprofile/stats/cpu*/sample_received
}

# After one start and a shutdown, with the module still loaded.
expect_all_accounted() {
	totals "$@"
	[ $((stored + lost)) = "$(received)" ] || fail "$stored + $lost is not $(received)"
}

daemon_pid() {
	cat /var/lib/oprofile/lock
}

# Its files close only at the very end, and their locks last until then.
is_dead() {
	! grep -qs '^State:.[^Z]' "/proc/$1/status"
}

as_nobody() {
	setpriv --reuid=65534 --regid=65534 --clear-groups "$@"
}
