#!/usr/bin/env bats
# SPDX-License-Identifier: GPL-2.0-or-later
# Writing a result loses nothing that was there, and leaves nothing else behind.

load helpers

# The names and checksums of all that is in the folder.
contents() {
	find . -type f -exec cksum {} + -o -print | sort
}

# harmless PATTERN COMMAND...: it is refused, and changes no file.
harmless() {
	local before after
	before=$(contents)
	refused "$@"
	after=$(contents)
	[ "$before" = "$after" ] || fail "${*:2} made $before into $after"
}

# interrupted SIGNAL CALLS COMMAND...: the signal comes at the first of these system calls.
interrupted() {
	local status=0
	env --default-signal strace -o /dev/null -e "inject=$2:error=EINTR:signal=$1:when=1" "${@:3}" \
		2>/dev/null || status=$?
	[ "$(kill -l $status)" = "$1" ] || fail "status $status from ${*:3}"
}

# samples_in WORD...
samples_in() {
	report "$@"
	count .
}

@test "no report replaces a session, under any of its names" {
	make_program mine
	cp mine.db other.db
	ln -s mine.db soft
	ln mine.db hard
	opimport --to-legacy -o old mine.db
	sample_file=$(find old/samples -type f)
	for output in mine.db soft hard other.db mine.db-wal "$sample_file" "${sample_file%/*}/new"; do
		harmless "session.*not overwritten.*another name" opreport -o "$output" mine.db
		harmless "session.*not overwritten" opgprof -o "$output" mine.db
	done
	harmless "not overwritten" opreport --diff -o other.db mine.db other.db
	harmless "not overwritten" sh -c 'opreport -o /dev/fd/4 mine.db 4<mine.db'
	harmless "not overwritten" opimport --force -o "$sample_file" "$sample_file"
	harmless "not overwritten" opimport -o "${sample_file%/*}/new.db" mine.db
	harmless "not overwritten" opimport -o mine.db mine.db
	harmless "input" oparchive -o old/samples/current/case old/samples/current

	# Root, too, is to be unable to read it.
	[ "$(id -u)" != 0 ] || as_user=(setpriv "--bounding-set=-dac_override,-dac_read_search")
	chmod 0 other.db
	refused "unreadable and may be a session" "${as_user[@]}" opreport -o other.db mine.db

	echo earlier >text
	opreport -l -o text mine.db
	grep work text
}

@test "no report replaces a program or a source file" {
	make_program mine
	harmless "mine is a program" opreport -o mine mine.db
	harmless "mine is a program" opgprof -o mine mine.db
	harmless "mine.c is an input" opreport --format=html -o mine.c mine.db
	mkdir packed
	gzip <mine >packed/mine
	rm mine
	harmless "packed/mine is an input" opreport -g -p packed -o packed/mine mine.db
}

@test "ocount replaces neither a session nor its command" {
	need_perf_events
	make_program mine
	harmless "session.*not overwritten" ocount -e task-clock --output-file=mine.db ./mine
	harmless "mine is a program" ocount -e task-clock --output-file=mine ./mine
}

@test "opannotate replaces only its own earlier files" {
	make_program mine
	opannotate --source -o out mine.db
	opannotate --source -o out mine.db
	grep "text of mine" "out$PWD/mine.c"
	ln -sf "$PWD/mine.db" "out$PWD/mine.c"
	harmless "no earlier annotation" opannotate --source -o out mine.db
	rm "out$PWD/mine.c"
	echo precious >"out$PWD/mine.c"
	harmless "no earlier annotation" opannotate --source -o out mine.db
}

@test "an archive keeps all sessions that have one name, and a second run adds none" {
	for count in 1 2 4; do
		mkdir -p $count/samples/current
		make_session $count/samples/current/profile.db <<<"x;work $count"
	done
	make_session eight.db <<<"x;work 8"
	opimport --to-legacy -o old eight.db
	for _ in first second; do
		run -0 oparchive -o case ./1 ./2 ./4 ./old eight.db
		has "$output" "2/samples/current/profile.db as session:current.1"
		[ "$(cd case/var/lib/oprofile/samples && echo *)" = "current current.1 current.2 current.3 eight" ]
	done
	for pair in current=1 current.1=2 current.2=4 current.3=8 eight=8; do
		[ "$(samples_in archive:case "session:${pair%=*}")" = "${pair#*=}" ]
	done
}

