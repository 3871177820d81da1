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

need_perf_events() {
	ocount -e task-clock true >/dev/null 2>&1 || skip "this kernel does not allow perf events"
}
