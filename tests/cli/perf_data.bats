#!/usr/bin/env bats
# SPDX-License-Identifier: GPL-2.0-or-later
# perf.data, wherever a session is taken.

load helpers

setup() {
	cd "$BATS_TEST_TMPDIR" || return
	# perf keeps its copies of binaries here.
	export HOME=$PWD
}

record() {
	need_perf_events
	perf record --quiet --no-bpf-event -e cpu-clock "$@"
}

like_perf() {
	/usr/bin/python3 -B "$BATS_TEST_DIRNAME/like_perf.py" "$1"
}

# scene NAME [ARGUMENT]...: write NAME.data; see perf_file.py.
scene() {
	/usr/bin/python3 -B "$BATS_TEST_DIRNAME/perf_file.py" "$@" >"$1.data"
}

make_kallsyms() {
	cat >kallsyms <<-END
		ffffffff91000000 T _text
		ffffffff91000000 T _stext
		ffffffff91001000 T far_caller
		ffffffff91002000 T far_leaf
		ffffffff92000000 T _etext
		ffffffffc0400000 t nic_poll	[far_nic]
		ffffffffc0400100 t nic_send	[far_nic]
	END
}

need_real_recordings() {
	[ -n "${OPROFILE_PERF_DATA:-}" ] || skip "OPROFILE_PERF_DATA names no folder of recordings"
}

@test "a fresh recording has the true shares, and its stacks" {
	record -g -F 2000 -- burn 2cpu >truth
	like_perf perf.data
	report -l perf.data
	expect_60_30_10 truth burn
	opreport --format=folded perf.data >rows
	has "$(<rows)" ';main;(.*;)?shares;burn_sixty '
}

@test "pipes, compression, folders, groups and several events give perf's samples and periods" {
	local load=(-- sh -c 'burn 0.1cpu >/dev/null; other 0.1cpu >/dev/null') name
	record -o - "${load[@]}" >piped
	record -o packed -z "${load[@]}"
	record -z -o - "${load[@]}" >packed-piped
	record -o two -e page-faults "${load[@]}"
	record -o group -e '{task-clock,page-faults}:S' "${load[@]}"
	record -o threads --threads "${load[@]}"
	record -o more-fields --sample-cpu --data --buildid-mmap "${load[@]}"
	for name in piped packed packed-piped two group threads more-fields; do
		like_perf $name || fail "in $name"
	done
	diff <(opreport -n -l - <piped) <(opreport -n -l piped)
	diff <(opreport -n -l <(cat packed)) <(opreport -n -l packed)
}

@test "recordings of real counters, from perf 3.2 to 6.12, give perf's samples and periods" {
	need_real_recordings
	local file count=0
	for file in "$OPROFILE_PERF_DATA"/perf.data.*; do
		like_perf "$file" || fail "in $file"
		count=$((count + 1))
	done
	[ $count -gt 0 ]
}

# Lists of images and functions read a recording without its callers, and opimport reads it whole.
@test "a list is the same from a recording as from its import" {
	record -g --sample-cpu -- sh -c 'burn 0.2cpu >/dev/null & other 0.2cpu >/dev/null; wait'
	opimport -o whole.db perf.data
	for options in "" -l "-l -d" "-l --fold-locks" "-l --under=shares" "-l --comm=burn" "-l cpu:0,1"; do
		# shellcheck disable=SC2086
		opreport -n $options perf.data >flat
		# shellcheck disable=SC2086
		opreport -n $options whole.db >whole
		[ -s flat ]
		diff flat whole || fail "with '$options'"
	done
}

@test "hardware traces and branch records get one notice" {
	need_real_recordings
	[ "$(opreport "$OPROFILE_PERF_DATA"/perf.data.intel_pt-4.14 2>&1 | grep -c 'but not its hardware trace')" = 1 ]
	[ "$(opreport "$OPROFILE_PERF_DATA"/perf.data.branch-4.14 2>&1 | grep -c 'but not its branch records')" = 1 ]
}

@test "copies of the stack are unwound" {
	gcc -O2 -fomit-frame-pointer -fno-optimize-sibling-calls -o bare "$top/tests/workloads/burn.c" -D_GNU_SOURCE
	record --call-graph dwarf -F 500 -- ./bare 0.5cpu >/dev/null
	report --children --under=burn_sixty perf.data
	at_least 99 "$(count ,main, 3)" "$(count ,burn_sixty, 3)"
}

