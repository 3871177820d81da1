# SPDX-License-Identifier: GPL-2.0-or-later
# shellcheck shell=bash
# What a session holds, in a form that does not depend on its format. The print_* functions write
# down a release's answers, and the expect_* functions compare today's with them. All take a
# session's file, which the sqlite3 shell may change, so give them a copy.

view_names=(functions images callers samples stacks runs)

# A killed recorder leaves some names to the files, which this machine may or may not have.
# The root given here exists everywhere, and has no programs.
without_files=--root=/dev

query() {
	sqlite3 -init /dev/null -bail -readonly "$@"
}

# print_view FILE VIEW [CONDITION]: its rows, sorted. A stack is spelled out from its root, because
# the numbers in "stack" and "caller" are free to change, and so is the splitting of equal rows.
print_view() {
	local where="WHERE ${3:-true}" rows
	local paths="WITH RECURSIVE paths(stack, path) AS (
		SELECT stack, printf('%s@%s+%x', function, image, address) FROM stacks WHERE caller IS NULL
		UNION ALL SELECT s.stack, printf('%s;%s@%s+%x', path, function, image, address)
		FROM stacks s JOIN paths ON s.caller = paths.stack)"
	local others='event, function, image, address, context, irqs_off, command, pid, tid, cpu, run, path'
	case $2 in
	samples) rows="$paths SELECT sum(samples), $others FROM samples LEFT JOIN paths USING (stack)
		$where GROUP BY $others" ;;
	stacks) rows="$paths SELECT DISTINCT path FROM stacks LEFT JOIN paths USING (stack) $where" ;;
	*) rows="SELECT * FROM $2 $where" ;;
	esac
	# JSON keeps the types, and the addition makes every version of jq spell a number alike.
	rows=$(query -json "$1" "$rows") || return
	jq -c '.[] | map(if type == "number" then . + 0 else . end)' <<<"$rows" | LC_ALL=C sort | sed "s/^/$2 /"
}

print_columns() {
	local view
	for view in "${view_names[@]}"; do
		query "$1" "SELECT 'columns $view ' || group_concat(name) FROM pragma_table_info('$view')"
	done
}

print_views() {
	local view
	print_columns "$1"
	for view in "${view_names[@]}"; do
		print_view "$1" "$view"
	done
}

# expect_most_samples_first FILE
expect_most_samples_first() {
	local counts
	counts=$(query "$1" 'SELECT samples FROM functions')
	sort -c -n -r <<<"$counts"
}

# expect_views FILE EXPECTED: all six views have the columns and rows that print_views wrote down.
expect_views() {
	print_views "$1" | diff "$2" -
	expect_most_samples_first "$1"
}

# expect_views_keep FILE EXPECTED: the same, after more runs have been recorded into FILE.
expect_views_keep() {
	local last_run view
	last_run=$(awk -F'[[ ,]+' '$1 == "runs" && $2 > last { last = $2 } END { print last }' "$2")
	print_columns "$1" | diff <(grep '^columns ' "$2") -
	for view in samples runs; do
		print_view "$1" $view "run <= $last_run" | diff <(grep "^$view " "$2") -
	done
	print_view "$1" stacks | expect_lines_of <(grep '^stacks ' "$2")
	# The other views add all runs up, so the old rows stay only for events that no new run has.
	for view in functions images callers; do
		print_view "$1" $view "event NOT IN (SELECT event FROM samples WHERE run > $last_run)" |
			diff <(grep "^$view " "$2" | grep -vFf <(query "$1" \
				"SELECT DISTINCT json_quote(event) FROM samples WHERE run > $last_run")) -
	done
	expect_sums_of_samples "$1"
	expect_most_samples_first "$1"
}

# expect_lines_of FILE: standard input has every line of FILE.
expect_lines_of() {
	awk 'NR == FNR { wanted[$0]; next } { delete wanted[$0] }
		END { for (line in wanted) { print "missing: " line; bad = 1 } exit bad }' "$1" -
}

