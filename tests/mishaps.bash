# SPDX-License-Identifier: GPL-2.0-or-later
# shellcheck shell=bash
# What can get in the way of a recording: locks, and commands that do not start.

# hold_lock FILE SQL: runs SQL, which begins a transaction, and leaves that open.
hold_lock() {
	rm -f statements holding
	mkfifo statements
	sqlite3 -bail -cmd '.timeout 60000' "$1" <statements >/dev/null 3>&- &
	lock_holder=$!
	exec {lock_statements}>statements
	printf '%s;\n.shell touch holding\n' "$2" >&$lock_statements
	await test -e holding
}

release_lock() {
	echo .quit >&"$lock_statements"
	exec {lock_statements}>&-
	wait "$lock_holder"
}

# Both sessions' files, and the names of all sessions.
describe_sessions() {
	ls -A oprofile_data/samples
	cksum oprofile_data/samples/{current,previous}/*
}

# Scripts that cannot be run, with the statuses that a shell gives them in $bad_commands.
make_bad_commands() {
	echo '#!/no/such/interpreter' >no-interpreter
	echo '#!/dev/null' >bad-interpreter
	echo true >not-executable
	chmod +x no-interpreter bad-interpreter
	# shellcheck disable=SC2034
	bad_commands=(127:./no-interpreter 126:./bad-interpreter 126:./not-executable 127:./missing)
}
