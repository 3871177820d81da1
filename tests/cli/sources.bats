#!/usr/bin/env bats
# SPDX-License-Identifier: GPL-2.0-or-later
# Which files' text gets into pages, archives and annotations, when debug information can name any.

load helpers

# pass_on WORD...: makes each kind of result in the folder "out", and their messages in $said.
pass_on() {
	rm -rf out
	mkdir out
	said=$({
		opreport --format=html -o out/page.html "$@" &&
			oparchive -o out/case "$@" &&
			opannotate --source -o out/notes "$@" &&
			opannotate --source "$@" >out/source &&
			opannotate --source --assembly "$@" >out/mixed &&
			opannotate --json "$@" >out/json
	} 2>&1) || fail "$said"
}

in_all() {
	for result in page.html case notes source mixed json; do
		grep -rq "$1" out/$result || fail "'$1' is not in $result"
	done
}

in_none() {
	run -1 grep -rl "$1" out
}

@test "a file that is no source code is left out, also behind a link, and the rest is listed" {
	echo PRIVATE | tee id_key >settings.yaml
	ln -s id_key link.c
	for name in id_key settings.yaml link.c; do
		make_program mine "$PWD/$name"
		pass_on mine.db
		in_none PRIVATE
		in_all "text of mine"
		grep -q "text of $PWD/$name is left out of the page" out/page.html
		has "$said" "Left out $PWD/$name.*is left out: .*--treat-as-source"
		has "$said" "Included lines of $PWD/mine.c.*Included $PWD/mine.Included $PWD/mine.c.Included ./mine.db"
		lacks "$said" "could not be found|Included[a-z ]* $PWD/$name"
	done
	opannotate --source --search-dirs=. mine.db >out/source
	in_none PRIVATE
}

@test "a session of another machine or user gets no source from outside the working directory" {
	mkdir work
	echo PRIVATE >private.c
	cd work
	make_program theirs "$BATS_TEST_TMPDIR/private.c"
	pass_on theirs.db
	in_none PRIVATE
	in_all "text of theirs"
	has "$said" "private.c is left out, as the session is another"
	has "$(opannotate --source --search-dirs=.. theirs.db)" PRIVATE
	sqlite3 theirs.db "UPDATE run SET host = '$(uname -n)'"
	pass_on theirs.db
	in_all PRIVATE
	chown 12345 theirs.db || skip "only root can give a file away"
	pass_on theirs.db
	in_none PRIVATE
}

@test "C++ headers need no suffix, and --treat-as-source admits other languages" {
	mkdir -p include/c++/12
	echo WANTED | tee include/c++/12/vector >module.odd
	make_program mine "$PWD/include/c++/12/vector"
	pass_on mine.db
	in_all WANTED
	make_program mine "$PWD/module.odd"
	pass_on --treat-as-source='*.odd' mine.db
	in_all WANTED
}

@test "under archive: only the archive's own sources are read" {
	make_program mine "$PWD/secret.c"
	oparchive -o case mine.db
	echo PRIVATE >secret.c
	pass_on archive:case
	in_none PRIVATE
	in_all "text of mine"

	ln -s "$PWD/secret.c" "case$PWD/secret.c"
	pass_on archive:case
	in_none PRIVATE
	has "$said" "secret.c is left out, as it lies outside the archive"

	rm -r case secret.c
	make_program mine /../secret.c
	oparchive -o case mine.db
	echo PRIVATE >secret.c
	pass_on archive:case
	in_none PRIVATE

	mkdir allowed
	opannotate --source --search-dirs=allowed archive:case >out/source
	in_none PRIVATE
	cp secret.c allowed
	opannotate --source --search-dirs=allowed archive:case | grep PRIVATE
}

@test "an archive finds its own source whose path goes through '..'" {
	mkdir build
	echo WANTED >shared.h
	make_program mine "$PWD/build/../shared.h"
	oparchive -o case mine.db
	rm shared.h
	pass_on archive:case
	in_all WANTED
}

@test "an archive cannot borrow a program from outside, which nothing ties to its session" {
	make_program mine
	opimport --to-legacy -o case/ mine.db
	mkdir -p "case$PWD"
	cp mine "case$PWD"
	opannotate --assembly --session-dir=. archive:case | grep '<work>'
	ln -sf "$PWD/mine" "case$PWD/mine"
	refused "mine is left out, as it leads out of the archive" opannotate --assembly --session-dir=. archive:case
}
