#!/usr/bin/env bats
# SPDX-License-Identifier: GPL-2.0-or-later
# What a release stored still opens, and what was written against it keeps working. The sessions
# and answers are the release's own; see tests/fixtures/README.md.

# The functions that for_each_session calls look unreachable.
# shellcheck disable=SC2317

load helpers
load release

teardown() {
	chmod -R u+w "$BATS_TEST_TMPDIR"
}

# for_each_session FUNCTION: call it in an empty folder, where $file is a copy of a release's
# session as it lay. The names of that release's answers start with $expected.
for_each_session() {
	local archive
	for archive in "$top"/tests/fixtures/*/*.tar.zst; do
		echo "with ${archive#"$top"/}:"
		cd "$(mktemp -d -p "$BATS_TEST_TMPDIR")" || return
		unpack "${archive#"$top"/tests/fixtures/}"
		"$1"
	done
}

# unpack RELEASE/NAME
unpack() {
	expected=$top/tests/fixtures/${1%.tar.zst}
	mkdir -p data/samples/current
	tar -xf "$expected.tar.zst" --no-same-owner --strip-components=1 -C data/samples/current
	file=data/samples/current/profile.db
}

expect_reports() {
	print_folded "$file" | diff "$expected.folded" -
	expect_json "$expected.json" "$file"
	# Release 2.0.0 gave shares of all events together, which mean nothing. Each has its own now.
	jq -cs '.[0], (.[1:] | group_by(.event)[] | (map(.samples) | add) as $all |
		.[] | .percent = (.samples / $all * 1000000 | round) / 10000)' "$expected.split.json" >split.json
	expect_json split.json "$file" "$by_everything"
	[ ! -e "$expected.children.json" ] || expect_json "$expected.children.json" "$file" --children
	[ ! -e "$expected.callgraph" ] || print_callgraph "$file" | diff "$expected.callgraph" -
	[ ! -e "$expected.assembly" ] || print_assembly "$file" edited | diff "$expected.assembly" -
}

# Under root, "unprivileged" then runs copies of the programs as nobody, who cannot load a module.
become_nobody() {
	mkdir "$BATS_TEST_TMPDIR/bin"
	cp "$top"/build/bin/* "$BATS_TEST_TMPDIR/bin"
	chmod a+x "$BATS_RUN_TMPDIR"
	chmod -R a+rX "$BATS_TEST_TMPDIR"
	as_user=(env HOME=/nonexistent)
	[ "$(id -u)" != 0 ] || as_user+=(setpriv --reuid=65534 --regid=65534 --clear-groups)
}

unprivileged() {
	"${as_user[@]}" "$BATS_TEST_TMPDIR/bin/$1" "${@:2}"
}

@test "the sessions of format 1 have rows in every table" {
	list_tables() {
		[ "$(query "$file" 'PRAGMA user_version')" = 1 ] || return 0
		query "$file" "SELECT 'SELECT ''' || name || ''' FROM ' || name || ' LIMIT 1;'
			FROM sqlite_schema WHERE type = 'table'" >queries
		query "$file" <queries >>"$BATS_TEST_TMPDIR/tables"
	}
	for_each_session list_tables
	[ "$(sort -u "$BATS_TEST_TMPDIR/tables" | xargs)" = \
		"arc event file frame image location loss note recent run sample segment symbol task" ]
}

@test "a release's sessions give its reports and views, and reading leaves them as they are" {
	check() {
		# The -shm file is only SQLite's index of the journal, which any reader may rebuild.
		find data -type f ! -name '*-shm' -exec sha256sum {} + | sort >before
		expect_reports
		find data -type f ! -name '*-shm' -exec sha256sum {} + | sort | diff before -
		expect_views "$file" "$expected.views"
	}
	for_each_session check
}

@test "a release's sessions open in a folder that the user cannot write" {
	become_nobody
	opreport() { unprivileged opreport "$@"; }
	opannotate() { unprivileged opannotate "$@"; }
	check() {
		cp -a data before
		chmod -R a=rX data
		chmod a+rx .
		run ! "${as_user[@]}" touch data/samples/current/new
		expect_reports
		diff -r before data
	}
	for_each_session check
}

@test "recording into a release's session keeps every old sample" {
	need_perf_events
	check() {
		local events stored has_log=false
		! compgen -G 'data/samples/current/log.*' || has_log=true
		mapfile -t events < <(cut -d' ' -f1 "$expected.folded" | uniq)
		operf --session-dir=data --append -g -e minor-faults:1 burn 0.01cpu
		print_folded "$file" "${events[@]}" | diff "$expected.folded" -
		# The release's views could not see its log, which is stored now.
		$has_log || expect_views_keep "$file" "$expected.views"
		[ "$(query "$file" "SELECT sum(samples) FROM samples WHERE event != 'minor-faults'")" = \
			"$(jq -s '.[0].stored' "$expected.json")" ]
		[ ! -e "$expected.assembly" ] || print_assembly "$file" edited | diff "$expected.assembly" -

		opreport --format=json "$file" >json
		stored=$(query "$file" "SELECT sum(samples) FROM samples WHERE event = 'minor-faults'")
		[ "$stored" -gt 0 ]
		gojq -e --slurpfile old "$expected.json" --argjson new "$stored" '$old[0] as $old |
			.runs == $old.runs + 1 and .stored == $old.stored + $new and
			.lost.cpu_buffer_overflow == $old.lost.cpu_buffer_overflow and
			.taken == .stored + ([.lost[]] | add // 0)' json
	}
	for_each_session check
}

@test "more of the same event adds to a release's stacks" {
	need_perf_events
	unpack 2.0.0/operf
	operf --session-dir=data --append -g -t -e cpu-clock:5000000,page-faults:10 burn 0.2cpu
	expect_views_keep "$file" "$expected.views"
	print_folded "$file" >folded
	awk '{ count = $NF; $NF = ""; left[$0] += NR == FNR ? count : -count }
		END { for (stack in left) if (left[stack] < 0) { print "fewer: " stack; bad = 1 } exit bad }
	' folded "$expected.folded"
	[ "$(awk '{ n += $NF } END { print n }' folded)" = "$(query "$file" 'SELECT sum(samples) FROM samples')" ]
	[ "$(query "$file" "SELECT sum(samples) FROM samples WHERE run = 3 AND function = 'burn_sixty'")" -gt 0 ]
}

@test "the comparisons notice a sample that has moved" {
	unpack 2.0.0/operf
	expect_views "$file" "$expected.views"
	sqlite3 "$file" 'UPDATE frame SET caller = NULL WHERE id = (SELECT max(frame) FROM sample
		JOIN frame f ON f.id = frame WHERE f.caller IS NOT NULL)'
	run -1 diff "$expected.views" <(print_views "$file")
	run -1 diff "$expected.folded" <(print_folded "$file")
	run -1 expect_json "$expected.children.json" "$file" --children
	jq -c '.gone = 1' "$expected.json" >with-another-field
	run -1 expect_json with-another-field "$file"
	jq -c 'del(.percent, .host)' "$expected.json" >with-fewer-fields
	expect_json with-fewer-fields "$file"
}

# answer PROGRAM ARGUMENT...: all that it prints, and then its status.
answer() {
	local status=0
	if [[ $1 = scripts/* ]]; then "$top/$1" "${@:2}"; else unprivileged "$@"; fi 2>&1 </dev/null || status=$?
	echo "status $status"
}

# takes PROGRAM OPTION VALUE: each command line ends in an answer of the parser, so nothing is run.
takes() {
	local version='oprofile-ng.*status 0$'
	case $3 in
	help) has "$(answer "$1" "$2")" '^Usage: .*status 0$' ;;
	version) has "$(answer "$1" "$2")" "^[^ ]*: [a-z0-9. (]*$version" ;;
	required) has "$(answer "$1" "$2")" "$2 needs a value" ;;
	obsolete) omits 'Unknown option' answer "$1" "$2" --version ;;
	none)
		has "$(answer "$1" "$2" --version)" "$version" || return
		# Another short option can follow in the same word.
		[[ $2 = --* ]] || has "$(answer "$1" "$2@" --version)" 'Unknown option "-@"'
		;;
	optional)
		has "$(answer "$1" "$2" --version)" "$version" || return
		[[ $2 = --* ]] && set -- "$1" "$2="
		omits 'Unknown option' answer "$1" "${2}1" --version
		;;
	*) fail "there is no kind of value '$3'" ;;
	esac
}

@test "the programs take every option of a release, with a value where it had one" {
	become_nobody
	cat "$top"/tests/fixtures/*/options | grep -v '^#' >options
	while read -r program long short value; do
		for option in "$long" "$short"; do
			[ "$option" = - ] || takes "$program" "$option" "$value" || echo "$program $option: $value"
		done
	done <options >changed
	diff /dev/null changed
}

