#!/usr/bin/env bats
# SPDX-License-Identifier: GPL-2.0-or-later
# Kprobes, globs of tracepoints, and fields: through the module, through operf, and in perf.data.
# guest: 6.12 (debug) -- --cpus 2 --module tests/modules/optest
# guest: (latest) -- --cpus 2 --counters amd --module tests/modules/optest
# guest: (arm64) -- --cpus 2 --icount 1 --module tests/modules/optest

load helpers
load scenes

# 300 objects of 100 bytes, and 40 of 3,000. All are freed. In one burst they could overflow operf's rings.
allocations="sleep 0.5; $(memory_load kmalloc 100 300 0 plain task 1500); $(memory_load kmalloc 3000 40 0 plain hardirq 500)"

recorders=("opcontrol --run")
[ "$GUEST_KERNEL" = arm64 ] || recorders+=("operf --system-wide --callgraph")

# rows FILTER OPTION...: applies a filter of jq to the rows of that report.
rows() {
	opreport --format=json "${@:2}" | jq -c .rows >rows.json
	jq -e "$1" rows.json || fail "$(cut -c 1-2000 rows.json)"
}

# expect_fields [OPTION]...: the field is bytes_req, and the weight is bytes_alloc.
expect_fields() {
	local ours=(--under=optest_churns event:kmem:kmalloc "$@")
	rows 'map([.field, .samples]) | sort == [["100", 300], ["3000", 40]]' --by=field "${ours[@]}"
	is_slow_kernel || rows 'map(.period) | add == 300 * 128 + 40 * 4096' "${ours[@]}"
}

@test "a field is kept, weighs and filters, with the module and with operf" {
	load_optest
	for recorder in "${recorders[@]}"; do
		screen=$($recorder -e kmem:kmalloc --field=bytes_req --weight=bytes_alloc -- sh -c "$allocations")
		has "$screen" "Weights: .* the field bytes_alloc"
		has "$screen" "opreport --by=field"
		expect_fields
		rows 'map(.samples) | add == 40' --under=optest_churns --field=bytes_req='3*'
		rows 'map(.samples) | add == 300' --under=optest_churns --field=100
		[ "$(sqlite3 oprofile_data/samples/current/profile.db "SELECT sum(samples) FROM fields WHERE field = 'bytes_req' AND value = '3000'")" = 40 ]
		refused "have no field node" opreport --field=node=0
		refused "not weighted by bytes_req" opreport --weight=bytes_req
	done
}

@test "the sums of perf.data's fields are those of perf report" {
	perf --version || skip "this guest has no perf"
	load_optest
	perf record -q -a -g -e kmem:kmalloc -e kmem:kfree -- sh -c "$allocations"
	expect_fields perf.data --field=bytes_req --weight=bytes_alloc
	perf report --stdio --no-children -g none -n --sort=kmalloc.bytes_req 2>/dev/null |
		awk '/^# Samples/ { on = /kmalloc/ } on && /^ +[0-9]/ { print $3, $2 }' | sort >theirs
	opreport perf.data --field=bytes_req --by=field --format=json event:kmem:kmalloc | jq -r '.rows[] | "\(.field) \(.samples)"' | sort >ours
	diff theirs ours
	rows "map(.period) | add == $(awk '{ sum += $1 * $2 } END { print sum }' theirs)" perf.data --weight=bytes_req event:kmem:kmalloc
	refused "no event has a field 'bytes'.*bytes_req, bytes_alloc" opreport perf.data --field=bytes
}

@test "texts are kept as texts, and addresses not at all" {
	load_optest
	cp /bin/true 'odd,"name'
	for recorder in "${recorders[@]}"; do
		$recorder -e sched:sched_process_exec --field=filename -- sh -c './odd*; ./odd*'
		rows 'any(.[]; .field == "./odd,\"name" and .samples == 2)' --by=field
		$recorder -e sched:sched_process_exit --field=comm -- sh -c './odd*; :'
		rows 'any(.[]; .field == "odd,\"name")' --by=field
		$recorder -e percpu:percpu_alloc_percpu --field=ptr -- sh -c "$(memory_load percpu 8 3 0 plain task 0)"
		rows 'length > 0 and all(.[]; .field | test("^.address [0-9]+.$"))' --by=field
		$recorder -e kmem:kmalloc --field=call_site -- true
		rows 'length > 3 and all(.[]; .field | test("^.address [0-9]+.$"))' --by=field
	done
}

@test "a glob gives all its tracepoints, and those that lack the field are still counted" {
	load_optest
	for recorder in "${recorders[@]}"; do
		# Such a kernel allocates so much more that perf's rings overflow.
		[[ $recorder != operf* ]] || ! is_slow_kernel || continue
		$recorder -e 'kmem:*' --field=bytes_req --weight=bytes_alloc -- sh -c "$allocations"
		expect_fields
		# A softirq that frees something may run on top of the load. Only the module can tell.
		contexts=("--context=task,hardirq")
		[[ $recorder != operf* ]] || contexts=()
		rows 'map([.field, .samples]) == [["-", 340]]' --by=field --under=optest_churns "${contexts[@]}" event:kmem:kfree
	done
	refused "Cannot find event kmen:" opcontrol --run -e 'kmen:*' -- true
	refused "at most 32 events" opcontrol --run -e '*:*' -- true
	refused "only tracepoints have fields" opcontrol --run --field=order -- true
	refused "no event has a field 'ptr' that is an amount" opcontrol --run -e kmem:kmalloc --weight=ptr -- true
}

@test "a kprobe counts each call, under its true caller, and shows its address to nobody" {
	load_optest
	for recorder in "${recorders[@]}"; do
		$recorder -e kprobe:optest_leaks -- sh -c "$(memory_load kmalloc 100 300 3 plain task 0); stat -c %a /dev/oprofile/events/0/kprobe >>modes || :"
		rows 'map([.symbol, .samples]) == [["optest_leaks", 100]]'
		# With frame pointers, perf's stacks lack the caller.
		[[ $recorder = operf* && $GUEST_KERNEL = debug ]] && caller=.unknown-kernel. || caller=allocate_once
		has "$(opreport --format=folded)" "memory_write;$caller;optest_leaks 100"
	done
	[ "$(head -n 1 modes)" = 600 ]
	refused "no function optest_leak[^s]" opcontrol --run -e kprobe:optest_leak -- true
	cat /proc/optest_memory
}
