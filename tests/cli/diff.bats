#!/usr/bin/env bats
# SPDX-License-Identifier: GPL-2.0-or-later
# opreport --diff, on samples whose truth is known.

load helpers

marked() {
	opreport --diff --format=json "$@" | jq -r '[.total, .rows[] |
		select(.direction != 0) | "\(.symbol)\(.direction)"] | if . == [] then "none" else join(" ") end'
}

@test "of 200 comparisons of equal profiles at most 10 mark anything, with one run or several" {
	"$top/tests/cli/noise.py" >&3
}

@test "growth is found, a shrinking function blames no other, and a general slowing shows" {
	{ echo "x;hot 2000" && seq 300 | sed 's/.*/x;f& 60/'; } >stacks
	make_session before.db <stacks
	sed 's/hot 2000/hot 2400/' stacks | make_session grown.db
	sed 's/hot 2000/hot 200/' stacks | make_session shrunk.db
	awk '{ print $1, $2 * 1.05 }' stacks | make_session slower.db
	[ "$(marked before.db grown.db)" = hot1 ]
	[ "$(marked before.db shrunk.db)" = "[total]-1 hot-1" ]
	[ "$(marked before.db slower.db)" = "[total]1" ]
	has "$(opreport --diff before.db grown.db)" \
		"only sampling noise.*MORE +2000 +2400 +\+400 +[0-9]+ +\+20.0% +10.0 +11.8 +vmlinux +hot"
}

@test "time is compared, by the rate reached or for each operation, whatever the suffix" {
	make_session before.db <<<"x;work.isra.0 9000"
	printf 'x;work.constprop.1 4000\nx;work.cold 500\n' | make_session after.db
	[ "$(marked before.db after.db)" = "[total]-1 work-1" ]
	[ "$(marked --per=200,100 before.db after.db)" = none ]
	sqlite3 after.db 'UPDATE event SET interrupts = interrupts / 2'
	[ "$(marked before.db after.db)" = none ]
}

@test "runs that differ among themselves hide a change that one run would show" {
	printf 'x;f %d\nrun\n' 9000 11000 8000 12000 | sed '$d' | make_session before.db
	printf 'x;f %d\nrun\n' 10000 12000 9000 13000 | sed '$d' | make_session after.db
	[ "$(marked before.db after.db)" = none ]
	[ "$(opreport --diff --format=json before.db after.db | jq -c '[.spread_known, .total.change]')" = "[true,1000]" ]
	has "$(opreport --diff before.db after.db)" "with 4 runs on a side, the intervals are very wide"
}

@test "a thousand tiny functions do not hide a large one that grows, in noisy runs" {
	for factor in 1 2; do
		for hot in 4200 4600 5000 5400 5800; do
			echo "x;hot $((hot + (factor - 1) * 3000))" && seq 1000 | sed 's/.*/x;f& 3/' && echo run
		done | sed '$d' | make_session $factor.db
	done
	[ "$(marked 1.db 2.db)" = "[total]1 hot1" ]
}

@test "--fail-above gives git bisect its three answers" {
	printf 'x;a;b 10000\nx;c 10000\n' | make_session before.db
	printf 'x;a;b 13000\nx;c 7000\n' | make_session after.db
	run -0 opreport --diff --fail-above=10 before.db after.db
	run -1 opreport --diff --fail-above=10 --under=a before.db after.db
	run -125 opreport --diff --fail-above=30 --under=a before.db after.db
	run -125 opreport --diff --fail-above=10 before.db missing.db
	sqlite3 after.db 'UPDATE run SET finished = 0'
	run -125 opreport --diff --fail-above=10 before.db after.db
}

@test "braces give the classic comparison of shares" {
	printf 'x;a 50\nx;b 50\n' | make_session before.db
	printf 'x;a 75\nx;new 25\n' | make_session after.db
	has "$(opreport -l '{' before.db '}' '{' after.db '}' 2>/dev/null)" \
		$'75 +75.0000 +\\+50.0000 +a\n50 +--- +--- +b\n25 +25.0000 +\\+\\+\\+ +new'
}