# expect_sums_of_samples FILE: the three views that add up agree with "samples" and "stacks".
expect_sums_of_samples() {
	diff <(query "$1" 'SELECT samples, function, image, event FROM functions ORDER BY 2, 3, 4') \
		<(query "$1" 'SELECT sum(samples), function, image, event FROM samples GROUP BY 2, 3, 4 ORDER BY 2, 3, 4')
	diff <(query "$1" 'SELECT samples, image, event FROM images ORDER BY 2, 3') \
		<(query "$1" 'SELECT sum(samples), image, event FROM samples GROUP BY 2, 3 ORDER BY 2, 3')
	diff <(query "$1" 'SELECT * FROM callers ORDER BY 2, 3, 4, 5, 6') \
		<(query "$1" 'SELECT sum(samples), s.function, s.image, c.function, c.image, event
			FROM samples s JOIN stacks k USING (stack) JOIN stacks c ON c.stack = k.caller
			GROUP BY 2, 3, 4, 5, 6 ORDER BY 2, 3, 4, 5, 6')
}

events_of() {
	opreport --format=json "$1" | jq -r '.events[].name'
}

# print_folded FILE [EVENT]...: by default, of all its events. Each line starts with its event.
print_folded() {
	local events=("${@:2}") event stacks
	[ $# -gt 1 ] || mapfile -t events < <(events_of "$1")
	for event in "${events[@]}"; do
		stacks=$(opreport "$without_files" --format=folded "$1" "event:$event") || return
		LC_ALL=C sort <<<"$stacks" | sed "s/^/$event /"
	done
}

# print_json FILE [OPTION]...: the header on one line, then a line for each row. The fields that
# depend on the place and the day are left with their types, and each warning with its kind.
# The kinds of warning that depend on what is shown are left out here, by name.
print_json() {
	local json
	json=$(opreport "$without_files" --format=json "$@") || return
	jq -cS '
		def kind: [match("lost|incomplete|blind spot|function names|found|--separate").string][0] // .;
		def kinds: map(select(test("own processes|blind spot") | not) | kind) | sort;
		(del(.rows) | (.session, .age) |= type | .warnings |= kinds), .rows[]' <<<"$json"
}

# expect_json EXPECTED FILE [OPTION]...: every field is there with its value. New ones may join.
expect_json() {
	local json
	json=$(print_json "${@:2}")
	jq -cS --slurp --slurpfile old "$1" '
		def fields_of($model):
			if type == "object" and ($model | type) == "object" then
				with_entries(.key as $key | select($model | has($key)) | .value |= fields_of($model[$key]))
			elif type == "array" and ($model[0]? | type) == "object" then
				map(fields_of($model[0]))
			else . end;
		(.[0] | fields_of($old[0])), (.[1:] | fields_of($old[1:]))[]' <<<"$json" |
		LC_ALL=C sort | diff <(jq -cS 'if .warnings then .warnings -= ["blind spot"] else . end' "$1" | LC_ALL=C sort) -
}

# This option splits the samples by all that a session knows of them.
# shellcheck disable=SC2034
by_everything=--by=symbol,image,command,application,cpu,tid,context,event

# Rows with equal counts may change places, so each caller and callee is listed with its function.
print_callgraph() {
	local graph
	graph=$(opreport --callgraph --no-header "$1") || return
	awk '
		function end_entry(i) { for (i = 1; i <= n; i++) print name, lines[i]; n = 0; role = "caller" }
		BEGIN { role = "caller" }
		/^-+$/ { end_entry(); next }
		/^[0-9]/ { name = $NF; $1 = $1; lines[++n] = "itself " $0; role = "callee"; next }
		/^ +[0-9]/ { $1 = $1; lines[++n] = role " " $0 }
		END { end_entry() }' <<<"$graph" | LC_ALL=C sort
}

# print_assembly FILE IMAGE: the samples, share, address and mnemonic of each sampled instruction.
print_assembly() {
	local listing
	listing=$(opannotate --assembly "$1" "image:$2") || return
	awk '/^ +[0-9]+ +[0-9.]+ +:/ { print $1, $2, $4, $5 }' <<<"$listing"
}
