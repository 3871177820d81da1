#!/usr/bin/env bats
# SPDX-License-Identifier: GPL-2.0-or-later
# Nothing in a session folder makes a tool touch a file outside it.
# needs: no fast host

load helpers

samples=oprofile_data/samples
file=$samples/current/profile.db

setup() {
	cd "$BATS_TEST_TMPDIR" || return
	need_perf_events
	mkdir outside
	echo precious >outside/victim
	new_session
}

new_session() {
	rm -rf oprofile_data
	mkdir -p $samples/current
	install -m 600 "$fixture" $file
	# Root's SQLite gives the files beside a database to that database's owner.
	[ "$(id -u)" != 0 ] || chown 1234 $file
}

describe_outside() {
	find outside -printf '%p %u %m %s %T@\n' -type f -exec cksum {} \; | sort
}

# leaves_outside_alone COMMAND...: it may refuse, but must end, and not by a crash.
leaves_outside_alone() {
	local before
	before=$(describe_outside)
	run timeout -s KILL 60 "$@"
	[ "$status" -le 1 ] || fail "status $status from $*: $output"
	describe_outside | diff - <(echo "$before") || fail "$* changed what is outside"
}

# with_each_tool PATTERN PLANT...: each tool meets what PLANT makes, and refuses it with PATTERN.
with_each_tool() {
	local tool
	for tool in opreport "oparchive -o archive" "operf --append true" "operf true"; do
		new_session
		"${@:2}"
		# A new recording opens only the session that it is about to drop.
		[ "$tool" != "operf true" ] || { mv $samples/{current,previous} && mkdir $samples/current; }
		# shellcheck disable=SC2086
		leaves_outside_alone $tool
		[ "$status" = 1 ] || fail "$tool did not refuse: $output"
		has "$output" "$1"
	done
}

# Leaves the file half written, and the journal that undoes that.
die_in_transaction() {
	run -137 sqlite3 "$1" 'PRAGMA cache_size = 1; BEGIN; DELETE FROM sample' \
		"INSERT INTO file VALUES('00', zeroblob(100000))" '.shell kill -KILL $PPID'
	[ -s "$1-journal" ]
	run -1 cmp -s "$1" "$fixture"
}

plant_super_journal() {
	die_in_transaction $file
	/usr/bin/python3 - "$PWD/outside/victim" >>$file-journal <<-END
		import struct, sys
		name = sys.argv[1].encode()
		sys.stdout.buffer.write(struct.pack(">I", 2**18 + 1) + name +
		                        struct.pack(">IIQ", len(name), sum(name), 0xd9d505f920a163d7))
	END
}

# plant_companion SUFFIX COMMAND...: COMMAND makes the file, whose name it gets last.
plant_companion() {
	[ "$1" = -journal ] || sqlite3 $file 'PRAGMA journal_mode = WAL' >/dev/null
	"${@:2}" "$file$1"
}

@test "a journal that names a super-journal deletes nothing" {
	with_each_tool "profile.db-journal names a super-journal" plant_super_journal
}

@test "a journal, log or index that is a link or a pipe is refused" {
	for suffix in -journal -wal -shm; do
		for maker in "ln outside/victim" "ln -s $PWD/outside/victim" "ln -s $PWD/outside/new" mkfifo; do
			# shellcheck disable=SC2086
			with_each_tool "profile.db$suffix is not a regular file" plant_companion $suffix $maker
		done
	done
}

@test "a segment of the log that is a link or a pipe is refused" {
	for maker in "ln -s $PWD/outside/victim" "ln -s $PWD/outside/new" mkfifo; do
		for tool in opreport "oparchive -o archive" "operf --append true"; do
			new_session
			$maker $samples/current/log.1
			# shellcheck disable=SC2086
			leaves_outside_alone $tool
			has "$output" "log.1, beside .* is not a regular file"
		done
	done
}

@test "a journal is not rolled back into a file that has a name outside" {
	plant() {
		die_in_transaction $file
		ln -f $file outside/session
	}
	with_each_tool "half a transaction" plant
}

@test "a session that has a second name can still be read and dropped" {
	ln $file outside/session
	for tool in opreport "operf true" "operf true"; do
		# shellcheck disable=SC2086
		leaves_outside_alone $tool
		[ "$status" = 0 ]
	done
}

@test "profile.db is not followed where it is a link" {
	cp "$fixture" outside/other.db
	sqlite3 outside/other.db 'PRAGMA journal_mode = WAL'
	with_each_tool "profile.db is a symbolic link" ln -sf "$PWD/outside/other.db" $file
}

@test "another user's link to a folder is followed only within the session directory" {
	[ "$(id -u)" = 0 ] || skip "only root can make another user's link"
	sqlite3 $file 'PRAGMA journal_mode = WAL'
	cp -a oprofile_data outside
	for folder in $samples/current $samples; do
		new_session
		rm -r "$folder"
		ln -s "$PWD/outside/$folder" "$folder"
		chown -h 1234 "$folder"
		for tool in opreport "oparchive -o archive" "operf --append true"; do
			# shellcheck disable=SC2086
			leaves_outside_alone $tool
			has "$output" "symbolic link"
		done
	done
	new_session
	ln -s current $samples/alias
	chown -h 1234 $samples/alias
	opreport session:alias
	ln -s "$PWD/$file" mine.db
	opreport mine.db
}

@test "triggers and views in a session do not run" {
	# A migration would drop the trigger with its table.
	operf --append true
	sqlite3 $file "CREATE TRIGGER planted AFTER INSERT ON run BEGIN INSERT INTO note VALUES('ran'); END"
	operf --append true
	[ "$(sqlite3 $file "SELECT count(*) FROM note WHERE text = 'ran'")" = 0 ]
	sqlite3 $file "DROP TRIGGER planted; ALTER TABLE note RENAME TO old_note" \
		"CREATE VIEW note AS SELECT 'ran' AS text"
	refused 'view "note" prohibited' opreport
}

@test "a transaction that was cut off is undone, by a report as by a recorder" {
	totals
	before=$stored
	for tool in opreport "operf --append --events=major-faults:1000000 true"; do
		new_session
		die_in_transaction $file
		$tool
		[ ! -e $file-journal ]
		[ "$(sqlite3 $file 'SELECT sum(samples) FROM functions')" = "$before" ]
	done
}
