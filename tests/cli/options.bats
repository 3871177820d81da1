#!/usr/bin/env bats
# SPDX-License-Identifier: GPL-2.0-or-later
# Options and words as people type them from habit.

load helpers

@test "a second option adds to the first, or is refused" {
	make_session s.db <<-END
		cat;main;read;copy 5
		cat;main;read;lock 3
		sh;main;write;copy 2
	END
	report -l --under=read --under=copy s.db
	[ "$(count .)" = 5 ]
	report -l --comm=cat --comm=sh s.db
	[ "$(count .)" = 10 ]
	report --by=command --by=symbol s.db
	[ "$(count ,cat,copy,) $(count ,sh,copy,)" = "5 2" ]
	refused 'one at a time' opreport --callers=copy --callers=lock s.db
	refused 'only once' operf --pid=1 --pid=2
}

@test "image: finds the kernel in a session of operf, which takes --frequency" {
	need_perf_events
	operf -F 2000 sh -c 'head -c 300M /dev/urandom | tr a b >/dev/null' 2>/dev/null
	report --by=image
	local in_kernel
	in_kernel=$(count ,vmlinux)
	[ "$in_kernel" -gt 0 ] || skip "this user may not sample the kernel"
	report -l image:vmlinux
	[ "$(count .)" = "$in_kernel" ]
	has "$header" 'cpu-clock every 523606|2000 Hz asked'
}

@test "a file that is no recording is not taken for a pattern" {
	make_session s.db <<<"cat;main 5"
	echo "some notes" >notes.txt
	refused 'notes.txt is no session, no perf.data and no list of folded stacks' opreport s.db notes.txt
	refused 'cannot read missing.data' opreport missing.data
	printf 'main;work 3\n' | iconv -t UTF-16 >wide.txt
	refused 'wide.txt is text in UTF-16' opreport wide.txt
}

@test "operf -s takes a command, and sees other processes meanwhile" {
	operf -s true 2>/dev/null || skip "this user may not sample all CPUs"
	other 5 >/dev/null 3>&- &
	run -3 operf -s sh -c 'burn 0.5cpu >/dev/null; exit 3'
	kill $!
	report --by=command
	[[ $(count ,burn) -gt 0 && $(count ,other) -gt 0 ]]
	report --by=command --workload
	[[ $(count ,burn) -gt 0 && $(count ,other) = 0 ]]
}

@test "--by takes pid and address, and works with --diff" {
	need_perf_events
	operf sh -c 'echo $$ >pid; exec burn 0.3cpu' >/dev/null 2>&1
	report --by=pid
	[ "$(count ",$(<pid)(,|\$)")" = "$(count .)" ]
	report --by=address -i burn_sixty
	local start size address
	read -r start size _ < <(nm -S "$workloads/burn" | grep burn_sixty)
	[ -s rows ]
	while read -r address; do
		((address >= 16#$start && address < 16#$start + 16#$size))
	done < <(grep -o '0x[0-9a-f]*' rows)

	make_session a.db <<<$'cat;main 1000\nsh;main 1000'
	make_session b.db <<<$'cat;main 1000\nsh;main 3000'
	opreport --diff --by=command a.db b.db >changes
	has "$(grep ' sh$' changes)" '^MORE .*\+200\.0%'
	omits MORE grep ' cat$' changes
}

@test "two events have labelled columns, and shares of their own" {
	need_perf_events
	operf -e cpu-clock,page-faults:1 burn 0.2cpu >/dev/null 2>&1
	has "$(opreport -l 2>/dev/null)" $'\ncpu-clock +page-faults *\nsamples'
	report --by=event
	[ "$(count cpu-clock 2) $(count page-faults 2)" = "100 100" ]
}

@test "a threshold of 0 is taken where no row is ever hidden" {
	make_session s.db <<<"cat;main;read 5"
	[ "$(opreport --format=folded -t 0 s.db)" = "cat;main;read 5" ]
	refused threshold opreport --format=folded -t 1 s.db
}

@test "the warning about a low rate agrees with the rate in the header" {
	make_session s.db <<<"cat;main 10"
	sqlite3 s.db 'UPDATE run SET cpu_ns = 2000000000, duration_ns = 2000000000; UPDATE event SET interrupts = 750'
	report s.db
	has "$header" '375 Hz reached'
	lacks "$header" 'less than a quarter'
	sqlite3 s.db 'UPDATE event SET interrupts = 400'
	report s.db
	has "$header" 'less than a quarter of the rate asked for, 200 of 1000 Hz'
}
