# SPDX-License-Identifier: GPL-2.0-or-later
# shellcheck shell=bash
# What the tests on the host and in guests have in common.

bats_require_minimum_version 1.5.0
top=$(cd "${BASH_SOURCE[0]%/*}/.." && pwd)
workloads=$top/build/tests
[ "${GUEST_KERNEL:-}" != arm64 ] || workloads=$top/build/arm64/tests
[ -n "${GUEST_KERNEL:-}" ] || PATH=${OPROFILE_TEST_BIN:-$top/build/bin}:$PATH
PATH=$workloads:$PATH

fail() {
	echo "$*" >&2
	return 1
}

# amount QUICK FULL [KERNEL]: with --all, that kernel does the full amount, or else any fast one.
amount() {
	if [[ -n ${OPROFILE_TEST_ALL:-} && ( ${GUEST_KERNEL:-host} = "${3:-}" || ( -z ${3:-} && ${GUEST_KERNEL:-} != *debug ) ) ]]; then
		echo "$2"
	else
		echo "$1"
	fi
}

only_with_all() {
	[ -n "${OPROFILE_TEST_ALL:-}" ] || skip "belongs to scripts/test --all"
}

# With KASAN and lockdep, the checks take most of the time.
is_slow_kernel() {
	[[ ${GUEST_KERNEL:-${OPROFILE_TEST_KERNEL:-}} = *debug ]]
}

# A test that leaves a check out for this reason counts as skipped, unless it fails.
judges_shares() {
	is_slow_kernel || return 0
	touch "$BATS_TEST_TMPDIR/.unjudged"
	return 1
}

# has TEXT PATTERN: PATTERN is an extended regular expression.
has() {
	[[ $1 =~ $2 ]] || fail "'$2' is not in: $1"
}

lacks() {
	[[ ! $1 =~ $2 ]] || fail "'$2' is in: $1"
}

# omits PATTERN COMMAND...: it succeeds, and none of its output matches.
omits() {
	local text
	text=$("${@:2}" 2>&1) || fail "status $? from ${*:2}: $text"
	lacks "$text" "$1"
}

# refused PATTERN COMMAND...: it fails with status 1, and says so on standard error.
refused() {
	local message status=0
	message=$("${@:2}" 2>&1 >/dev/null) || status=$?
	[ $status = 1 ] || fail "status $status from ${*:2}: $message"
	has "$message" "$1"
}

# await COMMAND...: until it succeeds.
await() {
	local start=$SECONDS seconds=${patience:-60}
	! is_slow_kernel || seconds=$((3 * seconds))
	until "$@" >/dev/null 2>&1; do
		[ $((SECONDS - start)) -lt "$seconds" ] || fail "still false after $seconds seconds: $*" || return
		sleep 0.05
	done
}

# report [OPTION]...: rows go to the file "rows", without quotes, and the header to $header.
report() {
	header=$(opreport --format=csv -n "$@" 2>&1 >rows.csv) || fail "$header"
	tr -d '"' <rows.csv >rows
}

# count PATTERN [FIELD]: the sum of a field, by default the samples, over the rows that match.
count() {
	awk -F, -v pattern="$1" -v field="${2:-1}" '$0 ~ pattern { n += $field } END { print n + 0 }' rows
}

# The samples in the margin of the annotation on standard input.
margin_sum() {
	awk '/^ +[0-9]+ +[0-9.e+-]+ +:/ { n += $1 } END { print n + 0 }'
}

# at_least PERCENT PART WHOLE
at_least() {
	awk "BEGIN { exit !($3 > 0 && 100 * $2 >= $1 * $3) }" ||
		fail "$2 of $3 is less than $1%; rows: $(head -n 12 rows 2>&1)"
}

