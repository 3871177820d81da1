# SPDX-License-Identifier: GPL-2.0-or-later
# shellcheck shell=bash disable=SC2154,SC2034,SC2016
# What the module and operf must both do for user stacks and for generated code. The test file
# defines "record COMMAND...".

sql_load() {
	echo "WITH RECURSIVE c(x) AS (SELECT 1 UNION ALL SELECT x + 1 FROM c WHERE x < $1)
		SELECT count(DISTINCT hex(randomblob(9))) FROM c"
}

python_load() {
	echo "import json, os
for _ in range($1): json.loads(json.dumps({str(i): [os.getppid()] for i in range(200)}))"
}

# expect_whole PERCENT [OPTION]...: that share of the selected user stacks is whole.
expect_whole() {
	local whole cut
	read -r whole cut < <(opreport --format=json "${@:2}" | jq -r '.user_stacks | "\(.whole) \(.cut)"')
	echo "# ${*:2}: $whole whole, $cut cut" >&3
	[ "$whole" -ge 20 ] || fail "only $whole stacks are whole"
	opreport --format=folded "${@:2}" 2>/dev/null | grep -F '[cut]' >rows || true
	at_least "$1" "$whole" $((whole + cut))
}

# Late in a context switch, the memory is already the next task's. Such a stack is rightly cut.
# A kernel with frame pointers may skip __schedule(), and show only its caller.
folded_outside_switches() {
	opreport --format=folded "$@" 2>/dev/null | grep -vE ';\[cut\];.*;(__|preempt_)?schedule(_irq|_common)?[; ]'
}

# expect_stacks PART PATTERN [OPTION]...: 20 samples or more have PART, and all those fit PATTERN.
expect_stacks() {
	folded_outside_switches "${@:3}" | grep -E -- "$1" >stacks || true
	[ "$(awk '{ n += $NF } END { print n + 0 }' stacks)" -ge 20 ] || fail "too few have $1: $(<stacks)"
	! grep -vE -- "$2" stacks || fail "those do not fit $2"
}

# expect_odd_frames SECONDS
expect_odd_frames() {
	local root='^odd_frames;_start;__libc_start_main;[^;]*;main;outer'
	record bash -c "for kind in prologues stubs vdso system_calls realigned registers signals threads; do
		odd_frames \$kind $1; done"
	expect_stacks ';(tiny|saves_registers) ' "$root;prologues;saves_registers(;tiny)? " --comm=odd_frames
	expect_stacks 'pthread_testcancel' "$root;stubs;_*pthread_testcancel(@plt)?[ ;]" --comm=odd_frames
	expect_stacks ';vdso;' "$root;vdso;" --comm=odd_frames
	expect_stacks 'getppid' "$root;system_calls;getppid" --comm=odd_frames
	expect_stacks ';use;leaf' "$root;realigned;use;leaf" --comm=odd_frames
	expect_stacks ';count_down' "$root;registers;by_register;count_down" --comm=odd_frames
	expect_stacks ';handler;' "$root;signals;interrupted;[^;]*;handler;" --comm=odd_frames
	expect_stacks ';in_thread;' '^odd_frames;[^;[]*;[^;]*;in_thread;' --comm=odd_frames
	expect_whole 97 --comm=odd_frames
}

# expect_jit_names: after toy_jit. Each of its three parts takes a third of its time.
expect_jit_names() {
	report --comm=toy_jit
	at_least 20 "$(count ,jit_alone,)" "$(count .)"
	at_least 20 "$(count ',.ambiguous: jit_a or jit_b.,')" "$(count .)"
	at_least 20 "$(count ',.unknown.,')" "$(count .)"
	[ "$(count never_ran)" = 0 ]
}

expect_names_in_any_memory() {
	local memory
	for memory in private shared memfd file; do
		record toy_jit 0.3 $memory
		expect_jit_names || fail "in $memory memory"
	done
}

# The container's map goes with its /tmp. In it, the JIT has the ID 1.
expect_names_in_container() {
	record unshare --mount --pid --fork sh -c \
		'exec 3<"$(command -v toy_jit)"; mount -t tmpfs tmpfs /tmp; cp /dev/fd/3 /tmp/toy_jit
		exec /tmp/toy_jit 1 private'
	expect_jit_names
}

# make_twins: two programs with one build ID and the same code, which differ in a name.
make_twins() {
	objcopy --redefine-sym burn_sixty=twin_sixty "$workloads/burn" twin
	cp "$workloads/burn" burn
	objcopy --strip-all burn stripped
}

expect_twins() {
	record sh -c './stripped 0.2cpu; ./burn 0.2cpu; ./twin 0.2cpu; cp twin burn; ./burn 0.2cpu; sleep 0.3'
	report
	[ "$(count ',burn_sixty,burn#1,')" -gt 0 ]
	[ "$(count ',twin_sixty,burn#2,')" -gt 0 ]
	[ "$(count ',twin_sixty,twin,')" -gt 0 ]
	[ "$(count ',stripped\+0x[0-9a-f]*,stripped,')" -gt 0 ]
	[ "$(count ',burn_sixty,(twin|stripped|burn#2),|,twin_sixty,(stripped|burn#1),')" = 0 ]
}

expect_usual_aliases() {
	record odd_frames system_calls 1
	report --children
	[ "$(count ,__x64_sys_getppid,vmlinux 3)" -gt 0 ]
	[ "$(count '(__do|__ia32)_sys_getppid' 3)" = 0 ]
}
