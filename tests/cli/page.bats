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
}

@test "names stay text on the page" {
	make_session odd.db <<<'<b>\x0a;</script><script>document.title=1</script>;<!--<img/src=x>\xff 5'
	opreport --format=html -o page.html odd.db
	in_browser odd_names
}

@test "the page has the header, the warnings, and the code of a real profile" {
	need_perf_events
	operf -g sh -c 'burn 0.6; burn 0.1 syscalls'
	opreport --format=html -o page.html
	opreport -l 2>&1 >/dev/null | grep -E '^(Kernel|Sampler|Samples|Context|warning):' >header
	in_browser code
}

@test "a comparison colours only what changed" {
	printf 'x;up 1000\nx;same 1000\nx;way_down 3000\n' | make_session before.db
	printf 'x;up 2000\nx;same 1020\nx;way_down 1000\n' | make_session after.db
	opreport --diff --format=html -o page.html before.db after.db
	in_browser comparison
}

@test "100,000 distinct stacks are all there, and few boxes are drawn" {
	seq 0 99999 | awk '{ line = "x"; for (n = $1 + 100000; n; n = int(n / 10))
		line = line ";f" length(n) "_" n % 10; print line, 1 }' | make_session large.db
	opreport --format=html -o page.html large.db
	in_browser large >&3
}
