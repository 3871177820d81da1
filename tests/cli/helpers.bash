# SPDX-License-Identifier: GPL-2.0-or-later
# shellcheck shell=bash disable=SC2154,SC2034
# For the tests that run on the host.

# shellcheck source=tests/helpers.bash
. "${BASH_SOURCE[0]%/*}/../helpers.bash"

fixture=$top/tests/fixtures/format-1.db

setup() {
	cd "$BATS_TEST_TMPDIR" || return
}

# make_session FILE: from folded stacks on standard input; see sessions.py.
make_session() {
	/usr/bin/python3 -B "$top/tests/cli/sessions.py" "$1"
}

# fuzz NAME RUNS: from the seeds in the folder "seeds".
fuzz() {
	"$top/build/checked/tests/fuzz_$1" -seed=1 -runs="$(amount "$2" $((20 * $2)))" -close_fd_mask=3 seeds
}

need_perf_events() {
	ocount -e task-clock true >/dev/null 2>&1 || skip "this kernel does not allow perf events"
}

# make_program NAME [SOURCE]: the program NAME from NAME.c, and the session NAME.db of it. With
# SOURCE, its debug information says that the function "work" is on line 1 of that file.
make_program() {
	printf 'int main(void) { return 0; } /* text of %s */\n%s\nvoid work(void) {}\n' \
		"$1" "${2:+#line 1 \"$2\"}" >"$1.c"
	gcc -g -fPIE -pie -o "$1" "$1.c"
	make_session "$1.db" <<<"program $1"
}

# make_timed_session FILE: the same with times; see timed_sessions.py.
make_timed_session() {
	/usr/bin/python3 -B "$top/tests/cli/timed_sessions.py" "$1"
}

# Four seconds on two CPUs. Each second, "flush" stalls CPU 1. The third second of CPU 0 is slow.
make_stalling_session() {
	local second
	for second in 0 1000 2000 3000; do
		echo "swapper;do_idle $second $((second + 500)) 3 1"
		echo "worker;worker_thread;flush $((second + 500)) $((second + 540)) 4 1"
		echo "stall $((second + 500)) $((second + 540)) 1 1"
		echo "swapper;do_idle $((second + 540)) $((second + 1000)) 3 1"
		echo "cat;main@/bin/cat;vfs_read;copy $second $((second + 400))"
		[ $second = 2000 ] || echo "swapper;do_idle $((second + 400)) $((second + 1000)) 3"
	done | cat - <(echo "cat;main@/bin/cat;vfs_read;reclaim 2400 3000"$'\n'"stall 2400 3000 0 0") |
		make_timed_session "$1"
}
