#!/usr/bin/env bats
# SPDX-License-Identifier: GPL-2.0-or-later
# Who called it, and in what context.
# guest: 6.12 -- --cpus 2 --icount 2 --module tests/modules/optest

load helpers

folded() {
	opreport --format=folded "$@" 2>/dev/null
}

@test "a tiny hot function is reached through its caller, from user code" {
	load_optest
	opcontrol --run -- sh -c 'echo chain 1500 >/proc/optest; burn 0.5 chain; burn 0.5 syscalls'
	has "$(folded)" "write;entry_SYSCALL_64[^ ]*;vfs_write;[^ ]*;optest_a;optest_b;optest_c "
	# With frame pointers, a sample in a function's first instructions skips its caller.
	[ "$GUEST_KERNEL" = debug ] || omits "optest_(a|chain);optest_c" folded
	has "$(folded)" "main;chain;burn_b;burn_c "
	has "$(folded)" "main;[^ ]*syscall;entry_SYSCALL_64[^ ]*getppid"
	has "$(opreport --callees=optest_a)" "optest_a.*optest_b.*optest_c"
	has "$(opreport -c -i optest_a,optest_b,optest_c 2>&1)" $'optest_a\n[0-9][^\n]*optest_b\n'
}

@test "recursion counts once, and a cut stack is marked" {
	load_optest
	opcontrol --run -- sh -c 'echo deep 700 >/proc/optest'
	report --children --under=optest_recurse
	[ "$(count ,optest_recurse, 3)" = "$(count .)" ]
	has "$(folded)" "vfs_write;[^ ]*optest_deep(;optest_recurse){101};optest_c "
	opcontrol --run --callgraph=20 -- sh -c 'echo deep 300 >/proc/optest'
	has "$(folded)" "sh;.cut.(;optest_recurse){20};optest_c "
}

@test "task, softirq, hardirq and interrupts-off are told apart" {
	load_optest
	opcontrol --run -- sh -c 'echo contexts 1500 >/proc/optest; echo irqs-off 500 >/proc/optest'
	report --by=symbol,context
	for pair in in_softirq,softirq in_hardirq,hardirq outside,task; do
		at_least 100 "$(count ",optest_$pair")" "$(count ",optest_${pair%,*},")"
	done
	report --context=softirq
	[ "$(count ',optest_(inside|in_hardirq),')" = 0 ]
	report --context=task,irqs-off
	at_least 100 "$(count ,optest_inside,)" "$(count ',optest_(inside|outside|in_hardirq),')"
	has "$(opreport --context=irqs-off --callers=optest_inside)" optest_critical
	has "$(folded)" "optest_contexts;[^ ]*sysvec_irq_work;[^ ]*optest_in_hardirq "
}

@test "--fold-locks charges the unlock to its caller" {
	load_optest
	has "$(opcontrol --run --sampler=timer -- sh -c 'echo irqs-off 700 >/proc/optest' 2>&1)" \
		"Next:.*opreport -l --fold-locks"
	report --under=optest_critical
	total=$(count .)
	[ "$(count unlock_irqrestore)" -gt 0 ]
	! judges_shares || at_least 90 "$(count unlock_irqrestore)" "$total"
	report --under=optest_critical --fold-locks
	[ "$(count .)" = "$total" ]
	[ "$(count unlock_irqrestore)" = 0 ]
	! judges_shares || at_least 90 "$(count ,optest_critical,)" "$total"
}

@test "a loopback TCP stream shows its softirqs, and no frame outside code" {
	only_with_all
	background iperf3 --server --bind 127.0.0.1 --forceflush >server
	await grep listening server
	opcontrol --run -- iperf3 --client 127.0.0.1 --time 3 --bitrate 200M --length 8K
	report --by=context
	has "$header" "idle [0-9.]+%"
	busy=$(($(count .) - $(count ,idle,)))
	softirq=$(count ,softirq)
	[ "$(count ,idle,)" -gt 0 ]
	report --no-idle --by=context
	[ "$(count .)" = $busy ]
	[ "$(count ,softirq)" = "$softirq" ]
	has "$(folded --context=softirq)" "tcp_sendmsg;[^ ]*net_rx_action;[^ ]*tcp_v4_rcv"
	report --workload --by=tid
	[ "$(count ",$!,")" = 0 ]
	[ "$(count .)" -gt 0 ]
	[ "$(sqlite3 oprofile_data/samples/current/profile.db "
		SELECT count(*) FROM stacks k JOIN image i ON i.path = k.image
		WHERE k.stack IN (SELECT caller FROM stacks) AND
		(i.kind = 'anonymous' OR i.kind = 'file' AND NOT EXISTS (SELECT 1 FROM segment s
		WHERE s.image = i.id AND k.address - s.offset BETWEEN 0 AND s.size))")" = 0 ]
}

@test "a tracepoint with a count of 1 shows the path that contends" {
	only_with_all
	load_optest
	opcontrol --run -e lock:contention_begin:1 -- sh -c 'for cpu in 0 1; do
		taskset -c $cpu sh -c "echo mutex 700 >/proc/optest" & done; wait'
	report --children
	# With lockdep, a mutex that is free passes the tracepoint too.
	! judges_shares || at_least 50 "$(count ,optest_mutex, 3)" "$(count .)"
	lacks "$header" irqs-off
	report --fold-locks
	[ "$(count ,optest_mutex,)" -gt 20 ]
}