# expect_shares POINTS TRUTH-FILE SAMPLES...: each count has the share that its line of truth has.
expect_shares() {
	local points=$1 truth=$2
	shift 2
	awk -v points="$points" -v counts="$*" -v judged="$(judges_shares && echo 1)" '
		{ truth[NR] = $1 }
		END {
			n = split(counts, count, " ")
			for (i = 1; i <= n; i++) { all += count[i]; all_truth += truth[i] }
			if (all < 100) { print "only " all " samples"; exit 1 }
			for (i = 1; i <= n; i++) {
				got = 100 * count[i] / all; wanted = 100 * truth[i] / all_truth
				printf "%.1f/%.1f ", got, wanted
				if (got > wanted + points || got < wanted - points) bad = 1
			}
			print "(measured/true %, of " all " samples)"
			exit bad && judged
		}' "$truth" >shares || fail "$(cat shares; echo "$header"; head -n 12 rows)"
	echo "# $(<shares)" >&3
}

# expect_60_30_10 TRUTH-FILE PREFIX
expect_60_30_10() {
	expect_shares 3 "$1" "$(count ",$2_sixty,")" "$(count ",$2_thirty,")" "$(count ",$2_ten,")"
}

# totals [SESSION]...: set stored and lost from the header, which must add up.
totals() {
	report "$@"
	lacks "$header" "does not add up"
	has "$header" "Samples: +([0-9]+) stored, ([0-9]+) lost"
	stored=${BASH_REMATCH[1]}
	lost=${BASH_REMATCH[2]}
	export stored lost
}

# waits CONDITION FILTER: apply a jq filter to the array of those rows of waits.json.
waits() {
	jq -c "[.rows[] | select($1)] | $2" waits.json
}

# expect_waited LINE CONDITION: those rows add up to that line of the file "truth", to 5%.
expect_waited() {
	local found wanted
	found=$(waits "$2" 'map(.ns) | (add // 0) / 1000 | floor')
	wanted=$(sed -n "$1p" truth)
	echo "# $found of $wanted us" >&3
	at_least 95 "$found" "$wanted"
	at_least 95 "$wanted" "$found"
}

# With KASAN and lockdep, a switch takes as long as such a wait, and the load counts it as running.
expect_short_waited() {
	! judges_shares || expect_waited "$@"
}

# expect_chain COUNT: after "waiter chain COUNT".
expect_chain() {
	local reads='.command == "client" and (.symbol | endswith("pipe_read"))'
	expect_waited 1 "$reads"
	expect_short_waited 2 '.command == "client" and .symbol == "hrtimer_nanosleep"'
	[ "$(waits "$reads and .state == \"asleep\"" '[(map(.count) | add), (map(.waker.command) | unique)]')" = \
		"[$1,[\"server\"]]" ]
}

# lock_row NAME TYPE QUERY: of that row in the file locks.json.
lock_row() {
	jq -c --arg lock "$1" --arg type "$2" ".rows[] | select(.lock == \$lock and .type == \$type) | $3" locks.json
}

# time_under NAME TYPE waiters|holders FUNCTION: in microseconds.
time_under() {
	lock_row "$1" "$2" "[.$3[] | select(.stack | index(\"$4\")) | .ns] | (add // 0) / 1000 | floor"
}

# expect_holder NAME TYPE FUNCTION: it has 90% of the time that anyone held it. Debugging makes any
# hold a long one.
expect_holder() {
	local held waited
	held=$(time_under "$1" "$2" holders "$3")
	waited=$(lock_row "$1" "$2" '[.holders[] | select(.symbol != "[nobody]").ns] | add / 1000 | floor')
	echo "# $1 $2: $3 held it for $held of $waited us" >&3
	[ "$held" -gt 0 ] || fail "$3 never held $1"
	! judges_shares || at_least 90 "$held" "$waited"
}

# expect_victim NAME TYPE [HOLDER [WAITER]]: it has waited as long as the file "truth" says, to 10%.
expect_victim() {
	local found wanted
	found=$(time_under "$1" "$2" waiters "${4:-victim}")
	wanted=$(head -n 1 truth)
	echo "# $1 $2: $found of $wanted us" >&3
	[ "$found" -gt 0 ] || fail "nobody waited for $1"
	! judges_shares || at_least 90 "$found" "$wanted"
	! judges_shares || at_least 90 "$wanted" "$found"
	expect_holder "$1" "$2" "${3:-hog}"
}