@test "a 32-bit program has its names" {
	record -g -- burn-32 0.2 >/dev/null
	report -l perf.data
	at_least 40 "$(count ,burn_sixty,)" "$(count .)"
}

@test "periods are weights; the kernel, a module and a BPF program have their own names" {
	scene kernel
	make_kallsyms
	opreport --format=json -l --kallsyms=kallsyms kernel.data >kernel.json
	[ "$(jq -c '[.rows[] | [.symbol, .samples, .period]]' kernel.json)" = \
		'[["far_leaf",1,600],["nic_poll",3,300],["bpf_prog_0123456789abcdef_filter",1,100]]' ]
	opreport --format=folded --kallsyms=kallsyms kernel.data >stacks
	has "$(<stacks)" 'server;far_caller[^;]*;nic_poll[^;]* 300'
}

@test "another machine's kernel and programs get no names from this one" {
	scene kernel
	report -l kernel.data
	has "$header" 'the recorded kernel was not found; give --vmlinux or --kallsyms'
	[ "$(grep vmlinux rows | grep -cv unknown)" = 0 ]

	scene program "$workloads/burn" $((16#$(nm "$workloads/burn" | sed -n 's/ [tT] burn_ten$//p')))
	omits burn_ten opreport -l program.data
	has "$(opreport -l --root=/ program.data)" burn_ten
}

@test "gprof finds a function's first and last byte in that function" {
	nm -S "$workloads/burn" | grep -E ' burn_(sixty|thirty|ten)$' >functions
	[ "$(wc -l <functions)" = 3 ]
	while read -r start size _ name; do
		for offset in $((16#$start)) $((16#$start + 16#$size - 1)); do
			scene program "$workloads/burn" $offset
			opgprof --root=/ program.data
			has "$(gprof -bp "$workloads/burn" gmon.out)" "100.00 +1.00 +1.00 +$name"
		done
	done <functions
}

@test "names follow the build ID: to perf's cache, to --image-path, and not to a new file" {
	cp "$workloads/burn" load
	record -- ./load 0.2cpu >/dev/null
	cp "$workloads/other" load.new && mv load.new load
	has "$(opreport -l perf.data)" burn_sixty
	rm -r .debug
	report -l perf.data
	has "$header" 'no file with its build ID was found'
	lacks "$(<rows)" '_sixty'
	mkdir kept && cp "$workloads/burn" kept/load
	has "$(opreport -l --image-path=kept perf.data)" burn_sixty
}

@test "lost samples are counted, and throttling is told" {
	scene losses
	totals losses.data
	[ "$stored $lost" = "5 42" ]
	has "$header" throttled
}

@test "the records of Linux 7 are read, and unknown ones are passed over" {
	scene newest
	make_kallsyms
	opreport --format=folded --kallsyms=kallsyms newest.data >stacks
	[ "$(grep -c 'server.*;.*server.*;far_' stacks)" = 2 ] || fail "$(<stacks)"
}

@test "--diff, opannotate, opimport and oparchive take perf.data" {
	record -o a.data -- burn 0.3cpu >/dev/null
	record -o b.data -- other 0.3cpu >/dev/null
	opreport --diff a.data b.data >changes
	has "$(<changes)" burn_sixty
	has "$(<changes)" other_sixty
	[ "$(opannotate --source a.data | margin_sum)" -gt 100 ]
	opimport -o a.db a.data
	diff <(opreport -n -l a.db) <(opreport -n -l a.data)
	oparchive -o case a.data
	has "$(opreport -l archive:case)" burn_sixty
	refused 'a.data' opreport -o a.data b.data
}

@test "a cut recording gives what it has, and a damaged one is refused" {
	record -F 2000 -- burn 0.5cpu >/dev/null
	totals perf.data
	local whole=$stored
	head -c $(($(stat -c %s perf.data) / 2)) perf.data >cut.data
	totals cut.data
	has "$header" 'the recording is cut short'
	[[ $stored -gt 0 && $stored -lt $whole ]]

	cp perf.data bad.data
	yes | head -c 400 | dd of=bad.data bs=1 seek=5000 conv=notrunc status=none
	refused 'bad.data is damaged: .*copy it again' opreport bad.data
	head -c 50 perf.data >head.data
	refused 'head.data is damaged' opreport head.data
	refused 'standard input is empty' opreport - < <(:)
	refused 'neither perf.data nor folded stacks' opreport - <<<"no profile"
}

@test "oversized, late and foreign records are read" {
	scene oversized && report -l oversized.data
	[ "$(count _filter,)" = 1 ]
	scene late_fields && report --by=cgroup late_fields.data
	[ "$(count far.slice)" = 1 ]
	scene android && totals android.data
	[ "$stored" = 1 ]
}

@test "on arm64, the caller of a leaf comes from the link register" {
	command -v aarch64-linux-gnu-gcc >/dev/null || skip "there is no compiler for arm64"
	echo 'volatile int n; void leaf(void) { n++; } void caller(void) { n++; leaf(); n++; } int main(void) { caller(); }' |
		aarch64-linux-gnu-gcc -O1 -fno-inline -x c -o arm -
	address() { printf '%x' $((0x$(nm arm | awk "\$3 == \"$1\" { print \$1 }") + $2)); }
	scene leaf "$PWD/arm" "$(address leaf 4)" "$(address caller 24)" "$(address main 8)"
	[ "$(opreport --root=/ --format=folded leaf.data | xargs)" = "server;main;caller 1 server;main;caller;leaf 1" ]
}

@test "a program that was deleted or replaced in mid-recording gets none of the new one's names" {
	local how
	for how in 'mv new load' 'sleep 1; cp new load' 'mv new load; ./load 0.05cpu'; do
		cp "$workloads/burn" load && cp "$workloads/other" new
		record -- sh -c "./load 0.2cpu & echo \$! >old; wait; $how" >/dev/null
		report -l "tgid:$(<old)" perf.data
		lacks "$(<rows)" _sixty
		has "$header" "had been deleted or replaced"
	done
}

@test "--waits takes perf's switches and its samples of time off the CPU" {
	scene off_cpu
	[ "$(opreport --waits --format=json off_cpu.data | jq -c '.rows | map([.command, .ns, .stack])')" = \
		'[["server",900000000,["[server]"]]]' ]
	record --switch-events -- sleep 0.3
	opreport --waits --format=json perf.data >waits.json
	[ "$(waits '.state == "asleep"' 'map(.ns) | add > 0.29e9')" = true ]
}

with_tracefs() {
	unshare --mount sh -c '[ -d /sys/kernel/tracing/events ] || mount -t tracefs nodev /sys/kernel/tracing; "$@"' sh "$@"
}

@test "perf sched record gives waits with their wakers, and perf lock record the waiters of locks" {
	with_tracefs perf record --quiet -a -e sched:sched_switch,lock:contention_begin -- true ||
		skip "the kernel's tracepoints cannot be used"
	with_tracefs perf sched record --quiet -g -o - -- relay 10 100 naps:20000 2>/dev/null | gzip >sched.gz
	opreport --waits --comm=front --format=json sched.gz >waits.json
	[ "$(waits '.waker.command == "stage_1"' 'max_by(.ns) | [.ns > 0.15e9, .chain[0].command]')" = '[true,"stage_1"]' ]
	with_tracefs perf record --quiet -a -g -c 1 -e lock:contention_begin,lock:contention_end -- \
		perf bench sched messaging -p -g 2 -l 100 >/dev/null
	ends=$(perf script -G -F event | grep -c contention_end)
	count=$(opreport --locks --format=json perf.data | jq '[.rows[].count] | add')
	at_least 95 "$count" "$ends"
	[ "$count" -le "$ends" ]
}

@test "a jitdump tells which function was at an address, also after perf inject" {
	record -k mono -e cpu-clock:u -o raw.data -- dumper
	perf inject --jit -i raw.data -o injected.data
	operf -d . dumper
	for session in raw.data injected.data samples/current; do
		report --by=symbol "./$session"
		at_least 25 "$(count ,jitted_first,)" "$(count .)"
		at_least 25 "$(count ,jitted_second,)" "$(count .)"
	done
	# With another clock, the times say nothing.
	record -- dumper
	has "$(opreport -l perf.data)" "ambiguous: jitted_first or jitted_second"
}

@test "200,000 mappings are read, and gigabytes of zeros refused, in a moment" {
	scene mappings 200000 && scene zeros
	head -c 2G /dev/zero | zstd -q >zeros.zst
	ulimit -t 20 -f 200000
	totals mappings.data
	[ "$stored" = 200000 ]
	refused "damaged: a record has no known form" opreport zeros.data
	refused "unpacks to more than 1000 times its size" opreport zeros.zst
}
