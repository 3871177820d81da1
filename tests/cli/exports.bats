#!/usr/bin/env bats
# SPDX-License-Identifier: GPL-2.0-or-later
# Each format in the hands of its real reader.

load helpers

setup_file() {
	GO111MODULE=off GOPATH=/usr/share/gocode GOCACHE=$top/build/go-cache \
		go build -o "$top/build/tests/pprof" github.com/google/pprof
}

export_as() {
	opreport --format="$1" -o "out.$1" "${@:2}"
}

# expect_totals SESSION TOTAL
expect_totals() {
	for format in pprof callgrind folded csv json svg; do
		export_as $format "$1"
	done
	has "$(pprof -symbolize=none -sample_index=samples -top out.pprof)" "of $2 total"
	has "$(callgrind_annotate --auto=no out.callgrind 2>&1)" $'\n *'"$2 \(100.0%\) +PROGRAM TOTALS"
	perl "$(dpkg -L libdevel-nytprof-perl | grep -m1 /flamegraph.pl)" out.folded >theirs.svg 2>errors
	[ ! -s errors ]
	grep -q "all ($2 samples" theirs.svg
	[ "$(python3 -c 'import csv; print(sum(int(row["samples"])
		for row in csv.DictReader(open("out.csv"))))')" = "$2" ]
	[ "$(jq '[.rows[].samples] | add' out.json)" = "$2" ]
	has "$(xmllint --xpath 'string(//*[local-name() = "title"])' out.svg)" "^all \($2 samples"
	[ "$(sqlite3 -readonly "$1" 'SELECT sum(samples) FROM functions')" = "$2" ]
}

@test "totals agree in every format, and so do a function's own and inclusive samples" {
	totals "$fixture" --children
	expect_totals "$fixture" "$stored"
	own=$(count ,optest_inside, 1) inclusive=$(count ,vfs_write, 3)
	pprof -symbolize=none -sample_index=samples -top -nodefraction=0 out.pprof >top
	grep -E "^ *$own .* optest_inside$" top
	grep -E "% +$inclusive +[0-9.]+% +vfs_write$" top
	callgrind_annotate --auto=no out.callgrind | grep -E "^ *$own .*:optest_inside "
	callgrind_annotate --auto=no --inclusive=yes out.callgrind | grep -E "^ *$inclusive .*:vfs_write "
}

@test "pprof gets build IDs, labels and time" {
	export_as pprof "$fixture"
	id=$(sqlite3 -readonly "$fixture" "SELECT build_id FROM image WHERE kind = 'kernel'")
	has "$(pprof -symbolize=none -raw out.pprof)" "cpu/nanoseconds.*vmlinux $id"
	has "$(pprof -symbolize=none -tags out.pprof)" "command:.*burn.*context:.*softirq.*cpu:"
	report "$fixture" --context=softirq
	has "$(pprof -symbolize=none -sample_index=samples -tagfocus=context=softirq -nodefraction=0 -top out.pprof)" \
		"accounting for $(count .),"
}

@test "lines reach pprof and callgrind" {
	need_perf_events
	operf -g burn 0.3cpu
	export_as pprof -g
	export_as callgrind -g
	has "$(pprof -symbolize=none -lines -top out.pprof)" "burn_sixty .*burn.c:[0-9]+"
	has "$(callgrind_annotate out.callgrind)" "%\) +SPINNER\(NAME\(sixty"
}

@test "someone else's text stays text in every format" {
	make_session odd.db <<-'END'
		=cmd\x3b\x0a;</script>;a"b'c\x3bd;new\x0aline\x1b[2J;bad\xff\xc3;(1)\x20x@/odd\x0a"<file> 5
		x;=1+1 2
	END
	expect_totals odd.db 7
	grep -F "\"'=1+1\"" out.csv
	[ "$(wc -l <out.folded) $(head -n 1 out.folded | tr -cd ';' | wc -c)" = "2 5" ]
	[ "$(jq -r '.rows[0].symbol' out.json)" = "(1) x" ]
	opreport --xml -c odd.db | xmllint --noout -
	for option in -l -c --children --callees='</script>' --by=command,image --diff\ odd.db; do
		# shellcheck disable=SC2086
		opreport $option odd.db >text 2>&1
		iconv -f UTF-8 -t UTF-8 text >/dev/null
		text=$(<text)
		lacks "$text" $'\e|new\nline'
	done
}

@test "pprof reads memory as a heap profile" {
	zstd -qd "$top/tests/fixtures/format-4-memory.db.zst" -o memory.db
	IFS='|' read -r live allocated < <(sqlite3 memory.db "SELECT sum(live_bytes), sum(bytes) FROM memory WHERE function GLOB 'optest_*'")
	opreport --memory -i 'optest_*' --format=pprof -o heap.pprof memory.db
	has "$(pprof -symbolize=none -unit=B -top heap.pprof)" "inuse_space.* ${live}B total"
	has "$(pprof -symbolize=none -unit=B -sample_index=alloc_space -top heap.pprof)" " ${allocated}B total"
	has "$(pprof -symbolize=none -sample_index=inuse_objects -tags heap.pprof)" "cache.*kmalloc-1k"
}
