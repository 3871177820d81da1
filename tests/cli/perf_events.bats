#!/usr/bin/env bats
# SPDX-License-Identifier: GPL-2.0-or-later
# operf and ocount with full rings, and on the kernels and CPUs that mock_kernel.c imitates.

load helpers

setup_file() {
	gcc -D_GNU_SOURCE -shared -fPIC -o "$BATS_FILE_TMPDIR/mock.so" "$top/tests/cli/mock_kernel.c"
}

setup() {
	cd "$BATS_TEST_TMPDIR" || return
	need_perf_events
	mock=LD_PRELOAD=$BATS_FILE_TMPDIR/mock.so
}

# overflow [VARIABLE=VALUE]...: operf is stopped until its command has ended, after $faults faults.
overflow() {
	local ring_kib recorder
	ring_kib=$(operf --verbose=all true 2>&1 | sed -n 's/.*ring of \([0-9]*\) KiB/\1/p')
	# A sample takes 48 bytes.
	faults=$((2 * ring_kib * 1024 / 48))
	cat >load.py <<-END
		import mmap, os, signal
		os.sched_setaffinity(0, [min(os.sched_getaffinity(0))])
		os.kill(os.getppid(), signal.SIGSTOP)
		page = mmap.mmap(-1, mmap.PAGESIZE, mmap.MAP_PRIVATE)
		for _ in range($faults):
		    page[0] = 1
		    page.madvise(mmap.MADV_DONTNEED)
	END
	record_while_stopped env "$@" operf -e page-faults:1:0:0:1
}

# record_while_stopped RECORDER...: load.py stops it, and it goes on when that has ended.
record_while_stopped() {
	"$@" /usr/bin/python3 load.py 3>&- &
	recorder=$!
	await pgrep --parent $recorder --runstates Z python3
	kill -CONT $recorder
	wait $recorder
	totals
}

@test "operf counts the samples that are lost at the very end" {
	overflow
	[ "$lost" -gt 0 ]
	[ $((stored + lost)) -ge "$faults" ]
	has "$header" "lost to ring_overflow"
}

@test "records of mappings and of switches are lost by themselves, and not as samples" {
	cat >load.py <<-END
		import mmap, os, signal, time
		os.sched_setaffinity(0, [min(os.sched_getaffinity(0))])
		os.kill(os.getppid(), signal.SIGSTOP)
		for _ in range(100000):
		    mmap.mmap(-1, mmap.PAGESIZE, mmap.MAP_PRIVATE, mmap.PROT_EXEC).close()
		for _ in range(100):
		    time.sleep(0.001)
	END
	record_while_stopped operf --off-cpu --unwind=fp -e cpu-clock:10000000
	# At 100 samples a second, the load would have to run for minutes to lose so many.
	[ "$lost" -lt 10000 ]
	has "$header" "news of processes and mappings was lost"
	has "$header" "records of waits, locks, calls, memory or threads were lost.*perf_event_mlock_kb"
}

@test "where the kernel does not count them, operf says that there may be some" {
	overflow "$mock" MOCK_BEFORE_6_0=1
	[ "$stored" -gt 0 ]
	has "$header" "a ring was full at the end"
	env "$mock" MOCK_BEFORE_6_0=1 operf burn 0.1cpu
	report
	lacks "$header" "ring was full"
}

# Sets $hybrid to what runs a command on such a machine, and $on_both to a load for both kinds.
make_hybrid() {
	{ taskset -c 0 true && taskset -c 1 true; } || skip "this needs CPUs 0 and 1"
	mkdir -p pmus/cpu_{core,atom}/{events,format}
	echo 4 >pmus/cpu_core/type
	echo 0 >pmus/cpu_core/cpus
	echo 10 >pmus/cpu_atom/type
	echo "1-$(($(nproc --all) - 1))" >pmus/cpu_atom/cpus
	echo config:0-7 >pmus/cpu_atom/format/event
	echo event=0xc2 >pmus/cpu_atom/events/retiring
	hybrid=(env "$mock" "MOCK_PMUS=$PWD/pmus")
	on_both=(sh -c 'taskset -c 0 burn 0.2cpu >first; taskset -c 1 other 0.2cpu >second')
}

# counted EVENT FIELD: from the file "counts".
counted() {
	awk -F, -v event="$1" -v field="$2" '$1 == event { print $field }' counts
}

@test "ocount adds up both kinds of core, and does not scale up what only one has" {
	make_hybrid
	run -0 "${hybrid[@]}" ocount -b -f counts -e task-clock,cycles,r3c,retiring "${on_both[@]}"
	has "$output" "CPUs 1[-0-9]* do not have the event r3c.*CPUs 0 do not have the event retiring"
	[ "$(counted cycles 3)" = 100.00 ]
	for total in "$(counted cycles 2)" $(($(counted r3c 2) + $(counted retiring 2))); do
		at_least 99 "$total" "$(counted task-clock 2)"
		at_least 99 "$(counted task-clock 2)" "$total"
	done
	"${hybrid[@]}" ocount -b -f counts -e cycles taskset -c 1 burn 0.1cpu
	[ "$(counted cycles 3)" = 100.00 ]
	run -0 "${hybrid[@]}" ocount -b --separate-cpu -e r3c true
	has "$output" $'\n0,r3c,'
	lacks "$output" $'\n1,r3c,'
	refused "refuses the event bus-cycles" "${hybrid[@]}" ocount -e bus-cycles true
}

@test "operf samples a raw event where it exists, and still follows processes elsewhere" {
	make_hybrid
	"${hybrid[@]}" operf -e r3c:1000000,cycles:1000000 "${on_both[@]}"
	report event:r3c
	has "$header" "CPUs do not have the event r3c"
	[ "$(count ,burn_sixty,)" -gt 0 ]
	[ "$(count ,other_)" = 0 ]
	report event:cycles
	[ "$(count ,burn_sixty,)" -gt 0 ]
	[ "$(count ,other_sixty,)" -gt 0 ]
	refused "refuses the event bus-cycles" "${hybrid[@]}" operf -e bus-cycles true
}

@test "operf keeps KVM guests out of counters, but not out of clocks" {
	make_hybrid
	run -0 "${hybrid[@]}" operf -e cycles,cpu-clock true
	has "$output" "type 0, exclude_guest 1.*type 1, exclude_guest 0"
}

@test "a low limit on open files stops no recorder, and the command keeps it" {
	for recorder in "operf -g -e cpu-clock,page-faults,context-switches" "ocount -e page-faults,context-switches"; do
		# shellcheck disable=SC2086
		(ulimit -Sn 12 && $recorder sh -c 'burn 0.1cpu; ulimit -Sn >limit')
		[ "$(<limit)" = 12 ]
	done
	report
	[ "$(count ,burn_sixty,)" -gt 0 ]
}