@test "the check of options notices one that has gone, or has another kind of value" {
	become_nobody
	for value in none optional required help version; do
		run ! takes opreport --no-such-option $value
		run ! takes opreport -Z $value
		run ! takes scripts/guest --no-such-option $value
	done
	run ! takes opreport --no-such-option obsolete
	run ! takes opreport --symbols required
	run ! takes opreport --symbols optional
	run ! takes opreport -l optional
	run ! takes opreport --output-file none
	run ! takes opreport -o optional
	run ! takes opreport -V none
}

@test "opreport takes the words that a release's options had" {
	unpack 2.0.0/killed
	for option in --format={text,json,csv,folded,callgrind,pprof,svg,html} \
		--by={image,symbol,line,command,application,cpu,tid,context,event} \
		--context={task,softirq,idle,irqs-off,task\,hardirq} --merge={cpu,lib,tid,tgid,unitmask,all} \
		--demangle={none,normal,smart}; do
		opreport "$option" -o out "$file"
	done
	opreport -l --format=xml -o out "$file"
	opreport -l --sort=sample,image,app-name,symbol,debug,vma -o out "$file"
}

@test "the programs exit with the statuses that a release's manuals give" {
	become_nobody
	for program in "$top"/build/bin/*; do
		run -1 unprivileged "${program##*/}" --no-such-option
	done
	run -125 "$top/scripts/guest" --no-such-option

	unpack 2.0.0/module
	for command in opreport "opannotate --assembly" "oparchive -o archive" opgprof "opimport -o new.db"; do
		# shellcheck disable=SC2086
		run -1 $command missing.db
	done
	run -0 oparchive -o archive "$file" image:edited
	run -0 opimport --to-legacy -o old "$file"
	run -0 opannotate --assembly "$file" image:edited
	# The saved module has no debug information, so there is no source to find.
	run -1 opannotate --source "$file" image:edited
	run -0 ophelp
	run -1 ophelp --check-events no-such-event:1000
	run -125 opreport --fail-above=10 --no-such-option
}

@test "operf and ocount exit with the status of their command" {
	need_perf_events
	for command in operf "ocount -e task-clock"; do
		for status_of_command in 0 1 42; do
			# shellcheck disable=SC2086
			run -$status_of_command $command sh -c "exit $status_of_command"
		done
		# shellcheck disable=SC2086
		run -1 $command -e no-such-event:1000 true
	done
}

@test "a killed session without its -shm file opens, or says how to make it open" {
	unpack 2.0.0/killed
	rm "$file-shm"
	become_nobody
	chmod -R a-w data
	refused "was not closed.*copy its folder" unprivileged opreport "$file"
	chmod -R u+w data
	expect_reports
}

@test "opimport keeps the module's file of a release's session" {
	unpack 2.0.0/module
	opimport -o imported "$file"
	print_folded imported/samples/current/profile.db | diff "$expected.folded" -
	print_assembly imported/samples/current/profile.db edited | diff "$expected.assembly" -
}