@test "adding to an archive loses no session, not through the link 'current' either" {
	mkdir -p oprofile_data/samples/{before,current}
	make_session oprofile_data/samples/before/profile.db <<<"x;work 1"
	make_session oprofile_data/samples/current/profile.db <<<"x;work 2"
	oparchive -o case session:before
	[ "$(samples_in archive:case)" = 1 ]
	oparchive -o case
	[ "$(samples_in archive:case session:before) $(samples_in archive:case)" = "1 2" ]

	make_session oprofile_data/samples/current/profile.db <<<"x;work 4"
	run -0 oparchive -o case
	has "$output" "Kept the earlier .*/current as .*/current.1"
	[ "$(samples_in archive:case session:current.1) $(samples_in archive:case)" = "2 4" ]

	# The archive's own session is an input here, so it stays where it is.
	make_session oprofile_data/samples/current/profile.db <<<"x;work 8"
	oparchive -o case ./oprofile_data archive:case session:current
	[ "$(samples_in archive:case) $(samples_in archive:case session:current.2)" = "4 8" ]
}

@test "adding to an archive keeps the earlier build and source, and follows no link out" {
	make_program mine
	mv mine.db first.db
	oparchive -o case first.db
	cp mine.c first.c
	make_program mine other.c
	oparchive -o case mine.db
	rm mine
	for session in first mine; do
		opannotate --assembly archive:case session:$session | grep '<work>'
	done
	cmp mine.c "case$PWD/mine.c"
	cmp first.c "case$PWD/mine.c.1"

	mkdir linked elsewhere
	ln -s ../elsewhere linked/var
	harmless "leads .* out of the archive" oparchive -o linked first.db
}

@test "a signal leaves no temporary file or folder, and the earlier result stays" {
	make_program mine
	make_session plain.db <<<"x;work 1"
	echo earlier | tee report >gmon.out
	mkdir -p "notes$PWD" "case$PWD" case/var/lib/oprofile/samples
	before=$(contents)
	for signal in TERM INT HUP; do
		interrupted $signal /^rename opreport -o report mine.db
		interrupted $signal /^rename opgprof mine.db
		interrupted $signal /^rename opannotate --source -o notes mine.db
		interrupted $signal /^rename oparchive -o case mine.db
		interrupted $signal /^rename opimport --to-legacy -o old mine.db
		# These two end in the midst of SQLite's work, with its own files beside ours.
		interrupted $signal pwrite64 oparchive -o case plain.db
		interrupted $signal pwrite64 opimport -o new.db mine.db
		after=$(contents)
		diff <(echo "$before") <(echo "$after")
	done
}

@test "under nohup, a hangup does not stop a report" {
	make_session plain.db <<<"x;work 1"
	nohup strace -o /dev/null -e inject=fchmod:signal=HUP opreport -l -o report plain.db
	grep work report
}

@test "the opannotate that works for a page ends with its opreport" {
	make_session plain.db <<<"x;work 1"
	mkdir bin
	cp "$top/build/bin/opreport" bin
	printf '#!/bin/sh\necho $$ >child\nexec sleep 100\n' >bin/opannotate
	chmod +x bin/opannotate
	bin/opreport --format=html -o page.html plain.db 3>&- &
	await test -s child
	kill $!
	wait $! || [ $? = 143 ]
	await sh -c '! grep -q "^State:.[RS]" "/proc/$(cat child)/status"'
	[ "$(echo page*)" = "page*" ]
}

@test "--output works in every tool that writes" {
	make_program tiny
	opreport --output=report -l tiny.db
	opannotate --output=listing --assembly tiny.db
	opannotate --output=source --source tiny.db
	opgprof --output=gmon tiny.db ./tiny
	oparchive --output=archive tiny.db
	opimport --output=copy.db tiny.db
	has "$(cat report listing source)" "symbol name.*<work>:.*text of tiny"
	[[ -s gmon && -d archive && -s copy.db ]]
	harmless "tiny" opannotate --output=tiny --assembly tiny.db
	harmless "tiny.c" opannotate --output=tiny.c --source tiny.db
	need_perf_events
	ocount --output=counts -e task-clock true
	has "$(operf --output=there burn 0.1cpu)" "optop there/samples/current "
	[[ -s counts && -s there/samples/current/profile.db ]]
}
