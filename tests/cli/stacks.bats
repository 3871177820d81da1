#!/usr/bin/env bats
# SPDX-License-Identifier: GPL-2.0-or-later
# operf follows user stacks through code without frame pointers.

load helpers
load ../stacks

setup() {
	cd "$BATS_TEST_TMPDIR" || return
	need_perf_events
}

record() {
	operf -g "$@" >/dev/null
}

@test "the stacks of sqlite3, python3 and xz are whole" {
	record sqlite3 :memory: "$(sql_load 300000)"
	expect_whole 97
	report --children
	at_least 95 "$(count ,sqlite3VdbeExec, 3)" "$(count .)"
	record /usr/bin/python3 -c "$(python_load 1500)"
	expect_whole 97
	head -c 1500000 /usr/bin/python3 >input
	record xz input
	expect_whole 97
	has "$(opreport --children 2>&1)" $'\nStacks: +(9[7-9]|100)\\.[0-9]% of user stacks are whole'
}

@test "stacks go through prologues, stubs, the vDSO, realigned frames and signals" {
	expect_odd_frames 0.3
}

@test "a compile of short-lived processes has whole stacks" {
	record make -s -j2 -C "$top" "O=$PWD" "$PWD"/obj/lib/base/{array,strings,table,text,file}.o
	expect_whole 90
}

@test "a running process is unwound, even if its first thread has ended" {
	odd_frames threads 1.5 3>&- &
	await grep -q zombie /proc/$!/status
	operf -g --pid=$!
	expect_stacks ';in_thread;leaf' '^odd_frames;[^;[]*;[^;]*;in_thread;leaf'
	report --by=application
	at_least 99 "$(count ,odd_frames,)" "$(count .)"
}

@test "code without tables goes by its frame pointers, and without those its stacks are cut" {
	gcc -D_GNU_SOURCE -O1 -fno-asynchronous-unwind-tables -fno-omit-frame-pointer -o framed "$top/tests/workloads/burn.c"
	gcc -D_GNU_SOURCE -O1 -fno-asynchronous-unwind-tables -o bare "$top/tests/workloads/burn.c"
	record sh -c './framed 0.3cpu; ./bare 0.3cpu'
	expect_stacks '^framed;.*burn_sixty' '^framed;_start;.*;main;.*burn_sixty'
	expect_stacks '^bare;.*burn_sixty' '^bare;.cut.;'
	has "$(opreport --children --comm=bare 2>&1)" 'Stacks: +[0-9]\.[0-9]% of user stacks are whole; the others start with .cut.'
}

@test "a stack that is deeper than its copy is cut, unless frame pointers lead on" {
	cat >deep.c <<-END
		__attribute__((noipa)) void hot(void) { for (volatile int i = 0; i < 200000000; i++); }
		__attribute__((noipa)) void wide(void) { volatile char room[100000]; hot(); room[0] = 0; }
		int main(void) { wide(); }
	END
	gcc -O0 -fomit-frame-pointer -o deep deep.c
	record ./deep
	expect_stacks hot '^deep;.cut.;wide;hot'
	gcc -O0 -o deep deep.c
	record ./deep
	expect_stacks hot '^deep;.cut.;.*main;wide;hot'
	# The kernel's own chain skips the caller of a leaf, and of any function without a frame pointer.
	sed -i '1s/noipa/&, optimize("omit-frame-pointer")/; 3i void outer(void) { wide(); }' deep.c
	sed -i '3s/^/__attribute__((optimize("omit-frame-pointer"))) /; 4s/wide/outer/' deep.c
	gcc -O0 -o deep deep.c
	record ./deep
	expect_stacks hot '^deep;.cut.;outer;wide;hot'
}

@test "entries in .debug_frame are followed, also compressed ones" {
	gcc -D_GNU_SOURCE -O1 -g -gz -fno-asynchronous-unwind-tables -o debug "$top/tests/workloads/burn.c"
	record ./debug 0.2cpu
	expect_stacks burn_sixty '^debug;_start;.*;main;.*burn_sixty'
}

@test "Go's leaves keep their callers, and its calls of C lead back to their goroutine" {
	cat >main.go <<-END
		package main
		// __attribute__((noinline)) void in_c(void) { for (volatile int i = 0; i < 100000000; i++); }
		import "C"
		//go:noinline
		func leaf(n int) int { for i := 0; i < 300000000; i++ { n ^= n<<1 + i }; return n }
		//go:noinline
		func middle() int { C.in_c(); return leaf(1) + 1 }
		func main() { middle() }
	END
	GOCACHE=$PWD/cache go build -o gopher main.go
	record ./gopher
	expect_stacks 'main.leaf ' ';main.main;main.middle;main.leaf '
	expect_stacks ';in_c ' ';main.main;main.middle;.*;in_c '
}

@test "the stacks of fio, whose frames are large, are whole" {
	[ "$(id -u)" = 0 ] || skip "only root is sure to get large rings"
	record fio --name=load --directory=. --size=8m --rw=randrw --time_based --runtime=1
	expect_whole 90
}

@test "--unwind chooses, and frame pointers alone claim nothing about roots" {
	operf --unwind=fp odd_frames prologues 0.2
	omits 'Stacks:|;outer;' opreport --format=folded
	[ "$(opreport --format=json | jq .user_stacks)" = null ]
	refused "unwind.*eh, fp" operf --unwind=dwarf true
}

@test "waits have whole stacks" {
	operf --off-cpu sh -c 'for i in 1 2 3; do odd_frames sleeps 0.1; done'
	opreport --waits --format=json >waits.json
	[ "$(waits '.stack | length > 2' length)" -gt 0 ] || skip "this user gets no stacks of waits"
	[ "$(waits '.stack | index("sleeps")' 'map(.stack[3:6]) | unique')" = '[["main","outer","sleeps"]]' ]
}
