#!/usr/bin/env bats
# SPDX-License-Identifier: GPL-2.0-or-later
# optop on stored sessions, in a terminal of 80 by 24 without colour.

load helpers

teardown() {
	tmux -S socket kill-server 2>/dev/null || true
}

screen() {
	tmux -S socket capture-pane -p
}

is_shown() {
	[[ $(screen) =~ $1 ]]
}

shows() {
	patience=20 await is_shown "$1" || fail "$(screen)"
}

# press PATTERN KEY...: waits until the screen has the pattern.
press() {
	tmux -S socket send-keys "${@:2}"
	shows "$1"
}

browse() {
	tmux -S socket new-session -d -x 80 -y 24 "TERM=vt100 optop $*; echo status \$?; sleep 600" 3>&-
	shows "^opreport --by=symbol.*\? keys|has warnings"
}

unpack() {
	zstd -qd "$top/tests/fixtures/format-4-$1.db.zst" -o "$1.db"
}

# The first two figures of each row on standard input.
figures() {
	awk '$1 ~ /^[0-9]+$/ && $2 ~ /^[0-9]+\.[0-9][0-9]$/ { print $1, $2 }' | head -n 20
}

# The rows on the screen are those of the command at its top.
expect_its_command() {
	[ "$(screen | figures | wc -l)" -gt 0 ]
	diff <(screen | figures) <(eval "$(screen | head -n 1)" | figures)
}

@test "rows are those of the command that is shown, under any filter" {
	make_session known.db <<<$'cat;main;read;copy 600\ncat;main;write;copy 100\nsh;main;parse 250\nsh;irq;poll 50 1'
	browse known.db
	shows "700 +70.00 .*copy"
	expect_its_command
	press "--comm=sh" F --comm=sh Enter
	shows "250 +83.33 .*parse"
	expect_its_command
	press "does not know 'often'" F --context=often Enter
	press "^opreport --by=symbol known" x
	press "--comm=cat,sh" F --comm=cat,sh Enter
	press "--by=command" b b
	expect_its_command
	press "--by=symbol --comm=cat" Enter
	press "--children.*inclusive" i
	press "-i read" F "-i read" Enter
	press "^opreport --by=symbol --children known.*parse" x
	press "--children --comm=cat known" Escape Escape
	press "opreport --by=symbol --children --comm=cat known.db"$'\n'"status 0" p q
}

@test "trees unfold, a search finds what is folded away, and the flame graph zooms" {
	make_session known.db <<<$'cat;main;read;copy 600\ncat;init;hidden_caller;write;copy 100\nsh;main;parse 300'
	browse known.db
	press "--callers=copy.*600 +60.00 +- read.*100 +10.00 +\+ write" Enter
	omits hidden_caller screen
	press "\+ hidden_caller" / HIDDEN Enter
	press "--callees=hidden_caller.*100 +10.00 +copy" e
	press "Not found" / nothing Enter
	press "\|cat_+\|sh_+" f
	press "300 +30.00% +parse"$'\n'"\|parse_{74}" / parse Enter Enter
	press "F +add some" '?'
	press "Samples: +1000 stored" w
}

@test "waits, locks and stalls lead into their stacks" {
	cp "$top/tests/fixtures/format-2-locks.db" locks.db
	browse locks.db
	press "held in" 3
	press "--callers=.*--locks=" Down Enter
	press "^opreport --stalls.*irqs off" 4
	press "--callers=.*--time=.* 9[0-9.]+ +- optest_stay" Enter
	press "recorded without --memory" 6
	tmux -S socket kill-server
	rm socket
	cp "$top/tests/fixtures/format-2.db" waits.db
	browse waits.db
	first=$(opreport --waits -n waits.db | awk '{ print $1 " " $2 " +" $3; exit }')
	press "woken by.*$first" 2
	press "--callers=.*--state=" Enter
}

@test "calls and memory do so too" {
	unpack calls
	unpack memory
	browse calls.db
	first=$(opreport --calls -n calls.db | awk '{ print $1 " +" $2 " " $3 ".*" $NF; exit }')
	press "$first" 5
	press "--during=.*image +symbol" Enter
	tmux -S socket kill-server
	rm socket
	browse memory.db
	press "kmalloc-1k +optest_leaks" 6
	press "--callers=optest_leaks.*MiB +100.00 +- optest_leaks" Enter
}

@test "a perf.data opens, with its code" {
	need_perf_events
	perf record --no-buildid-cache -q -e cpu-clock -g -o perf.data "$workloads/burn" 0.5cpu >/dev/null
	browse perf.data
	expect_its_command
	press "^opannotate --assembly --include-symbols=burn_sixty.*[0-9]+ +[0-9.]+ +: +[0-9a-f]+: " / burn_sixty Enter a
}

@test "what cannot be browsed is refused" {
	refused "no terminal.*use opreport" optop "$fixture"
	refused "--batch does not go with a session" optop --batch "$fixture"
	tmux -S socket new-session -d -x 80 -y 24 'optop no-such; echo status $?; sleep 600' 3>&-
	shows "no-such.*status 1"
}
