#!/usr/bin/env bats
# SPDX-License-Identifier: GPL-2.0-or-later
# The HTML report, in Chromium.

load helpers

in_browser() {
	/usr/bin/python3 -B "$top/tests/cli/page.py" "$1" page.html
}

@test "the page zooms, searches, filters, sorts and inverts, by mouse and by keyboard" {
	make_session known.db <<-'END'
		cat;main@/bin/cat;vfs_read;copy 500
		cat;main@/bin/cat;vfs_read;lock 200 4 1
		dd;vfs_write;copy 100
		swapper;do_idle;poll@nic 200 1
	END
	opreport --format=html -o page.html known.db
	in_browser controls
	in_browser address
	in_browser keeping_the_zoom
}

@test "search and the table find any box, and neither a deep stack nor a long table is in the way" {
	{
		echo "x;main;left 30000"$'\n'"x;main;right 20000"$'\n'"x;main;tiny 1"
		echo "x;outside;walk;walk;walk 9000"$'\n'"x$(printf ';level%d' {1..120}) 9000"
	} | make_session odd.db
	opreport --format=html -o page.html odd.db
	in_browser finding
}

@test "the strips show each CPU and its stalls, and dragging over them filters" {
	make_stalling_session known.db
	opreport --format=html --time=0-3.9 -o page.html known.db
	in_browser strips
}

@test "the strips have a million samples of 64 CPUs" {
	awk 'BEGIN { for (cpu = 0; cpu < 64; cpu++) for (at = 0; at < 16000; at += 40)
		print "x;main;f" (at / 40 + cpu) % 50 ";g" at / 40 % 7, at, at + 40, (at / 40 + cpu) % 3, cpu }' |
		make_timed_session large.db
	opreport --format=html -o page.html large.db
	in_browser many_cpus >&3
}

@test "code has the chosen event's samples, also where it is inlined, and its warnings" {
	need_perf_events
	printf '%s\n' 'static inline __attribute__((always_inline)) void inner(volatile long n) {' \
		$'\twhile (n--);' '}' 'int main(void) { inner(200000000); return 0; }' >load.c
	gcc -g -O1 -o load load.c
	operf -e cpu-clock:1000000,task-clock:3000000 ./load
	touch -d tomorrow load.c
	opreport --format=html --inline -o page.html
	in_browser two_events
}

@test "names stay text on the page" {
	make_session odd.db <<<'<b>\x0a;</script><script>document.title=1</script>;<!--<img/src=x>\xff 5'
	opreport --format=html -o page.html odd.db
	in_browser odd_names
}

@test "the page has the header, the warnings, and the code of a real profile" {
	need_perf_events
	operf -g sh -c 'burn 0.6cpu; burn 0.1cpu syscalls'
	opreport --format=html -o page.html
	opreport -l 2>&1 >/dev/null | grep -E '^(Kernel|Sampler|Samples|Context|warning):' >header
	in_browser code
}

@test "a comparison colours only what changed" {
	printf 'x;up 600\nsteady;up 400\nx;same 1000\nx;way_down 3000\n' | make_session before.db
	printf 'x;up 1600\nsteady;up 400\nx;same 1020\nx;way_down 1000\n' | make_session after.db
	opreport --diff --format=html -o page.html before.db after.db
	in_browser comparison
}

@test "under any filter, the code has the samples of opannotate" {
	need_perf_events
	cp "$workloads/burn" other
	operf sh -c 'burn 0.5cpu & ./other 0.3cpu; burn 0.2cpu; wait'
	opreport --format=html -o page.html
	in_browser same_code
}

@test "under any filter, a comparison has the intervals of opreport" {
	for side in before after; do
		awk -v side=$side 'BEGIN { srand(length(side)); for (run = 0; run < length(side) - 2; run++) {
			if (run) print "run"
			for (row = 0; row < 60; row++) if (rand() < 0.9)
				print "c" row % 3 ";main;f" row % 10, int(2000 / (1 + row % 10) ^ 3 * (1 + rand() * row % 4 / 9) * (side == "after" && row % 10 == 1 ? 2 : 1)) + 1, 0, row % 2
		} }' | make_session $side.db
	done
	opreport --diff --format=html -o page.html before.db after.db
	in_browser same_changes
}

@test "100,000 distinct stacks are all there, and few boxes are drawn" {
	seq 0 99999 | awk '{ line = "x"; for (n = $1 + 100000; n; n = int(n / 10))
		line = line ";f" length(n) "_" n % 10; print line, 1 }' | make_session large.db
	opreport --format=html -o page.html large.db
	in_browser large >&3
}
