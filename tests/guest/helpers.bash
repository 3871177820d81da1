# SPDX-License-Identifier: GPL-2.0-or-later
# shellcheck shell=bash disable=SC2154
# For the tests that run in a guest. Each starts and ends without the module.

# shellcheck source=tests/helpers.bash
. "${BASH_SOURCE[0]%/*}/../helpers.bash"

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
	is_gone
}

# The first scan only marks what the second one then reports.
teardown_file() {
	local leaks kmemleak=/sys/kernel/debug/kmemleak
	[ "$GUEST_KERNEL" = debug ] || return 0
	sleep 5
	echo scan >$kmemleak
	echo scan >$kmemleak
	leaks=$(<$kmemleak)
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
	[ -e /proc/optest ] || insmod "$GUEST_MODULES/optest.ko"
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

# start_and_replug TIMES OPTION: start at 500 Hz without CPU 2, and let CPUs 1 and 2 come and go.
start_and_replug() {
	set_online 2 0
	opcontrol --start --sampler=auto --frequency=500 --separate=cpu "$2"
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

is_dead() {
	[ ! -e "/proc/$1/fd/0" ]
}

as_nobody() {
	setpriv --reuid=65534 --regid=65534 --clear-groups "$@"
}
