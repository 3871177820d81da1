#!/usr/bin/env bats
# SPDX-License-Identifier: GPL-2.0-or-later
# --cgroup, with the module and with operf.
# guest: 6.12 (latest) -- --cpus 2 --icount 2

load helpers

root=/sys/fs/cgroup

setup() {
	begin_test
	grep -qw cgroup2 /proc/filesystems || skip "this kernel has no cgroups"
	mountpoint -q $root || mount -t cgroup2 none $root
	mkdir -p $root/shop/web $root/shopping
	# "in CGROUP COMMAND..." runs it there.
	printf '#!/bin/sh\necho $$ >%s/$1/cgroup.procs && shift && exec "$@"\n' $root >in
	chmod +x in
	load='./in shop/web burn 0.3; ./in shop burn 0.15; ./in shopping other 0.3'
}

expect_only_shop() {
	report --by=cgroup,command
	! judges_shares || at_least 90 "$(count ',/shop(/web)?,burn')" "$(count .)"
	! judges_shares || [ "$(count ',/shop/web,')" -gt "$(count ',/shop,')" ]
	[ "$(count ',/shop/web,')" -gt 0 ]
	[ "$(count ',/shop,')" -gt 0 ]
	[ "$(count ',/shop(/web)?,')" = "$(count .)" ]
}

@test "reports filter and group by cgroup, and a cgroup holds those below it" {
	opcontrol --run -- sh -c "$load" >/dev/null
	report --by=cgroup,command
	local web shop
	web=$(count ,/shop/web,) shop=$(count ,/shop,)
	[ "$(count ,/shopping,other)" -gt 0 ]
	[ "$(count ,other)" = "$(count ,/shopping,other)" ]
	for path in /shop shop/ $root/shop; do
		report --cgroup="$path" --by=command
		[ "$(count .)" = $((web + shop)) ]
	done
	refused 'no sample' opreport --cgroup=/nowhere
}

@test "--run --cgroup records only that cgroup and those below it" {
	opcontrol --run --cgroup=/shop -- sh -c "$load" >/dev/null
	expect_only_shop
	refused "cannot open the cgroup '/nowhere'" opcontrol --run --cgroup=/nowhere -- touch ran
	refused "cannot open the cgroup" opcontrol --run --cgroup=../.. -- touch ran
	[ ! -e ran ]
}

@test "operf --cgroup does the same" {
	grep -q ^perf_event /proc/cgroups || skip "this kernel's perf events know no cgroups"
	refused 'enable any controller' operf --cgroup=/shop true
	operf sh -c "$load" >/dev/null
	report --by=cgroup
	[[ $(count .) -gt 0 && $(count ',/(,|$)') = 0 ]]
	echo +pids >$root/cgroup.subtree_control
	operf --cgroup=/shop sh -c "$load" >/dev/null
	expect_only_shop
}

@test "a cgroup that comes and goes during the run keeps its path" {
	opcontrol --run -- sh -c "mkdir $root/brief; ./in brief burn 1; rmdir $root/brief" >/dev/null
	report --by=cgroup --comm=burn
	[ "$(count ,/brief)" = "$(count .)" ]
}

@test "waits have their cgroup" {
	only_with_all
	opcontrol --run --off-cpu --cgroup=/shop -- sh -c './in shop/web sleep 1; ./in shopping sleep 1' >/dev/null
	opreport --waits --format=json --cgroup=/shop/web >waits.json
	echo 1000000 >truth
	expect_waited 1 '.symbol == "hrtimer_nanosleep"'
	refused 'no thread that was asked for' opreport --waits --cgroup=/shopping
}
